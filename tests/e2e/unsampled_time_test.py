"""Tests the reconciliation of samples with the CPU time that the scheduler accounts."""

import os

import pytest

from cpu_time import CpuTimeCheck
from support import NOBODY_UID, Programs, Sonde, wait_until

DETACHED_CAUSE = "setuid or execute-only program"


def install_programs(sonde: Sonde, programs: Programs) -> None:
    """Provides ./use_cpu and its execute-only copy ./protected."""
    program = sonde.copy_file(programs.build("use_cpu.c"))
    protected = sonde.directory / "protected"
    protected.write_bytes(program.read_bytes())
    protected.chmod(0o111)


def read_seconds(sonde: Sonde, key: str, *args) -> float:
    return sonde.read_info(*args)["counters"][f"{key}_ns"] / 1e9


@pytest.mark.parametrize("script", [
    pytest.param("./protected 400; true", id="reaped"),
    pytest.param("exec ./protected 400", id="exec"),
    pytest.param("sh -c 'sh -c \"./protected 400; true\"; true'; true", id="nested"),
    pytest.param("mkfifo done; (sh -c './protected 400; echo > done; sleep 1' &); cat done",
                 id="running_orphan"),
])
def test_time_after_execute_only_exec_is_counted(user_sonde: Sonde, programs: Programs,
                                                 script: str):
    install_programs(user_sonde, programs)
    check = CpuTimeCheck()
    result = user_sonde.record("sh", "-c", f"./use_cpu 200; {script}")
    check.assert_matches(read_seconds(user_sonde, "cpu"), 0.6)
    check.assert_matches(read_seconds(user_sonde, "unsampled_detached"), 0.4)
    assert DETACHED_CAUSE in result.stderr


def test_orphan_is_counted_up_to_its_last_poll(user_sonde: Sonde, programs: Programs):
    install_programs(user_sonde, programs)
    user_sonde.record("sh", "-c", "(./protected 600 &) | cat; sleep 0.3")
    assert 0.35 < read_seconds(user_sonde, "unsampled_detached") < 0.66


def test_many_short_protected_programs_are_counted(user_sonde: Sonde, programs: Programs):
    install_programs(user_sonde, programs)
    result = user_sonde.record("sh", "-c", "./use_cpu 100; for i in $(seq 40); do ./protected 10; "
                               "done")
    assert (read_seconds(user_sonde, "unsampled_detached")
            + read_seconds(user_sonde, "unsampled_other")) > 0.3
    assert "may mislead" in result.stderr


def test_setuid_program_is_counted_without_bpf(root_sonde: Sonde, programs: Programs):
    program = root_sonde.copy_file(programs.build("use_cpu.c"))
    os.chown(program, NOBODY_UID, -1)
    program.chmod(0o4755)
    check = CpuTimeCheck()
    root_sonde.run("record", "--no-bpf", "--", "sh", "-c", "./use_cpu 400; true")
    check.assert_matches(read_seconds(root_sonde, "unsampled_detached"), 0.4)


@pytest.mark.parametrize("option, event", [("-p", "cpu-clock"), ("-t", "cpu-clock"),
                                           ("-p", "page-faults")])
def test_attached_target_is_reconciled(user_sonde: Sonde, programs: Programs, option: str,
                                       event: str):
    install_programs(user_sonde, programs)
    script = "./use_cpu 200; touch ready; read line < start; exec ./protected 600"
    user_sonde.run_command("mkfifo", "start")
    with user_sonde.spawn("sh", "-c", script) as target:
        wait_until((user_sonde.directory / "ready").exists)
        user_sonde.run("record", "-e", event, option, str(target.pid), "--", "sh", "-c",
                       f"sleep 0.2; echo > start; until grep -q zombie /proc/{target.pid}/status; "
                       "do sleep 0.05; done")
    assert 0.45 < read_seconds(user_sonde, "cpu") < 0.7
    assert (read_seconds(user_sonde, "unsampled_detached")
            + read_seconds(user_sonde, "unsampled_other")) > 0.45


def test_time_during_pauses_is_not_counted(sonde: Sonde, programs: Programs):
    install_programs(sonde, programs)
    sonde.run_command("mkfifo", "control", "ack")
    check = CpuTimeCheck()
    sonde.run("record", "--delay", "-1", "--control", "fifo:control,ack", "--", "sh", "-c",
              "send() { echo $1 > control; read reply < ack; }; ./protected 300; send enable; "
              "./use_cpu 400; send disable; ./protected 300")
    check.assert_matches(read_seconds(sonde, "cpu"), 0.4)
    assert read_seconds(sonde, "unsampled_detached") == 0


def test_each_interval_counts_its_own_time(user_sonde: Sonde, programs: Programs):
    install_programs(user_sonde, programs)
    check = CpuTimeCheck()
    user_sonde.run("record", "--every", "1", "-o", "intervals", "--", "./protected", "1500")
    detached_s = [read_seconds(user_sonde, "unsampled_detached", "-i", path)
                  for path in (user_sonde.directory / "intervals").glob("*.sonde")]
    assert len(detached_s) >= 2 and max(detached_s) < 1.2
    check.assert_matches(sum(detached_s), 1.5)


def test_samples_skipped_during_bpf_work_are_counted(root_sonde: Sonde, programs: Programs):
    result = root_sonde.record(programs.build("bpf_map_update.c"))
    assert read_seconds(root_sonde, "unsampled_skipped") > 0.1
    assert "--no-bpf" in result.stderr and "Ledger: clean" not in result.stderr


@pytest.mark.parametrize("duration_ms", ["5", "40"])
def test_short_run_has_no_unexplained_time(sonde: Sonde, programs: Programs, duration_ms: str):
    sonde.record(programs.build("use_cpu.c"), duration_ms)
    for cause in "detached", "skipped", "other", "missed":
        assert read_seconds(sonde, f"unsampled_{cause}") == 0, cause
