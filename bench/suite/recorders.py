"""Times the commands that observe a running program, against those of perf."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import workloads
from .environment import BenchmarkEnvironment, UserContext
from .profilers import Perf, Profiler, Sonde
from .systems import run_in_background
from .table import MetricRow
from .timing import ComparisonRow, Cost, measure_command, measure_median_costs

WORKLOADS: dict[str, workloads.Workload] = {
    "true": lambda _: ("true",),
    "initdb": workloads.prepare_initdb,
    "link": workloads.prepare_link,
    "JVM": workloads.prepare_jdeps,
    "build": partial(workloads.prepare_kernel_build, duration_s=5),
}
LARGE_CPU_COUNT = 128


def measure_record_and_report(profiler: Profiler, workload: workloads.Workload) -> Cost:
    steps = (profiler.record_command(*workload(profiler.user)),
             profiler.user.run_command(*profiler.get_report_command()))
    return Cost(sum(step.wall_s for step in steps), sum(step.cpu_s for step in steps),
                max(step.peak_bytes for step in steps), profiler.get_file_size_bytes())


def measure_workload(environment: BenchmarkEnvironment, name: str,
                     trial_by_tool: Mapping[str, Callable[[], Cost]], row: ComparisonRow) -> None:
    """Adds the costs of the tools to `row`, in the column `name`."""
    costs = measure_median_costs(environment, {f"{tool}: {row.task}, {name}": trial
                                               for tool, trial in trial_by_tool.items()})
    cost_by_tool = dict(zip(trial_by_tool, costs.values()))
    row.results[name] = cost_by_tool.pop("sonde"), cost_by_tool


def measure_recorders(environment: BenchmarkEnvironment) -> Iterator[ComparisonRow]:
    """The time that recording and reporting add to a program's own, on both capture paths."""
    for user_name, user in environment.users.items():
        profilers = {"sonde": Sonde(user), "perf": Perf(user)}
        row = ComparisonRow("`record` and `report`", f"as {user_name}")
        for name, workload in list(WORKLOADS.items())[:2 if environment.is_quick else None]:
            trials = {tool: partial(measure_record_and_report, profiler, workload)
                      for tool, profiler in profilers.items()}
            measure_workload(environment, name, trials, row)
        yield row


def measure_command_overhead(environment: BenchmarkEnvironment) -> Iterator[ComparisonRow]:
    """Counting, listing events, attaching and `top`. For `top`, the time is CPU time."""
    def measure_beyond_one_second(user: UserContext, command_line: str) -> Cost:
        cost = measure_command(user, command_line)
        return replace(cost, wall_s=cost.wall_s - 1)

    def measure_cpu_time(user: UserContext, command_line: str) -> Cost:
        # perf top would spin at the end of its standard input, so the pipe stays open.
        (user.home / "top.sh").write_text(
            f"sleep 3 | timeout --preserve-status --foreground -s INT 3 {command_line}")
        cost = measure_command(user, "sh top.sh")
        return replace(cost, wall_s=cost.cpu_s)

    user = environment.current_user
    perf_options = "--no-bpf-event -F 999 --call-graph dwarf"
    with run_in_background(user, "/usr/bin/python3", "-c",
                           "while True: sorted(range(9999))") as pid:
        for task, measure, sonde_arguments, perf_arguments in (
                ("`stat -- true`", measure_command, "stat -- true", "stat -- true"),
                ("`list`", measure_command, "list", "list"),
                ("`record -p`", measure_beyond_one_second, f"record -p {pid} -o out -- sleep 1",
                 f"record {perf_options} -p {pid} -o out -- sleep 1"),
                ("`top -p`, for 3 s", measure_cpu_time, f"top -p {pid}",
                 f"top {perf_options} --stdio -d 1 -p {pid}")):
            row = ComparisonRow("command", task)
            trials = {"sonde": partial(measure, user, f"sonde {sonde_arguments}"),
                      "perf": partial(measure, user, f"perf {perf_arguments}")}
            measure_workload(environment, "time", trials, row)
            yield row


def read_cpu_s_by_thread(path: Path) -> dict[str, float]:
    """Parses lines that start with a thread's name and its CPU time in nanoseconds."""
    cpu_s_by_thread: dict[str, float] = {}
    for name, cpu_ns, *_ in map(str.split, path.read_text().splitlines()):
        cpu_s_by_thread[name] = cpu_s_by_thread.get(name, 0) + int(cpu_ns) / 1e9
    return cpu_s_by_thread


def measure_long_build(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """Ten minutes of a parallel build: the latency of its report, and each thread's CPU time."""
    user, user_name = environment.current_user, environment.current_user_name
    # The threads' metrics exclude the first minute, in which binaries are loaded.
    duration_s, warm_up_s = (4, 2) if environment.is_quick else (600, 60)
    print_threads = "for t in /proc/$PPID/task/*; do echo $(cat $t/comm $t/schedstat); done"
    script = f'(sleep {warm_up_s}; {print_threads} >warm) & "$@"; {print_threads} >final'
    command = workloads.prepare_kernel_build(user, duration_s)
    start_s = time.time()
    record_usage = user.run_command("sonde", "record", "--", "sh", "-c", script, "-", *command)
    report_usage = user.run_command("sonde", "report")
    end_s = time.time()
    warm_s, final_s = ((user.home / name).stat().st_mtime for name in ("warm", "final"))
    sonde = Sonde(user)
    subject = f"a build of {final_s - start_s:.0f} s, {sonde.count_samples().stored:,} samples"
    yield MetricRow(f"{subject}: from its end to the end of the report, s", user_name,
                    end_s - final_s)
    yield MetricRow(f"{subject}: the report alone, s", user_name, report_usage.wall_s)
    yield MetricRow(f"{subject}: file, MB", user_name, sonde.get_file_size_bytes() / 1e6)
    yield MetricRow(f"{subject}: peak memory, MB", user_name, record_usage.peak_bytes / 1e6)

    warm_cpu_s = read_cpu_s_by_thread(user.home / "warm")
    sampled_cpu_s = (final_s - warm_s) * (os.cpu_count() or 1)
    for thread, cpu_s in read_cpu_s_by_thread(user.home / "final").items():
        fraction = (cpu_s - warm_cpu_s.get(thread, 0)) / sampled_cpu_s
        yield MetricRow(f"thread {thread}: % of a CPU for {LARGE_CPU_COUNT} busy CPUs", user_name,
                        100 * LARGE_CPU_COUNT * fraction)
