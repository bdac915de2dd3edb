"""Tests `record --off-cpu`: the time that a thread is blocked or runnable."""

from pathlib import Path

import pytest

from support import LIBC_ENTRY_FRAMES, Programs, Sonde, Stacks, wait_until


@pytest.mark.parametrize("flags", ["-O2", "-O0 -fno-omit-frame-pointer"])
@pytest.mark.parametrize("round_count, work_us", [(200, 1000), (2, 100000)])
def test_blocked_fraction_matches_measured_sleep(sonde: Sonde, programs: Programs, round_count: int,
                                                 work_us: int, flags: str) -> None:
    program = programs.build("sleeper.c", *flags.split())
    expected_fraction = float(
        sonde.run("record", "--off-cpu", "--", program, str(round_count), str(work_us)).stdout)
    stacks = sonde.read_stacks("--weight", "time")
    blocked_us = stacks.filter_matching(f"^sleeper;{LIBC_ENTRY_FRAMES}main;rest;").total()
    assert blocked_us / stacks.total() == pytest.approx(expected_fraction,
                                                        abs=0.03 if sonde.privileged else 0.05)


def test_run_delay_is_runnable_and_not_blocked(sonde: Sonde, programs: Programs) -> None:
    result = sonde.run("record", "--off-cpu", "--", "taskset", "-c", "0", "sh", "-c",
                       '"$0" & "$0"; wait', programs.build("run_delay.c"))
    run_delay_us = sum(map(int, result.stdout.split()))
    runnable = sonde.read_stacks("--weight", "time", "--event", "runnable")
    assert run_delay_us > 200000
    assert runnable.filter_matching("main;spin").total() == pytest.approx(run_delay_us, rel=0.1)
    assert not sonde.read_stacks("--weight", "time", "--event",
                                 "blocked").filter_matching("main;spin")


def test_thread_blocked_before_attach_has_stack(sonde: Sonde) -> None:
    with sonde.spawn("sleep", "600") as target:
        wait_until(lambda: "(sleep) S" in Path(f"/proc/{target.pid}/stat").read_text())
        sonde.run("record", "--off-cpu", "-p", str(target.pid), "--duration", "0.5")
    blocked_us = sonde.read_stacks(
        "--weight", "time").filter_matching("^sleep;.*libc_start.*nanosleep").total()
    assert 450000 < blocked_us <= sonde.read_info()["duration_ns"] / 1000


@pytest.mark.parametrize("thread_count, round_count, first_us, second_us", [
    (1, 100, 2000, 20000), (1, 600, 200, 4800), (40, 100, 2000, 20000)])
def test_short_waits_keep_their_share(sonde: Sonde, programs: Programs, thread_count: int,
                                      round_count: int, first_us: int, second_us: int) -> None:
    arguments = map(str, (thread_count, round_count, first_us, second_us))
    result = sonde.run("record", "--off-cpu", "--", programs.build("alternating_waits.c"),
                       *arguments)
    first_total_us, second_total_us = map(int, result.stdout.split())
    stacks = sonde.read_stacks("--weight", "time")
    # On a busy machine, a poll cannot read the stack of a woken thread that waits for a CPU.
    not_seen_us = stacks.filter_matching("wait not seen").total()
    for function, expected_us in ("wait_first", first_total_us), ("wait_second", second_total_us):
        actual_us = stacks.filter_matching(function).total()
        assert 0.85 * expected_us - not_seen_us < actual_us < 1.15 * expected_us
    assert not_seen_us < (0.001 if sonde.privileged else 0.2) * stacks.total()


def test_threads_that_wait_less_than_one_period_are_sampled(sonde: Sonde,
                                                            programs: Programs) -> None:
    result = sonde.run("record", "-F", "10", "--off-cpu", "--",
                       programs.build("alternating_waits.c"), "400", "1", "0", "40000")
    expected_us = sum(map(int, result.stdout.split()))
    blocked = sonde.read_stacks("--weight", "time", "--event", "blocked")
    assert blocked.exclude_matching(";main;").total() == pytest.approx(expected_us, rel=0.25)


def test_wait_in_progress_survives_killed_recorder(sonde: Sonde) -> None:
    def read_sleep_stacks() -> Stacks:
        profiles = sorted(sonde.directory.glob("*profile.sonde*"))
        result = sonde.run("export", "--format", "folded", "-i", *profiles[:1], status=None)
        return Stacks.parse(result.stdout).filter_matching("^sleep;.*libc_start.*nanosleep")

    with sonde.spawn(sonde.binary, "record", "--off-cpu", "--", "sleep", "600"):
        wait_until(lambda: read_sleep_stacks().total() > 500)
    stacks = read_sleep_stacks()
    assert stacks.total() > 500
    assert bool(stacks.filter_matching(r"nanosleep[^;]*_\[k\]")) == sonde.privileged


def test_all_threads_asleep_at_attach_have_stacks(sonde: Sonde, programs: Programs) -> None:
    thread_count = 500
    program = programs.build("alternating_waits.c")
    with sonde.spawn(program, str(thread_count), "1", "600000000", "0") as target:
        tasks = Path(f"/proc/{target.pid}/task")
        wait_until(lambda: len(list(tasks.iterdir())) == thread_count + 1)
        sonde.run("record", "--off-cpu", "-p", str(target.pid), "--duration", "1")
    stacks = sonde.read_stacks("--weight", "time")
    assert stacks.filter_matching("alternate_waits;wait_first").total() == pytest.approx(
        stacks.total() * thread_count / (thread_count + 1), rel=0.01)
    assert stacks.total() > 0.8e6 * thread_count


def test_pause_adds_no_time(sonde: Sonde) -> None:
    sonde.run("record", "--off-cpu", "--delay", "700", "--", "sleep", "1.2")
    assert 200000 < sonde.read_stacks("--weight", "time").total() < 650000
