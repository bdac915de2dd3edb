"""Tests that exports contain no arguments, kernel addresses or unrelated local files."""

import gzip
import json
import re
import shutil
import struct
from pathlib import Path

import pytest

from support import ROOT, Argument, Programs, Sonde, requires_tool

SECRET = b"hunter2"
FORMATS_WITH_COMMAND = ["svg", "html", "pprof", "perf", "firefox", "speedscope", "callgrind"]
FORMATS = [*FORMATS_WITH_COMMAND, "folded"]
COPY_COMMAND = "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=300000", "status=none"

# Each kind of frame that has a kernel address, in the output of `perf script`.
KERNEL_SCRIPT = """app 10 1.0: 1000 cpu-clock:
\tffffffffc0abc123 bpf_prog_ff00112233445566_filter+0x23 (bpf_prog_ff00112233445566_filter)
\tffffffffc0def456 nft_do_chain+0x56 ([nf_tables])
\tffffffff9a123456 [unknown] ([kernel.kallsyms])
\tffffffff9a654321 [unknown] ([unknown])
\tffffffff9a200010 do_syscall_64+0x10 ([kernel.kallsyms])
\t            1234 main+0x4 (/bin/app)

"""
KERNEL_FOLDED = ("app;[invalid 0xffff888012345678];[unknown 0xffffffff9a654321];ffffffff9a200010;"
                 "0xffffffffc0def456;[kernel 0xffffffff9a123456]_[k];[kernel 0xc1abcdef]_[k] 5\n")


def export_bytes(sonde: Sonde, format_name: str, *options: Argument) -> bytes:
    """Returns the uncompressed content of an export."""
    sonde.run("export", "--format", format_name, "-o", "export", *options)
    content = (sonde.directory / "export").read_bytes()
    return gzip.decompress(content) if format_name == "pprof" else content


def read_exported_title(sonde: Sonde, *options: Argument) -> str:
    return json.loads(export_bytes(sonde, "speedscope", *options))["name"]


def encode_varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + encode_varint(
        number >> 7)


def assert_addresses_are_absent(content: bytes, addresses: list[int]) -> None:
    """Searches for each address without its low bits, as text, as a word and as a varint."""
    for address in addresses:
        assert f"{address >> 8:x}".encode() not in content
        assert struct.pack("<Q", address)[1:] not in content or address < 1 << 32
        assert encode_varint(address)[1:] not in content


def test_arguments_are_exported_only_on_request(user_sonde: Sonde, programs: Programs) -> None:
    (user_sonde.directory / "my tools").mkdir()
    shutil.copy(programs.build("chain.c"), user_sonde.directory / "my tools/the chain")
    user_sonde.record("./my tools/the chain", "--password", SECRET.decode())
    assert read_exported_title(user_sonde) == "./my tools/the chain"
    for format_name in *FORMATS, "gmon":
        assert SECRET not in export_bytes(user_sonde, format_name), format_name
    for format_name in FORMATS_WITH_COMMAND:
        assert SECRET in export_bytes(user_sonde, format_name, "--with-arguments"), format_name

    profile = user_sonde.profile
    for command in (("view", "-o", "page"), ("view", "-i", profile, "-i", profile, "-o", "page"),
                    ("diff", profile, profile, "--html", "page")):
        for options in (), ("--with-arguments",):
            user_sonde.run(*command, *options)
            assert (SECRET in (user_sonde.directory / "page").read_bytes()) == bool(options)

    user_sonde.run("export", "--format", "sonde", "-o", "copy.sonde")
    assert SECRET.decode() in user_sonde.read_info("-i", "copy.sonde")["command"]
    assert (user_sonde.directory / "copy.sonde").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command, expected_title", [
    ("/usr/bin/perf record -g -- /bin/app hunter2", "app"),
    ("env TOKEN=hunter2 /bin/app", "app"),
    ("/bin/app hunter2 /bin/app", "/bin/app"),
    ("other\thunter2", "other"),
    ("app --token hunter2 (pid 10 and others)", "app (pid 10 and others)"),
    ("app (pid hunter2)", "app"),
    ("cgroup /system.slice", "cgroup /system.slice"),
    ("cgroup --token hunter2", "cgroup"),
    ("the whole system", "the whole system")])
def test_title_of_imported_command_line(unprivileged_sonde: Sonde, command: str,
                                        expected_title: str) -> None:
    (unprivileged_sonde.directory / "script").write_text(f"# cmdline : {command}\n{KERNEL_SCRIPT}")
    assert read_exported_title(unprivileged_sonde, "-i", "script") == expected_title


def test_arguments_of_version_1_file_are_omitted(unprivileged_sonde: Sonde) -> None:
    path = unprivileged_sonde.copy_file(ROOT / "tests/files/version-1/lost-samples/profile.sonde")
    path.chmod(0o644)
    assert read_exported_title(unprivileged_sonde) == "shares"  # the shell has no samples


@pytest.mark.parametrize("text", [KERNEL_SCRIPT, KERNEL_FOLDED], ids=["script", "folded"])
def test_imported_kernel_addresses_are_omitted(unprivileged_sonde: Sonde, text: str) -> None:
    (unprivileged_sonde.directory / "input").write_text(text)
    addresses = [int(digits, 16) for digits in re.findall(r"ffff[0-9a-f]{12}|c1abcdef", text)]
    for format_name in FORMATS:
        assert_addresses_are_absent(export_bytes(unprivileged_sonde, format_name, "-i", "input"),
                                    addresses)
    unprivileged_sonde.run("diff", "input", "input", "--html", "page")
    assert_addresses_are_absent((unprivileged_sonde.directory / "page").read_bytes(), addresses)


def test_labels_lose_only_their_addresses(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "input").write_text(
        KERNEL_FOLDED + "app;[invalid 0xdead];test-ff00112233445566 1\n")
    assert unprivileged_sonde.read_stacks("-i", "input") == {
        "app;[invalid];[unknown];[kernel];[kernel];[kernel]_[k];[kernel]_[k]": 5,
        "app;[invalid 0xdead];test-ff00112233445566": 1}


@requires_tool("perf")
def test_perf_names_functions_outside_the_running_kernel(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "input").write_text(KERNEL_SCRIPT)
    export_bytes(unprivileged_sonde, "perf", "-i", "input")
    script = unprivileged_sonde.run_command("perf", "script", "-i", "export", "-F", "ip,sym").stdout
    assert [line.split()[1] for line in script.splitlines() if line.strip()][:5] == [
        "bpf_prog_ff00112233445566_filter", "nft_do_chain", "[unknown]", "[unknown]",
        "do_syscall_64"]


@requires_tool("perf")
def test_recorded_kernel_frames_keep_names_but_not_addresses(root_sonde: Sonde) -> None:
    root_sonde.record(*COPY_COMMAND)
    script = root_sonde.run("script", "-F", "ip,sym").stdout
    frames = re.findall(r"^\s*(ffff[0-9a-f]{12}) (\w+)$", script, re.M)
    assert frames
    addresses = list({int(address, 16) for address, _ in frames})
    for format_name in "pprof", "perf":
        assert_addresses_are_absent(export_bytes(root_sonde, format_name), addresses)

    hottest_name = max((name for _, name in frames), key=script.count)
    expected_count = sum(name == hottest_name for _, name in frames)
    for command in ["perf"], [root_sonde.binary]:
        exported = root_sonde.run_command(*command, "script", "-i", "export", "-F", "ip,sym").stdout
        assert exported.split().count(hottest_name) == expected_count


def read_embedded_lines(sonde: Sonde, *options: Argument) -> list[str]:
    description = re.search(rb'<script id="description"[^>]*>(.*?)</script>',
                            export_bytes(sonde, "html", *options), re.S)
    assert description
    lines = json.loads(description[1])["lines"]
    assert lines
    return [line["text"] for line in lines if line["text"]]


@pytest.fixture
def source_path(user_sonde: Sonde) -> Path:
    """Builds and records ./program in the test's directory, and returns its source file."""
    path = user_sonde.directory / "main.c"
    path.write_text("int main(void) { for (volatile int i = 0; i < 200000000; i++); }\n")
    assert user_sonde.run_command("cc", "-g", path, "-o", "program").status == 0
    user_sonde.record("./program")
    assert read_embedded_lines(user_sonde) == [path.read_text().strip()]
    return path


def test_true_identity_with_false_file_name_embeds_nothing(user_sonde: Sonde,
                                                           source_path: Path) -> None:
    user_sonde.run_command("cc", "-g", "-Wl,--build-id", source_path, "-o", "program")
    user_sonde.record("./program")
    pprof = export_bytes(user_sonde, "pprof")
    source_path.with_name("keys.c").write_bytes(SECRET)
    (user_sonde.directory / "true.pb").write_bytes(pprof)
    (user_sonde.directory / "false.pb").write_bytes(pprof.replace(b"/main.c", b"/keys.c"))
    assert read_embedded_lines(user_sonde, "-i", "true.pb")
    assert not read_embedded_lines(user_sonde, "-i", "false.pb")


def test_only_a_local_binary_verifies_source(user_sonde: Sonde, source_path: Path) -> None:
    user_sonde.run("archive", "-o", "archive")
    assert read_embedded_lines(user_sonde, "--session-dir", "archive")
    (user_sonde.directory / "program").unlink()
    for options in (), ("--session-dir", "archive"), ("--symfs", "archive"):
        assert not read_embedded_lines(user_sonde, *options)
    assert read_embedded_lines(user_sonde, "--image-path", f"archive/{source_path.parent}")


def test_link_to_other_file_is_not_embedded(user_sonde: Sonde, source_path: Path) -> None:
    source_path.with_name("shadow").write_bytes(SECRET)
    source_path.unlink()
    source_path.symlink_to("shadow")
    assert not read_embedded_lines(user_sonde)


def test_path_without_identity_selects_no_local_file(user_sonde: Sonde, source_path: Path) -> None:
    user_sonde.run_command("cc", "-g", "-Wl,--build-id=none", source_path, "-o", "program")
    user_sonde.record("./program")
    user_sonde.run("export", "--format", "perf", "-o", "foreign.data")
    assert not read_embedded_lines(user_sonde, "-i", "foreign.data")
    stderr = user_sonde.run("archive", "-i", "foreign.data", "-o", "archive").stderr
    assert "program, which has no build id or inode" in stderr
    assert not list((user_sonde.directory / "archive").rglob("program"))
