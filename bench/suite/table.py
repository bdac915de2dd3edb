"""Prints results as Markdown tables."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Protocol

from .environment import BenchmarkEnvironment


class TableRow(Protocol):
    def get_titles(self) -> list[str]: ...
    def get_cells(self) -> list[str]: ...


@dataclass(frozen=True)
class MetricRow:
    metric: str
    user_name: str
    sonde_value: float
    perf_value: float | None = None  # None if perf has no such metric

    def get_titles(self) -> list[str]:
        return ["metric", "sonde runs as", "sonde", "perf", "sonde / perf"]

    def get_cells(self) -> list[str]:
        return [self.metric, self.user_name, format_number(self.sonde_value),
                "" if self.perf_value is None else format_number(self.perf_value),
                f"{self.sonde_value / self.perf_value:.3g}" if self.perf_value else ""]


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def describe_machine(environment: BenchmarkEnvironment) -> str:
    """Returns the facts that a reader needs to repeat the measurement."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    perf_version = environment.current_user.read_output("perf", "--version").strip()
    return (f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, "
            f"{memory_gib:.0f} GiB, Linux {platform.release()}, "
            f"{perf_version} as {environment.current_user_name}. "
            f"Medians of interleaved runs: {environment.run_count} each.")


def print_tables(environment: BenchmarkEnvironment, rows: Iterable[TableRow]) -> None:
    """Prints `rows`, and starts a new table whenever the titles change."""
    print(describe_machine(environment))
    for titles, group in groupby(rows, key=lambda row: row.get_titles()):
        print(f"\n| {' | '.join(titles)} |\n|---|---|{'--:|' * (len(titles) - 2)}")
        for row in group:
            print(f"| {' | '.join(row.get_cells())} |", flush=True)
