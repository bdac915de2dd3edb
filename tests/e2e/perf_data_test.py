"""Tests that the binaries of a perf.data file are found, and mismatched ones are rejected."""

import json
import platform

import pytest

from support import CHAIN_PATTERN, WITH_BUILD_ID, Argument, Programs, Sonde, requires_tool

pytestmark = requires_tool("perf")


def record_chain_program(sonde: Sonde, programs: Programs, *options: Argument,
                         link_flags: tuple[str, ...] = ()) -> None:
    sonde.copy_file(programs.build("chain.c", *link_flags))
    sonde.record_with_perf("-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", *options,
                           "./chain")


def rebuild_chain_program(sonde: Sonde, programs: Programs) -> None:
    (sonde.directory / "chain").unlink()
    sonde.copy_file(programs.build("chain.c", "-O1"))


def test_perf_data_is_default_without_sonde_file(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs)
    root_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


def test_build_id_cache_replaces_rebuilt_binary(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs, link_flags=(WITH_BUILD_ID,))
    rebuild_chain_program(root_sonde, programs)
    root_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


@pytest.mark.parametrize("option", ["--no-buildid-cache", "--no-buildid"])
def test_rebuilt_binary_is_not_used(root_sonde: Sonde, programs: Programs, option: str) -> None:
    record_chain_program(root_sonde, programs, option)
    rebuild_chain_program(root_sonde, programs)
    assert not root_sonde.read_stacks().filter_matching(";spin")
    assert root_sonde.read_info()["frame_faults"]["binary changed"] >= 100
    assert "has changed" in root_sonde.run("report").stdout


def test_binary_is_found_under_symfs(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs, "--no-buildid-cache")
    symfs_directory = root_sonde.directory / "root" / root_sonde.directory.relative_to("/")
    symfs_directory.mkdir(parents=True)
    (root_sonde.directory / "chain").rename(symfs_directory / "chain")
    folded = root_sonde.export_folded("--symfs", "root")
    assert ";main;outer;middle;spin " in folded


def test_image_path_is_checked_by_build_id(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs, "--no-buildid-cache", link_flags=(WITH_BUILD_ID,))
    (root_sonde.directory / "chain").unlink()
    matching_directory = programs.build("chain.c", WITH_BUILD_ID).parent
    mismatched_directory = programs.build("chain.c", WITH_BUILD_ID, "-O1").parent
    assert "middle" not in root_sonde.run("report", "--image-path", mismatched_directory).stdout
    assert "middle" in root_sonde.run("report", "--image-path",
                                      f"{mismatched_directory},{matching_directory}").stdout


@pytest.mark.parametrize("option", ["--image-path", "--symfs"])
@pytest.mark.parametrize("recorded_flags, other_flags", [
    (("-static",), ()), (("-Wl,-z,noseparate-code",), ()), ((), ("-Wl,-z,max-page-size=0x20000",))],
    ids=["too small", "code at offset 0", "code at a later offset"])
def test_copy_without_build_id_must_fit_the_mapping(
        root_sonde: Sonde, programs: Programs, option: str, recorded_flags: tuple[str, ...],
        other_flags: tuple[str, ...]) -> None:
    no_build_id = "-Wl,--build-id=none"
    record_chain_program(root_sonde, programs, link_flags=(no_build_id, *recorded_flags))
    subdirectory = root_sonde.directory.relative_to("/") if option == "--symfs" else ""
    copy = root_sonde.directory / "copies" / subdirectory / "chain"
    copy.parent.mkdir(parents=True)
    (root_sonde.directory / "chain").rename(copy)
    assert ";middle;spin " in root_sonde.export_folded(option, "copies")

    copy.write_bytes(programs.build("shares.c", no_build_id, *other_flags).read_bytes())
    assert "changed" in root_sonde.run("report", option, "copies").stdout


def test_unfinished_perf_data_is_readable(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs)
    data = bytearray((root_sonde.directory / "perf.data").read_bytes())
    data[48:56] = bytes(8)  # the size of the records, which perf writes last
    (root_sonde.directory / "perf.data").write_bytes(data[:len(data) * 3 // 4])
    assert "killed" in root_sonde.run("info").stderr
    root_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


def test_kernel_of_another_host_is_not_symbolized(root_sonde: Sonde) -> None:
    root_sonde.record_with_perf("--no-buildid", "-e", "cpu-clock", "-g",
                                "dd", "if=/dev/zero", "of=/dev/null", "count=200000")
    assert root_sonde.read_stacks().filter_matching(r"vfs_read_\[k\]")
    data = root_sonde.directory / "perf.data"
    release = platform.release().encode()
    data.write_bytes(data.read_bytes().replace(release + b"\0", b"9" * len(release) + b"\0"))
    assert not root_sonde.read_stacks().filter_matching("vfs_read")
    assert root_sonde.read_info()["frame_faults"]["no kernel symbols"] > 0
    assert "vfs_read_[k]" in root_sonde.export_folded("--kallsyms", "/proc/kallsyms")


def test_no_children_preserves_self_counts(root_sonde: Sonde, programs: Programs) -> None:
    record_chain_program(root_sonde, programs)
    self_rows = json.loads(root_sonde.run("report", "--no-children", "--json").stdout)["symbols"]
    assert ({row["symbol"]: row["self"] for row in self_rows} == {
        name: row["self"] for name, row in root_sonde.read_symbols().items() if row["self"]})
    assert " spin\n" in root_sonde.run("report", "--no-children", "--focus", "middle").stdout
