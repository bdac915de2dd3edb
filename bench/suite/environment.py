"""Runs commands in a temporary directory and measures their resource usage."""

import math
import os
import shutil
import stat
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

BENCH_DIRECTORY = Path(__file__).resolve().parents[1]
NOBODY = 65534
SETPRIV_NOBODY = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
GO_TOOL_DIRECTORY = "/usr/lib/go-1.19/pkg/tool/linux_amd64"

TIMEOUT_STATUS = 124
# A file in a home directory that lists the files which commands created elsewhere.
CLEANUP_LIST = "cleanup-list"

Metrics = Mapping[str, float]


def get_search_path() -> str:
    """Returns the caller's PATH without the directories that only one of the users can search."""
    def is_searchable(directory: Path) -> bool:
        if not directory.is_absolute() or not os.access(directory, os.X_OK):
            return False
        return os.geteuid() != 0 or all(path.stat().st_mode & stat.S_IXOTH
                                        for path in (directory, *directory.parents))

    return os.pathsep.join(entry for entry in os.get_exec_path() if is_searchable(Path(entry)))


@dataclass(frozen=True)
class Usage:
    """The resource usage and the standard output of one command."""

    wall_s: float
    cpu_s: float
    peak_bytes: float
    stdout: str


@dataclass(frozen=True)
class UserContext:
    """A user with a temporary home, which is the working directory and holds perf's ~/.debug."""

    home: Path
    setpriv_prefix: tuple[str, ...]
    search_path: str

    @property
    def is_root(self) -> bool:
        return os.geteuid() == 0 and not self.setpriv_prefix

    def run_command(self, *argv: str, capture_stdout: bool = False, timeout_s: int = 0) -> Usage:
        """Runs `argv` to completion. The usage excludes subcommands that run under `meter`."""
        result = subprocess.run(
            [*self.setpriv_prefix, "timeout", str(timeout_s), "meter", "usage", *argv],
            cwd=self.home, text=True, errors="replace",
            env={"HOME": str(self.home), "PATH": self.search_path, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
            stdout=subprocess.PIPE if capture_stdout else subprocess.DEVNULL)
        if timeout_s and result.returncode == TIMEOUT_STATUS:
            return Usage(timeout_s, math.nan, math.nan, "")
        if result.returncode:
            sys.exit(f"{' '.join(argv)}:\n{result.stderr}")
        wall_s, cpu_s, peak_bytes = map(float, (self.home / "usage").read_text().split())
        return Usage(wall_s, cpu_s, peak_bytes, result.stdout or "")

    def read_output(self, *argv: str) -> str:
        return self.run_command(*argv, capture_stdout=True).stdout


class BenchmarkEnvironment:
    """Holds copies of sonde, the helper programs and the workloads that every user can access."""

    def __init__(self, directory: Path, sonde: Path, run_count: int, is_quick: bool) -> None:
        self.run_count = run_count
        self.is_quick = is_quick
        self._directory = directory
        self._bin_directory = directory / "bin"
        os.umask(0o022)
        directory.chmod(0o755)
        self._bin_directory.mkdir()
        shutil.copyfile(sonde, self._bin_directory / "sonde")
        (self._bin_directory / "sonde").chmod(0o755)
        if samply := shutil.which("samply"):
            (self._bin_directory / "samply").symlink_to(samply)
        self.has_samply = bool(samply)
        for source in *BENCH_DIRECTORY.glob("helpers/*.c"), *BENCH_DIRECTORY.glob("workloads/*.c"):
            subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", source,
                            "-o", self._bin_directory / source.stem,
                            "-Wl,--as-needed", "-lelf", "-ldeflate"], check=True)
        self.current_user = self._create_user(())
        self.current_user_name = "root" if self.current_user.is_root else "user"
        # The keys are the names in the tables. Only root can run commands as both users.
        self.users = {self.current_user_name: self.current_user}
        if self.current_user.is_root:
            self.users["user"] = self._create_user(SETPRIV_NOBODY)

    def _create_user(self, setpriv_prefix: tuple[str, ...]) -> UserContext:
        home = Path(tempfile.mkdtemp(dir=self._directory))
        for source in (BENCH_DIRECTORY / "workloads").iterdir():
            shutil.copyfile(source, home / source.name)
        if setpriv_prefix:
            os.chown(home, NOBODY, NOBODY)
        return UserContext(home, setpriv_prefix,
                           f"{self._bin_directory}:{get_search_path()}:{GO_TOOL_DIRECTORY}")

    def remove_external_files(self) -> None:
        for cleanup_list in self._directory.glob(f"*/{CLEANUP_LIST}"):
            for path in cleanup_list.read_text().split():
                Path(path).unlink(missing_ok=True)

    def run_interleaved(self, trials: Mapping[str, Callable[[], Metrics]],
                        is_slow: Callable[[Metrics], bool] = lambda _: False) -> dict[str, Metrics]:
        """Returns the median of each metric of each trial.

        The trials alternate, so that a change in the machine's speed affects all of them equally.
        A trial runs only once if `is_slow` accepts its first result.
        """
        results: dict[str, list[Metrics]] = {name: [] for name in trials}
        for _ in range(self.run_count):
            for name, trial in trials.items():
                if not results[name] or not is_slow(results[name][0]):
                    results[name].append(trial())
        return {name: {metric: statistics.median(run[metric] for run in runs) for metric in runs[0]}
                for name, runs in results.items()}
