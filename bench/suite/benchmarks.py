"""The list of benchmarks. Each one yields table rows."""

from collections.abc import Callable, Iterator

from . import (readers, recorders, sample_struct, sampling, scheduling, statistics_checks, systems,
               viewer)
from .environment import BenchmarkEnvironment
from .table import TableRow

# The keys are the values of `bench/run --only`.
BENCHMARKS: dict[str, Callable[[BenchmarkEnvironment], Iterator[TableRow]]] = {
    "readers": readers.measure_readers,
    "recorders": recorders.measure_recorders,
    "command_overhead": recorders.measure_command_overhead,
    "completeness": sampling.measure_completeness,
    "sample_cost": sampling.measure_sample_cost,
    "sample_struct": sample_struct.measure_sample_decoding,
    "long_build": recorders.measure_long_build,
    "web_page": viewer.measure_web_page,
    "runtimes": systems.measure_runtimes,
    "scheduling": scheduling.measure_scheduling,
    "servers": systems.measure_servers,
    "attribution_accuracy": systems.measure_attribution_accuracy,
    "confidence_coverage": statistics_checks.measure_confidence_coverage,
    "diff_rates": statistics_checks.measure_diff_rates,
    "sampling_aliasing": statistics_checks.measure_sampling_aliasing,
}
