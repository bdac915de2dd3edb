"""Tests `annotate`, `archive` and the export to gprof."""

import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any

import pytest

from support import ROOT, Argument, Programs, Sonde, requires_tool, x86_64_only


def annotate_first_symbol(sonde: Sonde, *args: Argument) -> Any:
    return json.loads(sonde.run("annotate", "--json", *args).stdout)["symbols"][0]


def record_copy(sonde: Sonde, programs: Programs, *flags: Argument) -> Path:
    program = sonde.copy_file(programs.build("shares.c", *flags))
    sonde.record(program)
    return program


def copy_sources(sonde: Sonde) -> Path:
    for name in ("shares.c", "spin.h"):
        shutil.copy2(ROOT / "tests/programs" / name, sonde.directory)
    return sonde.directory / "shares.c"


@x86_64_only
def test_line_and_instruction_counts_match_report(user_sonde: Sonde, programs: Programs) -> None:
    record_copy(user_sonde, programs)
    copy_sources(user_sonde)
    symbols = user_sonde.read_symbols()
    hottest = annotate_first_symbol(user_sonde, "--search-dirs", ".")
    assert hottest["symbol"] == "spin"
    for rows in (hottest["lines"], hottest["instructions"]):
        assert sum(row["self"] for row in rows) == symbols["spin"]["self"]
    assert "BUSY_LOOP(duration_us);" in max(hottest["lines"], key=lambda row: row["self"])["text"]

    call_totals = {
        row["text"].split("<")[-1]: row["total"]
        for row in annotate_first_symbol(user_sonde, "-s", "heavy")["instructions"] if row["total"]}
    assert call_totals["spin>"] == symbols["spin"]["total"]
    assert max(call_totals.values()) <= symbols["heavy"]["total"], "recursive calls must count once"


def test_stored_code_is_used_after_binary_changes(user_sonde: Sonde, programs: Programs) -> None:
    program = record_copy(user_sonde, programs)
    before = [
        (row["self"], row["text"][:7]) for row in annotate_first_symbol(user_sonde)["instructions"]]
    shutil.copy(programs.build("chain.c"), program)
    user_sonde.run("export", "--format", "sonde", "-o", "exported.sonde")
    after = annotate_first_symbol(user_sonde, "-i", "exported.sonde")["instructions"]
    assert [(row["self"], row["text"][:7]) for row in after] == before
    assert all(row["text"] for row in after)
    assert "has changed" in user_sonde.run("annotate", "main").stderr
    assert "omitted " + str(program) in user_sonde.run("archive").stderr


def test_edited_source_is_reported_and_escaped(user_sonde: Sonde, programs: Programs) -> None:
    record_copy(user_sonde, programs)
    source = copy_sources(user_sonde)
    source.write_bytes(source.read_bytes().replace(b"\n",
                                                   b"\r\n").replace(b"BUSY_LOOP", b"\x1b[2J"))
    os.utime(source, (time.time() + 10,) * 2)
    result = user_sonde.run("annotate", "--source", "--search-dirs", ".", "light")
    assert "shares.c is newer than the binary" in result.stderr
    assert re.search(r"%.* 14: {10}\\x1b\[2J\(RUN_US / 4\);$", result.stdout, re.M)
    assert "no sampled function" in user_sonde.run("annotate", "absent", status=1).stderr


def test_archive_works_without_original_files(user_sonde: Sonde, programs: Programs) -> None:
    program = user_sonde.copy_file(programs.build("shares.c"))
    for command in ("objcopy --only-keep-debug shares shares.debug",
                    "objcopy --strip-all --add-gnu-debuglink shares.debug shares split"):
        assert user_sonde.run_command(*command.split()).status == 0
    (user_sonde.directory / "split").replace(program)
    user_sonde.record(program)
    before = annotate_first_symbol(user_sonde, "--assembly", "main")
    assert all(row["line"] and row["text"] for row in before["instructions"])
    user_sonde.run("archive", "-o", "archive")
    assert "not empty" in user_sonde.run("archive", "-o", "archive", status=1).stderr
    for path in (program, program.with_suffix(".debug"), user_sonde.profile):
        path.unlink()
    assert annotate_first_symbol(user_sonde, "--session-dir", "archive", "--assembly",
                                 "main") == before


@requires_tool("perf")
def test_archive_of_perf_data_works_without_binary(user_sonde: Sonde, programs: Programs) -> None:
    program = user_sonde.copy_file(programs.build("shares.c"))
    user_sonde.record_with_perf("-N", "-e", "cpu-clock", program)
    before = annotate_first_symbol(user_sonde)
    user_sonde.run("archive", "-o", "archive")
    program.unlink()
    assert annotate_first_symbol(user_sonde, "--session-dir", "archive") == before
    assert annotate_first_symbol(user_sonde, "--symfs", "archive") == before


@requires_tool("perf")
def test_archive_rejects_path_traversal(user_sonde: Sonde, programs: Programs) -> None:
    program = Path(shutil.copy(programs.build("shares.c"), user_sonde.directory / "xxxp"))
    user_sonde.record_with_perf("-N", "-e", "cpu-clock", program)
    perf_data = user_sonde.directory / "perf.data"
    traversal_path = f"/..{user_sonde.directory}/p"
    perf_data.write_bytes(perf_data.read_bytes().replace(bytes(program), traversal_path.encode()))
    program.rename(user_sonde.directory / "p")
    assert f"omitted {traversal_path}" in user_sonde.run("archive", "-o", "archive").stderr
    assert not (user_sonde.directory / user_sonde.directory.parts[1]).exists()


@pytest.mark.parametrize("flags", [("-pie",), ("-no-pie",), ("-O0",)])
def test_gprof_counts_match_report(user_sonde: Sonde, programs: Programs,
                                   flags: tuple[str]) -> None:
    program = record_copy(user_sonde, programs, *flags)
    user_sonde.run("export", "--format", "gmon", "-o", "gmon.out")
    flat_profile = user_sonde.run_command("gprof", "-b", "-p", program, "gmon.out").stdout
    rows = {fields[-1]: fields for fields in map(str.split, flat_profile.splitlines()) if fields}
    symbols = user_sonde.read_symbols()
    for name in ("spin", "light"):
        assert float(rows[name][2]) == symbols[name]["self"]
        assert int(rows[name][3]) == symbols[name]["total"]


def test_listing_covers_all_merged_builds(user_sonde: Sonde, programs: Programs) -> None:
    inputs = []
    for level in ("-O1", "-O2"):
        record_copy(user_sonde, programs, level).unlink()
        inputs += ["-i", user_sonde.profile.rename(user_sonde.directory / f"build{level}.sonde")]
    rows = json.loads(user_sonde.run("report", "--json", *inputs).stdout)["symbols"]
    (expected_count,) = (row["self"] for row in rows if row["symbol"] == "spin")
    listing = annotate_first_symbol(user_sonde, *inputs, "spin")
    for kind in ("lines", "instructions"):
        assert sum(row["self"] for row in listing[kind]) == expected_count
    assert "<spin> (another build)" in user_sonde.run("annotate", *inputs, "spin").stdout
