"""Tests which tasks are sampled: all of the target's, each of them once, and no other."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from sonde_file import decompress_chunks
from support import (CHAIN_PATTERN, LIBC_ENTRY_FRAMES, NOBODY_UID, Argument, Programs, Sonde,
                     read_line, send_line, wait_until)

AS_NOBODY = ("setpriv", f"--reuid={NOBODY_UID}", f"--regid={NOBODY_UID}", "--clear-groups")
CHAIN_END_SAMPLE_COUNT = 100  # WORK_US of thread_chain.c, in sampling periods


def attach_while_target_finishes(sonde: Sonde, target_argv: tuple[Argument, ...],
                                 option: str) -> None:
    """Attaches to the target, lets it continue, and records until it exits.

    For `-p`, the target prints any line when it is ready. For `-t`, it prints the tid.
    """
    with sonde.spawn(*target_argv) as target:
        line = read_line(target)
        with sonde.spawn(sonde.binary, "record", "-e", "cpu-clock", "--control", "fd:0,1",
                         "--delay=-1", option,
                         line if option == "-t" else str(target.pid)) as recorder:
            print("enable", file=recorder.stdin, flush=True)
            assert read_line(recorder) == "ack"
            send_line(target)
            assert target.wait() == 0
            assert recorder.wait() == 0


def assert_each_chain_end_is_sampled_once(sonde: Sonde, chain_count: int) -> None:
    tids = sonde.run("script", "--focus", "^chain_end$", "-G", "-F", "tid").stdout.split()
    count_by_tid = Counter(tids)
    assert len(count_by_tid) == chain_count, count_by_tid
    for count in count_by_tid.values():
        assert 0.5 * CHAIN_END_SAMPLE_COUNT < count < 1.7 * CHAIN_END_SAMPLE_COUNT, count_by_tid


def test_threads_from_continuous_clones_are_sampled_once(sonde: Sonde, programs: Programs) -> None:
    sonde.record("sh", "-c", 'sleep 0.3 | "$0" 3', programs.build("thread_chain.c", "-pthread"))
    assert_each_chain_end_is_sampled_once(sonde, 3)


def test_attach_during_continuous_clones_samples_each_thread_once(root_sonde: Sonde,
                                                                  programs: Programs) -> None:
    program = programs.build("thread_chain.c", "-pthread")
    attach_while_target_finishes(root_sonde, (program, "3"), "-p")
    assert_each_chain_end_is_sampled_once(root_sonde, 3)


def test_selected_thread_uses_library_that_another_thread_loads(root_sonde: Sonde,
                                                                programs: Programs) -> None:
    library = programs.build("work_library.c", "-shared", "-fPIC")
    program = programs.build("late_library.c", "-pthread")
    attach_while_target_finishes(root_sonde, (program, library), "-t")
    root_sonde.read_stacks().assert_stacks_match(
        f"late_library;{LIBC_ENTRY_FRAMES}call_library;work", filter_pattern=";work$")


@pytest.mark.parametrize("call_graph", ["dwarf", "fp", "none"])
def test_other_process_adds_no_sample_and_no_name(root_sonde: Sonde, programs: Programs,
                                                  call_graph: str) -> None:
    shutil.copy(programs.build("chain.c"), root_sonde.directory / "outsider")
    with root_sonde.spawn("sh", "-c", "while ./outsider; do :; done"):
        root_sonde.run("record", "--call-graph", call_graph, "--",
                       programs.build("threads.c", "-pthread"))
    assert set(root_sonde.run("script", "-G", "-F", "comm").stdout.split()) == {"threads"}
    content = b"".join(decompress_chunks(root_sonde.profile.read_bytes()))
    assert b"threads" in content and b"outsider" not in content


@pytest.mark.parametrize("mode", [0o4755, 0o711], ids=["setuid", "execute_only"])
def test_program_that_detaches_perf_events_has_stacks(root_sonde: Sonde, programs: Programs,
                                                      mode: int) -> None:
    root_sonde.directory.chmod(0o755)
    root_sonde.copy_file(programs.build("chain.c")).chmod(mode)
    root_sonde.record_stacks(*AS_NOBODY, "sh", "-c", "./chain").assert_stacks_match(CHAIN_PATTERN)


@pytest.mark.parametrize("options", [(), ("--call-graph", "fp"), ("-e", "task-clock")], ids=str)
def test_short_processes_get_their_share(root_sonde: Sonde, programs: Programs,
                                         options: tuple[str, ...]) -> None:
    """The children together spin as long as their parent, but each for less than one period."""
    root_sonde.run("record", *options, "--", programs.build("short_processes.c"))
    count_by_pid = Counter(
        root_sonde.run("script", "--focus", "^spin$", "-G", "-F", "pid").stdout.split())
    parent_count = max(count_by_pid.values())
    assert count_by_pid.total() - parent_count == pytest.approx(parent_count, rel=0.25)


def test_cpu_option_restricts_samples_of_command(root_sonde: Sonde, programs: Programs) -> None:
    first_cpu, *other_cpus = sorted(os.sched_getaffinity(0))
    if not other_cpus:
        pytest.skip("the test needs two CPUs")
    root_sonde.run("record", "-C", str(first_cpu), "--", "sh", "-c",
                   f'taskset -c {first_cpu} "$0"; taskset -c {other_cpus[0]} "$1"',
                   programs.build("chain.c"), programs.build("threads.c", "-pthread"))
    stacks = root_sonde.read_stacks()
    stacks.assert_stacks_match(CHAIN_PATTERN)
    assert not stacks.filter_matching("thread_main")


def test_recorder_in_target_tree_does_not_sample_itself(root_sonde: Sonde,
                                                        programs: Programs) -> None:
    script = '"$0" record -p $$ & read line; "$1"; kill -TERM $!; wait'
    with root_sonde.spawn("sh", "-c", script, root_sonde.binary,
                          programs.build("chain.c")) as shell:
        wait_until(root_sonde.profile.exists)
        send_line(shell)
        assert shell.wait() == 0
    stacks = root_sonde.read_stacks()
    stacks.assert_stacks_match(CHAIN_PATTERN)
    assert not stacks.filter_matching("^sonde")


def test_capabilities_without_root_select_bpf(root_sonde: Sonde, programs: Programs) -> None:
    os.chown(root_sonde.directory, NOBODY_UID, NOBODY_UID)
    capabilities = "+perfmon,+bpf"
    root_sonde.record(programs.build("chain.c"), command_prefix=(
        *AS_NOBODY, f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"))
    assert "BPF" in root_sonde.read_info()["source"]
    root_sonde.read_stacks().assert_stacks_match(CHAIN_PATTERN)


def test_side_band_ring_of_all_processes_is_unreadable(root_sonde: Sonde) -> None:
    maps = root_sonde.record("sh", "-c", "cat /proc/$PPID/maps").stdout.splitlines()
    permissions = [line.split()[1] for line in maps if line.endswith("[perf_event]")]
    assert permissions.count("---s") == len(list(Path("/sys/bus/cpu/devices").iterdir()))
