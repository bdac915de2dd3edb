"""Tests that a failure during a recording harms neither the target nor the stored samples."""

import os
import shutil
import signal
import time

import pytest

from support import (IS_SANITIZED, LIBC_ENTRY_FRAMES, Programs, Sonde, read_child_pid, read_line,
                     send_line, stop_process, wait_for_cpu_time, wait_until)

FORK_LOOP = "for i in $(seq 1000); do /bin/true; done"


def wait_for_stored_samples(sonde: Sonde, pattern: str, sample_count: int) -> None:
    """Waits until the file being recorded has `sample_count` stacks that contain `pattern`."""
    wait_until(lambda: sonde.profile.exists() and sonde.profile.stat().st_size
               and sonde.read_stacks().filter_matching(pattern).total() >= sample_count,
               f"{sample_count} stored samples in {pattern}")


def test_killed_recorder_loses_at_most_one_second(sonde: Sonde, programs: Programs) -> None:
    with sonde.spawn(sonde.binary, "record", "--", programs.build("server.c", "-pthread"), "1",
                     "0") as recorder:
        assert read_line(recorder) == "ready"
        target_pid = read_child_pid(recorder.pid)
        wait_for_cpu_time(target_pid, 2)
        kill_time_s = time.monotonic()
        recorder.kill()
        recorder.wait()
        wait_for_cpu_time(target_pid, 0.1)  # fails unless the target survives
        os.kill(target_pid, signal.SIGKILL)
    assert "killed" in sonde.run("info").stderr
    assert float(sonde.run("script", "-F", "time").stdout.split()[-1].rstrip(":")) > kill_time_s - 1
    sonde.read_stacks().assert_stacks_match(f"server;{LIBC_ENTRY_FRAMES}busy_thread;spin",
                                            filter_pattern="busy_thread;", min_count=900)


def test_full_disk_is_reported_and_target_finishes(root_sonde: Sonde) -> None:
    mount_command = "mkdir -p small && mount -t tmpfs -o size=16k none small"
    if root_sonde.run_command("unshare", "--mount", "sh", "-c", mount_command).status:
        pytest.skip("no file system can be mounted here")
    script = f"""{mount_command} || exit
        "$0" record -F 5000 -o small/out -- sh -c "$1"; status=$?
        cp small/out profile.sonde; exit $status"""
    result = root_sonde.run_command("unshare", "--mount", "sh", "-c", script, root_sonde.binary,
                                    f"{FORK_LOOP}; echo done; exit 3")
    assert (result.status, result.stdout) == (125, "done\n") and "No space left" in result.stderr
    assert "truncated after byte" in root_sonde.run("info").stderr


def test_write_error_preserves_stored_samples(sonde: Sonde, programs: Programs) -> None:
    with sonde.spawn(sonde.binary, "record", "--", "sh", "-c", '"$0" 1 0; echo done',
                     programs.build("server.c", "-pthread")) as recorder:
        wait_for_stored_samples(sonde, "busy_thread", 100)
        stop_process(recorder)
        stored_count = sonde.read_info()["samples"]
        limit = f"--fsize={sonde.profile.stat().st_size + 10}"
        assert sonde.run_command("prlimit", f"--pid={recorder.pid}", limit).status == 0
        recorder.send_signal(signal.SIGCONT)
        stdout, stderr = recorder.communicate()
    assert (recorder.returncode, stdout) == (125, "ready\ndone\n") and "File too large" in stderr
    assert "truncated after byte" in sonde.run("info").stderr
    assert sonde.read_info()["samples"] == stored_count


def test_killed_target_produces_complete_file(sonde: Sonde, programs: Programs) -> None:
    with sonde.spawn(sonde.binary, "record", "--", programs.build("server.c", "-pthread"), "1",
                     "0") as recorder:
        assert read_line(recorder) == "ready"
        target_pid = read_child_pid(recorder.pid)
        wait_for_cpu_time(target_pid, 0.2)
        os.kill(target_pid, signal.SIGKILL)
        assert recorder.wait() == -signal.SIGKILL
    assert not sonde.run("info").stderr
    sonde.read_stacks().assert_stacks_match(f"server;{LIBC_ENTRY_FRAMES}busy_thread;spin",
                                            min_count=150)


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["truncated", "rewritten"])
@pytest.mark.parametrize("change_point", ["before opening", "after exit", "after storing"])
def test_overwritten_binary_gives_no_wrong_symbols(sonde: Sonde, programs: Programs,
                                                   change_point: str, is_rewritten: bool) -> None:
    program = sonde.directory / "program"
    shutil.copy(programs.build("chain.c"), program)
    content = programs.build("alternating_depth.c").read_bytes() if is_rewritten else b""
    with sonde.spawn(sonde.binary, "record", "-F", "200", "--", "sh", "-c",
                     "echo ready; read line; ./program; echo done; read line") as recorder:
        assert read_line(recorder) == "ready"
        if change_point == "before opening":
            stop_process(recorder)
        send_line(recorder)
        assert read_line(recorder) == "done"
        if change_point == "after storing":
            wait_for_stored_samples(sonde, "main;outer;middle;spin", 20)
        program.write_bytes(content)
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate("\n")
    assert recorder.returncode == 0
    stacks = sonde.read_stacks().filter_matching("^program;")
    assert stacks.total() >= 20
    assert not stacks.filter_matching(";shallow|;deep"), "symbols of the replacement binary"
    symbolized_pattern = f"program;{LIBC_ENTRY_FRAMES}main;outer;middle;spin"
    unsymbolized_pattern = r"program;(?:[^;]+;)*\[program\+0x[0-9a-f]+\]"
    if change_point == "after storing":
        stacks.assert_stacks_match(symbolized_pattern, min_count=15)
    else:
        # After the exit, the samples may or may not have been symbolized yet.
        stacks.assert_stacks_match(
            unsymbolized_pattern
            if change_point == "before opening" else f"{symbolized_pattern}|{unsymbolized_pattern}",
            filter_pattern=r";(spin|\[program\+[^;]*)$", min_count=15)


def test_closed_output_pipe_is_reported(sonde: Sonde) -> None:
    sonde.run_command("mkfifo", "pipe")
    with sonde.spawn(sonde.binary, "record", "-o", "pipe", "--", "sh", "-c",
                     "read line; echo done; exit 3") as recorder:
        with open(sonde.directory / "pipe", "rb") as pipe:
            assert pipe.read(1)
        stdout, stderr = recorder.communicate("\n")
    assert (recorder.returncode, stdout) == (125, "done\n") and "Broken pipe" in stderr


def test_script_ignores_closed_pipe_but_reports_full_device(user_sonde: Sonde,
                                                            programs: Programs) -> None:
    user_sonde.run("record", "-F", "10000", "--", programs.build("chain.c"))
    result = user_sonde.run_command("sh", "-c", '"$0" script | head -1', user_sonde.binary)
    assert result.stdout.count("\n") == 1 and not result.stderr
    full_device_result = user_sonde.run_command("sh", "-c", '"$0" script >/dev/full',
                                                user_sonde.binary)
    assert full_device_result.status == 1 and "No space left" in full_device_result.stderr


def test_record_works_with_closed_standard_streams(sonde: Sonde) -> None:
    script = '"$0" record -- sh -c "test ! -e /proc/self/fd/2" <&- >&- 2>&-'
    assert sonde.run_command("sh", "-c", script, sonde.binary).status == 0
    assert not sonde.run("info").stderr


@pytest.mark.skipif(IS_SANITIZED, reason="ASan needs additional file descriptors")
def test_low_descriptor_limit_works_or_is_reported(sonde: Sonde, programs: Programs) -> None:
    sonde.copy_file(programs.build("chain.c"))
    statuses = set()
    for limit in [*range(5, 44, 3), 64 + 8 * (os.cpu_count() or 1)]:
        result = sonde.record("./chain", command_prefix=["prlimit", f"--nofile={limit}"],
                              status=None)
        statuses.add(result.status)
        assert (result.status == 0 and sonde.read_stacks().filter_matching("main;outer;middle;spin")
                or "descriptors" in result.stderr or "Too many open files" in result.stderr), limit
    assert statuses == {0, 125}
