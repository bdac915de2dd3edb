"""Tests that `record` is transparent to its command, and has its own exit statuses."""

import os
import signal
from collections.abc import Callable

import pytest

from support import TIMEOUT_S, Sonde, wait_until


def test_streams_pass_through(sonde: Sonde) -> None:
    result = sonde.record("sh", "-c", "cat; echo diagnostic >&2", stdin="one\ntwo\n")
    assert result.stdout == "one\ntwo\n"
    assert "diagnostic\n" in result.stderr


def test_exit_status_passes_through(sonde: Sonde) -> None:
    sonde.record("sh", "-c", "exit 42", status=42)
    assert sonde.read_info()["lost"] == 0


def test_termination_signal_passes_through(sonde: Sonde) -> None:
    result = sonde.record("sh", "-c", "kill -USR1 $$", status=None)
    assert result.status in (-signal.SIGUSR1, 128 + signal.SIGUSR1)  # the same to a shell
    assert sonde.read_info()["lost"] == 0


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT],
                         ids=lambda signal_number: signal_number.name)
@pytest.mark.parametrize("send_signal", [os.kill, os.killpg], ids=["to sonde", "to the group"])
def test_signal_reaches_the_command(sonde: Sonde, signal_number: signal.Signals,
                                    send_signal: Callable[[int, int], None]) -> None:
    script = f"trap 'exit 7' {signal_number.value}; >ready; while :; do sleep 0.02; done"
    with sonde.spawn(sonde.binary, "record", "--", "sh", "-c", script) as child:
        wait_until((sonde.directory / "ready").exists, "the command's signal handler")
        send_signal(child.pid, signal_number)
        _, stderr = child.communicate(timeout=TIMEOUT_S)
    assert child.returncode == 7, stderr
    assert sonde.read_info()["lost"] == 0


@pytest.mark.parametrize("command_prefix", [
    ["env"], ["env", "--ignore-signal=INT,HUP,PIPE,CHLD", "--block-signal=TERM,USR2"],
], ids=["defaults", "ignored and blocked"])
def test_signal_state_is_unchanged(sonde: Sonde, command_prefix: list[str]) -> None:
    command = "sed", "-nE", "/^Sig(Blk|Ign)/p", "/proc/self/status"
    expected_masks = sonde.run_command(*command_prefix, *command).stdout
    assert sonde.record(*command, command_prefix=command_prefix).stdout == expected_masks != ""


@pytest.mark.parametrize("command",
                         [["ls", "/proc/self/fd"], ["env"], ["cat", "/proc/self/limits"]],
                         ids=["descriptors", "environment", "limits"])
def test_command_inherits_unchanged_process_state(sonde: Sonde, command: list[str]) -> None:
    assert sonde.record(*command).stdout == sonde.run_command(*command).stdout != ""


def test_missing_command_exits_with_127(sonde: Sonde) -> None:
    assert "no-such-command" in sonde.record("no-such-command", status=127).stderr


def test_non_executable_command_exits_with_126(sonde: Sonde) -> None:
    (sonde.directory / "notes").write_text("text\n")
    assert "notes" in sonde.record("./notes", status=126).stderr


def test_setup_failure_exits_with_125_before_command_runs(sonde: Sonde) -> None:
    result = sonde.run("record", "-o", "absent/out", "--", "echo", "ran", status=125)
    assert "absent/out" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("args, expected_message", [
    ("frobnicate", "frobnicate"), ("record", "command"),
    ("record --frobnicate -- true", "--frobnicate"), ("record -F many -- true", "many"),
    ("record -F 0 -- true", "--freq"), ("report --frobnicate", "--frobnicate"),
    ("export --format frobnicate", "frobnicate"),
])
def test_usage_error_exits_with_2(unprivileged_sonde: Sonde, args: str,
                                  expected_message: str) -> None:
    result = unprivileged_sonde.run(*args.split(), status=2)
    assert expected_message in result.stderr.splitlines()[0]
    assert not result.stdout
