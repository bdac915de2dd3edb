"""Tests recording and counting events other than the default."""

import json

import pytest

from cpu_time import PROGRAM_CPU_S
from support import Programs, Sonde

WRITE_LOOP_COMMAND = ("dd", "if=/dev/zero", "of=/dev/null", "count=300", "status=none")
CHAIN_CPU_NS = PROGRAM_CPU_S * 1e9


def test_multiple_events_have_separate_totals(sonde: Sonde, programs: Programs) -> None:
    sonde.run("record", "-e", "cpu-clock,page-faults/period=1/", "--", programs.build("chain.c"))
    clock, faults = sonde.read_info()["events"]
    assert clock["period_sum"] == pytest.approx(CHAIN_CPU_NS, rel=0.15)
    assert faults["period_sum"] == faults["samples"] > 10


def test_tracepoint_has_stacks(root_sonde: Sonde) -> None:
    root_sonde.run("record", "-e", "raw_syscalls:sys_enter", "-m", "64M", "--", *WRITE_LOOP_COMMAND)
    assert root_sonde.read_stacks().filter_matching("libc_start.*write").total() == 300


def test_each_hit_of_a_tracepoint_is_stored_or_lost(root_sonde: Sonde) -> None:
    arguments = ("-e", "raw_syscalls:sys_enter", "--", *WRITE_LOOP_COMMAND, "count=100000")
    hit_count = json.loads(root_sonde.run("stat", "--json", "-o", "-",
                                          *arguments).stdout)["events"][-1]["count"]
    root_sonde.run("record", *arguments)
    info = root_sonde.read_info()
    assert info["samples"] + info["lost"] == hit_count > 200000


def test_unknown_event_is_usage_error(unprivileged_sonde: Sonde) -> None:
    assert "sonde list" in unprivileged_sonde.run("record", "-e", "BOGUS", "true", status=2).stderr


def test_stat_counts_children_and_passes_the_status(sonde: Sonde, programs: Programs) -> None:
    result = sonde.run("stat", "--json", "-r", "3", "-e", "task-clock,faults", "--", "sh", "-c",
                       f"{programs.build('chain.c')}; exit 7", status=7)
    _, clock, faults = json.loads(result.stderr)["events"]
    assert CHAIN_CPU_NS * 0.98 < clock["count"] < CHAIN_CPU_NS * 1.15
    assert faults["count_ci"][0] <= faults["count"] <= faults["count_ci"][1]
    assert faults["count"] > 10


def test_listed_events_can_be_counted(sonde: Sonde) -> None:
    rows = sonde.run("list", "hardware", "software").stdout.splitlines()[1:]
    names = [row.split()[0] for row in rows if row.split()[1] in ("hardware", "software")]
    assert "cpu-clock" in names
    result = sonde.run("stat", "--json", "-e", ",".join(names), "true")
    _, *events = json.loads(result.stderr)["events"]
    assert [event["supported"] for event in events] == [True] * len(names), events


def test_clock_period_below_timer_minimum_is_raised(user_sonde: Sonde) -> None:
    result = user_sonde.run("record", "-e", "cpu-clock", "-c", "5000", "--", "true")
    assert "period of 10000 ns" in result.stderr
    (clock,) = user_sonde.read_info()["events"]
    assert clock["period_sum"] == 10000 * clock["samples"] > 0


def test_callchain_limit_comes_from_the_sysctl(root_sonde: Sonde, programs: Programs) -> None:
    """Covers the sysctl with a file in a private mount namespace, which only sonde reads."""
    (root_sonde.directory / "max_stack").write_text("3\n")
    script = 'mount --bind max_stack /proc/sys/kernel/perf_event_max_stack && exec "$@"'
    root_sonde.run("record", "-e", "cpu-clock:u", "-F", "999", "--call-graph", "fp", "--",
                   programs.build("chain.c", "-O0", "-fno-omit-frame-pointer"),
                   command_prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    root_sonde.read_stacks().assert_stacks_match(r"chain;\[truncated[^;]*;(outer;)?(middle;)?spin")
