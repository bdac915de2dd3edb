"""Tests `diff` on folded stacks and on recordings."""

import json
import re
from typing import Any

import pytest

from cpu_time import PROGRAM_CPU_S, CpuTimeCheck
from support import Programs, Sonde


def read_diff_rows(sonde: Sonde, *args: str) -> dict[str, Any]:
    document = json.loads(sonde.run("diff", "--json", *args).stdout)
    return {row["symbol"]: row for row in [document["total"], *document["symbols"]]}


def test_only_the_function_that_changed_is_flagged(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "a").write_text("old;f 900\nold;g.isra.0 300\nold;h 300\n")
    (unprivileged_sonde.directory / "b").write_text("new;f 450\nnew;g 300\nnew;h 300\n")
    for files in ("a", "b"), ("a", "a", "--", "b", "b"):
        rows = read_diff_rows(unprivileged_sonde, *files)
        assert {name: rows[name]["significant"] for name in "fgh"} == {
            "f": True, "g": False, "h": False}
        assert [rows[name]["change"] for name in ("[total]", "f", "g")] == [-450, -450, 0]
        assert rows["g"]["share"]["before"] == 0.2
    assert "shrank   f\n" in unprivileged_sonde.run("diff", "a", "b").stdout


def test_the_last_two_recordings_are_the_default(user_sonde: Sonde, programs: Programs) -> None:
    before, after = programs.build("chain.c"), programs.build("shares.c")
    cpu_check = CpuTimeCheck()
    user_sonde.record(before)
    user_sonde.record(after)
    rows = read_diff_rows(user_sonde)
    assert rows["light"]["before"] == 0 < rows["light"]["after"]
    assert rows["light"]["share"]["after"] == pytest.approx(
        user_sonde.read_symbols()["light"]["self_share"], abs=1e-4)
    for side in "before", "after":
        cpu_check.assert_matches(rows["[total]"][side], PROGRAM_CPU_S)


@pytest.mark.parametrize("args, expected_message", [
    ("a b c", "put -- between the runs"), ("a --", "each side of --"), ("-- b", "each side of --")])
def test_ambiguous_input_groups_are_rejected(unprivileged_sonde: Sonde, args: str,
                                             expected_message: str) -> None:
    assert expected_message in unprivileged_sonde.run("diff", *args.split(), status=2).stderr


def write_runs(sonde: Sonde, side: str, counts: list[int], run_count: int) -> list[str]:
    """Writes `run_count` folded files that differ by 1%, and returns their names."""
    for run in range(run_count):
        (sonde.directory / f"{side}{run}").write_text("".join(
            f"app;f{index} {round(count * (1 + run / 100))}\n"
            for index, count in enumerate(counts)))
    return [f"{side}{run}" for run in range(run_count)]


@pytest.mark.parametrize("run_count", [1, 3])
@pytest.mark.parametrize("before, after, expected_verdicts", [
    ([2794, 918], [2760, 2713], ["", "grew"]),
    ([2794, 918, 45], [2760, 2713, 88], ["", "grew", None]),
    ([3000, 3000], [3000, 1500], ["", "shrank"]),
    ([3000, 3000, 3000], [2980, 3900, 3900], ["", None, None]),
    ([3000, 3000, 3000, 3000], [3020, 2300, 2300, 2300], ["", None, None, None]),
    ([3000, 3000, 3000, 3000], [3000, 6000, 6000, 6000], ["", "grew", "grew", "grew"]),
    ([3000, 2000, 1000], [4150, 2770, 1380], [None, None, None]),
    ([3000, 2000, 1000], [6000, 4000, 2000], ["grew", "grew", "grew"]),
    ([3000, 3000, 3000], [3000, 3000, 3700], ["", "", "grew"])])
def test_verdicts_match_costs_and_intervals(unprivileged_sonde: Sonde, before: list[int],
                                            after: list[int], expected_verdicts: list[str | None],
                                            run_count: int) -> None:
    """An expected verdict of None allows any verdict that agrees with its interval."""
    files = [*write_runs(unprivileged_sonde, "a", before, run_count), "--",
             *write_runs(unprivileged_sonde, "b", after, run_count)]
    text = unprivileged_sonde.run("diff", *files).stdout
    json_rows = read_diff_rows(unprivileged_sonde, *files)
    text_rows = re.findall(r" ([+-][\d.]+) +(?:±([\d.]+)|-([\d.]+)/\+([\d.]+)) +[\d.]+% .*?"
                           r"(grew|shrank|) +(\S+)$", text, re.M)
    assert len(text_rows) == len(json_rows)
    verdicts = {}
    for change, margin, lower_margin, upper_margin, verdict, name in text_rows:
        printed_interval = (float(change) - float(margin or lower_margin),
                            float(change) + float(margin or upper_margin))
        for low, high in printed_interval, json_rows[name]["change_ci"]:
            assert verdict == ("grew" if low > 0 else "shrank" if high < 0 else "")
        assert json_rows[name]["significant"] == bool(verdict)
        verdicts[name] = verdict
    assert ("within noise" in text) == (not verdicts["[total]"])
    for index, expected_verdict in enumerate(expected_verdicts):
        assert expected_verdict in (None, verdicts[f"f{index}"]), text
