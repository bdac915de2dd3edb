"""Measures running servers, runtimes, off-CPU time, short processes and many threads, as root."""

import json
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from time import sleep

from .environment import BENCH_DIRECTORY, BenchmarkEnvironment, Metrics, UserContext
from .profilers import Sonde
from .table import MetricRow
from .workloads import POSTGRES_BIN_DIRECTORY

TEST_PROGRAM_DIRECTORY = BENCH_DIRECTORY.parent / "tests/programs"


@contextmanager
def run_in_background(user: UserContext, *argv: str,
                      stop_signal: int = signal.SIGINT) -> Iterator[str]:
    """Yields the pid of `argv`, which runs until the context ends."""
    with subprocess.Popen([*user.setpriv_prefix, *argv], cwd=user.home,
                          env={"PATH": user.search_path}, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            sleep(1)
            yield str(child.pid)
        finally:
            child.send_signal(stop_signal)


def sum_folded_counts(user: UserContext, pattern: str, *options: str) -> int:
    """Returns the total count of the last recording's folded stacks that match `pattern`."""
    lines = user.read_output("sonde", "export", "--format", "folded", *options).splitlines()
    return sum(int(line.rsplit(" ", 1)[1]) for line in lines if re.search(pattern, line))


def build_test_program(user: UserContext, name: str) -> str:
    program = user.home.parent / name
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls",
                    TEST_PROGRAM_DIRECTORY / f"{name}.c", "-o", program], check=True)
    return str(program)


def get_complete_percent(user: UserContext) -> float:
    return Sonde(user).count_samples().complete_percent


def measure_redis(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    owner = environment.users["user"]
    socket_path = str(owner.home / "redis.sock")
    with run_in_background(owner, "redis-server", "--port", "0", "--unixsocket", socket_path,
                           "--save", "") as pid:
        for user_name, user in environment.users.items():
            user.run_command("sonde", "record", "-p", pid, "--",
                             "redis-benchmark", "-s", socket_path, "-n", "20000", "-q")
            yield MetricRow("redis, attached: complete stacks, %", user_name,
                            get_complete_percent(user))


def measure_postgres(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    owner = environment.users["user"]
    pgbench = f"{POSTGRES_BIN_DIRECTORY}/pgbench", "-h", str(owner.home), "-U", "bench", "postgres"

    def run_trial(user: UserContext, *recorder: str) -> Metrics:
        output = user.read_output(*recorder, *pgbench, "-c", "8",
                                  "-T", "1" if environment.is_quick else "4")
        return {"tps": float(re.findall(r"tps = ([\d.]+)", output)[0]),
                "complete": get_complete_percent(user) if recorder else 0}

    owner.run_command(f"{POSTGRES_BIN_DIRECTORY}/initdb", "-D", "db", "-U", "bench")
    with run_in_background(owner, f"{POSTGRES_BIN_DIRECTORY}/postgres", "-D", "db",
                           "-k", str(owner.home), "-h", "") as pid:
        owner.run_command(*pgbench, "-i", "-s", "8")
        attach = "sonde", "record", "-p", pid
        for user_name, user in environment.users.items():
            results = environment.run_interleaved({
                "unprofiled": partial(run_trial, user),
                "attached": partial(run_trial, user, *attach, "--"),
                "with --off-cpu": partial(run_trial, user, *attach, "--off-cpu", "--")})
            unprofiled_tps = results.pop("unprofiled")["tps"]
            yield MetricRow("PostgreSQL, attached: complete stacks, %", user_name,
                            results["attached"]["complete"])
            for mode, metrics in results.items():
                yield MetricRow(f"PostgreSQL, {mode}: relative throughput, %", user_name,
                                100 * metrics["tps"] / unprofiled_tps)


def measure_servers(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """Attaching to redis and PostgreSQL under load, over Unix sockets."""
    yield from measure_redis(environment)
    yield from measure_postgres(environment)


def measure_runtimes(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """Stacks through JIT code. Java compiles its source and then runs it."""
    source = environment.current_user.home.parent / "App.java"
    source.write_bytes((TEST_PROGRAM_DIRECTORY / "App.java").read_bytes())
    for command in ("node", "churn.js", "3"), ("java", str(source), "2"):
        for user_name, user in environment.users.items():
            user.run_command("sonde", "record", "--", *command)
            unsymbolized_count = sum_folded_counts(user, r"\[jit 0x")
            yield MetricRow(f"{command[0]}: complete stacks, %", user_name,
                            get_complete_percent(user))
            yield MetricRow(f"{command[0]}: stacks with unsymbolized JIT frames, %", user_name,
                            100 * unsymbolized_count / sum_folded_counts(user, ""))


def measure_attribution_accuracy(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """Time that profilers tend to miss: sleeping, short processes and many threads."""
    sleeper, short_processes, server = (build_test_program(environment.current_user, name)
                                        for name in ("sleeper", "short_processes", "server"))
    for user_name, user in environment.users.items():
        user.run_command("sonde", "record", "--off-cpu", "--", sleeper, "100", "5000")
        sleeping_us = sum_folded_counts(user, ";rest;", "--weight", "time")
        total_us = sum_folded_counts(user, "", "--weight", "time")
        yield MetricRow("sleeping 75% of the time: reported, %", user_name,
                        100 * sleeping_us / total_us)

        user.run_command("sonde", "record", "--", short_processes)
        ratio = sum_folded_counts(user, "short_work") / sum_folded_counts(user, "long_work")
        yield MetricRow("1,000 processes of 0.5 ms: samples, % of one equally long process",
                        user_name, 100 * ratio)

        with run_in_background(user, server, "1000", "0", stop_signal=signal.SIGKILL) as pid:
            user.run_command("sonde", "record", "-p", pid, "--duration", "3")
        info = json.loads(user.read_output("sonde", "info", "--json"))
        yield MetricRow("1,000 busy threads, attached: sampled CPU time, %", user_name,
                        100 * info["events"][0]["period_sum"] / info["counters"]["cpu_ns"])
