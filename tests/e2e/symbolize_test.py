"""Tests symbolization with debug files from a directory or a debuginfod server."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support import CHAIN_PATTERN, WITH_BUILD_ID, Programs, Sonde

with_build_id = pytest.mark.parametrize("unstripped_program", [(WITH_BUILD_ID,)], ids=["build-id"],
                                        indirect=True)

# debuginfod listens on every address, so this script runs in a new network namespace.
DEBUGINFOD_SCRIPT = """
ip link set lo up
debuginfod -p 8002 -d :memory: -F "$1" >server.log 2>&1 &
trap "kill $!" EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002
for _ in $(seq 200); do
    python3 -c "import urllib.request as u; u.urlopen('$DEBUGINFOD_URLS/buildid/$2/debuginfo')" \\
        2>/dev/null && break
    sleep 0.1
done
shift 2
"$@"
"""


@pytest.fixture
def unstripped_program(programs: Programs, request: pytest.FixtureRequest) -> Path:
    return programs.build("chain.c", *getattr(request, "param", ()))


@pytest.fixture
def stripped_program(user_sonde: Sonde, unstripped_program: Path) -> Path:
    program = user_sonde.directory / "chain"
    subprocess.run(["strip", "-o", program, unstripped_program], check=True)
    return program


@pytest.fixture
def debuginfod_prefix(user_sonde: Sonde, unstripped_program: Path) -> list[str]:
    """Returns a command prefix that serves the program and its debug information."""
    if not shutil.which("debuginfod") or user_sonde.run_command("unshare", "-Urn", "true").status:
        pytest.skip("needs debuginfod, and user and network namespaces")
    notes = subprocess.check_output(["readelf", "-n", unstripped_program], text=True)
    return [
        "unshare", "-Urn", "env", "PATH=/usr/bin:/bin:/usr/sbin:/sbin", "sh", "-ec",
        DEBUGINFOD_SCRIPT, "sh",
        str(unstripped_program.parent),
        notes.split("Build ID:")[1].split()[0]]


def test_debug_directory_provides_symbols(user_sonde: Sonde, stripped_program: Path,
                                          unstripped_program: Path) -> None:
    assert not user_sonde.record_stacks(stripped_program).filter_matching("middle")
    before, sample_count = user_sonde.profile.read_bytes(), user_sonde.read_stacks().total()
    user_sonde.run("symbolize", "--debug-dir", unstripped_program.parent)
    user_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)
    assert user_sonde.read_stacks().total() == sample_count
    assert (user_sonde.directory / "profile.sonde.old").read_bytes() == before


def test_symbolize_preserves_existing_symbols(user_sonde: Sonde, stripped_program: Path,
                                              unstripped_program: Path) -> None:
    user_sonde.record(stripped_program)
    user_sonde.run("symbolize", "--debug-dir", unstripped_program.parent)
    symbolized_stacks = user_sonde.read_stacks()
    assert "for 0 of" in user_sonde.run("symbolize").stderr
    stripped_program.unlink()
    assert "chain is missing" in user_sonde.run("symbolize").stderr
    assert user_sonde.read_stacks() == symbolized_stacks


def test_debug_file_of_another_build_is_ignored(user_sonde: Sonde, stripped_program: Path,
                                                programs: Programs) -> None:
    before = user_sonde.record_stacks(stripped_program)
    user_sonde.run("symbolize", "--debug-dir", programs.build("chain.c", "-O1").parent)
    assert user_sonde.read_stacks() == before


def test_symbolize_rejects_other_formats(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "folded").write_text("a;b 1\n")
    assert "not a .sonde file" in unprivileged_sonde.run("symbolize", "-i", "folded",
                                                         status=1).stderr


@with_build_id
def test_record_fetches_debug_file(user_sonde: Sonde, stripped_program: Path,
                                   debuginfod_prefix: list[str]) -> None:
    user_sonde.record(stripped_program, command_prefix=debuginfod_prefix)
    user_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


@with_build_id
def test_symbolize_fetches_deleted_binary(user_sonde: Sonde, stripped_program: Path,
                                          debuginfod_prefix: list[str]) -> None:
    user_sonde.record(stripped_program)
    stripped_program.unlink()
    user_sonde.run("symbolize", command_prefix=debuginfod_prefix)
    user_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


@with_build_id
def test_debuginfod_request_times_out(user_sonde: Sonde, stripped_program: Path,
                                      unstripped_program: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        command_prefix = [
            "env", f"DEBUGINFOD_URLS=http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_MAXTIME=1"]
        stderr = user_sonde.record(stripped_program, command_prefix=command_prefix).stderr
    assert "chain" in stderr.split("timed out after 1 s; skipped files:")[1].splitlines()[0]
    assert user_sonde.read_stacks().total() > 100
    # An empty file in the cache would record that no server has the debug file.
    assert not list(user_sonde.directory.glob(".cache/debuginfod_client/*/debuginfo"))


def test_shared_dwz_file_provides_inlined_frames(unprivileged_sonde: Sonde,
                                                 programs: Programs) -> None:
    for name in "first", "second":
        program = programs.build("inlines.c", "-g", "-fno-eliminate-unused-debug-types",
                                 f"-Wl,--build-id=0x{name.encode().hex():0>16}")
        shutil.copy(program, unprivileged_sonde.directory / name)
    assert unprivileged_sonde.run_command("dwz", "-m", "shared", "first", "second").status == 0
    assert b"inlined_b" not in (unprivileged_sonde.directory / "first").read_bytes()
    stacks = unprivileged_sonde.record_stacks("sh", "-c", "./first & ./second; wait")
    for name in "first", "second":
        assert stacks.filter_matching(f"^{name};.*;outer;inlined_a;inlined_b;real_leaf")


def test_dwo_replaced_by_fifo_does_not_block(user_sonde: Sonde, programs: Programs) -> None:
    program = programs.build("chain.c", "-gsplit-dwarf", "-DREPLACED_DWO")
    program.parent.chmod(0o777)
    preload = programs.build("replace_dwo.c", "-shared", "-fPIC")
    user_sonde.record(program, command_prefix=[
        "env", f"LD_PRELOAD={preload}", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"])
    assert [path.is_fifo() for path in program.parent.glob("*.dwo")] == [True]
    assert "spin" in user_sonde.read_symbols()
