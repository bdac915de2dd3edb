"""Tests compressed input, and the limits on expansion, depth and name length."""

import gzip
import random
import struct
import subprocess

import pytest

from support import IS_SANITIZED, ROOT, Sonde, requires_tool

pytestmark = [requires_tool("zstd"), requires_tool("xz")]

COMPRESSORS = ["gzip", "zstd", "xz"]
VERSION_1_FILE = ROOT / "tests/files/version-1/nap/profile.sonde"
MEMORY_LIMIT_PREFIX = [] if IS_SANITIZED else ["prlimit", f"--as={1 << 30}"]
PERF_SAMPLE_RECORD = struct.pack("<IHHQ", 9, 2, 16, 0x401000)


def compress(compressor: str, data: bytes) -> bytes:
    return subprocess.run([compressor, "-1c"], input=data, capture_output=True, check=True).stdout


def write_input(sonde: Sonde, data: bytes, name: str = "input") -> str:
    (sonde.directory / name).write_bytes(data)
    return name


def run_redirected(sonde: Sonde, command: str, input_path: str, output_path: str) -> None:
    result = sonde.run_command(*MEMORY_LIMIT_PREFIX, "sh", "-c",
                               f'"$0" {command} -i {input_path} >{output_path}', sonde.binary)
    assert result.status == 0, result.stderr


def create_perf_stream(records: bytes) -> bytes:
    """Returns perf.data in pipe mode, with one cpu-clock event that samples only the address."""
    attr = struct.pack("<IIQQQ", 1, 128, 0, 1000000, 1).ljust(128, b"\0")
    attr_record = struct.pack("<IHH", 64, 0, 144) + attr + struct.pack("<Q", 1)
    return b"PERFILE2" + struct.pack("<Q", 16) + attr_record + records


def encode_field(number: int, value: int | bytes) -> bytes:
    def encode_varint(integer: int) -> bytes:
        return (bytes([integer]) if integer < 128
                else bytes([integer & 127 | 128]) + encode_varint(integer >> 7))

    if isinstance(value, int):
        return encode_varint(number << 3) + encode_varint(value)
    return encode_varint(number << 3 | 2) + encode_varint(len(value)) + value


def create_pprof(*, name_length: int = 1, inline_depth: int = 1, stack_depth: int = 1,
                 stack_count: int = 1) -> bytes:
    """Returns a profile whose stacks each have a root of their own, above one shared location."""
    lines = encode_field(4, encode_field(1, 1))
    message = encode_field(1, encode_field(1, 1) + encode_field(2, 2))
    message += encode_field(5, encode_field(1, 1) + encode_field(2, 3))
    message += encode_field(4, encode_field(1, 1) + lines * inline_depth)
    for root in range(2, stack_count + 2):
        message += encode_field(4, encode_field(1, root) + encode_field(3, root) + lines)
        message += encode_field(2, encode_field(1, b"\1" * stack_depth) + encode_field(1, root)
                                + encode_field(2, 1))
    strings = b"", b"samples", b"count", b"f" * name_length
    return gzip.compress(message + b"".join(encode_field(6, string) for string in strings))


@pytest.mark.parametrize("command", ["export --format sonde", "export --format perf", "script",
                                     "export --format pprof", "export --format folded"])
def test_compressed_file_equals_plain_file(unprivileged_sonde: Sonde, command: str) -> None:
    sonde = unprivileged_sonde
    run_redirected(sonde, command, write_input(sonde, VERSION_1_FILE.read_bytes()), "plain")
    data, expected = (sonde.directory / "plain").read_bytes(), sonde.export_folded("-i", "plain")
    assert expected
    for compressor in COMPRESSORS:
        write_input(sonde, compress(compressor, data[:99]) + compress(compressor, data[99:]))
        assert sonde.export_folded("-i", "input") == expected
        assert sonde.run_command("sh", "-c", 'cat input | "$0" export --format folded -i -',
                                 sonde.binary).stdout == expected


def test_dump_reads_compressed_stream(unprivileged_sonde: Sonde) -> None:
    data = create_perf_stream(PERF_SAMPLE_RECORD * 3)
    outputs = [unprivileged_sonde.run("dump", "-i", write_input(unprivileged_sonde, content)).stdout
               for content in (data, compress("xz", data))]
    assert outputs[0] == outputs[1] and "SAMPLE" in outputs[0]


def test_symbolize_and_archive_decompress_their_input(unprivileged_sonde: Sonde) -> None:
    sonde, data = unprivileged_sonde, VERSION_1_FILE.read_bytes()
    path = write_input(sonde, compress("zstd", data), "nap.sonde.zst")
    sonde.run("archive", "-i", path, "-o", "archive")
    assert (sonde.directory / "archive/profile.sonde").read_bytes() == data
    sonde.run("symbolize", "-i", path)
    assert sonde.read_info("-i", "nap.sonde")["samples"] == sonde.read_info("-i", path)["samples"]


@requires_tool("perf")
def test_compressed_perf_directory_equals_plain_one(root_sonde: Sonde) -> None:
    root_sonde.record_with_perf("--threads", "-e", "page-faults", "-c", "1", "true")
    expected = root_sonde.read_info("-i", "perf.data")["samples"]
    assert root_sonde.run_command("gzip", "-r", "perf.data").status == 0
    assert root_sonde.read_info("-i", "perf.data")["samples"] == expected > 0


def test_directory_counts_each_compressed_interval_once(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "spool").mkdir()
    for name, data in [("a.sonde", b"f 1\n"), ("a.sonde.zst", compress("zstd", b"f 1\n")),
                       ("b.sonde.xz", compress("xz", b"f 10\n")), ("c.sonde.tmp", b"f 100\n"),
                       ("d.sonde.gz", gzip.compress(b"f 1000\n")[:12])]:
        write_input(unprivileged_sonde, data, f"spool/{name}")
    assert unprivileged_sonde.export_folded("-i", "spool") == "f 11\n"


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_truncated_file_gives_complete_lines_and_warning(unprivileged_sonde: Sonde,
                                                         compressor: str) -> None:
    rng = random.Random(1)
    lines = [f"main;f{rng.randrange(1 << 60)} 1234567" for _ in range(20000)]
    data = compress(compressor, "\n".join(lines).encode())
    result = unprivileged_sonde.run("export", "--format", "folded", "-i",
                                    write_input(unprivileged_sonde, data[:len(data) * 3 // 4]))
    actual = result.stdout.splitlines()
    assert "truncated" in result.stderr
    assert len(actual) > len(lines) // 2 and set(actual) == set(lines[:len(actual)])


def test_gzip_checksum_mismatch_is_rejected(unprivileged_sonde: Sonde) -> None:
    data = gzip.compress(b"main;f 12\n", 0).replace(b"f 12", b"f 92")
    assert "CRC-32 mismatch" in unprivileged_sonde.run(
        "info", "-i", write_input(unprivileged_sonde, data), status=1).stderr


def create_compressed_records(repeat_count: int) -> bytes:
    frame = compress("zstd", PERF_SAMPLE_RECORD * (1 << 20))
    return create_perf_stream((struct.pack("<IHH", 81, 0, 8 + len(frame)) + frame) * repeat_count)


OVERSIZED_INPUTS = {
    "bytes": (lambda: compress("zstd", (b"a;" * 5000 + b"b 1\n") * 3000) * 100, "256 MiB"),
    "folded-lines": (lambda: compress("zstd", b"a 1\n" * (1 << 20)) * 9, "2^22"),
    "perf-records": (lambda: create_compressed_records(100), "2^22"),
    "folded-depth": (lambda: b"a;" * (1 << 20) + b"b 1\n", "depth of a stack"),
    "script-depth": (lambda: b"a 1 1.0: e:\n" + b"\t1 f\n" * (1 << 20), "depth of a stack"),
    "pprof-depth": (lambda: create_pprof(stack_depth=1 << 20), "depth of a stack"),
    "pprof-inlined-depth": (lambda: create_pprof(stack_depth=1000, inline_depth=1000),
                            "depth of a stack"),
    "pprof-inlined-tree": (lambda: create_pprof(stack_depth=100, inline_depth=1000, stack_count=99),
                           "call tree"),
    "pprof-inline": (lambda: create_pprof(inline_depth=1025), "inline depth"),
    "script-inline": (lambda: b"a 1 1.0: e:\n" + b"\t1 f (inlined)\n" * 1025, "inline depth"),
    "pprof-name": (lambda: create_pprof(name_length=1 << 20), "name of a function"),
    "folded-name": (lambda: b"a;" + b"f" * (1 << 20) + b" 1\n", "name of a function"),
    "shared-name": (lambda: b"a 1 1.0: e:\n\t1 f (/f)\n" + b"".join(
        b"\t1 %s (/%d)\n" % (b"f" * 400_000, image) for image in range(120)), "long names"),
    "script-image": (lambda: b"a 1 1.0: e:\n\t1 f (/" + b"a" * 9000 + b")\n", "name of a thread"),
}


@pytest.mark.parametrize("name", OVERSIZED_INPUTS)
def test_input_past_limit_is_rejected(unprivileged_sonde: Sonde, name: str) -> None:
    generate_content, expected_message = OVERSIZED_INPUTS[name]
    message = unprivileged_sonde.run(
        "report", "-i", write_input(unprivileged_sonde, generate_content()), status=1,
        command_prefix=MEMORY_LIMIT_PREFIX).stderr
    assert expected_message in message and "limit" in message


def test_repetitive_profile_within_limits_opens(unprivileged_sonde: Sonde) -> None:
    path = write_input(unprivileged_sonde, create_compressed_records(2))
    assert unprivileged_sonde.read_info("-i", path)["samples"] == 2 << 20


@pytest.mark.parametrize("command", ["report --tree", "script", "export --format pprof"])
def test_shared_long_name_is_stored_once(unprivileged_sonde: Sonde, command: str) -> None:
    path = write_input(unprivileged_sonde, create_pprof(name_length=500_000, stack_count=3000))
    run_redirected(unprivileged_sonde, command, path, "/dev/null")


def test_repetitive_pprof_export_is_readable(unprivileged_sonde: Sonde) -> None:
    samples = "".join(f"app {tid} 1.0: cycles:\n" + "\t1 f\n" * 20000 + "\n" for tid in range(700))
    unprivileged_sonde.run("export", "--format", "pprof", "-o", "output", "-i",
                           write_input(unprivileged_sonde, samples.encode()))
    assert unprivileged_sonde.read_info("-i", "output")["samples"] == 700
