"""Compiles the programs of tests/programs, runs sonde on them and parses its output."""

import ctypes
import inspect
import json
import os
import platform
import re
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

Argument = str | Path

ROOT = Path(__file__).resolve().parents[2]
PERF_EVENT_PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_SANITIZED = os.environ.get("SONDE_SANITIZED") == "1"
NOBODY_UID = 65534
SANITIZER_STATUS = 99
# For the tests of lookups whose key is the build id: debuginfod and the cache of perf.
WITH_BUILD_ID = "-Wl,--build-id"
TIMEOUT_S = 120
WAIT_TIMEOUT_S = 30

# The C library's frames before main or a thread's function. Their names vary with its debug files.
LIBC_ENTRY_FRAMES = r"(?:(?!\[truncated|\[invalid)[^;]+;){1,5}"
# The complete stack of chain.c.
CHAIN_PATTERN = f"chain;{LIBC_ENTRY_FRAMES}main;outer;middle;spin"
# The frames of spin.h's clock, which every busy loop of the test programs calls.
CLOCK_SUFFIX = r";cpu_us(?:;[^;]*(?:clock_gettime|vdso)[^;]*)*$"

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86-64")

NODE_MODULES = ROOT / "web/node_modules"  # from `npm ci` in web/
INJECTION_NAMES = ("</script><script>document.title='hacked'</script>]]><!--", "\x1b[31mred",
                   "=cmd|'/c calc'!A1")


def is_readable_by_test_user(directory: Path) -> bool:
    """Checks access for NOBODY_UID if the caller is root, and otherwise for the caller."""
    if not directory.is_absolute() or not os.access(directory, os.R_OK | os.X_OK):
        return False
    resolved = directory.resolve()
    return os.geteuid() != 0 or all(path.stat().st_mode & stat.S_IXOTH
                                    for path in (*directory.parents, resolved, *resolved.parents))


# PATH of spawned commands. Root gets the same one, so that both users run the same programs.
SEARCH_PATH = os.pathsep.join(directory for directory in os.get_exec_path()
                              if is_readable_by_test_user(Path(directory)))


def requires_tool(tool: Argument) -> pytest.MarkDecorator:
    """Skips a test unless `tool`, a path or a command in SEARCH_PATH, exists."""
    is_installed = tool.exists() if isinstance(tool, Path) else shutil.which(tool, path=SEARCH_PATH)
    return pytest.mark.skipif(not is_installed, reason=f"{Path(tool).name} is not installed")


def wait_until(condition: Callable[[], object], description: str = "") -> None:
    """Polls `condition` until it is true, and fails the test after WAIT_TIMEOUT_S.

    The failure names `description`, or else the calling line, and the last value of `condition`.
    """
    deadline = time.monotonic() + WAIT_TIMEOUT_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            caller = inspect.stack()[1]
            awaited = description or "".join(caller.code_context or []).strip()
            pytest.fail(f"timeout after {WAIT_TIMEOUT_S} s at {Path(caller.filename).name}:"
                        f"{caller.lineno}, waiting for: {awaited}; last value: {value!r}")
        time.sleep(0.02)


def read_cpu_seconds(pid: int) -> float:
    """Returns the CPU time of all threads of process `pid`."""
    clock_id = ctypes.c_int()
    error_number = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock_id))
    assert not error_number, f"no CPU clock for process {pid}: {os.strerror(error_number)}"
    return time.clock_gettime(clock_id.value)


def wait_for_cpu_time(pid: int, seconds: float) -> None:
    """Waits until process `pid` has used `seconds` more CPU time."""
    end_seconds = read_cpu_seconds(pid) + seconds
    wait_until(lambda: read_cpu_seconds(pid) >= end_seconds,
               f"process {pid} to use {seconds} s of CPU time")


def read_child_pid(pid: int) -> int:
    """Returns the id of the only child of process `pid`."""
    (child_pid,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child_pid)


def stop_process(process: subprocess.Popen[str]) -> None:
    """Sends SIGSTOP to `process`, and waits until it is stopped."""
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())


def read_line(process: subprocess.Popen[str]) -> str:
    """Returns the next line of the standard output of `process`, without its newline."""
    assert process.stdout
    return process.stdout.readline().rstrip("\n")


def send_line(process: subprocess.Popen[str]) -> None:
    """Writes an empty line to the standard input of `process`."""
    assert process.stdin
    print(file=process.stdin, flush=True)


def has_bpf_capabilities() -> bool:
    required_mask = 1 << 38 | 1 << 39  # CAP_PERFMON and CAP_BPF
    effective_mask = Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0]
    return int(effective_mask, 16) & required_mask == required_mask


class Programs:
    """Builds each program once: optimized, with debug info and no frame pointer."""

    FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")

    def __init__(self, shared_directory: Path) -> None:
        self._shared_directory = shared_directory
        self._built: dict[tuple[Argument, ...], Path] = {}

    def build(self, source: str, *flags: Argument) -> Path:
        """Returns the path of the executable, which is named after `source` without its suffix."""
        key = (source, *flags)
        if key not in self._built:
            output = Path(tempfile.mkdtemp(dir=self._shared_directory), Path(source).stem)
            output.parent.chmod(0o755)
            compiler = "g++" if source.endswith(".cc") else "gcc"
            subprocess.run([compiler, *self.FLAGS, ROOT / "tests/programs" / source, *flags,
                            "-o", output], check=True)
            self._built[key] = output
        return self._built[key]


class Stacks(Counter[str]):
    """Sample counts by folded stack: `comm;root;...;leaf`."""

    @classmethod
    def parse(cls, folded: str) -> "Stacks":
        stacks = cls()
        for line in folded.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[stack] += int(count)
        return stacks

    def remove_frames(self, pattern: str) -> "Stacks":
        """Returns the same samples, with each match of `pattern` removed from their stacks."""
        stacks = Stacks()
        for stack, count in self.items():
            stacks[re.sub(pattern, "", stack)] += count
        return stacks

    def remove_kernel_frames(self) -> "Stacks":
        return self.remove_frames(r"(;[^;]*_\[k\])+$")

    def filter_matching(self, pattern: str) -> "Stacks":
        return Stacks({stack: count for stack, count in self.items() if re.search(pattern, stack)})

    def exclude_matching(self, pattern: str) -> "Stacks":
        return Stacks(self - self.filter_matching(pattern))

    def assert_stacks_match(self, expected_pattern: str, *, filter_pattern: str = ";spin$",
                            min_count: int = 100) -> None:
        """Asserts that 99% of the user stacks containing `filter_pattern` match `expected_pattern`.

        At least `min_count` samples must pass the filter. A stack may end in CLOCK_SUFFIX. Both
        patterns then apply to the frames before the suffix.
        """
        user_stacks = self.remove_kernel_frames().remove_frames(CLOCK_SUFFIX)
        selected = user_stacks.filter_matching(filter_pattern)
        assert selected.total() >= min_count, (
            f"{selected.total()} samples contain {filter_pattern}, expected at least {min_count}: "
            f"{self.most_common(3)}")
        mismatches = selected.exclude_matching(f"^(?:{expected_pattern})$")
        assert mismatches.total() <= selected.total() // 100, (
            f"{mismatches.total()} of {selected.total()} samples do not match {expected_pattern}: "
            f"{mismatches.most_common(3)}")


@dataclass(frozen=True)
class CommandResult:
    status: int
    stdout: str
    stderr: str


class Sonde:
    """Runs sonde as one user in a new directory. The read_* methods default to its recording."""

    def __init__(self, shared_directory: Path, *, privileged: bool,
                 user_id: int = NOBODY_UID) -> None:
        self.binary = shared_directory / "sonde"
        self.privileged = privileged
        self.directory = Path(tempfile.mkdtemp(dir=shared_directory))
        self.profile = self.directory / "profile.sonde"
        self._setpriv_prefix: list[Argument] = []
        if not privileged and os.geteuid() == 0:
            os.chown(self.directory, user_id, user_id)
            self._setpriv_prefix = [
                "setpriv", f"--reuid={user_id}", f"--regid={user_id}", "--clear-groups"]

    @contextmanager
    def spawn(self, *argv: Argument) -> Iterator[subprocess.Popen[str]]:
        """Starts `argv` as this user. Kills its process group if it is still running afterwards."""
        env = {"PATH": SEARCH_PATH, "HOME": str(self.directory), "LC_ALL": "C.UTF-8",
               # sonde never uses this status, so no test can mistake it for an expected one.
               # By default, ASan lowers the core size limit, which the command would inherit.
               "ASAN_OPTIONS": "exitcode=99:disable_coredump=0",
               "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
               "TSAN_OPTIONS": "exitcode=99:halt_on_error=1"}
        with subprocess.Popen([*self._setpriv_prefix, "env", "--default-signal", *argv],
                              cwd=self.directory, env=env, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              start_new_session=True) as child:
            try:
                yield child
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)

    def run_command(self, *argv: Argument, stdin: str = "") -> CommandResult:
        """Runs `argv` as this user, and waits for its exit."""
        with self.spawn(*argv) as child:
            stdout, stderr = child.communicate(stdin, timeout=TIMEOUT_S)
        return CommandResult(child.returncode, stdout, stderr)

    def run(self, *args: Argument, status: int | None = 0, command_prefix: Sequence[Argument] = (),
            stdin: str = "") -> CommandResult:
        """Runs sonde under `command_prefix`, and asserts the exit `status` unless it is None."""
        result = self.run_command(*command_prefix, self.binary, *args, stdin=stdin)
        assert result.status != SANITIZER_STATUS, result.stderr
        assert status in (None, result.status), result.stderr
        return result

    def record(self, *command: Argument, **options: Any) -> CommandResult:
        """Records `command` at 999 Hz. `options` are passed to `run`."""
        return self.run("record", "-F", "999", "--", *command, **options)

    def record_with_perf(self, *args: Argument, status: int | None = 0) -> CommandResult:
        """Runs `perf record` into perf.data, and asserts its status unless that is None."""
        result = self.run_command("perf", "record", "--no-bpf-event", "-o", "perf.data", *args)
        assert result.status != SANITIZER_STATUS, result.stderr
        assert status in (None, result.status), result.stderr
        return result

    def copy_file(self, source_path: Path) -> Path:
        """Copies `source_path` into the test's directory, and returns the path of the copy."""
        return Path(shutil.copy(source_path, self.directory))

    def export_folded(self, *args: Argument) -> str:
        return self.run("export", "--format", "folded", *args).stdout

    def read_stacks(self, *args: Argument) -> Stacks:
        return Stacks.parse(self.export_folded(*args))

    def record_stacks(self, *command: Argument) -> Stacks:
        self.record(*command)
        return self.read_stacks()

    def read_info(self, *args: Argument) -> Any:
        return json.loads(self.run("info", "--json", *args).stdout)

    def read_symbols(self) -> dict[str, Any]:
        """Returns the rows of the flat report, by symbol name."""
        rows = json.loads(self.run("report", "--json").stdout)["symbols"]
        return {row["symbol"]: row for row in rows}
