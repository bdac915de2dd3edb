"""Tests that signals, pipes and standard output reach a command as they do without sonde."""

import ctypes
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import TIMEOUT_S, Programs, Sonde, read_line, send_line, stop_process, wait_until

WRAPPERS = {"record": ["record", "-q", "--"], "stat": ["stat", "--"],
            "top": ["top", "-d", "600", "--"]}
# sonde forwards pending signals in ascending order, so this one follows any duplicate.
MARKER_SIGNAL = signal.SIGRTMAX
CATCHABLE_SIGNALS = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
MARKER_VALUE = 77


def queue_signal(pid: int, signal_number: int, value: int) -> None:
    assert ctypes.CDLL(None).sigqueue(pid, signal_number, ctypes.c_void_p(value)) == 0


def read_state(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def list_children(pid: int) -> list[int]:
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
            for child in path.read_text().split()]


def read_until_marker(process: subprocess.Popen[str]) -> list[str]:
    queue_signal(process.pid, MARKER_SIGNAL, MARKER_VALUE)
    return list(iter(lambda: read_line(process), f"{MARKER_SIGNAL} {MARKER_VALUE}"))


@contextmanager
def start_logger(sonde: Sonde, programs: Programs, *arguments: str,
                 wrapper: str = "record") -> Iterator[tuple[subprocess.Popen[str], int]]:
    """Yields sonde's process and the pid of log_signals, and then expects a normal exit."""
    with sonde.spawn(sonde.binary, *WRAPPERS[wrapper], programs.build("log_signals.c"),
                     *arguments) as process:
        yield process, int(read_line(process).removeprefix("ready "))
        _, stderr = process.communicate(timeout=TIMEOUT_S)
        assert process.returncode == 0, stderr


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("route", ["pid", "group", "own group"])
def test_each_signal_arrives_once(user_sonde: Sonde, programs: Programs, wrapper: str,
                                  route: str) -> None:
    with start_logger(user_sonde, programs, wrapper=wrapper) as (process, _):
        for number in CATCHABLE_SIGNALS:
            if route == "own group":
                print(int(number), file=process.stdin, flush=True)
            else:
                (os.kill if route == "pid" else os.killpg)(process.pid, number)
            assert read_line(process) == f"{number} 0"
            assert read_until_marker(process) == [], number


def test_group_signals_follow_command_into_its_own_group(user_sonde: Sonde,
                                                         programs: Programs) -> None:
    with start_logger(user_sonde, programs, "own-group") as (process, _):
        os.killpg(process.pid, signal.SIGTERM)
        assert read_until_marker(process) == [f"{signal.SIGTERM} 0"]


def test_queued_signals_keep_count_and_values(sonde: Sonde, programs: Programs) -> None:
    with start_logger(sonde, programs) as (process, _):
        for value in range(1, 301):
            queue_signal(process.pid, signal.SIGRTMIN, value)
            os.killpg(process.pid, signal.SIGRTMIN + 1)
            os.kill(process.pid, signal.SIGRTMIN + 1)
        lines = read_until_marker(process)
    assert lines.count(f"{signal.SIGRTMIN + 1} 0") == 600
    assert [line for line in lines if not line.endswith(" 0")] == [
        f"{signal.SIGRTMIN} {value}" for value in range(1, 301)]


def test_group_signal_is_not_repeated_by_delayed_sonde(user_sonde: Sonde,
                                                       programs: Programs) -> None:
    with start_logger(user_sonde, programs) as (process, _):
        stop_process(process)
        os.killpg(process.pid, signal.SIGTERM)
        assert read_line(process) == f"{signal.SIGTERM} 0"
        process.send_signal(signal.SIGCONT)
        assert read_until_marker(process) == [f"{signal.SIGCONT} 0"]


@pytest.mark.parametrize("stopped, continued", [
    ("command", "command"), ("command", "sonde"), ("command", "group"), ("group", "sonde"),
    ("group", "group")])
def test_stop_and_continue_affect_both(user_sonde: Sonde, programs: Programs, stopped: str,
                                       continued: str) -> None:
    with start_logger(user_sonde, programs) as (process, command_pid):
        pids = {"command": command_pid, "sonde": process.pid, "group": -process.pid}
        os.kill(pids[stopped], signal.SIGSTOP)
        wait_until(lambda: read_state(process.pid) == read_state(command_pid) == "T")
        os.kill(pids[continued], signal.SIGCONT)
        assert read_until_marker(process) == [f"{signal.SIGCONT} 0"]


def test_killing_stopped_command_ends_sonde(user_sonde: Sonde) -> None:
    with user_sonde.spawn(user_sonde.binary, "record", "sh", "-c",
                          "echo $$; kill -STOP $$") as process:
        command_pid = int(read_line(process))
        wait_until(lambda: read_state(process.pid) == "T")
        os.kill(command_pid, signal.SIGKILL)
        assert process.wait(TIMEOUT_S) == -signal.SIGKILL
    assert user_sonde.read_info()["lost"] == 0


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_monitor_does_not_outlive_sonde(user_sonde: Sonde, signal_number: int) -> None:
    with user_sonde.spawn(user_sonde.binary, "record", "sh", "-c",
                          "echo $$; read line") as process:
        command_pid = int(read_line(process))
        (monitor_pid,) = set(list_children(process.pid)) - {command_pid}
        wait_until(lambda: b"sonde" not in Path(f"/proc/{monitor_pid}/cmdline").read_bytes())
        monitor_pidfd = os.pidfd_open(monitor_pid)
        process.send_signal(signal_number)
        assert process.wait(TIMEOUT_S) == -signal_number
        wait_until(lambda: select.select([monitor_pidfd], [], [], 0)[0])
        os.close(monitor_pidfd)


@pytest.mark.parametrize("wrapper", ["record", "stat"])
def test_signals_after_command_exit_keep_status(user_sonde: Sonde, wrapper: str) -> None:
    with user_sonde.spawn(user_sonde.binary, *WRAPPERS[wrapper], "sh", "-c",
                          "trap '' TERM PROF; echo ready; read line; exit 7") as process:
        assert read_line(process) == "ready"
        send_line(process)
        deadline = time.monotonic() + TIMEOUT_S
        while process.poll() is None and time.monotonic() < deadline:
            process.send_signal(signal.SIGTERM)
            process.send_signal(signal.SIGPROF)
            time.sleep(0.0002)
        assert process.returncode == 7


def test_every_run_of_stat_inherits_signal_state(user_sonde: Sonde) -> None:
    # A sanitizer would replace the disposition of SIGBUS before sonde can save it.
    prefix = ["env", "--ignore-signal=BUS,CHLD,TSTP,PIPE", "--block-signal=RTMIN,TTOU",
              "ASAN_OPTIONS=handle_sigbus=0", "TSAN_OPTIONS=handle_sigbus=0"]
    command = "sed", "-nE", "/^Sig(Blk|Ign)/p", "/proc/self/status"
    expected_masks = user_sonde.run_command(*prefix, *command).stdout
    result = user_sonde.run("stat", "-r", "2", *command, command_prefix=prefix)
    assert result.stdout == 2 * expected_masks != ""


@pytest.mark.parametrize("wrapper", ["record", "stat"])
def test_reader_sees_eof_when_command_closes_stdout(user_sonde: Sonde, wrapper: str) -> None:
    with user_sonde.spawn(user_sonde.binary, *WRAPPERS[wrapper], "sh", "-c",
                          "exec >&-; read line") as process:
        assert select.select([process.stdout], [], [], TIMEOUT_S)[0]
        assert read_line(process) == ""
        assert process.poll() is None


@pytest.mark.parametrize("options", [[], ["--json"], ["-x,"]], ids=["table", "json", "separated"])
def test_stat_leaves_stdout_to_command(user_sonde: Sonde, options: list[str]) -> None:
    result = user_sonde.run("stat", *options, "echo", "text")
    assert result.stdout == "text\n"
    assert "task-clock" in result.stderr


def test_stat_writes_output_file(user_sonde: Sonde) -> None:
    command = "ls", "/proc/self/fd"
    result = user_sonde.run("stat", "--json", "-o", "counts.json", *command)
    assert (result.stdout, result.stderr) == (user_sonde.run_command(*command).stdout, "")
    assert json.loads((user_sonde.directory / "counts.json").read_text())["events"]


def test_stat_checks_output_file_before_command_runs(user_sonde: Sonde) -> None:
    result = user_sonde.run("stat", "-o", "absent/counts", "echo", "ran", status=125)
    assert "absent/counts" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("spec, expected_message", [
    ("fd:", "descriptor number"), ("fd:ctl", "descriptor number"), ("fd:0x", "descriptor number"),
    ("fd:-1", "descriptor number"), ("fd:4294967296", "descriptor number"),
    ("fd:3", "3 is not open"), ("fd:0,3", "3 is not open"), ("fd:1", "not open for reading"),
    ("fd:0,0", "not open for writing")])
def test_invalid_control_descriptor_is_refused(user_sonde: Sonde, spec: str,
                                               expected_message: str) -> None:
    result = user_sonde.run("record", "--control", spec, "echo", "ran", status=125)
    assert expected_message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("redirections, expected_fds", [
    ("7</dev/null 8>/dev/null", set()), ("7<>/dev/null 8<>/dev/null", {"7", "8"})])
def test_command_inherits_only_read_write_control_descriptors(
        user_sonde: Sonde, redirections: str, expected_fds: set[str]) -> None:
    result = user_sonde.run("record", "--control", "fd:7,8", "ls", "/proc/self/fd",
                            command_prefix=["sh", "-c", f'exec "$@" {redirections}', "sh"])
    assert set(result.stdout.split()) - {"0", "1", "2", "3"} == expected_fds
