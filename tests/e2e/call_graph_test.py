"""Tests the `--call-graph` modes and `--no-bpf`."""

import pytest

from support import LIBC_ENTRY_FRAMES, Programs, Sonde


def test_deferred_callchains_are_merged_with_samples(root_sonde: Sonde, programs: Programs) -> None:
    if root_sonde.run_command(programs.build("probe_deferral.c")).status == 1:
        pytest.skip("this kernel cannot defer call chains")
    result = root_sonde.run("record", "--quiet", "--call-graph", "fp,defer", "--", "dd",
                            "if=/dev/urandom", "of=/dev/null", "bs=8M", "count=16", "status=none")
    assert result.stderr == "", "a fallback to --call-graph fp prints a notice"
    stacks = root_sonde.read_stacks()
    user_and_kernel = stacks.filter_matching(
        r"^dd;(?!\[truncated)(?:[^;]*;)*[^;]*(?<!_\[k\]);[^;]*_\[k\]")
    assert user_and_kernel.total() >= 0.95 * stacks.total() > 50


@pytest.mark.parametrize("mode", ["fp", "fp,defer"])
def test_fp_mode_records_unverified_stacks(sonde: Sonde, programs: Programs, mode: str) -> None:
    program = programs.build("chain.c", "-O0", "-fno-omit-frame-pointer")
    sonde.run("record", "--call-graph", mode, "--", program)
    sonde.read_stacks().assert_stacks_match(".*;main;outer;middle;spin")
    assert sonde.read_info()["stacks"]["unverified"] > 100


@pytest.mark.parametrize("options, uses_bpf", [([], True), (["--no-bpf"], False)])
def test_no_bpf_selects_kernel_copies(root_sonde: Sonde, programs: Programs, options: list[str],
                                      uses_bpf: bool) -> None:
    """The kernel copies at most 64 KiB, so only BPF completes a stack of 5000 frames."""
    root_sonde.run("record", *options, "--", programs.build("recursion.c"), "5000")
    assert ("BPF" in root_sonde.read_info()["source"]) == uses_bpf
    outer_frames = f"{LIBC_ENTRY_FRAMES}main;" if uses_bpf else r"\[truncated: [^;]+\];"
    root_sonde.read_stacks().assert_stacks_match(f"recursion;{outer_frames}(descend;)+spin")


def test_none_mode_records_only_leaf(sonde: Sonde, programs: Programs) -> None:
    sonde.run("record", "--call-graph", "none", "--", programs.build("chain.c"))
    sonde.read_stacks().assert_stacks_match("chain;spin")
