"""Tests the recording file's path and permissions, and that no private data leaks into it."""

import stat
from xml.etree import ElementTree

import pytest

from sonde_file import decompress_chunks
from support import IS_SANITIZED, Programs, Sonde, requires_tool

MEMCHECK_LOG = "memcheck.xml"
MEMCHECK = ["valgrind", "--xml=yes", f"--xml-file={MEMCHECK_LOG}", "--child-silent-after-fork=yes",
            "--num-callers=40", "--vgdb=no"]


def test_existing_file_is_renamed_to_old(sonde: Sonde) -> None:
    sonde.run("record", "-o", "out", "--", "true")
    first_content = (sonde.directory / "out").read_bytes()
    sonde.run("record", "-o", "out", "--", "sh", "-c", ":")
    assert (sonde.directory / "out.old").read_bytes() == first_content
    assert (sonde.directory / "out").read_bytes() != first_content


def test_file_is_readable_only_by_owner(sonde: Sonde) -> None:
    sonde.profile.touch(0o644)
    sonde.record("true")
    assert stat.S_IMODE(sonde.profile.stat().st_mode) == 0o600


def test_stack_contents_are_not_stored(sonde: Sonde, programs: Programs) -> None:
    secret = "hunter2!HUNTER2?"
    sonde.record(programs.build("secret.c"), stdin=secret)
    sonde.read_stacks().assert_stacks_match(".*;main;hold_secret;spin")
    compressed = sonde.profile.read_bytes()
    decompressed = b"".join(decompress_chunks(compressed))
    assert b"hold_secret" in decompressed, "the decompressed data lacks a known symbol"
    for secret_half in secret[:8], secret[8:]:
        assert secret_half.encode() not in compressed + decompressed


def is_libbpf_probe(error: ElementTree.Element) -> bool:
    """libbpf's feature probes pass a short bpf_attr, and Valgrind checks fields past its size."""
    return (error.findtext("what", "").startswith("Syscall param bpf(")
            and "libbpf" in error.findtext("stack/frame[2]/obj", ""))


def get_uninitialized_uses(sonde: Sonde) -> list[str]:
    """Returns each use of uninitialized memory in MEMCHECK's log, in whatever function."""
    errors = ElementTree.parse(sonde.directory / MEMCHECK_LOG).iter("error")
    return [f"{error.findtext('what')}: {[function.text for function in error.iter('fn')]}"
            for error in errors
            if error.findtext("kind") in ("SyscallParam", "UninitCondition", "UninitValue")
            and not is_libbpf_probe(error)]


@requires_tool("valgrind")
@pytest.mark.parametrize("use", ["write", "branch"])
def test_memcheck_finds_an_uninitialized_byte(unprivileged_sonde: Sonde, programs: Programs,
                                              use: str) -> None:
    """The positive control for the next test."""
    result = unprivileged_sonde.run_command("sh", "-c", '"$@" >/dev/null', "-", *MEMCHECK,
                                            programs.build("uninitialized.c"), use)
    assert result.status == 0, result.stderr
    assert len(get_uninitialized_uses(unprivileged_sonde)) == 1


@requires_tool("valgrind")
@pytest.mark.skipif(IS_SANITIZED, reason="valgrind cannot run a binary built with ASan")
def test_no_uninitialized_byte_is_written(sonde: Sonde, programs: Programs) -> None:
    """Compression branches on its input, so a use in any function counts, not only in write(2)."""
    sonde.record(programs.build("threads.c"), command_prefix=MEMCHECK)
    assert ("BPF" in sonde.read_info()["source"]) == sonde.privileged
    assert sonde.read_stacks().filter_matching(";thread_main;spin")
    assert get_uninitialized_uses(sonde) == []
