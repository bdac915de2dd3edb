"""Tests that the consumer of each export format reads the same totals as sonde."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import (INJECTION_NAMES, NODE_MODULES, Argument, CommandResult, Programs, Sonde,
                     Stacks, requires_tool, wait_until)

FOLDED = "app;main;parse 30\napp;main;parse;lex 50\napp;[truncated: page absent];emit 20\n"


@pytest.fixture
def recorded_sonde(root_sonde: Sonde, programs: Programs) -> Sonde:
    root_sonde.record(programs.build("threads.c"))
    return root_sonde


def export_file(sonde: Sonde, format_name: str, *options: Argument) -> Path:
    sonde.run("export", "--format", format_name, "-o", f"out.{format_name}", *options)
    return sonde.directory / f"out.{format_name}"


def export_from_folded(sonde: Sonde, format_name: str, text: str = FOLDED) -> Path:
    (sonde.directory / "stacks.txt").write_text(text)
    return export_file(sonde, format_name, "-i", "stacks.txt")


def read_expected_counts(sonde: Sonde) -> tuple[int, int]:
    """Returns the total sample count and the self count of spin."""
    return sonde.read_info()["samples"], sonde.read_symbols()["spin"]["self"]


@requires_tool("go")
def test_pprof_counts_match_report(recorded_sonde: Sonde) -> None:
    top = recorded_sonde.run_command("go", "tool", "pprof", "-sample_index=samples", "-top",
                                     export_file(recorded_sonde, "pprof")).stdout
    match = re.search(r"of (\d+) total\n(?s:.*?) (\d+) .* spin\n", top)
    assert match and tuple(map(int, match.groups())) == read_expected_counts(recorded_sonde), top
    assert "File: threads\n" in top


def test_pprof_round_trip_preserves_stacks(recorded_sonde: Sonde) -> None:
    path = export_file(recorded_sonde, "pprof")
    assert recorded_sonde.read_stacks("-i", path) == recorded_sonde.read_stacks()


@requires_tool("go")
def test_pprof_labels_thread_states(root_sonde: Sonde, programs: Programs) -> None:
    root_sonde.run("record", "--off-cpu", "--", programs.build("sleeper.c"), "5", "10000")
    tags = root_sonde.run_command("go", "tool", "pprof", "-sample_index=wall", "-unit=ns", "-tags",
                                  export_file(root_sonde, "pprof"))
    assert tags.status == 0, tags.stderr
    rows = re.findall(r"([\d.]+)ns \(.*\): (running|blocked|runnable)$", tags.stdout, re.M)
    expected_ns = {event["name"].replace("cpu-clock", "running"): event["period_sum"]
                   for event in root_sonde.read_info()["events"] if event["samples"]}
    assert {state: float(time_ns) for time_ns, state in rows} == expected_ns
    assert expected_ns.keys() >= {"running", "blocked"}


@requires_tool("perf")
def test_perf_counts_match_report(recorded_sonde: Sonde) -> None:
    path = export_file(recorded_sonde, "perf")
    report = recorded_sonde.run_command("perf", "report", "-i", path, "--stdio", "--no-children",
                                        "-g", "none", "-F", "sample,sym").stdout
    rows = {name: int(count) for count, name in re.findall(r"^ +(\d+) +\[.\] (\S+)", report, re.M)}
    assert (sum(map(int, re.findall(r"^ +(\d+) ", report,
                                    re.M))), rows["spin"]) == read_expected_counts(recorded_sonde)
    script = recorded_sonde.run_command("perf", "script", "-i", path, "-F", "ip,sym").stdout
    assert re.search(r" spin\n.* thread_main\n", script)


@requires_tool("callgrind_annotate")
def test_callgrind_counts_match_report(recorded_sonde: Sonde) -> None:
    def read_cost(name: str, *options: str) -> int:
        text = recorded_sonde.run_command("callgrind_annotate", "--auto=no", *options, path).stdout
        return int(re.findall(rf"^ *([\d,]+) .*{name}\b", text, re.M)[0].replace(",", ""))

    path = export_file(recorded_sonde, "callgrind")
    assert (read_cost("PROGRAM TOTALS"), read_cost(":spin")) == read_expected_counts(recorded_sonde)
    assert read_cost(":thread_main",
                     "--inclusive=yes") == recorded_sonde.read_symbols()["thread_main"]["total"]


@requires_tool(NODE_MODULES / ".bin/profiler-cli")
def test_firefox_counts_match_report(recorded_sonde: Sonde) -> None:
    def run_cli(*args: Argument) -> CommandResult:
        return recorded_sonde.run_command(NODE_MODULES / ".bin/profiler-cli", *args, "--session",
                                          "test")

    path = export_file(recorded_sonde, "firefox")
    threads = ",".join(f"t-{index}"
                       for index in range(len(json.loads(path.read_text())["threads"])))
    query = "thread", "samples", "--thread", threads, "--json"
    load = run_cli("load", path)
    try:
        # `load` fails if its daemon needs more than 500 ms to start, but leaves it running.
        wait_until(lambda: run_cli(*query).status == 0, f"profiler-cli's daemon: {load.stderr}")
        summary = json.loads(run_cli(*query).stdout)
    finally:
        run_cli("stop")
    hottest = summary["topFunctionsBySelf"][0]
    assert hottest["name"] == "threads!spin"
    assert (summary["categoryBreakdown"]["totalSamples"],
            hottest["selfSamples"]) == read_expected_counts(recorded_sonde)


def test_speedscope_has_every_stack(unprivileged_sonde: Sonde) -> None:
    document = json.loads(export_from_folded(unprivileged_sonde, "speedscope").read_text())
    (profile,) = document["profiles"]
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert {";".join(["app", *(names[frame] for frame in stack)]): weight
            for stack, weight in zip(profile["samples"], profile["weights"])
            } == Stacks.parse(FOLDED)


def read_svg_titles(path: Path) -> list[str]:
    return [title.text or "" for title in ElementTree.parse(path).iterfind(".//{*}title")]


def test_svg_has_title_for_each_frame(unprivileged_sonde: Sonde) -> None:
    titles = read_svg_titles(export_from_folded(unprivileged_sonde, "svg"))
    assert sorted(title.split(",")[0] for title in titles) == [
        "[truncated: page absent] (20 samples", "all (100 samples", "emit (20 samples",
        "lex (50 samples", "main (80 samples", "parse (80 samples"]


@pytest.mark.parametrize("format_name", ["pprof", "perf"])
def test_filters_apply_to_binary_exports(recorded_sonde: Sonde, format_name: str) -> None:
    path = export_file(recorded_sonde, format_name, "--ignore", "^spin$")
    assert (recorded_sonde.read_info("-i",
                                     path)["samples"] == recorded_sonde.read_info()["samples"] -
            recorded_sonde.read_symbols()["spin"]["total"])


def count_exported_samples(sonde: Sonde, format_name: str, path: Path) -> int:
    """Parses the export at `path`, and returns its number of samples."""
    if format_name in ("pprof", "perf"):
        return sonde.read_info("-i", path)["samples"]
    text = path.read_text()
    if format_name == "folded":
        return Stacks.parse(text).total()
    if format_name == "firefox":
        return sum(thread["samples"]["length"] for thread in json.loads(text)["threads"])
    if format_name == "speedscope":
        return sum(sum(profile["weights"]) for profile in json.loads(text)["profiles"])
    pattern = {"svg": r"<title>all \((\d+) samples", "callgrind": r"\nsummary: (\d+) "}[format_name]
    sample_count, = re.findall(pattern, text)
    return int(sample_count)


# viewer_test.py does the same for html.
@pytest.mark.parametrize("format_name",
                         ["svg", "pprof", "perf", "firefox", "speedscope", "callgrind", "folded"])
def test_export_without_samples_is_valid(recorded_sonde: Sonde, format_name: str) -> None:
    unfiltered_count = count_exported_samples(recorded_sonde, format_name,
                                              export_file(recorded_sonde, format_name))
    assert unfiltered_count == recorded_sonde.read_info()["samples"] > 0
    empty_file = export_file(recorded_sonde, format_name, "--comms", "no such thread")
    assert count_exported_samples(recorded_sonde, format_name, empty_file) == 0


def test_injection_in_names_is_escaped(unprivileged_sonde: Sonde) -> None:
    text = "".join(f"main;{name} 10\n" for name in INJECTION_NAMES)
    svg_path = export_from_folded(unprivileged_sonde, "svg", text)
    assert len(ElementTree.parse(svg_path).findall(".//{*}script")) == 1
    assert any(title.startswith(INJECTION_NAMES[0]) for title in read_svg_titles(svg_path))
    for view in (), ("--csv",), ("--tree",), ("--callgraph",):
        report = unprivileged_sonde.run("report", "-i", "stacks.txt", *view).stdout
        assert "\x1b" not in report and r"\x1b[31m" in report
        assert "--csv" not in view or ",'=cmd" in report
    for name in "svg", "callgrind", "firefox", "speedscope", "html":
        exported = export_from_folded(unprivileged_sonde, name, text).read_text()
        assert "\x1b" not in exported and "[31mred" in exported


def test_many_files_are_merged_across_builds(user_sonde: Sonde, programs: Programs) -> None:
    spin_sample_count = 0
    for name, optimization_flag in ("a.sonde", "-O2"), ("b.sonde", "-O1"):
        user_sonde.copy_file(programs.build("chain.c", optimization_flag))
        user_sonde.record("./chain")
        spin_sample_count += user_sonde.read_symbols()["spin"]["self"]
        user_sonde.profile.rename(user_sonde.directory / name)
    for inputs in ("-i", "a.sonde", "-i", "b.sonde"), ("a.sonde", "b.sonde"), ("-i", "."):
        rows = json.loads(user_sonde.run("report", "--json", *inputs).stdout)["symbols"]
        assert [row["self"] for row in rows if row["symbol"] == "spin"] == [spin_sample_count]
    merged_info = user_sonde.read_info("-i", ".")
    assert user_sonde.read_info("-i", export_file(user_sonde, "sonde", "a.sonde",
                                                  "b.sonde")) == merged_info
