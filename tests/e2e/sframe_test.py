"""Tests unwinding a program whose only unwind tables are SFrame."""

import struct
import subprocess
from pathlib import Path

import pytest

from support import CHAIN_PATTERN, LIBC_ENTRY_FRAMES, Programs, Sonde, x86_64_only

pytestmark = x86_64_only


def build_sframe_only_program(programs: Programs, directory: Path, *objcopy_options: str) -> Path:
    program = directory / "chain"
    subprocess.run([
        "objcopy", "--strip-debug", "-R", ".eh_frame", "-R", ".eh_frame_hdr", *objcopy_options,
        programs.build("chain.c", "-Wa,--gsframe"), program], check=True)
    assert b".eh_frame" not in program.read_bytes()
    return program


def test_sframe_stacks_are_complete(sonde: Sonde, programs: Programs) -> None:
    program = build_sframe_only_program(programs, sonde.directory)
    sonde.record_stacks(program).assert_stacks_match(CHAIN_PATTERN)


@pytest.mark.parametrize("has_sections", [True, False])
def test_stripped_functions_have_bounds(sonde: Sonde, programs: Programs,
                                        has_sections: bool) -> None:
    program = build_sframe_only_program(programs, sonde.directory, "--strip-all")
    if not has_sections:
        content = bytearray(program.read_bytes())
        struct.pack_into("<Q", content, 0x28, 0)  # e_shoff
        struct.pack_into("<HH", content, 0x3c, 0, 0)  # e_shnum, e_shstrndx
        program.write_bytes(content)
    symbols = subprocess.check_output(["nm", programs.build("chain.c", "-Wa,--gsframe")], text=True)
    start_addresses = {
        line.split()[-1].split(".")[0]: line.split()[0].lstrip("0")
        for line in symbols.splitlines()}
    frames = [
        f"[^;]*0x{start_addresses[name]}\\b[^;]*" for name in ("main", "outer", "middle", "spin")]
    sonde.record_stacks(program).assert_stacks_match(
        f"chain;{LIBC_ENTRY_FRAMES}" + ";".join(frames), filter_pattern=f";{frames[-1]}$")
