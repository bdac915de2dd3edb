"""Tests that a count which the kernel withholds is replaced or marked, and never printed as low."""

import json
import os
from pathlib import Path
from typing import Any

import pytest

from cpu_time import PROGRAM_CPU_S
from support import NOBODY_UID, PERF_EVENT_PARANOID, Argument, Programs, Sonde, wait_until

requires_denied_kernel = pytest.mark.skipif(PERF_EVENT_PARANOID < 2,
                                            reason="every user may observe the kernel here")


def count_events(sonde: Sonde, *args: Argument) -> list[Any]:
    return json.loads(sonde.run("stat", "--json", *args).stderr)["events"][1:]


@requires_denied_kernel
def test_context_switches_come_from_rusage(user_sonde: Sonde, programs: Programs) -> None:
    command = (programs.build("sleeper.c"), "50", "300")
    (switches,) = count_events(user_sonde, "-e", "cs", "--", *command)
    assert (switches["name"], switches["source"]) == ("cs", "rusage")
    assert switches["count"] >= 50


@requires_denied_kernel
def test_kernel_only_event_has_no_count_in_any_format(user_sonde: Sonde) -> None:
    arguments = ("-e", "cpu-migrations", "--", "true")
    (migrations,) = count_events(user_sonde, *arguments)
    assert migrations["status"] == "not_permitted" and "count" not in migrations
    assert "<not counted>,,cpu-migrations,0.00" in user_sonde.run("stat", "-x,", *arguments).stderr
    assert "not counted cpu-migrations requires root" in " ".join(
        user_sonde.run("stat", *arguments).stderr.split())


@requires_denied_kernel
def test_attached_process_does_not_get_rusage_of_the_command(user_sonde: Sonde) -> None:
    with user_sonde.spawn("sleep", "60") as target:
        comm_path = Path(f"/proc/{target.pid}/comm")
        wait_until(lambda: comm_path.read_text() == "sleep\n")
        (switches,) = count_events(user_sonde, "-e", "cs", "-p", str(target.pid), "--", "true")
    assert switches["status"] == "not_permitted"


@requires_denied_kernel
@pytest.mark.parametrize("event", ["context-switches", "cpu-migrations"])
def test_recording_kernel_only_event_is_an_error(user_sonde: Sonde, event: str) -> None:
    result = user_sonde.run("record", "-e", event, "--", "true", status=125)
    assert f"permission denied for {event}" in result.stderr
    assert not user_sonde.profile.exists()


@requires_denied_kernel
@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists(),
                    reason="this machine has no msr PMU")
def test_pmu_without_mode_filter_gives_permission_error(user_sonde: Sonde) -> None:
    result = user_sonde.run("stat", "-e", "msr/tsc/", "true", status=125)
    assert "permission denied" in result.stderr


@pytest.mark.parametrize("command", [("./chain",), ("sh", "-c", "./chain; true")])
def test_counts_after_privileged_exec_are_not_low(sonde: Sonde, programs: Programs,
                                                  command: tuple[str, ...]) -> None:
    program = sonde.copy_file(programs.build("chain.c"))
    if sonde.privileged:
        os.chown(program, NOBODY_UID, NOBODY_UID)
    program.chmod(0o4755 if sonde.privileged else 0o111)
    clock, faults = count_events(sonde, "-e", "task-clock,page-faults:u", "--", *command)
    assert clock["count"] > 0.98 * PROGRAM_CPU_S * 1e9
    assert faults["status"] == "detached" and "count" not in faults and "min_count" in faults
    assert "exec of chain" in sonde.run("stat", "-e", "page-faults:u", "--", *command).stderr


def test_ordinary_execs_are_not_taken_for_detached(sonde: Sonde) -> None:
    script = "for i in $(seq 100); do env true; done"
    (faults,) = count_events(sonde, "-e", "page-faults:u", "--", "sh", "-c", script)
    assert faults["status"] == "counted"
