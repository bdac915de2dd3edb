"""Tests the stacks of precise samples, in perf.data files that are built record by record."""

import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pytest

from support import Programs, Sonde, x86_64_only

pytestmark = x86_64_only

PID = 1234
LOAD_ADDRESS = 0x400000
KERNEL_FUNCTIONS = {name: 0xffffffff81000000 + 0x1000 * index
                    for index, name in enumerate(("entry", "outer", "inner", "_etext"))}
ENTRY, OUTER, INNER, _ = KERNEL_FUNCTIONS.values()
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
MISC_KERNEL, MISC_USER = 1, 2
RECORD_MMAP, RECORD_SAMPLE, RECORD_CALLCHAIN_DEFERRED = 1, 9, 22
SAMPLE_IP_TID_CALLCHAIN = 1 | 2 | 32
SAMPLE_REGS_AND_STACK = 1 << 12 | 1 << 13
X86_64_REGISTER_MASK = 0xff0fff
PRECISE_IP_2, SAMPLE_ID_ALL = 2 << 15, 1 << 18
REGS_ABI_64 = 2
STACK_ADDRESS = 0x7ffe0000


def pack_words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)


def pack_record(record_type: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", record_type, misc, 8 + len(body)) + body


def pack_sample(ip: int, callchain: Sequence[int], misc: int = MISC_USER,
                suffix: bytes = b"") -> bytes:
    body = struct.pack("<QII", ip, PID, PID) + pack_words(len(callchain), *callchain)
    return pack_record(RECORD_SAMPLE, misc, body + suffix)


class SkidProgram:
    """The addresses that skid.c prints, and recordings of that program."""

    def __init__(self, sonde: Sonde, path: Path) -> None:
        output = subprocess.run([path], capture_output=True, text=True, check=True).stdout
        self.addresses = {name: int(address, 16)
                          for name, address in map(str.split, output.splitlines())}
        self._sonde = sonde
        self._path = path

    def read_stack(self, records: bytes, extra_sample_type: int = 0) -> str:
        """Returns the frames of the only sample in `records`, root first."""
        ids = struct.pack("<II", PID, PID)
        path = bytes(self._path).ljust(256, b"\0")
        mmap = pack_record(RECORD_MMAP, MISC_USER,
                           ids + pack_words(LOAD_ADDRESS, 0x10000, 0) + path + ids)
        attr = struct.pack("<II5Q32xQ", 0, 128, 0, 1000,
                           SAMPLE_IP_TID_CALLCHAIN | extra_sample_type, 0,
                           PRECISE_IP_2 | SAMPLE_ID_ALL, X86_64_REGISTER_MASK).ljust(144, b"\0")
        data = mmap + records
        header = b"PERFILE2" + pack_words(104, len(attr), 104, len(attr), 104 + len(attr),
                                          len(data))
        (self._sonde.directory / "perf.data").write_bytes(header.ljust(104, b"\0") + attr + data)
        (self._sonde.directory / "kallsyms").write_text("".join(
            f"{address:x} T {name}\n" for name, address in KERNEL_FUNCTIONS.items()))
        (stack,) = self._sonde.read_stacks("--symfs", "/", "--kallsyms", "kallsyms", "perf.data")
        return stack.split(";", 1)[1]


@pytest.fixture
def program(unprivileged_sonde: Sonde, programs: Programs) -> SkidProgram:
    return SkidProgram(unprivileged_sonde,
                       programs.build("skid.c", "-no-pie", "-fno-omit-frame-pointer"))


@pytest.mark.parametrize("is_deferred", [False, True])
@pytest.mark.parametrize("precise, interrupted, expected", [
    pytest.param("callee", "callee_later callee_return caller_return", "main;caller;callee",
                 id="same function"),
    pytest.param("caller", "callee callee_return caller_return", "main;caller", id="call"),
    pytest.param("caller", "callee caller_return", "main;caller", id="call before frame record"),
    pytest.param("callee", "caller_later caller_return", "main;caller;callee", id="return"),
    pytest.param("callee", "caller caller_return", "main;caller;callee", id="return in a loop"),
    pytest.param("sibling", "caller caller_return", "main;sibling", id="return and call"),
])
def test_precise_address_is_leaf_below_its_callers(program: SkidProgram, precise: str,
                                                   interrupted: str, expected: str,
                                                   is_deferred: bool) -> None:
    ip = program.addresses[precise]
    callchain = [program.addresses[name] for name in interrupted.split()]
    if is_deferred:
        body = pack_words(7, len(callchain), *callchain) + struct.pack("<II", PID, PID)
        records = (pack_sample(ip, [CONTEXT_USER_DEFERRED, 7]) +
                   pack_record(RECORD_CALLCHAIN_DEFERRED, MISC_USER, body))
    else:
        records = pack_sample(ip, [CONTEXT_USER, *callchain])
    assert program.read_stack(records) == expected


def test_user_sample_has_no_frames_of_the_system_call_that_followed(program: SkidProgram) -> None:
    user_frames = [program.addresses[name] for name in ("caller_later", "caller_return")]
    callchain = [CONTEXT_KERNEL, ENTRY, CONTEXT_USER, *user_frames]
    assert program.read_stack(pack_sample(program.addresses["caller"], callchain)) == "main;caller"


@pytest.mark.parametrize("ip, kernel_frames, expected", [
    pytest.param(OUTER + 8, [OUTER + 16, ENTRY + 8], "entry;outer", id="same function"),
    pytest.param(OUTER + 8, [INNER + 4, OUTER + 16, ENTRY + 8], "entry;outer", id="call"),
    pytest.param(INNER + 8, [OUTER + 512, ENTRY + 8], "entry;outer;inner", id="return"),
    pytest.param(INNER + 8, [OUTER + 4, ENTRY + 8], "entry;inner", id="return and call"),
    pytest.param(ENTRY + 8, [], "entry", id="return to user mode"),
])
def test_kernel_sample_ends_at_precise_address(program: SkidProgram, ip: int,
                                               kernel_frames: list[int], expected: str) -> None:
    user_frames = [program.addresses[name] for name in ("caller", "caller_return")]
    callchain = [CONTEXT_KERNEL, *kernel_frames] if kernel_frames else []
    sample = pack_sample(ip, [*callchain, CONTEXT_USER, *user_frames], MISC_KERNEL)
    assert program.read_stack(sample).replace("_[k]", "") == f"main;caller;{expected}"


@pytest.mark.parametrize("bp_offset", [
    pytest.param(16, id="registers of the sampled instruction"),
    pytest.param(0, id="registers of the interrupt"),
])
def test_stack_copy_is_unwound_with_matching_registers(program: SkidProgram, programs: Programs,
                                                       bp_offset: int) -> None:
    symbols = subprocess.run(["nm", programs.build("skid.c", "-no-pie", "-fno-omit-frame-pointer")],
                             capture_output=True, text=True, check=True).stdout
    (entry_address,) = re.findall(r"(\w+) T _start", symbols)
    ip, callee_return, caller_return = (
        program.addresses[name] for name in ("caller", "callee_return", "caller_return"))
    stack = pack_words(STACK_ADDRESS + 16, callee_return, STACK_ADDRESS + 32, caller_return,
                       0, int(entry_address, 16) + 8, 0, 0)
    bp = STACK_ADDRESS + bp_offset
    registers = pack_words(*[0] * 6, bp, bp, ip, *[0] * 11)  # bp, sp and ip are bits 6 to 8
    copy = stack[bp_offset:]
    suffix = (pack_words(REGS_ABI_64) + registers + pack_words(len(copy)) + copy +
              pack_words(len(copy) - 8))
    callchain = [CONTEXT_USER, program.addresses["callee"], callee_return, caller_return]
    sample = pack_sample(ip, callchain, suffix=suffix)
    assert program.read_stack(sample, SAMPLE_REGS_AND_STACK) == "_start;main;caller"
