"""Tests Node.js, the JVM, Python and other programs with JIT code."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cpu_time import record_for_cpu_time
from support import (LIBC_ENTRY_FRAMES, ROOT, TIMEOUT_S, Programs, Sonde, Stacks, read_line,
                     requires_tool, wait_for_cpu_time, x86_64_only)

FIB_JS = """function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
console.log(process.pid);
while (process.cpuUsage().user < 1e6 * process.argv.at(-1)) fib(22);
"""
# V8 puts the tier before the name: ~ interpreter, ^ baseline, + Maglev, * TurboFan. An apostrophe
# follows if the code is specialized for one closure.
FIB_JS_FRAME = r"JS:[~^+*]'?fib "
FIB_PY = """import os, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
child = os.fork()
print(os.getpid(), flush=True)
while time.process_time() < 0.4: fib(8)
if child: os.wait()
"""


@pytest.fixture(scope="module")
def java_command(shared_directory: Path) -> list[str]:
    subprocess.run(["javac", "-d", shared_directory, ROOT / "tests/programs/App.java"], check=True)
    return ["java", "-cp", str(shared_directory)]


def get_perf_map_path(pid: str | int) -> Path:
    return Path(f"/tmp/perf-{int(pid)}.map")


def assert_complete_and_symbolized(stacks: Stacks, pattern: str) -> None:
    assert stacks.filter_matching(
        r"\[truncated|\[invalid|\[jit 0x").total() <= stacks.total() * 0.03
    assert stacks.filter_matching(pattern).total() >= 50, stacks.most_common(3)


@requires_tool("node")
def test_node_script_with_shebang_is_symbolized(sonde: Sonde) -> None:
    script = sonde.directory / "tool"
    script.write_text(f"#!/usr/bin/env node\n{FIB_JS}")
    script.chmod(0o755)
    result = sonde.record(script, "0.5")
    assert result.stderr.count("setting NODE_OPTIONS") == 1
    assert_complete_and_symbolized(sonde.read_stacks(), rf";_start;.*;{FIB_JS_FRAME}[^;]*_\[j\]")
    assert not get_perf_map_path(result.stdout).exists()
    assert set(sonde.directory.iterdir()) == {script, sonde.profile}


@requires_tool("node")
def test_user_node_options_and_perf_map_are_preserved(user_sonde: Sonde) -> None:
    result = user_sonde.record(
        "node", "-p", "process.pid + ' ' + process.env.NODE_OPTIONS",
        command_prefix=["env", "NODE_OPTIONS=--perf-basic-prof --no-warnings"])
    get_perf_map_path(result.stdout.split()[0]).unlink()
    assert result.stdout.endswith("native-stack --perf-basic-prof --no-warnings\n")


@requires_tool("node")
def test_runtime_is_detected_behind_launcher(user_sonde: Sonde) -> None:
    result = user_sonde.record("timeout", "60", "sh", "-c",
                               "cd .; node -p process.env.NODE_OPTIONS")
    assert "--perf-basic-prof" in result.stdout and "NODE_OPTIONS" in result.stderr
    # printenv is not a launcher, so its argument `node` is not a command.
    result = user_sonde.record("printenv", "node", "NODE_OPTIONS", "LC_ALL", status=1)
    assert result.stdout == "C.UTF-8\n" and "NODE_OPTIONS" not in result.stderr


@requires_tool("node")
@pytest.mark.parametrize("options, expects_setup", [([], True), (["--no-runtime-setup"], False)])
def test_no_runtime_setup_leaves_environment_unchanged(user_sonde: Sonde, options: list[str],
                                                       expects_setup: bool) -> None:
    result = user_sonde.run("record", *options, "--", "node", "-p", "'NODE_OPTIONS' in process.env")
    assert result.stdout == ("true\n" if expects_setup else "false\n")
    assert ("NODE_OPTIONS" in result.stderr) == expects_setup


@requires_tool("node")
def test_node_jitdump_provides_line_numbers(user_sonde: Sonde) -> None:
    (user_sonde.directory / "fib.js").write_text(FIB_JS)
    user_sonde.run("record", "--no-runtime-setup", "--", "node", "--perf-prof",
                   "--interpreted-frames-native-stack", "fib.js", "0.5")
    assert_complete_and_symbolized(user_sonde.read_stacks(), f";{FIB_JS_FRAME}")
    script = user_sonde.run("script", "-F", "ip,sym,srcline").stdout
    assert set(re.findall(r"JS:\*'?fib .*\n.*:(\d+)$", script, re.M)) == {"1"}


@requires_tool("node")
def test_attach_to_node_suggests_flags(user_sonde: Sonde) -> None:
    with user_sonde.spawn("node", "-e", FIB_JS, "100") as target:
        result = record_for_cpu_time(user_sonde, int(read_line(target)), 0.05)
    assert "start it with --perf-basic-prof --interpreted" in result.stderr


@requires_tool("javac")
def test_launched_jvm_is_symbolized(sonde: Sonde, java_command: list[str]) -> None:
    with sonde.spawn(sonde.binary, "record", "-F", "999", "--", *java_command, "App",
                     "100") as recorder:
        pid = int(read_line(recorder))
        wait_for_cpu_time(pid, 1)
        os.kill(pid, signal.SIGTERM)  # the JVM runs its exit handlers, which write the perf map
        stderr = recorder.communicate(timeout=TIMEOUT_S)[1]
    assert recorder.returncode == 128 + signal.SIGTERM, stderr
    assert_complete_and_symbolized(sonde.read_stacks(), r";JavaMain;.*;int App.fib\(int\)_\[j\]")
    assert not get_perf_map_path(pid).exists()


@requires_tool("javac")
@pytest.mark.parametrize("flag, expected_flags_in_stderr", [
    ("+PreserveFramePointer", set()),
    ("-PreserveFramePointer", {"+PreserveFramePointer"}),
    ("+DisableAttachMechanism", {"+DisableAttachMechanism", "+PreserveFramePointer"}),
    ("+ReduceSignalUsage", {"+PreserveFramePointer"})])
def test_attach_to_jvm_reports_relevant_flags(sonde: Sonde, java_command: list[str], flag: str,
                                              expected_flags_in_stderr: set[str]) -> None:
    with sonde.spawn(*java_command, f"-XX:{flag}", "App", "100") as target:
        pid = int(read_line(target))
        result = record_for_cpu_time(sonde, pid, 0.5 if flag == "+PreserveFramePointer" else 0.1)
        assert target.poll() is None
        target.terminate()
        assert target.communicate(timeout=TIMEOUT_S)[0] == ""
    assert not get_perf_map_path(pid).exists()
    assert set(re.findall(r"-XX:(\+\w+)", result.stderr)) == expected_flags_in_stderr
    if flag == "+PreserveFramePointer":
        assert_complete_and_symbolized(sonde.read_stacks(), r"App.fib")


def test_python_and_forked_child_are_symbolized(sonde: Sonde) -> None:
    python = os.environ.get("SONDE_PYTHON") or pytest.skip(
        "SONDE_PYTHON is not set to a Python 3.12+ interpreter")
    pids = sonde.record(python, "-c", FIB_PY).stdout.split()
    assert_complete_and_symbolized(sonde.read_stacks(), r";_start;.*;py::<module>:.*;py::fib:")
    assert len(pids) == 2 and not any(get_perf_map_path(pid).exists() for pid in pids)


@x86_64_only
@pytest.mark.parametrize("symbol_format", ["map", "dump"])
def test_replaced_jit_code_is_symbolized_by_timestamp(sonde: Sonde, programs: Programs,
                                                      symbol_format: str) -> None:
    result = sonde.record(programs.build("jit_replace.c"), symbol_format)
    Path(result.stdout.strip()).unlink(missing_ok=symbol_format == "dump")
    for caller, name in ("run_old_code", "old_jit"), ("run_new_code", "new_jit"):
        sonde.read_stacks().assert_stacks_match(
            rf"jit_replace;{LIBC_ENTRY_FRAMES}main;{caller};{name}_\[j\]",
            filter_pattern=rf";{caller};.*_\[j\]", min_count=50)
