"""Tests the installed man pages and shell completions, and the help output."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import IS_SANITIZED, ROOT, Sonde, requires_tool, wait_until

BUILD_DIRECTORY = Path(os.environ.get("SONDE", ROOT / "build/sonde")).parent


@pytest.fixture(scope="module")
def install_prefix(shared_directory: Path) -> Path:
    if IS_SANITIZED:
        pytest.skip("a build with sanitizers is not installed")
    subprocess.run(["cmake", "--install", BUILD_DIRECTORY, "--prefix", shared_directory / "usr"],
                   check=True)
    return shared_directory / "usr"


def list_commands(sonde: Sonde) -> list[str]:
    return re.findall(r"^  (\w+)  +[A-Z]", sonde.run("--help").stdout, re.M)


@requires_tool("man")
def test_each_command_has_help_and_a_man_page(unprivileged_sonde: Sonde,
                                              install_prefix: Path) -> None:
    assert len(list_commands(unprivileged_sonde)) >= 14
    for command in list_commands(unprivileged_sonde):
        usage = unprivileged_sonde.run("help", command).stdout
        page = unprivileged_sonde.run_command(
            "env", "MANWIDTH=300", "man", "-l",
            install_prefix / f"share/man/man1/sonde-{command}.1.gz").stdout
        assert f"sonde {command}" in usage.split("Examples:")[1]
        options = re.findall(r"^ +(?:-., )?(--[\w-]+)", usage, re.M)
        assert options and [option for option in options if option not in page] == []
        assert command != "record" or "is a nominal rate" in page, "from docs/record.md"


@pytest.mark.parametrize("line, expected_completions", [
    ("sonde re", "record report"), ("sonde record --off", "--off-cpu"),
    ("sonde export --format p", "pprof perf"), ("sonde record -- ls --al", "")])
def test_bash_completes_commands_and_options(unprivileged_sonde: Sonde, install_prefix: Path,
                                             line: str, expected_completions: str) -> None:
    script = f"""PATH={install_prefix}/bin:$PATH
        . {install_prefix}/share/bash-completion/completions/sonde
        COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _sonde sonde; echo ${{COMPREPLY[*]}}"""
    assert unprivileged_sonde.run_command("bash", "-O", "extglob", "-c",
                                          script).stdout.strip() == expected_completions


@requires_tool("zsh")
@requires_tool("tmux")
def test_zsh_completes_commands_and_options(unprivileged_sonde: Sonde,
                                            install_prefix: Path) -> None:
    def run_tmux(*args: str) -> str:
        return unprivileged_sonde.run_command("tmux", "-S", "socket", *args).stdout

    (unprivileged_sonde.directory / ".zshrc").write_text(
        f"path+={install_prefix}/bin\n"
        f"fpath+={install_prefix}/share/zsh/vendor-completions; PS1='ready '\n"
        "autoload compinit; compinit -u\n")
    run_tmux("new-session", "-d", "zsh", "-i")
    try:
        wait_until(lambda: "ready" in run_tmux("capture-pane", "-p"))
        for keys, completed_line in (("sonde exp\t", "sonde export"),
                                     ("--form\t", "sonde export --format"),
                                     ("speed\t", "sonde export --format speedscope")):
            run_tmux("send-keys", "-l", "--", keys)
            wait_until(lambda: completed_line in run_tmux("capture-pane", "-p"), completed_line)
    finally:
        run_tmux("kill-server")


@pytest.mark.parametrize("command, expected_suggestion", [("reprot", "report"),
                                                          ("anno", "annotate"), ("operf", "record"),
                                                          ("xyzzy", "--help")])
def test_unknown_command_prints_suggestion(unprivileged_sonde: Sonde, command: str,
                                           expected_suggestion: str) -> None:
    assert f"'sonde {expected_suggestion}'" in unprivileged_sonde.run(command, status=2).stderr


def test_version_option_prints_version_number(unprivileged_sonde: Sonde) -> None:
    assert re.fullmatch(r"sonde \d+\.\d+\.\d+\n", unprivileged_sonde.run("--version").stdout)
