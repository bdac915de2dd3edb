"""Tests that a sample at a reused JIT address has the right name or is marked as ambiguous."""

from pathlib import Path

import pytest

from support import Programs, Sonde, Stacks, requires_tool, x86_64_only

pytestmark = x86_64_only

WRONG_NAME_PATTERN = r";run_even;odd_|;run_odd;even_"
AMBIGUOUS_PATTERN = r";\[ambiguous: (\.\.\. \| )?\w+( \| \w+)+\]_\[j\]$"


def read_jit_stacks(sonde, map_path, *args):
    try:
        return sonde.read_stacks(*args).filter_matching(r";run_(even|odd);[^;]*_\[j\]$")
    finally:
        Path(map_path.strip()).unlink(missing_ok=True)


def record_jit_stacks(sonde, programs, *args):
    return read_jit_stacks(sonde, sonde.record(programs.build("jit_reuse.c"), *args).stdout)


def assert_ambiguous_instead_of_wrong(stacks: Stacks, min_ambiguous_fraction: float):
    assert stacks.total() > 200
    # A line is dated by the modification time of the map, which lags by up to one tick.
    assert stacks.filter_matching(WRONG_NAME_PATTERN).total() <= 0.05 * stacks.total()
    assert (stacks.filter_matching(AMBIGUOUS_PATTERN).total()
            >= min_ambiguous_fraction * stacks.total())


def test_reuse_between_two_reads_is_ambiguous(sonde: Sonde, programs: Programs):
    stacks = record_jit_stacks(sonde, programs, "map", "before", "100", "4000")
    assert_ambiguous_instead_of_wrong(stacks, 0.5)
    assert sonde.read_info()["frame_faults"]["ambiguous JIT symbol"] > 100
    assert "their names are ambiguous" in sonde.run("report").stdout


@pytest.mark.parametrize("symbol_format, flush_mode", [
    ("map", "exit"), ("map", "first"), ("map", "after"), ("dump", "exit"), ("dump", "first")])
def test_late_entry_makes_earlier_samples_ambiguous(user_sonde: Sonde, programs: Programs,
                                                    symbol_format: str, flush_mode: str):
    stacks = record_jit_stacks(user_sonde, programs, symbol_format, flush_mode, "2", "250000")
    assert_ambiguous_instead_of_wrong(stacks, 0.3)


def test_jitdump_names_any_number_of_versions(user_sonde: Sonde, programs: Programs):
    stacks = record_jit_stacks(user_sonde, programs, "dump", "before", "400", "3000")
    assert stacks.filter_matching(WRONG_NAME_PATTERN + "|ambiguous").total() == 0
    assert len({stack.rsplit(";", 1)[1] for stack in stacks}) > 300


@requires_tool("perf")
@pytest.mark.parametrize("symbol_format, clock_options, is_ambiguous", [
    ("map", ["-k", "mono"], True), ("dump", [], True), ("dump", ["-k", "mono"], False)])
def test_perf_data_needs_comparable_timestamps(root_sonde: Sonde, programs: Programs,
                                               symbol_format: str, clock_options: list[str],
                                               is_ambiguous: bool):
    result = root_sonde.record_with_perf(
        "-e", "cpu-clock:u", "-F", "999", "--call-graph", "dwarf,1024", *clock_options, "--",
        programs.build("jit_reuse.c"), symbol_format, "before", "2", "150000")
    stacks = read_jit_stacks(root_sonde, result.stdout, "-i", "perf.data")
    assert stacks.total() > 200
    assert stacks.filter_matching(WRONG_NAME_PATTERN).total() == 0
    assert stacks.filter_matching(AMBIGUOUS_PATTERN).total() == is_ambiguous * stacks.total()
