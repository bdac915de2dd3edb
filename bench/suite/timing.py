"""Times sonde's commands and those of baseline tools, and formats the speedups as table rows."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial

from .environment import BenchmarkEnvironment, Metrics, UserContext

# Noise is small compared with this time, so a command that takes longer runs only once.
SLOW_COMMAND_S = 3
# A baseline command that times out counts with this time.
TIMEOUT_S = 20


@dataclass(frozen=True)
class Cost:
    """The cost of a command. A metric that was not measured is NaN."""

    wall_s: float
    cpu_s: float
    peak_bytes: float
    written_bytes: float = math.nan

    def __str__(self) -> str:
        return (f"{1e3 * self.wall_s:9.1f} ms {1e3 * self.cpu_s:9.1f} ms CPU "
                f"{self.peak_bytes / 1e6:7.1f} MB {self.written_bytes / 1e3:10.0f} kB")


def measure_command(user: UserContext, command_line: str) -> Cost:
    """Runs `command_line`. Its written bytes are the total size of the files named out*."""
    user.run_command("sh", "-c", "rm -rf out*")
    usage = user.run_command(*command_line.split(), timeout_s=TIMEOUT_S)
    written_bytes = sum(path.stat().st_size for path in user.home.glob("out*") if path.is_file())
    return Cost(usage.wall_s, usage.cpu_s, usage.peak_bytes, written_bytes or math.nan)


def measure_median_costs(environment: BenchmarkEnvironment,
                         trials: Mapping[str, Callable[[], Cost]]) -> dict[str, Cost]:
    """Runs the trials interleaved, and also prints each median on standard error."""
    def run_trial(trial: Callable[[], Cost]) -> Metrics:
        return asdict(trial())

    medians = environment.run_interleaved(
        {name: partial(run_trial, trial) for name, trial in trials.items()},
        is_slow=lambda metrics: metrics["wall_s"] >= SLOW_COMMAND_S)
    costs = {name: Cost(**metrics) for name, metrics in medians.items()}
    for name, cost in costs.items():
        print(f"{cost}  {name}", file=sys.stderr, flush=True)
    return costs


def find_minimum(values: Iterable[float]) -> float:
    """Returns the smallest value that is not NaN, or NaN if there is none."""
    return min((value for value in values if not math.isnan(value)), default=math.nan)


def format_speedup(speedup: float) -> str:
    decimal_count = 1 if speedup < 9.95 else 0
    return "" if math.isnan(speedup) else f"{speedup:,.{decimal_count}f}×"


def format_duration(duration_s: float) -> str:
    return f"{1e3 * duration_s:.0f} ms" if duration_s < 1 else f"{duration_s:.1f} s"


@dataclass
class ComparisonRow:
    """One task on several inputs. A speedup is the best baseline's cost divided by sonde's."""

    table_title: str
    task: str
    # For each input: the cost of sonde, and the cost of each baseline tool.
    results: dict[str, tuple[Cost, dict[str, Cost]]] = field(default_factory=dict)

    def compute_speedups(self, metric: str) -> dict[str, float]:
        return {name: find_minimum(getattr(cost, metric) for cost in baselines.values())
                / getattr(sonde_cost, metric)
                for name, (sonde_cost, baselines) in self.results.items()}

    def get_titles(self) -> list[str]:
        return [self.table_title, "best baseline", *self.results, "CPU", "memory", "bytes"]

    def get_cells(self) -> list[str]:
        fastest_tools = {min((cost.wall_s, tool) for tool, cost in baselines.items())[1]
                         for _, baselines in self.results.values() if baselines}
        speedups = self.compute_speedups("wall_s")
        return [self.task, ", ".join(sorted(fastest_tools)),
                *(f"{format_duration(cost.wall_s)} {format_speedup(speedups[name])}".strip()
                  for name, (cost, _) in self.results.items()),
                *(format_speedup(find_minimum(self.compute_speedups(metric).values()))
                  for metric in ("cpu_s", "peak_bytes", "written_bytes"))]
