"""Measures rule 3 of docs/architecture.md against the two variants that it forbids."""

import re
import subprocess
from collections.abc import Iterator
from functools import partial

from .environment import BENCH_DIRECTORY, BenchmarkEnvironment, Metrics, UserContext
from .table import MetricRow

SOURCE_DIRECTORY = BENCH_DIRECTORY.parent / "src"
LINKED_MODULES = "perf/decode", "base/map", "base/memory", "base/build_id"
# The decoded sample is the file's only local struct without an initializer, whatever its name.
DECLARATION = re.compile(r"^\t(struct \w+ (\w+);)$", re.MULTILINE)
VARIANTS = {  # replacement templates for DECLARATION
    "unchanged": r"\1",
    "cleared": r"\1 __builtin_memset(&\2, 0, sizeof(\2));",
    "aligned": r"alignas(64) \1",
}
CALLGRIND_SAMPLE_COUNT = 4000


def build_variant(user: UserContext, name: str, template: str) -> str:
    """Returns the path of the driver, linked with a patched copy of the sample decoder."""
    original = (SOURCE_DIRECTORY / "perf/decode_sample.c").read_text()
    patched, match_count = DECLARATION.subn(template, original)
    assert match_count == 1, f"expected 1 match of {DECLARATION.pattern}, found {match_count}"
    program = user.home / f"decode_{name}"
    subprocess.run(
        ["gcc", "-O2", "-D_GNU_SOURCE", "-Wl,-z,now", f"-I{SOURCE_DIRECTORY}", "-o", program,
         BENCH_DIRECTORY / "drivers/decode_samples.c",
         *(SOURCE_DIRECTORY / f"{module}.c" for module in LINKED_MODULES), "-xc", "-"],
        input=patched, text=True, check=True)
    return str(program)


def count_events_per_sample(user: UserContext, program: str) -> dict[str, float]:
    """Runs `program` under callgrind with a cold cache. The keys are callgrind's event names."""
    user.run_command("valgrind", "--tool=callgrind", "--cache-sim=yes", "--D1=32768,8,64",
                     "--toggle-collect=decoder_process_record", "--callgrind-out-file=counts",
                     program, str(CALLGRIND_SAMPLE_COUNT), "cold")
    fields = dict(line.split(":", 1) for line in (user.home / "counts").read_text().split("\n")
                  if line.startswith(("events:", "totals:")))
    return {event: int(total) / CALLGRIND_SAMPLE_COUNT
            for event, total in zip(fields["events"].split(), fields["totals"].split())}


def measure_sample_decoding(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The instructions, cache lines and time to decode a sample: unchanged, cleared, aligned."""
    user = environment.current_user

    def time_program(program: str) -> Metrics:
        return {"ns": float(user.read_output(program,
                                             "100000" if environment.is_quick else "20000000"))}

    programs = {name: build_variant(user, name, template) for name, template in VARIANTS.items()}
    times = environment.run_interleaved(
        {name: partial(time_program, program) for name, program in programs.items()})
    for name, program in programs.items():
        counts = count_events_per_sample(user, program)
        for metric, value in (("instructions", counts["Ir"]),
                              ("cache lines", counts["D1mr"] + counts["D1mw"]),
                              ("ns", times[name]["ns"])):
            yield MetricRow(f"decoding a sample, {name}: {metric}", "", value)
