"""Compares sonde with other profilers, and prints Markdown tables.

As root it measures both capture paths. `samply import` is included if samply is on the PATH.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from .benchmarks import BENCHMARKS
from .environment import BENCH_DIRECTORY, BenchmarkEnvironment
from .table import print_tables


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:21} {measure.__doc__}" for name, measure in BENCHMARKS.items()))
    parser.add_argument("--only", action="append", choices=BENCHMARKS, metavar="NAME",
                        help="run only this one of the benchmarks below; may be repeated")
    parser.add_argument("--runs", type=int, metavar="N", help="runs for each median (default: 5)")
    parser.add_argument("--quick", action="store_true",
                        help="one run with less work, to check that the benchmarks function")
    parser.add_argument("--sonde", type=Path, metavar="PATH",
                        help="the binary to measure (default: build it)")
    arguments = parser.parse_args()
    if arguments.runs is None:
        arguments.runs = 1 if arguments.quick else 5
    if arguments.runs < 1:
        parser.error(f"--runs is {arguments.runs}: expected at least 1")
    return arguments


def run_script(name: str, *arguments: str) -> None:
    path = BENCH_DIRECTORY.parent / "scripts" / name
    if status := subprocess.run([path, *arguments], stdout=sys.stderr).returncode:
        sys.exit(f"scripts/{name} failed with status {status}")


def main() -> None:
    arguments = parse_arguments()
    run_script("install", "build", "bench")
    if not arguments.sonde:
        run_script("build", "release", "sonde")
    sonde = arguments.sonde or BENCH_DIRECTORY.parent / "build/sonde"
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as directory:
        environment = BenchmarkEnvironment(Path(directory), sonde, arguments.runs, arguments.quick)
        print_tables(environment, (row for name in arguments.only or BENCHMARKS
                                   for row in BENCHMARKS[name](environment)))
        environment.remove_external_files()
