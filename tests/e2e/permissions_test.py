"""Tests that the error message names the cause when the system denies sampling."""

import os
from pathlib import Path

import pytest

from support import PERF_EVENT_PARANOID, Programs, Sonde


def test_seccomp_denial_is_named_in_error(sonde: Sonde, programs: Programs) -> None:
    result = sonde.record("echo", "ran", command_prefix=[programs.build("deny_sampling.c")],
                          status=125)
    assert "seccomp" in result.stderr
    assert not result.stdout


@pytest.mark.skipif(PERF_EVENT_PARANOID < 0,
                    reason="perf_event_paranoid -1 lifts the locked memory limit")
def test_locked_memory_limit_is_named_in_error(user_sonde: Sonde) -> None:
    allowance_kib = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text())
    ring_size_kib = 4 * allowance_kib * (os.cpu_count() or 1)
    result = user_sonde.run("record", "-m", f"{ring_size_kib}K", "--", "echo", "ran",
                            command_prefix=["prlimit", "--memlock=0"], status=125)
    assert "locked memory" in result.stderr
    assert not result.stdout


def test_record_works_with_zero_memlock_limit(sonde: Sonde, shared_directory: Path,
                                              programs: Programs) -> None:
    """The rings fit in kernel.perf_event_mlock_kb, which all recordings of one user share."""
    unshared_user_id = 61000 + os.getpid() % 4000
    recorder = Sonde(shared_directory, privileged=sonde.privileged, user_id=unshared_user_id)
    recorder.record(programs.build("chain.c"), command_prefix=["prlimit", "--memlock=0"])
    recorder.read_stacks().assert_stacks_match(".*;main;outer;middle;spin", min_count=20)


@pytest.mark.skipif(PERF_EVENT_PARANOID <= 2,
                    reason="perf_event_paranoid allows unprivileged sampling")
def test_paranoid_level_is_named_in_error(unprivileged_sonde: Sonde) -> None:
    assert "perf_event_paranoid" in unprivileged_sonde.record("true", status=125).stderr
