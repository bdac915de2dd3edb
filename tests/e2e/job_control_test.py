"""Runs each scenario under an interactive shell on a pseudo-terminal, with and without sonde."""

import os
import re
import select
import signal
import termios
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from support import TIMEOUT_S, Programs, Sonde, wait_until

CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"
ECHO_SCRIPT = "sh -c 'echo ready-$$; read line; echo got-$line; exit 7'"
LEAVE_ALTERNATE_SCREEN = r"\x1b\[\?1049l"


class Shell:
    """An interactive bash. Its prompt shows the status of the last command."""

    def __init__(self, master_fd: int) -> None:
        self.master_fd = master_fd
        self._unread = ""

    def send(self, text: str) -> None:
        os.write(self.master_fd, text.encode())

    def expect(self, pattern: str) -> re.Match[str]:
        while not (match := re.search(pattern, self._unread)):
            assert select.select([self.master_fd], [], [], TIMEOUT_S)[0], (pattern, self._unread)
            self._unread += os.read(self.master_fd, 4096).decode(errors="replace")
        self._unread = self._unread[match.end():]
        return match

    def read_status(self) -> int:
        return int(self.expect(r"status=(\d+)>")[1])

    def start_job(self, command_line: str) -> int:
        """Returns the pid that the command prints."""
        self.send(command_line + "\n")
        return int(self.expect(r"ready[- ](\d+)\s")[1])

    def finish_echo_script(self) -> None:
        self.send("fg\ninput\n")
        self.expect("got-input")
        assert self.read_status() == 7


def list_session_members(session_id: int) -> Iterator[int]:
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getsid(int(entry.name)) == session_id:
                yield int(entry.name)


@pytest.fixture
def shell(user_sonde: Sonde) -> Iterator[Shell]:
    master_fd, slave_fd = os.openpty()
    termios.tcsetwinsize(master_fd, (24, 100))
    os.fchown(slave_fd, user_sonde.directory.stat().st_uid, -1)
    # A session leader acquires the first terminal that it opens.
    script = f"exec bash --norc --noediting -ib <>{os.ttyname(slave_fd)} >&0 2>&0"
    with user_sonde.spawn("env", "TERM=xterm", "sh", "-c", script) as process:
        shell = Shell(master_fd)
        shell.send("PS1='status=$?>'\n")
        shell.read_status()
        try:
            yield shell
        finally:
            for pid in list_session_members(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.close(slave_fd)
            os.close(master_fd)


@pytest.fixture(params=["", "record -q --", "stat -o counts --", "top -d 600 >table --"],
                ids=["without sonde", "record", "stat", "top"])
def wrapper(request: pytest.FixtureRequest, user_sonde: Sonde) -> str:
    """Returns the prefix of a command line. It restores the stdout that `top` needs redirected."""
    if not request.param:
        return ""
    restore_stdout = "sh -c 'exec \"$@\" >&2' sh" if "top" in request.param else ""
    return f"{user_sonde.binary} {request.param} {restore_stdout}"


def test_ctrl_z_bg_and_fg(shell: Shell, wrapper: str) -> None:
    shell.start_job(f"{wrapper} {ECHO_SCRIPT}")
    shell.send(CTRL_Z)
    assert shell.read_status() == 128 + signal.SIGTSTP
    shell.send("bg; wait %1\n")
    assert shell.read_status() == 128 + signal.SIGTTIN
    shell.finish_echo_script()


@pytest.mark.parametrize("signal_name, pid", [("TSTP", "$$"), ("STOP", "$$"), ("TSTP", "0")])
def test_command_stops_itself(shell: Shell, wrapper: str, signal_name: str, pid: str) -> None:
    shell.send(f"{wrapper} sh -c 'kill -{signal_name} {pid}; exit 7'\n")
    assert shell.read_status() == 128 + signal.Signals[f"SIG{signal_name}"]
    shell.send("fg\n")
    assert shell.read_status() == 7


def test_background_write_stops_job(shell: Shell, wrapper: str) -> None:
    shell.send(f"stty tostop; {wrapper} {ECHO_SCRIPT} & wait %1\n")
    assert shell.read_status() == 128 + signal.SIGTTOU
    shell.finish_echo_script()


def test_pipeline_stops_and_continues(shell: Shell, wrapper: str) -> None:
    shell.start_job(f"set -o pipefail; head -n 1 | {wrapper} {ECHO_SCRIPT} | cat")
    shell.send(CTRL_Z)
    assert shell.read_status() == 128 + signal.SIGTSTP
    shell.finish_echo_script()


def test_command_in_own_group_reads_terminal(shell: Shell, wrapper: str) -> None:
    script = ("import os; os.setpgid(0, 0); print(f'ready-{os.getpid()}', flush=True); "
              "print('got-' + input(), flush=True); print('got-' + input()); exit(7)")
    shell.start_job(f'{wrapper} /usr/bin/python3 -c "{script}"')
    shell.send("first\n")
    shell.expect("got-first")
    shell.send(CTRL_Z)
    assert shell.read_status() == 128 + signal.SIGTSTP
    shell.finish_echo_script()


def test_command_takes_terminal(shell: Shell, wrapper: str) -> None:
    shell.start_job(f"{wrapper} bash --norc --noediting -i\nPS1=; echo ready-$$")
    shell.send("suspend\n")
    assert shell.read_status() == 128 + signal.SIGSTOP
    shell.send("fg\nexit 7\n")
    assert shell.read_status() == 7


def test_terminal_signals_arrive_once(shell: Shell, wrapper: str, programs: Programs) -> None:
    shell.start_job(f"stty -echo noflsh; {wrapper} {programs.build('log_signals.c')}")
    job_pid = os.tcgetpgrp(shell.master_fd)
    for key, number in [(CTRL_C, signal.SIGINT), (CTRL_BACKSLASH, signal.SIGQUIT),
                        (CTRL_Z, signal.SIGTSTP)]:
        shell.send(key)
        assert int(shell.expect(r"(\d+) 0\s")[1]) == number
        os.kill(job_pid, signal.SIGRTMAX)
        assert int(shell.expect(r"(\d+) 0\s")[1]) == signal.SIGRTMAX


@pytest.mark.parametrize("arguments", ["record -q", "stat", "top"])
def test_hangup_reaches_command_of_session_leader(user_sonde: Sonde, programs: Programs,
                                                  arguments: str) -> None:
    master_fd, slave_fd = os.openpty()
    os.fchown(slave_fd, user_sonde.directory.stat().st_uid, -1)
    os.mkfifo(user_sonde.directory / "input")
    command = f"sh -c 'exec {programs.build('log_signals.c')} <input >log'"
    script = f"exec {user_sonde.binary} {arguments} {command} <>{os.ttyname(slave_fd)} >&0"
    log = user_sonde.directory / "log"
    with user_sonde.spawn("env", "TERM=xterm", "sh", "-c", script) as process:
        with open(user_sonde.directory / "input", "w"):
            wait_until(lambda: log.exists() and log.read_text())
            os.close(slave_fd)
            os.close(master_fd)
            process.send_signal(signal.SIGRTMAX)
            wait_until(lambda: f"\n{signal.SIGRTMAX} 0" in log.read_text())
        assert process.wait(TIMEOUT_S) == 0
    assert log.read_text().splitlines()[1:] == [
        f"{number} 0" for number in (signal.SIGHUP, signal.SIGCONT, signal.SIGRTMAX)]


def test_tui_releases_terminal_and_keeps_output(shell: Shell, user_sonde: Sonde) -> None:
    os.mkfifo(user_sonde.directory / "input")
    script = "test -t 1 && echo out-$((1+1)); echo err-$((1+2)) >&2; read line <input; exit 7"
    shell.send(f"{user_sonde.binary} top -- sh -c '{script}'\n")
    shell.expect("last 10 s")
    shell.send(CTRL_Z)
    shell.expect(LEAVE_ALTERNATE_SCREEN)
    assert shell.read_status() == 128 + signal.SIGTSTP
    shell.send("bg\n")
    shell.read_status()
    assert termios.tcgetattr(shell.master_fd)[3] & termios.ICANON
    shell.send("fg\n")
    shell.expect("last 10 s")
    (user_sonde.directory / "input").write_text("\n")
    shell.expect(LEAVE_ALTERNATE_SCREEN)
    shell.expect("out-2\r\nerr-3\r\n")
    assert shell.read_status() == 7


def test_tui_with_command_follows_resize(shell: Shell, user_sonde: Sonde) -> None:
    shell.send(f"{user_sonde.binary} top -d 600 -- sleep 600\n")
    shell.expect("last 10 s")
    termios.tcsetwinsize(shell.master_fd, (50, 100))
    shell.expect(r"\x1b\[50[;d]")
    shell.send("q")
    assert shell.read_status() == 0
