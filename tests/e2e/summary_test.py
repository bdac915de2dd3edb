"""Tests that the summary after `record` has the first rows of `report`."""

import re

import pytest

from support import Programs, Sonde

SUMMARY_ROW_COUNT = 5


def parse_tables(text: str) -> list[list[tuple[str, ...]]]:
    """Returns the self percentage, total percentage, sample count and names of each first row."""
    row_pattern = r"^ *([\d.]+%) +[\d.-]+ +([\d.]+%) +(?:[\d.]+-[\d.]+ +)?([1-9]\d*) +(\S+) +(.*)$"
    return [re.findall(row_pattern, table, re.M)[:SUMMARY_ROW_COUNT]
            for table in re.split(r"^ *self +95% CI.*$", text, flags=re.M)[1:]]


@pytest.mark.parametrize("options, source, arguments", [
    ([], "inlines.c", []),
    ([], "cpp_template.cc", []),
    ([], "jit.c", []),
    (["--off-cpu"], "sleeper.c", ["3", "400000"]),
    (["-e", "major-faults", "-e", "cpu-clock", "-e", "page-faults"], "page_faults.c",
     ["20000"])])
def test_summary_matches_report(sonde: Sonde, programs: Programs, options: list[str], source: str,
                                arguments: list[str]) -> None:
    summary = sonde.run("record", *options, "--", programs.build(source), *arguments).stderr
    summary_tables = parse_tables(summary)
    # `report` also has a table for each off-CPU event, which the first table includes.
    table_count = 1 if "--off-cpu" in options else None
    assert summary_tables == parse_tables(sonde.run("report").stdout)[:table_count]
    assert summary_tables and all(summary_tables)
    assert f"sonde: {sonde.read_info()['samples']} samples in" in summary
