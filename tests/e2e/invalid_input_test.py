"""Tests that truncated, corrupt and malicious files produce a report or a clear error."""

import gzip
import json
import os
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support import IS_SANITIZED, ROOT, Programs, Sonde, requires_tool

VERSION_1_FILE = ROOT / "tests/files/version-1/nap/profile.sonde"
MEMORY_LIMIT_PREFIX = [] if IS_SANITIZED else ["prlimit", f"--as={1 << 30}"]


def write_input(sonde: Sonde, data: bytes) -> Path:
    (sonde.directory / "input").write_bytes(data)
    return sonde.directory / "input"


def generate_corruptions(data: bytes, offset_count: int) -> Iterator[bytes]:
    """Yields `data` truncated at, and with a changed byte at, `offset_count` random offsets.

    SONDE_EVERY_BYTE=1 selects every offset.
    """
    rng = random.Random(1)
    offsets = (range(len(data)) if os.environ.get("SONDE_EVERY_BYTE")
               else rng.sample(range(len(data)), offset_count))
    for offset in offsets:
        yield data[:offset]
        yield data[:offset] + bytes([data[offset] ^ rng.randrange(1, 256)]) + data[offset + 1:]


def test_newer_file_version_is_rejected(unprivileged_sonde: Sonde) -> None:
    data = VERSION_1_FILE.read_bytes()
    result = unprivileged_sonde.run("report", "-i",
                                    write_input(unprivileged_sonde, data[:8] + b"\x09" + data[9:]),
                                    status=1)
    assert "version 9" in result.stderr and "newer sonde" in result.stderr


def test_report_warns_or_fails_on_corrupt_file(unprivileged_sonde: Sonde) -> None:
    for data in generate_corruptions(VERSION_1_FILE.read_bytes(), 60):
        result = unprivileged_sonde.run("report", "-i", write_input(unprivileged_sonde, data),
                                        status=None)
        assert result.status == 1 and result.stderr or (result.status == 0
                                                        and "warning" in result.stderr)


@requires_tool("perf")
def test_corrupt_perf_data_gives_report_or_error(root_sonde: Sonde, programs: Programs) -> None:
    root_sonde.record_with_perf("-F", "40", "--call-graph", "dwarf,512", programs.build("chain.c"))
    assert root_sonde.read_stacks().filter_matching(
        ";spin"), "the intact file has no samples in spin"
    for data in generate_corruptions((root_sonde.directory / "perf.data").read_bytes(), 60):
        result = root_sonde.run("report", "--no-inline", "-i", write_input(root_sonde, data),
                                status=None, command_prefix=MEMORY_LIMIT_PREFIX)
        assert result.status == 0 or result.status == 1 and "input: " in result.stderr


@pytest.mark.parametrize("generate_content, expected_message", [
    (lambda: gzip.compress(b"\x12\x00" * (50 << 20), 6), "past the limit"),
    (lambda: gzip.compress(b"\x12\x00" * (12 << 20)), "too many items"),
    (lambda: bytes(1 << 20), "not a profile")], ids=["gzip", "protobuf", "zeros"])
def test_oversized_input_is_rejected(unprivileged_sonde: Sonde, generate_content: Callable[[],
                                                                                           bytes],
                                     expected_message: str) -> None:
    assert expected_message in unprivileged_sonde.run(
        "report", "-i", write_input(unprivileged_sonde, generate_content()), status=1,
        command_prefix=MEMORY_LIMIT_PREFIX).stderr


def test_infinite_input_is_rejected(unprivileged_sonde: Sonde) -> None:
    assert "not a profile" in unprivileged_sonde.run("report", "-i", "/dev/zero", status=1).stderr


DEEP_STACK = [f"f{index % 50}" for index in range(100_000)]


def run_on_deep_stack(sonde: Sonde, command: str) -> Path:
    """Returns the output file of `command`."""
    path = write_input(sonde, f"{';'.join(DEEP_STACK)} 1\n".encode())
    sonde.run(*command.split(), "-i", path, "-o", "out", command_prefix=MEMORY_LIMIT_PREFIX)
    return sonde.directory / "out"


@pytest.mark.parametrize("command, expected_pattern", [
    ("report", r"\n100.00% .* f49\n"),
    ("report --tree --limit 5", r"\n100.00% .* f4\n"),
    ("report --callgraph", r" f48\n1 +100.000 .* f49\n"),
    ("export --format svg", r"<title>f49 \(1 sample"),
    ("export --format html", r'"names":\[.*"f49"'),
    ("export --format callgrind", r"fn=\(\d+\) f49\n"),
])
def test_text_output_includes_frames_of_deep_stack(unprivileged_sonde: Sonde, command: str,
                                                   expected_pattern: str) -> None:
    assert re.search(expected_pattern, run_on_deep_stack(unprivileged_sonde, command).read_text())


# The size field of a perf.data record has 16 bits, so a call chain has at most 8000 entries. One
# of them is the PERF_CONTEXT_USER marker.
@pytest.mark.parametrize("format_name, expected_depth", [("pprof", len(DEEP_STACK)),
                                                         ("perf", 7999)])
def test_binary_export_keeps_a_deep_stack(unprivileged_sonde: Sonde, format_name: str,
                                          expected_depth: int) -> None:
    path = run_on_deep_stack(unprivileged_sonde, f"export --format {format_name}")
    info = unprivileged_sonde.read_info("-i", path)
    assert (info["samples"], info["frames"]) == (1, expected_depth)


def test_json_exports_keep_a_deep_stack(unprivileged_sonde: Sonde) -> None:
    path = run_on_deep_stack(unprivileged_sonde, "export --format speedscope")
    speedscope = json.loads(path.read_text())
    names = [frame["name"] for frame in speedscope["shared"]["frames"]]
    stack, = speedscope["profiles"][0]["samples"]
    assert [names[index] for index in stack] == DEEP_STACK
    firefox = json.loads(
        run_on_deep_stack(unprivileged_sonde, "export --format firefox").read_text())
    parent_indexes = firefox["shared"]["stackTable"]["prefix"]
    index, = firefox["threads"][0]["samples"]["stack"]
    depth = 1
    while (index := parent_indexes[index]) is not None:
        depth += 1
    assert depth == len(DEEP_STACK)


@requires_tool("perf")
@pytest.mark.parametrize("replace_command",
                         ["mkfifo chain", "ln -s /dev/zero chain", "mkdir chain"])
def test_special_file_at_binary_path_does_not_block(root_sonde: Sonde, programs: Programs,
                                                    replace_command: str) -> None:
    program = root_sonde.copy_file(programs.build("chain.c"))
    root_sonde.record("./chain")
    root_sonde.record_with_perf("-N", "-g", "./chain")
    assert root_sonde.run_command("sh", "-c", f"rm chain && {replace_command}").status == 0
    for path, expected_symbol in ("profile.sonde", " spin"), ("perf.data", "[chain+0x"):
        assert expected_symbol in root_sonde.run("report", "-i", path).stdout
        root_sonde.run("annotate", "-i", path)
        root_sonde.run("view", "-o", "page", "-i", path)
        assert str(program) in root_sonde.run("archive", "-o", f"archive-{path}-out", "-i",
                                              path).stderr


def test_script_input_preserves_truncation_reason(unprivileged_sonde: Sonde) -> None:
    text = "app 1 1.0: 1 cpu-clock:\n\t10 leaf (/app)\n# truncated: page absent\n\n"
    assert unprivileged_sonde.read_info("-i", write_input(
        unprivileged_sonde, text.encode()))["stacks"]["truncated"] == {"page absent": 1}
