"""Defines how each profiler records and reports, and how its samples are counted."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from .environment import Usage, UserContext


@dataclass(frozen=True)
class SampleCounts:
    stored: int
    complete: int
    lost: int

    @property
    def complete_percent(self) -> float:
        return 100 * self.complete / self.stored


class Profiler(ABC):
    file_name: str

    def __init__(self, user: UserContext) -> None:
        self.user = user

    @abstractmethod
    def get_record_command(self, frequency_hz: int) -> list[str]:
        """Returns the command line that records complete stacks, without the target."""

    @abstractmethod
    def get_report_command(self) -> list[str]:
        """Returns the command line that prints the flat report of the last recording."""

    @abstractmethod
    def count_samples(self) -> SampleCounts:
        """Counts the samples of the last recording."""

    def record_command(self, *command: str, frequency_hz: int = 999,
                       capture_stdout: bool = False) -> Usage:
        """Returns the profiler's own usage. The wall time is what it adds to that of `command`."""
        (self.user.home / self.file_name).unlink(missing_ok=True)
        usage = self.user.run_command(*self.get_record_command(frequency_hz), "--",
                                      "meter", "target", *command, capture_stdout=capture_stdout)
        target_s = float((self.user.home / "target").read_text().split()[0])
        return replace(usage, wall_s=usage.wall_s - target_s)

    def get_file_size_bytes(self) -> int:
        return (self.user.home / self.file_name).stat().st_size


class Sonde(Profiler):
    file_name = "profile.sonde"

    def get_record_command(self, frequency_hz: int) -> list[str]:
        return ["sonde", "record", "-F", str(frequency_hz)]

    def get_report_command(self) -> list[str]:
        return ["sonde", "report"]

    def count_samples(self) -> SampleCounts:
        info = json.loads(self.user.read_output("sonde", "info", "--json"))
        return SampleCounts(info["samples"], info["stacks"]["complete"], info["lost"])


class Perf(Profiler):
    """perf in DWARF mode, its only mode that unwinds code without frame pointers."""

    file_name = "perf.data"
    # perf does not report whether a stack is complete. A stack counts as complete if one of its
    # three outermost frames matches, because the last frame is often in stripped code.
    ROOT_FRAME = re.compile(
        r" (_start|_dl_start\w*|__libc_start_main\S*|\w*clone3?|start_thread)$")

    def get_record_command(self, frequency_hz: int) -> list[str]:
        # Without this option, recent kernels deny the event to an unprivileged user.
        scope = [] if self.user.is_root else ["--user-callchains"]
        # Without -o, perf writes to its standard output if that is a pipe.
        return ["perf", "record", "--no-bpf-event", "-F", str(frequency_hz),
                "--call-graph", "dwarf", *scope, "-o", self.file_name]

    def get_report_command(self) -> list[str]:
        return ["perf", "report", "--stdio", "--no-inline", "-g", "none"]

    def count_samples(self) -> SampleCounts:
        script = self.user.read_output("perf", "script", "--no-inline", "--max-stack", "8192",
                                       "-F", "tid,ip,sym", "--show-lost-events")
        stacks = [sample.splitlines() for sample in script.split("\n\n") if sample.strip()]
        complete_count = sum(any(map(self.ROOT_FRAME.search, stack[-3:])) for stack in stacks)
        lost_count = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", script)))
        return SampleCounts(len(stacks), complete_count, lost_count)
