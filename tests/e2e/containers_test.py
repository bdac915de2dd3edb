"""Tests targets whose files are in another namespace, deleted, or not regular files."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cpu_time import record_for_cpu_time
from support import (CHAIN_PATTERN, LIBC_ENTRY_FRAMES, TIMEOUT_S, Programs, Sonde, Stacks,
                     wait_until, x86_64_only)


@pytest.fixture
def container_prefix(sonde: Sonde) -> list[str]:
    """Returns a command prefix that creates mount and pid namespaces."""
    command_prefix = ["unshare", "-mpf" if sonde.privileged else "-Urmpf", "--mount-proc"]
    if sonde.run_command(*command_prefix, "true").status:
        pytest.skip("this user cannot create namespaces")
    return command_prefix


@pytest.fixture
def chain_program(sonde: Sonde, programs: Programs) -> Path:
    return sonde.copy_file(programs.build("chain.c"))


def test_exited_container_is_symbolized(sonde: Sonde, container_prefix: list[str],
                                        chain_program: Path, programs: Programs) -> None:
    """Outside the container, a different program has the same path."""
    (sonde.directory / "mnt").mkdir()
    shutil.copy(programs.build("recursion.c"), sonde.directory / "mnt/chain")
    container_script = "mount -t tmpfs none mnt && cp chain mnt && mnt/chain"

    def count_written_samples() -> int:
        folded = sonde.run("export", "--format", "folded", status=None).stdout
        return Stacks.parse(folded).filter_matching("^chain;").total()

    with sonde.spawn(sonde.binary, "record", "-F", "999", "--", "sh", "-c",
                     '"$@"; touch exited; cat', "sh", *container_prefix, "sh", "-c",
                     container_script) as recorder:
        wait_until((sonde.directory / "exited").exists, "the container's exit")
        wait_until(lambda: count_written_samples() >= 100, "the container's samples in the file")
        stderr = recorder.communicate(timeout=TIMEOUT_S)[1]  # closes cat's input
    assert recorder.returncode == 0, stderr
    sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


def test_recording_inside_container_is_symbolized(sonde: Sonde, container_prefix: list[str],
                                                  chain_program: Path) -> None:
    sonde.record(chain_program, command_prefix=container_prefix)
    sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


def test_chrooted_program_is_symbolized(sonde: Sonde, container_prefix: list[str],
                                        programs: Programs) -> None:
    sonde.copy_file(programs.build("chain.c", "-static"))
    sonde.record_stacks(*container_prefix, "unshare", "--root=.",
                        "/chain").assert_stacks_match(CHAIN_PATTERN)


@x86_64_only
@pytest.mark.parametrize("setup_command, expects_symbols", [
    ("true", True),
    ("mkfifo /tmp/perf-1.map; cat /tmp/perf-1.map >/dev/null & true", False),
    ("ln -s /tmp/elsewhere /tmp/perf-1.map", True),  # resolves in the container's root
])
def test_perf_map_is_found_by_namespace_pid(sonde: Sonde, container_prefix: list[str],
                                            programs: Programs, setup_command: str,
                                            expects_symbols: bool) -> None:
    sonde.copy_file(programs.build("jit.c"))
    stacks = sonde.record_stacks(
        *container_prefix, "sh", "-c",
        f"mount -t tmpfs none /tmp; cp jit /tmp; {setup_command}; exec /tmp/jit")
    jit_frame = "script hot loop" if expects_symbols else r"\[jit 0x"
    assert stacks.filter_matching(
        f"main;enter_jit;.*{jit_frame}").total() > 100, stacks.most_common(3)
    assert bool(stacks.filter_matching("script hot loop")) == expects_symbols


@pytest.mark.parametrize("replace_command", [
    "true", "cp /bin/true chain", "mkfifo chain", "ln -s /bin/true chain", "ln -s /dev/zero chain"])
def test_deleted_or_replaced_binary_is_symbolized(sonde: Sonde, chain_program: Path,
                                                  replace_command: str) -> None:
    """The program is executed from a descriptor, so its path is stale before sonde opens it."""
    stacks = sonde.record_stacks("sh", "-c",
                                 f"exec 3<chain; rm chain; {replace_command}; exec /proc/self/fd/3")
    stacks.assert_stacks_match(f"[^;]+;{LIBC_ENTRY_FRAMES}main;outer;middle;spin")


def test_attach_symbolizes_deleted_binary(sonde: Sonde, chain_program: Path) -> None:
    script = "exec 3<chain; rm chain; exec /proc/self/fd/3"
    source_path = sonde.directory / "infinite_loop.c"
    source_path.write_text("static void __attribute__((noipa)) spin(void) { for (;;) ; }\n"
                           "int main(void) { spin(); }\n")
    subprocess.run(["gcc", "-o", chain_program, source_path], check=True)
    with sonde.spawn("sh", "-c", script) as target:
        wait_until(lambda: os.readlink(f"/proc/{target.pid}/exe") == f"{chain_program} (deleted)",
                   "the execution of the deleted binary")
        record_for_cpu_time(sonde, target.pid, 0.2)
    sonde.read_stacks().assert_stacks_match(f"[^;]+;{LIBC_ENTRY_FRAMES}main;spin")


@pytest.mark.parametrize("link_target", [None, "/dev/zero", "/bin/true"])
def test_special_file_at_debuglink_is_ignored(sonde: Sonde, chain_program: Path,
                                              link_target: str | None) -> None:
    debug_path = Path(shutil.copy(chain_program, sonde.directory / "chain.debug"))
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug_path}", chain_program],
                   check=True)
    debug_path.unlink()
    if link_target:
        debug_path.symlink_to(link_target)
    else:
        os.mkfifo(debug_path)
    assert sonde.record_stacks(chain_program).filter_matching(
        r"(;\[chain\+0x\w+\]){4}").total() > 100


@pytest.mark.parametrize("is_linked", [False, True])
def test_fifo_at_dwo_path_is_ignored(sonde: Sonde, programs: Programs, is_linked: bool) -> None:
    program = programs.build("chain.c", "-gsplit-dwarf", f"-DLINKED={is_linked}")
    dwo_path, = program.parent.glob("*.dwo")
    dwo_path.unlink()
    os.mkfifo(sonde.directory / "fifo" if is_linked else dwo_path)
    if is_linked:
        dwo_path.symlink_to(sonde.directory / "fifo")
    sonde.record_stacks(program).assert_stacks_match(CHAIN_PATTERN)
