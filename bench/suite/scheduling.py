"""Measures targets that switch between processes often, or that start many short ones."""

from collections.abc import Iterator
from functools import partial

from .environment import BenchmarkEnvironment, Metrics, UserContext
from .table import MetricRow


def measure_relative_throughput(environment: BenchmarkEnvironment, subject: str,
                                command: tuple[str, ...],
                                options_by_mode: dict[str, tuple[str, ...]]) -> Iterator[MetricRow]:
    """Compares the rate that `command` prints under each mode of `record` with the unprofiled."""
    def run_trial(user: UserContext, *recorder: str) -> Metrics:
        return {"rate": float(user.read_output(*recorder, *command))}

    for user_name, user in environment.users.items():
        trials = {mode: partial(run_trial, user, "sonde", "record", *options, "--")
                  for mode, options in options_by_mode.items()}
        results = environment.run_interleaved({"unprofiled": partial(run_trial, user), **trials})
        unprofiled_rate = results.pop("unprofiled")["rate"]
        for mode, metrics in results.items():
            yield MetricRow(f"{subject}, {mode}: relative throughput, %", user_name,
                            100 * metrics["rate"] / unprofiled_rate)


def measure_scheduling(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The throughput of two processes that alternate on one CPU, and of a loop of fork and exec."""
    round_trip_count, process_count = (5000, 100) if environment.is_quick else (50000, 2000)
    yield from measure_relative_throughput(
        environment, "round trips over a pipe", ("pipe_round_trips", str(round_trip_count)),
        {"recorded": (), "with --off-cpu": ("--off-cpu",)})
    yield from measure_relative_throughput(
        environment, "starting short processes", ("spawn_rate", str(process_count)),
        {"recorded": ()})
