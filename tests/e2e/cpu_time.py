"""CPU time from sources other than sonde. Unlike wall time, it does not depend on the load."""

import os
from pathlib import Path

from support import TIMEOUT_S, CommandResult, Sonde, wait_for_cpu_time, wait_until

TICK_S = 1 / os.sysconf("SC_CLK_TCK")
PROGRAM_CPU_S = 0.25  # RUN_US of spin.h, which a program measures with its own CPU clock


def record_for_cpu_time(sonde: Sonde, pid: int, cpu_s: float) -> CommandResult:
    """Attaches to `pid` until it has used `cpu_s` more seconds of CPU time."""
    with sonde.spawn(sonde.binary, "record", "-F", "999", "-p", str(pid), "--",
                     "sh", "-c", "touch attached; cat") as recorder:
        wait_until((sonde.directory / "attached").exists, "the start of the recording")
        wait_for_cpu_time(pid, cpu_s)
        stdout, stderr = recorder.communicate(timeout=TIMEOUT_S)  # closes cat's input
    assert recorder.returncode == 0, stderr
    return CommandResult(recorder.returncode, stdout, stderr)


def read_steal_s() -> float:
    """Returns the time, summed over all CPUs, for which a hypervisor has preempted this host."""
    return int(Path("/proc/stat").read_text().split()[8]) * TICK_S


class CpuTimeCheck:
    """Compares sampled time with a program's CPU clock. Create it before the recording.

    cpu-clock runs during steal time and a thread's CPU clock does not, so the upper bound includes
    the steal time since construction.
    """

    RELATIVE_TOLERANCE = 0.1

    def __init__(self) -> None:
        self._start_steal_s = read_steal_s()

    def assert_matches(self, sampled_s: float, expected_s: float) -> None:
        steal_s = read_steal_s() - self._start_steal_s
        tolerance_s = self.RELATIVE_TOLERANCE * expected_s
        assert expected_s - tolerance_s <= sampled_s <= expected_s + tolerance_s + steal_s, (
            f"sampled {sampled_s:.4f} s, expected {expected_s:.4f} s, steal time {steal_s:.2f} s")
