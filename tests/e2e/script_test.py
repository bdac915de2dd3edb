"""Tests `script` against `perf script`, `dump`, and the export to the .sonde format."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support import TIMEOUT_S, Programs, Sonde, requires_tool

FRAME_POINTER_FLAG = "-fno-omit-frame-pointer"
CLOCK_OPTIONS = ("-e", "cpu-clock:u")
DWARF_OPTIONS = (*CLOCK_OPTIONS, "--call-graph", "dwarf")


def run_sonde_and_perf_script(sonde: Sonde, *options: str) -> tuple[str, str]:
    perf_result = sonde.run_command("perf", "script", "-i", "perf.data", *options)
    assert perf_result.status == 0, perf_result.stderr
    return sonde.run("script", *options).stdout, perf_result.stdout


def normalize_samples(text: str, program: Path) -> list[str]:
    """Returns the samples of `text` that are inside main.

    Frames of libc and the vDSO keep only their address, because their functions have aliases.
    """
    if "\n\t" not in text:
        return [
            line_pattern for line_pattern in text.splitlines() if f"({program})" in line_pattern]
    external_frame = rf"^(\t *\w+) (?!inlined_|.*\({re.escape(str(program))}\)$).*"
    return [re.sub(external_frame, r"\1", sample, flags=re.M)
            for sample in text.split("\n\n") if " main+" in sample]


@requires_tool("perf")
@pytest.mark.parametrize("options", [
    (*CLOCK_OPTIONS, "-g"),
    DWARF_OPTIONS,
    CLOCK_OPTIONS,
    (*CLOCK_OPTIONS, "-g", "-z"),
    (*CLOCK_OPTIONS, "-g", "--threads"),
    (*CLOCK_OPTIONS, "-e", "task-clock:u", "--sample-cpu"),
    ("-e", "{cpu-clock,task-clock}:uS", "-g"), ], ids=[
        "chains", "dwarf", "no stacks", "zstd", "threads", "two events", "group"])
def test_output_matches_perf_script(root_sonde: Sonde, programs: Programs,
                                    options: tuple[str, ...]) -> None:
    program = programs.build("inlines.c", FRAME_POINTER_FLAG)
    root_sonde.record_with_perf("-F", "999", *options, program)
    actual, expected = (normalize_samples(text, program)
                        for text in run_sonde_and_perf_script(root_sonde))
    assert len(actual) > 50 and actual == expected


@requires_tool("perf")
def test_pipe_input_matches_perf_script(root_sonde: Sonde, programs: Programs) -> None:
    program = programs.build("inlines.c", FRAME_POINTER_FLAG)
    actual = root_sonde.run_command(
        "sh", "-c", "perf record --no-bpf-event -e cpu-clock:u -F 999 -g "
        '-o - "$0" | tee stream | "$1" script -i -', program, root_sonde.binary)
    expected = root_sonde.run_command("sh", "-c", "perf script -i - < stream")
    assert actual.status == 0, actual.stderr
    assert normalize_samples(actual.stdout, program) == normalize_samples(expected.stdout,
                                                                          program) != []


@requires_tool("perf")
def test_field_options_match_perf_script(root_sonde: Sonde, programs: Programs) -> None:
    root_sonde.record_with_perf("-F", "999", "-d", *DWARF_OPTIONS, programs.build("inlines.c"))
    for options in ("-F comm,pid,tid,time --ns", "-F pid,period,event", "-G -F tid,addr,ip",
                    "-F -ip,-sym,-symoff,-dso,+pid", "--max-stack 1 --no-inline -F ip,dso"):
        actual, expected = run_sonde_and_perf_script(root_sonde, *options.split())
        assert actual == expected != "", options
    actual, expected = run_sonde_and_perf_script(root_sonde, "-F", "+srcline", "--max-stack", "2")
    line_pattern = r"\t +\w+ inlined_c\+0x\w+\n  inlines\.c:11 \(inlined\)\n"
    assert re.findall(line_pattern, actual) == re.findall(line_pattern, expected) != []


@requires_tool("perf")
def test_tracepoint_fields_match_perf_script(root_sonde: Sonde) -> None:
    if root_sonde.record_with_perf("-e", "sched:sched_process_exec", "true", status=None).status:
        pytest.skip("perf cannot record tracepoints here")
    actual, expected = run_sonde_and_perf_script(root_sonde)
    assert "filename=/usr/bin/true" in actual and actual == expected

    perf_data = root_sonde.directory / "perf.data"
    perf_data.write_bytes(perf_data.read_bytes().replace(b"REC->old_pid", b"REC->pid / 0"))
    result = root_sonde.run("script")
    assert "sched_process_exec" in result.stdout and "corrupt" in result.stderr


@requires_tool("perf")
def test_caller_of_noreturn_is_correct_unlike_perf(root_sonde: Sonde, programs: Programs) -> None:
    program = programs.build("never_returns.c", FRAME_POINTER_FLAG, "-O0")
    root_sonde.record_with_perf("-F", "999", *CLOCK_OPTIONS, "-g", program)
    sonde_output, perf_output = run_sonde_and_perf_script(root_sonde, "-F", "ip,sym")
    caller_pattern = r" spin_and_exit\n\t +\w+ (\S+)"
    assert set(re.findall(caller_pattern, sonde_output)) == {"last_call"}
    perf_callers = re.findall(caller_pattern, perf_output)
    assert perf_callers and "last_call" not in perf_callers


@requires_tool("perf")
def test_truncated_stack_ends_with_comment(root_sonde: Sonde, programs: Programs) -> None:
    root_sonde.record_with_perf(*CLOCK_OPTIONS, "--call-graph", "dwarf,8",
                                programs.build("chain.c"))
    assert ")\n# truncated: copy too small\n\n" in root_sonde.run("script").stdout
    addresses = root_sonde.run("script", "--no-inline", "-F", "tid,ip").stdout
    assert re.fullmatch(r"[\s0-9a-f]+", addresses)


def test_sonde_recording_prints_header_and_samples(user_sonde: Sonde, programs: Programs) -> None:
    user_sonde.record(programs.build("inlines.c"))
    text = user_sonde.run("script", "--header").stdout
    assert text.startswith("# ========\n")
    assert len(re.findall(r"^\S+ +\d+ .*cpu-clock", text,
                          re.M)) == user_sonde.read_info()["samples"]
    assert re.search(r" inlined_c\+0x\w+ \(inlined\)\n\t +\w+ real_leaf\+0x\w+ \(/", text)


@pytest.mark.parametrize("fields, expected_message", [
    ("tid,color", "unknown field 'color'"),
    ("tid,+ip", "expected + or -"),
    ("", "selects no field"), ])
def test_invalid_field_list_is_rejected(unprivileged_sonde: Sonde, fields: str,
                                        expected_message: str) -> None:
    assert expected_message in unprivileged_sonde.run("script", "-F", fields, status=2).stderr


@requires_tool("perf")
def test_dump_shows_every_sample(root_sonde: Sonde, programs: Programs) -> None:
    program = programs.build("inlines.c", FRAME_POINTER_FLAG)
    root_sonde.record_with_perf("-F", "999", *CLOCK_OPTIONS, "-g", "-z", program)
    text = root_sonde.run("dump").stdout
    sample_count = root_sonde.read_info()["samples"]
    assert text.count("\nSAMPLE type 9 ") == sample_count
    assert len(re.findall(r"  chain \d+\n    fffffffffffffe00 USER\n", text)) == sample_count
    assert f"  path {program}\n" in text and "  name cpu-clock:u\n" in text
    assert re.search(rf"\nRecords\n.*  SAMPLE +{sample_count}\n.*  COMPRESSED", text, re.S)


def test_dump_rejects_other_formats(unprivileged_sonde: Sonde) -> None:
    result = unprivileged_sonde.run("dump", "-i", "-", stdin="main;work 3\n", status=1)
    assert "not perf.data" in result.stderr and not result.stdout


@requires_tool("perf")
def test_sonde_export_is_readable_without_binaries(root_sonde: Sonde, programs: Programs) -> None:
    program = root_sonde.copy_file(programs.build("inlines.c"))
    root_sonde.record_with_perf("-F", "999", "--no-buildid-cache", *DWARF_OPTIONS, program)
    before = root_sonde.run("script", "-F", "+srcline").stdout
    root_sonde.run("export", "--format", "sonde", "-o", root_sonde.profile)
    program.unlink()
    assert root_sonde.run("script", "-F", "+srcline").stdout == before
    assert root_sonde.profile.stat().st_mode & 0o777 == 0o600
    assert root_sonde.profile.stat().st_size * 50 < (root_sonde.directory /
                                                     "perf.data").stat().st_size


def test_binary_export_to_terminal_is_rejected(unprivileged_sonde: Sonde) -> None:
    master_fd, terminal_fd = pty.openpty()
    result = subprocess.run([unprivileged_sonde.binary, "export", "--format", "sonde"],
                            stdout=terminal_fd, stderr=subprocess.PIPE, text=True,
                            cwd=unprivileged_sonde.directory, timeout=TIMEOUT_S)
    os.close(master_fd)
    os.close(terminal_fd)
    assert result.returncode == 1 and "terminal" in result.stderr
