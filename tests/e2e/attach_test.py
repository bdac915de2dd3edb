"""Tests attaching to running processes, and starting and stopping a recording externally."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from support import (LIBC_ENTRY_FRAMES, Argument, Programs, Sonde, read_child_pid, read_cpu_seconds,
                     read_line, send_line, wait_for_cpu_time, wait_until)


@contextmanager
def start_server(sonde: Sonde, programs: Programs, thread_count: int,
                 child_count: int) -> Iterator[subprocess.Popen[str]]:
    program = programs.build("server.c", "-pthread")
    with sonde.spawn(program, str(thread_count), str(child_count)) as child:
        assert read_line(child) == "ready"
        yield child


@contextmanager
def record_with_control(sonde: Sonde, *options: Argument, command_prefix: Sequence[Argument] = ()
                        ) -> Iterator[Callable[[str], None]]:
    """Yields a function that sends a control command and waits for its acknowledgment."""
    with sonde.spawn(*command_prefix, sonde.binary, "record", "--control", "fd:0,1",
                     *options) as recorder:
        def send_command(command: str) -> None:
            print(command, file=recorder.stdin, flush=True)
            assert read_line(recorder) == "ack", recorder.communicate()[1]

        send_command("ping")
        yield send_command
        send_command("stop")
        assert recorder.wait() == 0


def read_thread_cpu_ns(pid: int, tid: str) -> int:
    return int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0])


def wait_for_worker_threads(pid: int) -> set[str]:
    """Waits until each thread of `pid` but the main one has run for 8 ms, and returns their ids."""
    tids = set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}
    end_ns = {tid: read_thread_cpu_ns(pid, tid) + 8_000_000 for tid in tids}
    wait_until(lambda: all(read_thread_cpu_ns(pid, tid) >= end_ns[tid] for tid in tids))
    return tids


def read_cgroup(pid: int) -> str:
    return Path(f"/proc/{pid}/cgroup").read_text()


def test_attach_samples_threads_and_old_and_new_children(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 1, 1) as target, \
            sonde.spawn(sonde.binary, "record", "-p", str(target.pid)) as recorder:
        wait_until(sonde.profile.exists)
        send_line(target)
        wait_until(lambda: sonde.profile.stat().st_size
                   and sonde.read_stacks().filter_matching("new_child").total() > 30)
        recorder.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
        assert target.poll() is None
    stacks = sonde.read_stacks()
    stacks.assert_stacks_match(f"server;{LIBC_ENTRY_FRAMES}busy_thread;spin",
                               filter_pattern="busy_thread;spin$", min_count=20)
    for child in "old_child", "new_child":
        stacks.assert_stacks_match(f"server;{LIBC_ENTRY_FRAMES}main;start_child;{child};spin",
                                   filter_pattern=f"{child};spin$", min_count=20)


def test_tid_option_samples_only_that_thread(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 2, 1) as target:
        tid = max(os.listdir(f"/proc/{target.pid}/task"), key=lambda name: name != str(target.pid))
        with record_with_control(sonde, "-t", tid, "--delay=-1") as send_command:
            send_command("enable")
            wait_for_worker_threads(target.pid)
    assert set(sonde.run("script", "-F", "tid").stdout.split()) == {tid}


def test_recording_ends_when_target_exits(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 1, 0) as target, \
            sonde.spawn(sonde.binary, "record", "-p", str(target.pid)) as recorder:
        wait_until(sonde.profile.exists)
        target.kill()
        assert recorder.wait() == 0


def test_all_threads_are_sampled_beyond_descriptor_limit(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 150, 0) as target, \
            record_with_control(sonde, "-p", str(target.pid), "--delay=-1",
                                command_prefix=("prlimit", "--nofile=128")) as send_command:
        send_command("enable")
        tids = wait_for_worker_threads(target.pid)
    assert len(tids) == 150
    assert tids <= set(sonde.run("script", "-F", "tid").stdout.split())


def test_target_stays_in_its_cgroup(root_sonde: Sonde, programs: Programs) -> None:
    with start_server(root_sonde, programs, 70, 0) as target, \
            record_with_control(root_sonde, "-p", str(target.pid)):
        assert read_cgroup(target.pid) == read_cgroup(os.getpid())


def test_short_processes_are_sampled_or_counted(sonde: Sonde, programs: Programs) -> None:
    sonde.record(programs.build("short_processes.c"))
    stacks, counters = sonde.read_stacks(), sonde.read_info()["counters"]
    short_count, long_count = (stacks.filter_matching(name).total()
                               for name in ("short_work", "long_work"))
    unsampled_ms = sum(ns for key, ns in counters.items() if key.startswith("unsampled_")) / 1e6
    assert short_count + unsampled_ms > 0.8 * long_count
    if sonde.privileged:
        assert short_count > 0.8 * long_count


def test_attach_to_foreign_or_missing_process_fails(user_sonde: Sonde, root_sonde: Sonde) -> None:
    with root_sonde.spawn("sleep", "60") as root_process:
        assert "own processes" in user_sonde.run("record", "-p", str(root_process.pid),
                                                 status=125).stderr
    assert "no running process" in user_sonde.run("record", "-p", "4194303", status=125).stderr


def test_samples_lie_between_enable_and_disable(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 1, 0) as target, \
            record_with_control(sonde, "-p", str(target.pid), "--delay=-1") as send_command:
        wait_for_cpu_time(target.pid, 0.1)
        before_enable_s = time.monotonic()
        send_command("enable")
        wait_for_cpu_time(target.pid, 0.2)
        send_command("disable")
        after_disable_s = time.monotonic()
        wait_for_cpu_time(target.pid, 0.1)
    timestamps_s = [
        float(field.rstrip(":")) for field in sonde.run("script", "-F", "time").stdout.split()]
    assert len(timestamps_s) + sonde.read_info()["lost"] > 170, "0.2 s of CPU time is 200 periods"
    assert before_enable_s < min(timestamps_s) and max(timestamps_s) < after_disable_s


def test_stop_command_on_fifo_ends_recording(sonde: Sonde, programs: Programs) -> None:
    sonde.run_command("mkfifo", "control", "ack")
    with start_server(sonde, programs, 0, 0) as target, \
            sonde.spawn(sonde.binary, "record", "-p", str(target.pid), "--control",
                        "fifo:control,ack") as recorder, \
            open(sonde.directory / "ack") as ack, open(sonde.directory / "control", "w") as control:
        print("stop", file=control, flush=True)
        assert ack.readline() == "ack\n"
        assert recorder.wait() == 0


def test_duration_leaves_the_command_running(sonde: Sonde) -> None:
    with sonde.spawn(sonde.binary, "record", "--duration", "50ms", "--", "sh", "-c",
                     "read line; exit 3") as recorder:
        assert recorder.stderr and any("still running" in line for line in recorder.stderr)
        recorder.communicate("\n")
    assert recorder.returncode == 3


def test_attached_stat_counts_child_cpu_time(sonde: Sonde, programs: Programs) -> None:
    """The count lies between the CPU time used while the command ran and while sonde ran."""
    with start_server(sonde, programs, 0, 1) as target:
        child_pid = read_child_pid(target.pid)
        wait_for_cpu_time(child_pid, 0.1)
        start_seconds = read_cpu_seconds(child_pid)
        with sonde.spawn(sonde.binary, "stat", "--json", "-e", "task-clock", "-p", str(target.pid),
                         "--", "sh", "-c", "echo ready; read line") as stat_process:
            assert read_line(stat_process) == "ready"
            wait_for_cpu_time(child_pid, 0.3)
            send_line(stat_process)
            output = stat_process.communicate()[1]
        total_seconds = read_cpu_seconds(child_pid) - start_seconds
    counted_seconds = json.loads(output)["events"][-1]["count"] / 1e9
    assert 0.95 * 0.3 < counted_seconds < 1.1 * total_seconds


def test_stat_ends_after_its_duration(sonde: Sonde, programs: Programs) -> None:
    with start_server(sonde, programs, 0, 0) as target:
        rows = sonde.run("stat", "-x,", "-e", "task-clock", "-p", str(target.pid), "--duration",
                         "0.1").stderr.splitlines()
        assert target.poll() is None
    assert float(rows[0].split(",")[0]) >= 100, "the first row is the elapsed time in ms"
