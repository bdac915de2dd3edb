"""Checks sonde's statistics on real recordings of programs with a known distribution of time."""

import json
import math
from collections.abc import Iterator
from statistics import mean
from typing import Any

from .environment import BenchmarkEnvironment, UserContext
from .table import MetricRow

EXPECTED_FRACTIONS = {"part_a": 0.5, "part_b": 0.3, "part_c": 0.2}


def read_json(user: UserContext, *arguments: str) -> Any:
    return json.loads(user.read_output("sonde", *arguments, "--json"))


def record_fixed_work(user: UserContext, output_path: str, *proportions: int) -> None:
    """Records about 1,500 samples of three functions that do work in these proportions."""
    user.run_command("sonde", "record", "-F", "12000", "-o", output_path, "--",
                     "fixed_work", *map(str, proportions))


def measure_confidence_coverage(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """How often the 95% confidence intervals contain the true fraction, and their width."""
    user, user_name = environment.current_user, environment.current_user_name
    run_count = 3 if environment.is_quick else 200
    is_covered, relative_widths = [], []
    for _ in range(run_count):
        record_fixed_work(user, "profile.sonde", 50, 30, 20)
        # The true fractions are known only for the time in the three functions themselves.
        report = read_json(user, "report", "--dsos", "fixed_work", "--focus", "^part_")
        for row in report["symbols"]:
            if expected := EXPECTED_FRACTIONS.get(row["symbol"]):
                low, high = row["self_ci"]
                is_covered.append(low <= expected <= high)
                binomial_width = 2 * 1.96 * math.sqrt(expected * (1 - expected) / report["samples"])
                relative_widths.append((high - low) / binomial_width)
    yield MetricRow(f"intervals that contain the true fraction in {run_count} runs, %", user_name,
                    100 * mean(is_covered))
    yield MetricRow("the widest interval / the binomial one", user_name, max(relative_widths))


def measure_diff_rates(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """How often diff marks identical runs, and detects an increase from 20% to 27%."""
    user, user_name = environment.current_user, environment.current_user_name
    pair_count = 2 if environment.is_quick else 60
    is_false_positive, is_detected, sample_counts = [], [], []
    for _ in range(pair_count):
        record_fixed_work(user, "baseline", 20, 50, 30)
        record_fixed_work(user, "identical", 20, 50, 30)
        record_fixed_work(user, "increased", 27, 46, 27)
        identical = read_json(user, "diff", "baseline", "identical")
        increased = read_json(user, "diff", "baseline", "increased")
        is_false_positive.append(any(row["significant"]
                                     for row in [identical["total"], *identical["symbols"]]))
        is_detected.append(any(row["significant"] and row["symbol"] == "part_a"
                               for row in increased["symbols"]))
        sample_counts.append(read_json(user, "info", "-i", "baseline")["samples"])
    subject = f"diff, {pair_count} pairs of {mean(sample_counts):,.0f} samples"
    yield MetricRow(f"{subject}: identical runs marked, %", user_name,
                    100 * mean(is_false_positive))
    yield MetricRow(f"{subject}: 20% to 27% detected, %", user_name, 100 * mean(is_detected))


def measure_sampling_aliasing(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The largest error in the 50/30/20 split of a loop that is synchronized with the clock."""
    user = environment.current_user
    for loop_us in (1000,) if environment.is_quick else (500, 1000, 1001, 10000):
        for rate_options in ("-F", "999"), ("-F", "1000"), ():
            user.run_command("sonde", "record", *rate_options, "--", "timed_loop", str(loop_us),
                             "0.3" if environment.is_quick else "2")
            report = read_json(user, "report")
            totals = {row["symbol"]: row["total"] for row in report["symbols"]}
            error = max(abs(totals.get(name, 0) / report["samples"] - expected)
                        for name, expected in EXPECTED_FRACTIONS.items())
            rate = " ".join(rate_options) or "the default rate"
            yield MetricRow(f"a loop of {loop_us / 1000:g} ms at {rate}: largest error, points",
                            environment.current_user_name, 100 * error)
