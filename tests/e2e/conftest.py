"""Fixtures that run sonde as root or as an unprivileged user, in a directory for each test."""

import os
import shutil
import signal
import tempfile
from collections.abc import Generator, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("support")

from support import PERF_EVENT_PARANOID, ROOT, Programs, Sonde, has_bpf_capabilities  # noqa: E402

ALLOWED_SKIPS = ROOT / "tests/allowed_skips.txt"
TEST_TIMEOUT_S = 600


def is_skip_allowed(test_id: str, reason: str) -> bool:
    entries = (line.split(maxsplit=1) for line in ALLOWED_SKIPS.read_text().splitlines()
               if line and not line.startswith("#"))
    return any(fnmatchcase(test_id, id_pattern) and fnmatchcase(reason, reason_pattern)
               for id_pattern, reason_pattern in entries)


def fail_unlisted_skip(report: pytest.TestReport | pytest.CollectReport) -> None:
    """With SONDE_STRICT_SKIPS=1, turns a skip that ALLOWED_SKIPS does not list into a failure."""
    if os.environ.get("SONDE_STRICT_SKIPS") != "1" or not isinstance(report.longrepr, tuple):
        return
    file_path, separator, test_name = report.nodeid.partition("::")
    test_id = Path(file_path).name + separator + test_name
    reason = report.longrepr[2].removeprefix("Skipped: ")  # only a skip has a tuple here
    if not is_skip_allowed(test_id, reason):
        report.outcome = "failed"
        report.longrepr = f"{ALLOWED_SKIPS.name} does not list this skip: {test_id} {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    fail_unlisted_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    fail_unlisted_skip((yield).get_result())


@pytest.fixture(autouse=True)
def limit_test_duration() -> Iterator[None]:
    """Fails a test that blocks, at the blocking call, so that its processes are cleaned up."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test's timeout expired"))
    signal.alarm(TEST_TIMEOUT_S)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def shared_directory() -> Iterator[Path]:
    """Yields a directory with a copy of sonde. Unlike pytest's tmp_path, any user can enter it."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sonde-test-") as name:
        directory = Path(name)
        directory.chmod(0o755)
        shutil.copyfile(os.environ.get("SONDE", ROOT / "build/sonde"), directory / "sonde")
        (directory / "sonde").chmod(0o755)
        yield directory


@pytest.fixture(scope="session")
def programs(shared_directory: Path) -> Programs:
    return Programs(shared_directory)


@pytest.fixture
def unprivileged_sonde(shared_directory: Path) -> Sonde:
    """Runs sonde as an unprivileged user, for tests that do not sample."""
    return Sonde(shared_directory, privileged=False)


@pytest.fixture
def user_sonde(unprivileged_sonde: Sonde) -> Sonde:
    """Runs sonde as an unprivileged user who can sample. The kernel copies the stacks."""
    if PERF_EVENT_PARANOID > 2:
        pytest.skip(f"perf_event_paranoid {PERF_EVENT_PARANOID} forbids unprivileged sampling")
    return unprivileged_sonde


@pytest.fixture(scope="session")
def require_bpf(shared_directory: Path) -> None:
    """Asserts that the BPF program loads, because sonde falls back to kernel copies silently."""
    if not has_bpf_capabilities():
        pytest.skip("the BPF path needs root, with CAP_BPF and CAP_PERFMON")
    probe = Sonde(shared_directory, privileged=True)
    probe.record("true")
    assert "BPF" in probe.read_info()["source"], "CAP_BPF is set, but the BPF program did not load"


@pytest.fixture
def root_sonde(shared_directory: Path, require_bpf: None) -> Sonde:
    """Runs sonde with privileges. The BPF program copies the stacks."""
    return Sonde(shared_directory, privileged=True)


@pytest.fixture(params=["root", "user"])
def sonde(request: pytest.FixtureRequest) -> Sonde:
    """Runs a test once on each capture path."""
    return request.getfixturevalue(f"{request.param}_sonde")
