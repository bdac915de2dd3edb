"""Tests that under overload each sample is stored or counted as lost, and none is misattributed."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import (CHAIN_PATTERN, LIBC_ENTRY_FRAMES, Argument, Programs, Sonde, read_line,
                     send_line, stop_process)

MAX_RATE = Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text().strip()
# sonde reports a stall when two drains are more than 0.2 s apart.
STALL_S = 0.25
FAULT_COUNT = 40000
# The dynamic linker and the C library take about 100 page faults.
MAX_STARTUP_FAULT_COUNT = 300


def record_and_check_cpu_time(sonde: Sonde, rate: str, *command: Argument,
                              min_fraction: float = 0.9) -> None:
    """Records `command`, and asserts that its CPU time is sampled, lost or reported as unsampled.

    That sum must be at least `min_fraction` of the time that getrusage reports.
    """
    result = sonde.run("record", "-e", "cpu-clock", "-F", rate, "--", "bash", "-c", '"$@"; times',
                       "bash", *command)
    rusage_seconds = sum(60 * int(minutes) + float(seconds)
                         for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", result.stdout))
    info = sonde.read_info()
    counters, event = info["counters"], info["events"][0]
    unsampled_ns = sum(count for name, count in counters.items() if name.startswith("unsampled"))
    # A late timer sample carries several periods, so stored samples count with their weights.
    accounted_ns = event["period_sum"] + info["lost"] * event["period"] + unsampled_ns
    assert accounted_ns == pytest.approx(counters["cpu_ns"], rel=0.01)
    assert min_fraction < accounted_ns / 1e9 / rusage_seconds < 1.15


def assert_tick_count_in_range(sample_count: int, lines: list[str]) -> None:
    """Asserts that `sample_count` is within the sum of the ranges in `lines` of timer_ticks.c.

    The margins are for the program's startup, and for samples in its clock's system call: an
    unprivileged user gets none, and a truncated stack does not reach their caller.
    """
    min_count, max_count = (sum(int(line.split()[column]) for line in lines) for column in (1, 2))
    assert 0 < 0.9 * min_count <= sample_count <= 1.1 * max_count, lines


def assert_each_fault_counted(sonde: Sonde) -> None:
    info = sonde.read_info()
    assert FAULT_COUNT <= info["samples"] + info["lost"] <= FAULT_COUNT + MAX_STARTUP_FAULT_COUNT


def test_stopped_recorder_counts_each_fault_once(sonde: Sonde, programs: Programs) -> None:
    with sonde.spawn(sonde.binary, "record", "-e", "page-faults:u", "-c", "1", "--",
                     programs.build("page_faults.c"), str(FAULT_COUNT)) as recorder:
        assert read_line(recorder) == "ready"
        stop_process(recorder)
        send_line(recorder)
        assert read_line(recorder) == "done"
        time.sleep(STALL_S)
        recorder.send_signal(signal.SIGCONT)
        stderr = recorder.communicate()[1]
    assert_each_fault_counted(sonde)
    info = sonde.read_info()
    assert info["lost"] > FAULT_COUNT / 4
    # The program's start may overflow the ring too.
    assert info["counters"]["lost_stalled"] == pytest.approx(info["lost"], rel=0.01)
    assert "sonde was stopped" in stderr


def test_small_ring_counts_each_fault_once(sonde: Sonde, programs: Programs) -> None:
    sonde.run("record", "-e", "page-faults:u", "-c", "1", "-m", "1", "--",
              programs.build("page_faults.c"), str(FAULT_COUNT), command_prefix=["taskset", "1"])
    assert_each_fault_counted(sonde)
    assert sonde.read_info()["lost"] > 0


def test_stopped_recorder_counts_each_timer_tick(sonde: Sonde, programs: Programs) -> None:
    with sonde.spawn(sonde.binary, "record", "-e", "cpu-clock", "-c", "200000", "-m", "64K", "--",
                     programs.build("timer_ticks.c"), "1", "200") as recorder:
        assert read_line(recorder) == "ready"
        stop_process(recorder)
        send_line(recorder)
        tick_ranges = [read_line(recorder), read_line(recorder)]
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait() == 0
    info = sonde.read_info()
    assert info["lost"] > info["samples"]
    assert_tick_count_in_range(info["samples"] + info["lost"], tick_ranges)
    assert re.search(r'"losses":\[[^]]', sonde.run("export", "--format", "html").stdout)


def test_lost_mmap_records_prevent_stale_attribution(sonde: Sonde, programs: Programs) -> None:
    for name, optimization_flag in ("first.so", "-O2"), ("second.so", "-O1"):
        shutil.copy(programs.build("work_library.c", "-shared", "-fPIC", optimization_flag),
                    sonde.directory / name)
    with sonde.spawn(sonde.binary, "record", "-F", "200", "--", "taskset", "1",
                     programs.build("remap_library.c"), "./first.so", "./second.so") as recorder:
        assert read_line(recorder) == "ready"
        stop_process(recorder)
        send_line(recorder)
        assert read_line(recorder) == "remapped"
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate("\n")

    def count_samples(image: str, caller: str) -> int:
        report = sonde.run("report", "--json", "--dsos", image, "--focus", caller).stdout
        return json.loads(report)["samples"]

    info = sonde.read_info()
    assert info["counters"]["lost_mapping_records"] and info["stacks"]["truncated"]["mappings lost"]
    assert count_samples("first.so", "") == count_samples("first.so", "before_remap") > 20
    assert count_samples("second.so", "after_remap") > 20, "the mappings were not resynchronized"


@pytest.mark.parametrize("command_prefix, options", [
    pytest.param([], ["-m", "1"], id="rings of one page"),
    pytest.param(["taskset", "1"], [], id="on the CPU of the target")])
def test_every_sample_is_accounted_for(sonde: Sonde, programs: Programs, command_prefix: list[str],
                                       options: list[str]) -> None:
    result = sonde.run("record", "-e", "cpu-clock", "-c", "200000", *options, "--",
                       programs.build("timer_ticks.c"), "1", "200", command_prefix=command_prefix)
    info = sonde.read_info()
    assert_tick_count_in_range(info["samples"] + info["lost"], result.stdout.splitlines()[1:])
    sonde.read_stacks().exclude_matching(r"\[truncated").assert_stacks_match(
        f"timer_ticks;{LIBC_ENTRY_FRAMES}main;work_(deep|shallow);run_phase",
        filter_pattern=";run_phase$", min_count=10)


def test_cpu_time_is_accounted_at_maximum_rate(sonde: Sonde, programs: Programs) -> None:
    record_and_check_cpu_time(sonde, MAX_RATE, programs.build("chain.c"))
    sonde.read_stacks().exclude_matching(r"\[truncated").assert_stacks_match(CHAIN_PATTERN)


def test_cpu_time_is_accounted_with_1000_threads(sonde: Sonde, programs: Programs) -> None:
    record_and_check_cpu_time(sonde, "1000", programs.build("many_threads.c", "-pthread"))
    # Each thread works for two periods, of which at most one can remain unsampled.
    sonde.read_stacks().assert_stacks_match(f"many_threads;{LIBC_ENTRY_FRAMES}thread_main;spin",
                                            min_count=900 - sonde.read_info()["lost"])


def test_cpu_time_is_accounted_in_fork_loop(sonde: Sonde) -> None:
    fork_loop = "for i in $(seq 1000); do /bin/true & /bin/echo >/dev/null; done; wait"
    # The kernel closes the events of a process before it frees the process's memory.
    record_and_check_cpu_time(sonde, "5000", "sh", "-c", fork_loop, min_fraction=0.75)
    stacks, info = sonde.read_stacks(), sonde.read_info()
    echo_stacks = stacks.filter_matching(r"\[echo\+")
    assert stacks.filter_matching("^true;") and echo_stacks.filter_matching("^echo;")
    assert not echo_stacks.filter_matching("^true;")
    frame_faults = info["frame_faults"]
    assert frame_faults["invalid"] + frame_faults["in no mapping"] <= 0.01 * info["samples"] + \
        info["stacks"]["truncated"].get("mappings lost", 0)


@pytest.mark.parametrize("period_us", [1000, 100])
def test_large_stacks_do_not_bias_sample_counts(root_sonde: Sonde, programs: Programs,
                                                period_us: int) -> None:
    result = root_sonde.run("record", "-e", "cpu-clock", "-c", str(1000 * period_us), "--",
                            programs.build("timer_ticks.c"), "990", str(period_us))
    _, deep_range, shallow_range = result.stdout.splitlines()
    info, symbols = root_sonde.read_info(), root_sonde.read_symbols()
    assert info["lost"] == 0
    assert_tick_count_in_range(symbols["work_deep"]["total"], [deep_range])
    assert_tick_count_in_range(symbols["work_shallow"]["total"], [shallow_range])
    assert symbols["main"][
        "total"] > symbols["work_shallow"]["total"] + 50, "too few deep stacks are complete"
    assert period_us == 1000 or info["stacks"]["truncated"]["overload"]


def test_recorder_on_same_cpu_does_not_inflate_sample_counts(root_sonde: Sonde,
                                                             programs: Programs) -> None:
    """Each deep sample wakes sonde, which then preempts the target between two timer ticks."""
    result = root_sonde.run("record", "-e", "cpu-clock", "-c", "1000000", "--", "sh", "-c",
                            'for run in 1 2 3 4; do "$0" 990 1000; done',
                            programs.build("timer_ticks.c"),
                            command_prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    deep_ranges = [line for line in result.stdout.splitlines() if line.startswith("work_deep")]
    assert_tick_count_in_range(root_sonde.read_symbols()["work_deep"]["total"], deep_ranges)
