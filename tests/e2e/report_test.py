"""Tests that the counts of `record`, `info` and `report` match the program and each other."""

import csv
import json
import re
import shutil
from typing import Any

import pytest

from cpu_time import PROGRAM_CPU_S, CpuTimeCheck
from support import CommandResult, Programs, Sonde


def test_record_prints_summary_on_stderr(sonde: Sonde, programs: Programs) -> None:
    result = sonde.record(programs.build("shares.c"))
    assert not result.stdout
    assert f"{sonde.read_info()['samples']} samples" in result.stderr
    assert re.search(r"(?s)Ledger: .*\bspin\b.*\blight\b.*sonde report", result.stderr)


@pytest.mark.parametrize("depth", ["10", "5000"])
def test_info_counts_are_consistent(sonde: Sonde, programs: Programs, depth: str) -> None:
    stacks = sonde.record_stacks(programs.build("recursion.c"), depth)
    info = sonde.read_info()
    stack_counts = info["stacks"]
    truncated_count = sum(stack_counts["truncated"].values())
    assert info["samples"] == stacks.total()
    assert info["samples"] == sum(event["samples"] for event in info["events"])
    assert info[
        "samples"] == stack_counts["complete"] + stack_counts["unverified"] + truncated_count
    assert truncated_count == stacks.filter_matching(r"^[^;]*;\[truncated: ").total()


def test_sampled_time_matches_cpu_time(sonde: Sonde, programs: Programs) -> None:
    program = programs.build("chain.c")
    cpu_check = CpuTimeCheck()
    stacks = sonde.record_stacks(program)
    info = sonde.read_info()
    period_s = info["events"][0]["period"] / 1e9
    assert period_s == pytest.approx(1 / 999, rel=0.05)
    cpu_check.assert_matches(stacks.filter_matching(";spin(;|$)").total() * period_s, PROGRAM_CPU_S)
    assert info["lost"] == 0
    assert info["invalid_frames"] == 0
    # Only inside execve and exit does the process have no user stack to unwind.
    incomplete = stacks.filter_matching(r"^[^;]*;\[truncated: ")
    assert info["stacks"]["complete"] == info["samples"] - incomplete.total()
    assert not incomplete.exclude_matching(r"execve\w*_\[k\]|;do_exit_\[k\]")


def test_self_and_total_counts_match_stacks(sonde: Sonde, programs: Programs) -> None:
    program = programs.build("shares.c")
    cpu_check = CpuTimeCheck()
    stacks = sonde.record_stacks(program)
    rows = sonde.read_symbols()
    assert sum(row["self"] for row in rows.values()) == stacks.total()
    for name in "main", "heavy", "light", "spin":
        row = rows[name]
        assert row["image"].endswith("shares")
        assert row["self"] == stacks.filter_matching(f";{name}$").total()
        assert row["total"] == stacks.filter_matching(f";{name}(;|$)").total()
        assert row["self_ci"][0] <= row["self"] / stacks.total() <= row["self_ci"][1]
    period_s = sonde.read_info()["events"][0]["period"] / 1e9
    cpu_check.assert_matches(rows["heavy"]["total"] * period_s, PROGRAM_CPU_S * 3 / 4)
    cpu_check.assert_matches(rows["light"]["total"] * period_s, PROGRAM_CPU_S / 4)


def test_text_report_puts_the_hottest_first(sonde: Sonde, programs: Programs) -> None:
    sonde.record(programs.build("shares.c"))
    assert re.search(r"(?s)\bspin\b.*\blight\b", sonde.run("report").stdout)


@pytest.mark.parametrize("command", ["report", "info", "export --format folded"])
def test_missing_input_is_named_in_error(unprivileged_sonde: Sonde, command: str) -> None:
    assert "absent" in unprivileged_sonde.run(*command.split(), "-i", "absent", status=1).stderr


# comm pid/tid [cpu] time: period, then the stack from the leaf to the root.
SAMPLES = [
    ("app 10/10 [000] 100.000000: 100", "work:app walk:app walk:app main:app"),
    ("app 10/10 [001] 101.000000: 100", "work:app main:app"),
    ("pool 10/11 [001] 102.000000: 500", "memcpy:libc.so.6 walk:app start:libc.so.6"),
    ("pool 10/11 [001] 103.000000: 100", "memcpy:libc.so.6 start:libc.so.6"),
    ("=sum 20/20 [002] 104.000000: 200", "add<a,b>:other main:other"),
]
SCRIPT = "".join(
    f"{header} cycles:\n" + "".join(
        f"\t{0x1000 + len(frame):x} {frame.replace(':', ' (/opt/')})\n" for frame in stack.split()
    ) + "\n" for header, stack in SAMPLES)


def run_report(sonde: Sonde, options: str, status: int = 0) -> CommandResult:
    return sonde.run("report", "-i", "-", *options.split(), stdin=SCRIPT, status=status)


def read_report_rows(sonde: Sonde, options: str, *fields: str) -> list[tuple[Any, ...]]:
    rows = json.loads(run_report(sonde, f"--json {options}").stdout)["symbols"]
    return [tuple(row[field] for field in fields) for row in rows]


def test_large_file_and_pipe_give_same_report(unprivileged_sonde: Sonde) -> None:
    text = SCRIPT * 2000
    (unprivileged_sonde.directory / "large.txt").write_text(text)
    piped = unprivileged_sonde.run("report", "-i", "-", stdin=text).stdout
    assert piped.startswith("10000 samples")
    assert unprivileged_sonde.run("report", "-i", "large.txt").stdout == piped


@pytest.mark.parametrize("options, expected_count", [
    ("--time 101,103", 3), ("--time ,100.5", 1), ("--time +3,", 2), ("--time 50%/1", 3),
    ("--time 50%/2", 2), ("--time 0%-10%,90%-100%", 2), ("--pid 10", 4), ("--tid 11,20", 3),
    ("-c po*,=sum", 3), ("-C 1-2", 4), ("-d libc.so.6", 2), ("--focus ^walk$", 2),
    ("--ignore walk|add", 2), ("--focus walk --ignore memcpy", 1), ("./app", 4),
    ("/opt/lib*", 2), ("--exclude-dependent", 3), ("--exclude-dependent app", 2),
    ("--include-symbols add<a,b>,work", 3), ("-e work,walk", 3),
])
def test_filter_selects_expected_samples(unprivileged_sonde: Sonde, options: str,
                                         expected_count: int) -> None:
    assert sum(
        self_count
        for self_count, in read_report_rows(unprivileged_sonde, options, "self")) == expected_count


def test_script_and_export_apply_filters(unprivileged_sonde: Sonde) -> None:
    for command in ["script"], ["export", "--format", "folded"]:
        text = unprivileged_sonde.run(*command, "-i", "-", "--pid", "20", stdin=SCRIPT).stdout
        assert "add<a,b>" in text and "memcpy" not in text


def test_filter_without_matches_prints_warning(unprivileged_sonde: Sonde) -> None:
    assert "passes the filters" in run_report(unprivileged_sonde, "--pid 99").stderr
    assert "an image called absent" in run_report(unprivileged_sonde, "absent").stderr


@pytest.mark.parametrize("options", [
    "--time 3,1", "--time 60%/2", "--pid x", "--cpu 3-1", "--focus (", "--sort color",
    "--merge x", "--threshold nan", "--precision 0", "--json --csv",
])
def test_usage_error_names_the_option(unprivileged_sonde: Sonde, options: str) -> None:
    assert options.split()[0] in run_report(unprivileged_sonde, options, status=2).stderr


@pytest.mark.parametrize("options, key, expected", [
    ("-s comm", "comm", [("pool", 2, 2), ("app", 2, 2), ("=sum", 1, 1)]),
    ("-s pid", "pid", [(10, 4, 4), (20, 1, 1)]),
    ("-s pid,tid --merge tid -r", "pid", [(20, 1, 1), (10, 4, 4)]),
    ("-s dso", "image", [("/opt/libc.so.6", 2, 2), ("/opt/app", 2, 3), ("/opt/other", 1, 1)]),
    ("-s app-name", "program", [("/opt/app", 4, 4), ("/opt/other", 1, 1)]),
    ("-s tid,sym -S walk", "tid", [(11, 0, 1), (10, 0, 1)]),
    ("-l -s symbol --threshold 10", "symbol", [("add<a,b>", 1, 1), ("memcpy", 2, 2),
                                               ("work", 2, 2)]),
    ("--children --percent-limit 60", "symbol", [("memcpy", 2, 2), ("start", 0, 2),
                                                 ("walk", 0, 2)]),
])
def test_sort_options_produce_expected_rows(unprivileged_sonde: Sonde, options: str, key: str,
                                            expected: list[Any]) -> None:
    assert read_report_rows(unprivileged_sonde, options, key, "self", "total") == expected


def test_fractions_are_weighted_by_period(unprivileged_sonde: Sonde) -> None:
    assert read_report_rows(unprivileged_sonde, "-a -s pid", "self_share", "accumulated_share") == [
        (0.8, 0.8), (0.2, 1)]
    assert read_report_rows(unprivileged_sonde, "-s pid --pid 20", "self_share") == [(1,)]
    assert read_report_rows(unprivileged_sonde, "-s pid --pid 20 --global-percent",
                            "self_share") == [(0.2, )]


def test_csv_escapes_formulas_and_commas(unprivileged_sonde: Sonde) -> None:
    result = run_report(unprivileged_sonde, "--csv -s comm,sym --pid 20 --no-children")
    row, = csv.DictReader(result.stdout.splitlines())
    assert (row["comm"], row["symbol"], row["self"]) == ("'=sum", "add<a,b>", "1")
    assert result.stderr.startswith("Ledger:")


def test_separated_fields_are_written_to_output_file(unprivileged_sonde: Sonde) -> None:
    assert not run_report(unprivileged_sonde,
                          "-t , --no-header --no-children --pid 20 -o out").stdout
    assert (unprivileged_sonde.directory /
            "out").read_text() == "100.00%,20.7-100.0,1,other,add<a.b>\n"


def test_precision_option_estimates_required_duration(unprivileged_sonde: Sonde) -> None:
    def read_precision_advice(count: int) -> str:
        return unprivileged_sonde.run("report", "-i", "-", "--precision", "1",
                                      stdin=f"a {count}\nb {count}\n").stdout.splitlines()[-1]

    assert "record 9.7 times as long" in read_precision_advice(499)
    assert "enough" in read_precision_advice(4801)


def test_each_sort_key_sums_to_sample_count(sonde: Sonde, programs: Programs) -> None:
    sonde.record(programs.build("shares.c"))

    def read_rows(*options: str) -> Any:
        return json.loads(sonde.run("report", "--json", *options).stdout)["symbols"]

    for key in "srcline", "srcfile", "address", "cpu", "vma":
        assert sum(row["self"] for row in read_rows("-s", key)) == sonde.read_info()["samples"]
    light, = read_rows("--details", "--debug-info", "-S", "light")
    assert sum(detail["self"] for detail in light["details"]) == light["self"]
    assert re.search(r"shares\.c:\d+$", light["source"])


@pytest.mark.parametrize("options", [[], ["--exclude-dependent"]])
def test_plt_and_stripped_rows_sum_to_100_percent(sonde: Sonde, programs: Programs,
                                                  options: list[str]) -> None:
    program = programs.build("plt.c", programs.build("plt_library.c", "-shared", "-fPIC"), "-s")
    sonde.record(program)
    (sonde.directory / "link").symlink_to(program)
    result = sonde.run("report", "--json", "--symbols", "./link", *options)
    document = json.loads(result.stdout)
    rows = [row for row in document["symbols"] if row["self"]]
    assert not result.stderr
    # Only the C runtime's start-up code has neither a symbol nor an unwind table entry.
    assert sonde.read_info()["frame_faults"]["hyperspace"] < document["samples"] / 100
    assert sum(row["self_share"] for row in rows) == pytest.approx(1, abs=1e-4)
    assert any(row["symbol"] == "tiny@plt" for row in rows)
    assert any(row["symbol"].startswith("[plt+0x") for row in document["symbols"])
    assert all(row["image"] == str(program) for row in document["symbols"]) == bool(options)


def test_session_dir_selects_recording(user_sonde: Sonde, programs: Programs) -> None:
    user_sonde.record(programs.build("shares.c"))
    (user_sonde.directory / "old").mkdir()
    user_sonde.profile.rename(user_sonde.directory / "old/profile.sonde")
    assert "light" in user_sonde.run("report", "--session-dir", "old").stdout


def test_opreport_options_produce_call_graph(user_sonde: Sonde, programs: Programs) -> None:
    shutil.copy(programs.build("shares.c"), user_sonde.directory / "mybinary")
    user_sonde.record("./mybinary")
    result = user_sonde.run("report", "--exclude-dependent", "--demangle=smart", "--symbols",
                            "./mybinary", "--callgraph")
    assert not result.stderr
    # A sample may hit cpu_us, which spin calls.
    assert re.search(r"(?s)Ledger: .*\n-{79}\n.*heavy\n\d[^\n]*spin\n[^\n]*spin \[self\]\n"
                     r"([^\n]*cpu_us\n)?-{79}\n", result.stdout)


def test_trees_list_callers_or_callees_first(unprivileged_sonde: Sonde) -> None:
    assert re.search(r"(?s)main.*add<", run_report(unprivileged_sonde, "--pid 20 --tree").stdout)
    assert re.search(r"(?s)add<.*main", run_report(unprivileged_sonde, "--pid 20 -G").stdout)
    assert json.loads(run_report(unprivileged_sonde, "--tree --json").stdout)["tree"]
