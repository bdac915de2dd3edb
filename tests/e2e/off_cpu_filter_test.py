"""Tests --time and --global-percent on recordings with off-CPU time."""

import json
import re
from typing import Any

import pytest

from support import ROOT, Programs, Sonde

VERSION_1_PROFILE = ROOT / "tests/files/version-1/off-cpu/profile.sonde"
# A window gains or loses at most one period of about 1 ms at each bound.
PERIOD_US = 1000


def sum_time_us(sonde: Sonde, *args: Any) -> int:
    return sonde.read_stacks("--weight", "time", *args).total()


def test_time_clips_wait(sonde: Sonde) -> None:
    sonde.run("record", "--off-cpu", "--", "sleep", "1.5")
    for ranges, expected_us in [("+0.6,+0.7", 100000), ("+0.45,+1.15", 700000),
                                ("+0.8,+0.85 +0.6,+0.65", 100000),
                                ("+0.6,+0.7 +0.65,+0.75", 150000)]:
        assert sum_time_us(sonde, "--time", ranges) == pytest.approx(expected_us, abs=2 * PERIOD_US)
    total_us = sum_time_us(sonde)
    assert sum_time_us(sonde, "--time", "90%-100%") == pytest.approx(total_us / 10, rel=0.1)


def test_exports_spread_wait_over_its_duration(user_sonde: Sonde) -> None:
    user_sonde.run("record", "--off-cpu", "--", "sleep", "1")
    user_sonde.run("export", "--format", "perf", "-o", "perf.data")
    sample_count = user_sonde.read_stacks("-i", "perf.data", "--time", "+0.6,+0.7").total()
    assert sample_count == pytest.approx(100, abs=4)

    user_sonde.run("export", "--format", "firefox", "--weight", "time", "-o", "firefox.json")
    threads = json.loads((user_sonde.directory / "firefox.json").read_text())["threads"]
    assert max(threads[0]["samples"]["weight"]) < 5
    assert sum(threads[0]["samples"]["weight"]) == pytest.approx(1000, rel=0.1)


def test_each_interval_has_its_part_of_wait(sonde: Sonde) -> None:
    with sonde.spawn("sleep", "600") as target:
        sonde.run("record", "--off-cpu", "--every", "300ms", "--duration", "1.4", "-o", "profiles",
                  "-p", str(target.pid))
    paths = sorted((sonde.directory / "profiles").glob("*.sonde"))
    assert len(paths) >= 3
    for path in paths[1:-1]:
        duration_us = sonde.read_info("-i", path)["duration_ns"] / 1000
        stacks = sonde.read_stacks("--weight", "time", "-i", path).filter_matching("nanosleep")
        assert stacks.total() == pytest.approx(duration_us, abs=2 * PERIOD_US)
    assert sum_time_us(sonde, "-i", "profiles", "--time", "+0.5,+0.7") == pytest.approx(
        200000, abs=2 * PERIOD_US)


def test_time_slices_partition_version_1_file(unprivileged_sonde: Sonde) -> None:
    unprivileged_sonde.copy_file(VERSION_1_PROFILE)
    stacks = unprivileged_sonde.read_stacks()
    joins = stacks.filter_matching("clockjoin").total()
    slices = [unprivileged_sonde.read_stacks("--time", f"5%/{number}") for number in range(1, 21)]
    assert sum(slices, type(stacks)()) == stacks
    assert joins > 3
    assert max(part.filter_matching("clockjoin").total() for part in slices) == 1


def collect_shares(document: Any) -> set[tuple[int, float]]:
    """Returns each (sample count, share) pair in a JSON report."""
    if isinstance(document, list):
        return set().union(*map(collect_shares, document))
    if not isinstance(document, dict):
        return set()
    shares = {(document[key.removesuffix("_share")], value)
              for key, value in document.items() if key.endswith("_share")}
    return shares | collect_shares(list(document.values()))


def test_no_filter_changes_global_total(user_sonde: Sonde, programs: Programs) -> None:
    program = programs.build("sleeper.c")
    user_sonde.run("record", "--off-cpu", "--", "sh", "-c", '"$0" 2 50000; sleep 0.2', program)
    total_count = user_sonde.read_stacks().total()
    for filter_args in (["--comms", "sleeper"], ["--on-cpu"], ["--time", "10%-40%"],
                        ["--focus", "work"], ["--ignore", "rest"], ["--cpu", "0-4095"],
                        ["--dsos", "libc*"], ["--exclude-symbols", "*nanosleep*"], [program]):
        for view_args in ([], ["--children"], ["--tree"], ["--callgraph"]):
            report = user_sonde.run("report", "--json", "--global-percent", *view_args,
                                    *filter_args)
            shares = collect_shares(json.loads(report.stdout))
            assert shares, (filter_args, view_args)
            for sample_count, share in shares:
                assert share == pytest.approx(sample_count / total_count, abs=1e-4)
        heading = user_sonde.run("report", *filter_args).stdout
        assert re.findall(r"filtered from (\d+)", heading)[0] == str(total_count)


def test_tui_honors_global_percent(unprivileged_sonde: Sonde) -> None:
    unprivileged_sonde.copy_file(VERSION_1_PROFILE)
    stacks = unprivileged_sonde.read_stacks()
    percent = 100 * stacks.filter_matching("clockjoin").total() / stacks.total()
    report = unprivileged_sonde.run("report", "--tui", "--focus", "clockjoin", "--global-percent")
    assert f"{percent:.2f}%" in report.stdout
