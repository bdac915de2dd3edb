"""Tests that programs with known stacks are unwound and symbolized on both capture paths."""

from pathlib import Path

import pytest

from support import CHAIN_PATTERN, CLOCK_SUFFIX, LIBC_ENTRY_FRAMES, Programs, Sonde, x86_64_only

SOURCE_ORDER_FLAGS = ("-fno-toplevel-reorder", "-fno-reorder-functions", "-falign-functions=1")


@pytest.mark.parametrize("flags", [
    "-fomit-frame-pointer", "-fno-omit-frame-pointer", "-static", "-no-pie",
    "-fno-asynchronous-unwind-tables",  # the only CFI is in .debug_frame
])
def test_call_chain_is_complete_for_each_build(sonde: Sonde, programs: Programs,
                                               flags: str) -> None:
    sonde.record_stacks(programs.build("chain.c", flags)).assert_stacks_match(CHAIN_PATTERN)


def test_thread_stacks_are_complete(sonde: Sonde, programs: Programs) -> None:
    sonde.record_stacks(programs.build("threads.c")).assert_stacks_match(
        f"threads;{LIBC_ENTRY_FRAMES}thread_main;spin")


def test_parent_and_forked_child_stacks_are_complete(sonde: Sonde, programs: Programs) -> None:
    stacks = sonde.record_stacks(programs.build("fork.c"))
    for function in "in_child", "in_parent":
        stacks.assert_stacks_match(f"fork;{LIBC_ENTRY_FRAMES}main;{function};spin",
                                   filter_pattern=f"{function};spin$", min_count=50)


def test_grandchild_stacks_are_complete(sonde: Sonde, programs: Programs) -> None:
    sonde.record_stacks("sh", "-c", '("$0"; true); true',
                        programs.build("chain.c")).assert_stacks_match(CHAIN_PATTERN)


def test_exec_replaces_symbols_at_the_same_address(sonde: Sonde, programs: Programs) -> None:
    stages = "first", "second"
    stacks = sonde.record_stacks(*(programs.build("exec.c", "-no-pie", f"-DSTAGE={stage}")
                                   for stage in stages))
    for stage in stages:
        stacks.assert_stacks_match(f"exec;{LIBC_ENTRY_FRAMES}main;{stage};spin",
                                   filter_pattern=f"{stage};spin$", min_count=50)


@x86_64_only
def test_signal_frame_is_unwound(sonde: Sonde, programs: Programs) -> None:
    program = programs.build("signal_handler.c", *SOURCE_ORDER_FLAGS, "-fcf-protection=none")
    stacks = sonde.record_stacks(program)
    stacks.assert_stacks_match(
        f"signal_handler;{LIBC_ENTRY_FRAMES}main;outer;interrupted;([^;]+;)?on_signal;spin")
    assert not stacks.filter_matching("preceding_function")


def test_plt_stub_is_unwound_and_symbolized(sonde: Sonde, programs: Programs) -> None:
    library = programs.build("plt_library.c", "-shared", "-fPIC")
    stacks = sonde.record_stacks(programs.build("plt.c", library, "-Wl,-z,lazy"))
    stacks.assert_stacks_match(f"plt;{LIBC_ENTRY_FRAMES}main;call_loop;tiny@plt",
                               filter_pattern=";call_loop;(?!tiny$)", min_count=3)


def test_vdso_frames_are_unwound(sonde: Sonde, programs: Programs) -> None:
    stacks = sonde.record_stacks(programs.build("vdso.c"))
    stacks.assert_stacks_match(f"vdso;{LIBC_ENTRY_FRAMES}main;poll_clock;.*",
                               filter_pattern="clock_gettime|;[^;]*vdso")
    vdso_stacks = stacks.filter_matching(";poll_clock;[^;]*clock_gettime[^;]*;")
    assert vdso_stacks.total() > stacks.total() / 2


def test_system_call_from_vdso_is_unwound(root_sonde: Sonde, programs: Programs) -> None:
    stacks = root_sonde.record_stacks(programs.build("thread_clock.c")).remove_kernel_frames()
    complete = stacks.filter_matching(f"^thread_clock;{LIBC_ENTRY_FRAMES}main{CLOCK_SUFFIX}")
    assert complete.total() > 0.95 * stacks.total() > 100, (stacks - complete).most_common(3)


def test_inlined_functions_appear_as_frames(sonde: Sonde, programs: Programs) -> None:
    sonde.record_stacks(programs.build("inlines.c")).assert_stacks_match(
        f"inlines;{LIBC_ENTRY_FRAMES}main;outer;inlined_a;inlined_b;real_leaf;inlined_c;inlined_d",
        filter_pattern=";(real_leaf|inlined_.)$")


def test_stripped_code_is_grouped_by_function(sonde: Sonde, programs: Programs) -> None:
    stacks = sonde.record_stacks(
        programs.build("stripped.c", *SOURCE_ORDER_FLAGS, "-rdynamic", "-s"))
    unsymbolized = r";\[stripped\+0x[0-9a-f]+\]"
    stacks.assert_stacks_match(
        f"stripped;{LIBC_ENTRY_FRAMES}main;exported_entry{unsymbolized}{unsymbolized}",
        filter_pattern=f"{unsymbolized}$")
    assert stacks.remove_kernel_frames().most_common(1)[0][1] > 0.9 * stacks.total()
    assert not stacks.filter_matching("exported_unused")


@x86_64_only
def test_invalid_return_address_replaces_one_frame(sonde: Sonde, programs: Programs) -> None:
    program = programs.build("invalid_returns.c", "-g0", "-fno-omit-frame-pointer",
                             "-fno-asynchronous-unwind-tables")
    sonde.record_stacks(program).assert_stacks_match(
        r"invalid_returns;.*main;outer;\[invalid 0x0+\];holds_zero;\[invalid 0x0*deaddeaf\];"
        r"holds_unmapped;\[invalid 0xf{16}\];holds_all_ones;spin")
    assert sonde.read_info()["invalid_frames"] > 0


@x86_64_only
def test_jit_code_is_symbolized_from_perf_map(sonde: Sonde, programs: Programs) -> None:
    result = sonde.record(programs.build("jit.c", "-fno-omit-frame-pointer"))
    Path(result.stdout.strip()).unlink()
    sonde.read_stacks().assert_stacks_match(
        rf"jit;{LIBC_ENTRY_FRAMES}main;enter_jit;script outer block_\[j\];script hot loop_\[j\]",
        filter_pattern="hot loop")


def test_cpp_names_are_demangled(sonde: Sonde, programs: Programs) -> None:
    sonde.record_stacks(programs.build("cpp_template.cc")).assert_stacks_match(
        rf"cpp_template;{LIBC_ENTRY_FRAMES}main;shapes::Grid<int>::fill(\(int\))?;spin(\(long\))?",
        filter_pattern=";spin[^;]*$")


def test_recursion_depth_is_preserved(sonde: Sonde, programs: Programs) -> None:
    sonde.record_stacks(programs.build("recursion.c"), "300").assert_stacks_match(
        f"recursion;{LIBC_ENTRY_FRAMES}main;(descend;){{300}}spin")


def test_stack_beyond_64k_is_complete_or_marked(sonde: Sonde, programs: Programs) -> None:
    complete = f"recursion;{LIBC_ENTRY_FRAMES}main;(descend;){{5000}}spin"
    truncated = r"recursion;\[truncated: [^;]+\];(descend;)+spin"
    sonde.record_stacks(programs.build("recursion.c"), "5000").assert_stacks_match(
        complete if sonde.privileged else f"{complete}|{truncated}")


def test_binary_deleted_after_exit_is_symbolized(sonde: Sonde, programs: Programs) -> None:
    sonde.copy_file(programs.build("chain.c"))
    sonde.record_stacks("sh", "-c", "./chain && rm -f chain").assert_stacks_match(CHAIN_PATTERN)


def test_kernel_frames_follow_the_user_stack(root_sonde: Sonde, programs: Programs) -> None:
    stacks = root_sonde.record_stacks(programs.build("syscalls.c"))
    stacks.assert_stacks_match(f"syscalls;{LIBC_ENTRY_FRAMES}main;read_random;[^;]*getrandom[^;]*",
                               filter_pattern="getrandom")
    assert stacks.filter_matching(r"sys_getrandom_\[k\]").total() > stacks.total() / 2
