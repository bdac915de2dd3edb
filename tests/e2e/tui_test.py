"""Tests `report --tui` and `top` in tmux."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import (TIMEOUT_S, WAIT_TIMEOUT_S, Argument, Programs, Sonde, read_child_pid,
                     requires_tool, wait_until)

FOLDED = "main;parse;lex 50\nmain;parse 10\nmain;draw;lex 5\nmain;draw 35\n"


class Terminal:
    def __init__(self, sonde: Sonde) -> None:
        self._sonde = sonde

    def run_tmux(self, *args: Argument) -> str:
        result = self._sonde.run_command("tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket",
                                         *args)
        assert result.status == 0, result.stderr
        return result.stdout

    def press_keys(self, *keys: str) -> None:
        self.run_tmux("send-keys", *keys)

    def wait_for_screen(self, pattern: str, *, excluded_pattern: str = "(?!)") -> str:
        """Returns the screen's text once it contains `pattern` but not `excluded_pattern`."""
        deadline = time.monotonic() + WAIT_TIMEOUT_S
        while True:
            screen = self.run_tmux("capture-pane", "-p")
            if re.search(pattern, screen, re.MULTILINE) and not re.search(excluded_pattern, screen):
                return screen
            assert time.monotonic() < deadline, f"timeout waiting for {pattern} in:\n{screen}"
            time.sleep(0.02)

    def wait_for_exit(self, status: int) -> str:
        screen = self.wait_for_screen(f"^status {status}, terminal restored")
        assert self.run_tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        return screen


@contextmanager
def start_in_terminal(sonde: Sonde, *args: Argument,
                      env_assignments: str = "") -> Iterator[Terminal]:
    """Runs sonde in an 80 by 24 terminal, and writes its process id to the file `pid`."""
    command = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", str(sonde.binary),
                          *map(str, args)])
    script = (f'saved=$(stty -g); {env_assignments} {command}; status=$?; '
              '[ "$saved" = "$(stty -g)" ] && echo "status $status, terminal restored"; read line')
    terminal = Terminal(sonde)
    terminal.run_tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script)
    try:
        yield terminal
    finally:
        terminal.run_tmux("kill-server")


@contextmanager
def start_report_tui(sonde: Sonde, folded: str = FOLDED,
                     env_assignments: str = "") -> Iterator[Terminal]:
    (sonde.directory / "stacks").write_text(folded)
    with start_in_terminal(sonde, "report", "--tui", "-i", "stacks",
                           env_assignments=env_assignments) as terminal:
        yield terminal


@requires_tool("tmux")
def test_keys_sort_rows_and_navigate_calls(unprivileged_sonde: Sonde) -> None:
    with start_report_tui(unprivileged_sonde) as terminal:
        terminal.wait_for_screen(r"^ 55.00% +45.2-64.4 +55.00% .* lex\n.* draw\n.* parse\n.* main$")
        terminal.press_keys("s")
        terminal.wait_for_screen(r"sorted by total\)\n.* main\n.* parse\n.* lex\n.* draw$")
        terminal.press_keys("Down", "Enter")
        terminal.wait_for_screen(r"^Callers\n +60.00% .* main\n(.*\n)* 10.00% .* parse\n(.*\n)*"
                                 r"Callees\n +50.00% .* lex$")
        terminal.press_keys("Down", "Enter")
        terminal.wait_for_screen(r"^Callers\n +5.00% .* draw\n +50.00% .* parse$")
        terminal.press_keys("Left", "Left")
        terminal.wait_for_screen(r"sorted by total(.*\n)*.*\[2/4\]")
        terminal.press_keys("?")
        terminal.wait_for_screen("zero the counts")
        terminal.press_keys("q")
        terminal.wait_for_exit(0)


@requires_tool("tmux")
def test_search_scroll_and_resize_update_visible_rows(unprivileged_sonde: Sonde) -> None:
    with start_report_tui(unprivileged_sonde, "".join(f"fn{index} {500 - index}\n"
                                                      for index in range(200))) as terminal:
        terminal.wait_for_screen(r" fn0$", excluded_pattern="fn150")
        terminal.press_keys("/", "FN150", "Enter")
        terminal.wait_for_screen(r" fn150$(.*\n)*.*\[151/200\]")
        terminal.press_keys("/", "quux", "Enter")
        terminal.wait_for_screen("No row matches")
        terminal.press_keys("End")
        terminal.wait_for_screen(" fn199$", excluded_pattern="fn165")
        terminal.run_tmux("resize-window", "-x", "5", "-y", "2")
        terminal.run_tmux("resize-window", "-x", "100", "-y", "50")
        terminal.wait_for_screen(r" fn165$(.*\n)*.*\[200/200\]")


@requires_tool("tmux")
def test_wide_and_control_characters_display_safely(unprivileged_sonde: Sonde) -> None:
    with start_report_tui(unprivileged_sonde, f"{'漢字' * 40} 3\na\x1b[2Jb 2\nplain 1\n") as terminal:
        terminal.wait_for_screen(r" [漢字]{15}\n.* a\\x1b\[2Jb\n.* plain$")
        terminal.press_keys("Down", "/", "字", "Enter")
        terminal.wait_for_screen(r"\[1/3\]")


@requires_tool("tmux")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_variable_disables_color(unprivileged_sonde: Sonde, no_color: str) -> None:
    with start_report_tui(unprivileged_sonde, env_assignments=f"NO_COLOR={no_color}") as terminal:
        terminal.wait_for_screen("q quit")
        assert ("\x1b[31m" in terminal.run_tmux("capture-pane", "-pe")) == (not no_color)


@requires_tool("tmux")
def test_sigterm_restores_terminal(unprivileged_sonde: Sonde) -> None:
    with start_report_tui(unprivileged_sonde) as terminal:
        terminal.wait_for_screen("q quit")
        unprivileged_sonde.run_command("sh", "-c", "kill $(cat pid)")
        terminal.wait_for_exit(1)


@requires_tool("tmux")
def test_dumb_terminal_is_rejected(unprivileged_sonde: Sonde) -> None:
    with start_report_tui(unprivileged_sonde, env_assignments="TERM=dumb") as terminal:
        terminal.wait_for_screen("cannot draw on a terminal of type 'dumb'")


def test_piped_tui_prints_table(unprivileged_sonde: Sonde) -> None:
    text = unprivileged_sonde.run("report", "--tui", "-i", "-", stdin=FOLDED).stdout
    assert re.search(r"55.00% .* lex\n", text) and "\x1b" not in text


@requires_tool("tmux")
def test_keys_annotate_and_switch_events(user_sonde: Sonde, programs: Programs) -> None:
    user_sonde.run("record", "-e", "cpu-clock,page-faults", "--", programs.build("shares.c"))
    with start_in_terminal(user_sonde, "report", "--tui") as terminal:
        terminal.wait_for_screen(r"samples of cpu-clock.*event 1 of 2(.*\n)*.* spin$")
        terminal.press_keys("a")
        terminal.wait_for_screen(r"source and assembly of spin\n(.*\n)* *\d+\.\d\d% ")
        terminal.press_keys("Left", "e")
        terminal.wait_for_screen(r"samples of page-faults.*event 2 of 2")


@requires_tool("tmux")
def test_top_updates_and_terminates_command_on_quit(sonde: Sonde, programs: Programs) -> None:
    with start_in_terminal(sonde, "top", "-d", "0.2", "--window", "1", "--",
                           programs.build("phases.c")) as terminal:
        assert "target output" not in terminal.wait_for_screen(r"sorted by self\)\n.* before$")
        pid = int((sonde.directory / "pid").read_text())
        child_pid = read_child_pid(pid)
        (sonde.directory / "switch").touch()
        terminal.wait_for_screen(r"sorted by self\)\n.* after$", excluded_pattern="before")
        terminal.press_keys("p", "Enter")
        terminal.wait_for_screen(r"\[paused\](.*\n)*Callers\n.* main$")
        terminal.press_keys("q")
        terminal.wait_for_exit(0)
        assert not Path(f"/proc/{child_pid}").exists()


@requires_tool("tmux")
def test_top_resets_counts_on_z_key(user_sonde: Sonde, programs: Programs) -> None:
    with start_in_terminal(user_sonde, "top", "--window", "1h", "--",
                           programs.build("phases.c")) as terminal:
        terminal.wait_for_screen(" before$")
        (user_sonde.directory / "switch").touch()
        terminal.wait_for_screen(" after$")
        terminal.press_keys("z")
        terminal.wait_for_screen(" after$", excluded_pattern="before")
        terminal.press_keys("C-c")
        terminal.wait_for_exit(0)


@requires_tool("tmux")
def test_top_prints_table_when_command_exits(user_sonde: Sonde) -> None:
    with start_in_terminal(user_sonde, "top", "-E", "3", "--", "sh", "-c", "exit 7") as terminal:
        assert "samples of" in terminal.wait_for_exit(7)


def test_piped_top_prints_tables(user_sonde: Sonde, programs: Programs) -> None:
    script = """exec "$0" top -d 0.1 -- sh -c '"$0"; cat' "$1" >tables"""
    tables = user_sonde.directory / "tables"
    with user_sonde.spawn("sh", "-c", script, user_sonde.binary, programs.build("shares.c")) as top:
        wait_until(lambda: tables.exists() and "samples of" in tables.read_text(),
                   "a table while the command runs")
        stderr = top.communicate(timeout=TIMEOUT_S)[1]  # closes cat's input
    assert top.returncode == 0, stderr
    text = tables.read_text()
    assert text.count("samples of") >= 2 and "\x1b" not in text
    assert re.search(r"% .* spin\n.* light\n", text.split("samples of")[-1])


def test_top_exits_when_pipe_closes(user_sonde: Sonde, programs: Programs) -> None:
    script = '{ "$0" top -d 0.1 -- "$1" 2>/dev/null; echo $? >&2; } | head -1'
    result = user_sonde.run_command("sh", "-c", script, user_sonde.binary,
                                    programs.build("phases.c"))
    assert "samples of" in result.stdout and result.stderr == "0\n"


def test_top_reports_missing_command(user_sonde: Sonde) -> None:
    assert "cannot run ./absent" in user_sonde.run("top", "--", "./absent", status=127).stderr
