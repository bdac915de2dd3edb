"""Compares the completeness of stacks and the cost of a sample with those of perf."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from .environment import BenchmarkEnvironment, Metrics
from .profilers import Perf, Profiler, Sonde
from .table import MetricRow

COMPILE_ARGUMENTS = ("-O2", "-c", "compile_me.cc", "-o", "/dev/null")
PROGRAMS = {
    "perl": ("perl", "words.pl"),
    "g++": ("g++", *COMPILE_ARGUMENTS),
    "python3": ("/usr/bin/python3", "json_churn.py"),
    "sqlite3": ("sqlite3", ":memory:", ".read index.sql"),
    "xz -T2": ("sh", "-c", 'xz -T2 -1 <"$(g++ -print-prog-name=cc1plus)"'),
    "clang++": ("clang++-22", "-std=c++17", *COMPILE_ARGUMENTS),
}


def compare_with_perf(environment: BenchmarkEnvironment, subject: str,
                      trial: Callable[[Profiler], Metrics]) -> Iterator[MetricRow]:
    """Runs `trial` with perf, and with sonde as each user. Yields a row per metric and user."""
    profilers: dict[str, Profiler] = {name: Sonde(user) for name, user in environment.users.items()}
    profilers["perf"] = Perf(environment.current_user)
    results = environment.run_interleaved(
        {name: partial(trial, profiler) for name, profiler in profilers.items()})
    for metric, perf_value in results.pop("perf").items():
        for user_name, metrics in results.items():
            yield MetricRow(f"{subject}: {metric}", user_name, metrics[metric], perf_value)


def measure_completeness(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The percentage of stacks that reach their root frame in real programs, at 999 Hz."""
    def run_trial(command: tuple[str, ...], profiler: Profiler) -> Metrics:
        # The command does not run under meter: after its fork and exec, perf's stacks end early.
        profiler.user.run_command(*profiler.get_record_command(999), "--", *command)
        counts = profiler.count_samples()
        return {"complete stacks, %": counts.complete_percent, "lost samples": counts.lost}

    for name, command in list(PROGRAMS.items())[:1 if environment.is_quick else None]:
        yield from compare_with_perf(environment, name, partial(run_trial, command))


def measure_sample_cost(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The time for which one sample pauses its target, beyond that of the bare interrupt."""
    frequency_hz = 4999  # samples must far outnumber other interruptions

    def measure_once(depth: int, profiler: Profiler) -> float:
        command = "interrupt_latency", str(depth), "0.15"
        sampled = profiler.record_command(*command, frequency_hz=frequency_hz, capture_stdout=True)
        # The bare interrupt's latency drifts by more than the cost, so each run measures it again.
        bare_us = float(profiler.user.read_output("bare_sampler", str(frequency_hz), *command))
        return float(sampled.stdout) - bare_us

    def run_trial(depth: int, profiler: Profiler) -> Metrics:
        costs_us = [measure_once(depth, profiler) for _ in range(1 if environment.is_quick else 5)]
        return {"µs above the bare interrupt": median(costs_us)}

    for depth in 10, 60:  # about 1 and 7 KiB of stack, which both fit in perf's copy
        yield from compare_with_perf(environment, f"a sample {depth} calls deep",
                                     partial(run_trial, depth))
