"""Times every command that reads a profile, in every input format, against the baseline tools."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import workloads
from .environment import BenchmarkEnvironment, UserContext
from .table import MetricRow
from .timing import ComparisonRow, measure_command, measure_median_costs

DWARF_STACKS = "--call-graph", "dwarf"
FRAME_POINTER_STACKS = ("-g",)


@dataclass(frozen=True)
class Recording:
    workload: workloads.Workload
    frequency_hz: int
    stack_options: tuple[str, ...]


RECORDINGS = {
    "initdb": Recording(workloads.prepare_initdb, 999, DWARF_STACKS),
    "link": Recording(workloads.prepare_link, 999, DWARF_STACKS),
    "JVM": Recording(workloads.prepare_jdeps, 1999, FRAME_POINTER_STACKS),
    "JVM ×10": Recording(workloads.prepare_jdeps, 19999, FRAME_POINTER_STACKS),
    "build": Recording(workloads.prepare_kernel_build, 999, DWARF_STACKS),
    "build ×10": Recording(workloads.prepare_kernel_build, 9999, DWARF_STACKS),
}

# These files hold the same samples. pprof reads only the last, and is a baseline for .sonde too.
FILE_BY_FORMAT = {".sonde": "in.sonde", "perf.data": "in.data", "perf script": "in.txt",
                  "folded": "in.folded", "pprof": "in.pb.gz"}
BASELINE_TOOLS_BY_FORMAT = {".sonde": ["perf", "samply", "pprof"], "perf.data": ["perf", "samply"],
                            "pprof": ["pprof"]}

PERF_REPORT = "perf report -i in.data --stdio --no-inline"
PERF_SCRIPT = "perf script -i in.data --no-inline"  # perf's only way to export unwound stacks
SAMPLY_IMPORT = "samply import --save-only in.data -o out.json"
PPROF = "pprof -symbolize=none -nodefraction=0 -edgefraction=0"

# On perf.data, only this task looks up inlined calls: samply shows none, and perf is slow at it.
REPORT_WITH_INLINES = "report --stdio -i {0}"

# The keys are sonde's arguments, and the values are the baseline commands for the same task.
# {0} is sonde's input file, and {1} is a hot function.
TASKS: dict[str, list[str]] = {
    "report -i {0}": [f"{PERF_REPORT} -g none", f"{PPROF} -top in.pb.gz"],
    "report --no-children -i {0}": [f"{PERF_REPORT} -g none --no-children",
                                    f"{PPROF} -top in.pb.gz"],
    "report --callgraph -i {0}": [f"{PERF_REPORT} -g caller", f"{PPROF} -tree in.pb.gz"],
    "report --tree -i {0}": [f"{PERF_REPORT} -g caller"],
    "report --sort srcline -i {0}": [f"{PPROF} -top -lines in.pb.gz"],
    REPORT_WITH_INLINES: ["perf report -i in.data --stdio -g none"],
    "info -i {0}": [PERF_SCRIPT],
    "script -i {0}": [PERF_SCRIPT],
    "dump -i {0}": ["perf report -i in.data -D"],
    "annotate -i {0} {1}": ["perf annotate -i in.data --stdio -s {1}"],
    "diff {0} {0}": ["perf diff in.data in.data", f"{PPROF} -top -diff_base in.pb.gz in.pb.gz"],
    "archive -i {0} -o out": ["/usr/lib/perf-core/perf-archive in.data"],
    "symbolize -i {0} -o out": [],
    "export --format folded -i {0}": [PERF_SCRIPT, f"{PPROF} -traces in.pb.gz"],
    "export --format svg -i {0}": [PERF_SCRIPT, f"{PPROF} -dot in.pb.gz"],
    "export --format html -i {0} -o out": [SAMPLY_IMPORT],
    "export --format firefox -i {0} -o out": [SAMPLY_IMPORT],
    "export --format speedscope -i {0}": [PERF_SCRIPT],
    "export --format sonde -i {0} -o out": [SAMPLY_IMPORT],
    "export --format pprof -i {0} -o out": [f"{PPROF} -proto -output out in.pb.gz"],
    "export --format callgrind -i {0} -o out": [f"{PPROF} -callgrind -output out in.pb.gz"],
    "export --format perf -i {0} -o out": [PERF_SCRIPT],
    "export --format gmon -i {0}": [],
}
READ_FILE = "lower bound: reading the file"
INFLATE_DWARF = "lower bound: decompressing its DWARF"
LOWER_BOUNDS = {READ_FILE: "cat {0}", INFLATE_DWARF: "xargs -a debug-files inflate_dwarf"}

# The key is an input format and a task.
RowTable = dict[tuple[str, str], ComparisonRow]


def get_tool_name(command_line: str) -> str:
    return Path(command_line.split()[0]).name.removesuffix("-archive")


def is_measured(task: str, input_format: str) -> bool:
    """After loading, text and pprof use the same code as .sonde, so few tasks need them."""
    if task.startswith("symbolize"):
        return input_format == ".sonde"
    if task.startswith(("dump", REPORT_WITH_INLINES, INFLATE_DWARF)):
        return input_format == "perf.data"
    return input_format in (".sonde", "perf.data") or task in ("report -i {0}", READ_FILE)


def get_compared_commands(task: str, input_format: str, has_samply: bool) -> list[str]:
    """Returns sonde's command line, followed by those of the baseline tools."""
    if task in LOWER_BOUNDS:
        return [LOWER_BOUNDS[task]]
    tools = BASELINE_TOOLS_BY_FORMAT.get(input_format, [])
    baselines = [command for command in TASKS[task]
                 if get_tool_name(command) in tools and (has_samply or command != SAMPLY_IMPORT)]
    skips_inlines = input_format == "perf.data" and task not in (REPORT_WITH_INLINES, "dump -i {0}")
    return [f"sonde {task}{' --no-inline' if skips_inlines else ''}", *baselines]


def create_input_files(user: UserContext, recording: Recording) -> None:
    """Records the workload with perf, and converts the result to every format."""
    user.run_command("sh", "-c", "rm -rf in.*")
    user.run_command("perf", "record", "--no-bpf-event", "-m", "16384", "-o", "in.data",
                     "-F", str(recording.frequency_hz), *recording.stack_options,
                     "--", *recording.workload(user))
    for name, path in ("sonde", "in.sonde"), ("folded", "in.folded"), ("pprof", "in.pb.gz"):
        user.run_command("sonde", "export", "--format", name, "-i", "in.data", "-o", path)
    user.run_command("sh", "-c", "sonde script -i in.data >in.txt"
                     " && sonde archive -i in.sonde -o in.all"
                     " && find in.all -name '*.debug' >debug-files")


def find_hot_function(user: UserContext) -> str:
    """Returns the hottest function of in.sonde that perf can annotate."""
    report = user.read_output("sonde", "report", "-i", "in.sonde", "--json", "--no-inline")
    names = (row["symbol"].split("(")[0] for row in json.loads(report)["symbols"]
             if row["image"].startswith("/usr"))
    return str(next(name for name in names if name.replace("::", "").isidentifier()))


def measure_recording(environment: BenchmarkEnvironment, name: str, rows: RowTable) -> int:
    """Adds the results for RECORDINGS[name] to `rows`. Returns the number of samples."""
    user = environment.current_user
    create_input_files(user, RECORDINGS[name])
    hot_function = find_hot_function(user)
    commands_by_row = {
        (input_format, task): [
            command.format(FILE_BY_FORMAT[input_format], hot_function)
            for command in get_compared_commands(task, input_format, environment.has_samply)]
        for input_format, task in rows}
    costs = measure_median_costs(environment, {
        command: partial(measure_command, user, command)
        for commands in commands_by_row.values() for command in commands})
    for key, (sonde_command, *baselines) in commands_by_row.items():
        baseline_costs = {get_tool_name(command): costs[command] for command in baselines}
        rows[key].results[name] = costs[sonde_command], baseline_costs
    return int(json.loads(user.read_output("sonde", "info", "--json", "-i", "in.sonde"))["samples"])


def format_task(task: str) -> str:
    if task == REPORT_WITH_INLINES:
        return "`report` with inlined calls"
    arguments = task.replace("--format ", "").split(" -i ")[0].split(" {")[0]
    return task if task in LOWER_BOUNDS else f"`{arguments}`"


def compute_scaling(rows: RowTable, sample_counts: dict[str, int]) -> Iterator[MetricRow]:
    """Yields the cost ratio for ten times the samples, for the task where it is highest."""
    def compute_ratios(row: ComparisonRow, metric: str) -> Iterator[float]:
        costs = {name: getattr(cost, metric) for name, (cost, _) in row.results.items()}
        # A higher frequency also slows the program, so the sample count is not exactly tenfold.
        return (costs[f"{name} ×10"] / cost
                * 10 * sample_counts[name] / sample_counts[f"{name} ×10"]
                for name, cost in costs.items() if f"{name} ×10" in costs)

    for input_format in FILE_BY_FORMAT:
        for metric, label in ("wall_s", "time"), ("peak_bytes", "memory"):
            ratios = [(ratio, row.task) for (row_format, task), row in rows.items()
                      if row_format == input_format and task not in LOWER_BOUNDS
                      for ratio in compute_ratios(row, metric)]
            if ratios:
                ratio, task = max(ratios)
                yield MetricRow(f"{input_format}, ten times the samples: highest {label} ratio "
                                f"({task})", "", ratio)


def measure_readers(environment: BenchmarkEnvironment) -> Iterator[ComparisonRow | MetricRow]:
    """Each reading command and format, on small, typical and tenfold recordings."""
    rows = {(input_format, task): ComparisonRow(input_format, format_task(task))
            for input_format in FILE_BY_FORMAT for task in (*LOWER_BOUNDS, *TASKS)
            if is_measured(task, input_format)}
    sample_counts = {name: measure_recording(environment, name, rows)
                     for name in list(RECORDINGS)[:1 if environment.is_quick else None]}
    yield from rows.values()
    yield from (MetricRow(f"{name}: samples", "", count) for name, count in sample_counts.items())
    yield from compute_scaling(rows, sample_counts)
