"""Tests that Go programs have complete, symbolized stacks, even when stripped."""

import os
import subprocess
from pathlib import Path

import pytest

from support import ROOT, Sonde, requires_tool, x86_64_only

pytestmark = [x86_64_only, requires_tool("go")]

BUILD_FLAGS = {
    "plain": [],
    "stripped": ["-ldflags=-s -w"],
    "pie": ["-buildmode=pie", "-ldflags=-s -w"],
    "c-linker": ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"],
}


@pytest.fixture(scope="module", params=BUILD_FLAGS)
def program(request: pytest.FixtureRequest, shared_directory: Path) -> Path:
    output_path = shared_directory / f"go-{request.param}"
    subprocess.run(["go", "build", *BUILD_FLAGS[request.param], "-o", output_path,
                    ROOT / "tests/programs/goroutines.go"], check=True,
                   env={**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local",
                        "GOCACHE": str(shared_directory / "go-cache")})
    return output_path


def test_go_stacks_are_complete(sonde: Sonde, program: Path) -> None:
    stacks = sonde.record_stacks(program)
    callers = "(runtime.main;main.main|main.main.(func|gowrap)1)"
    stacks.assert_stacks_match(
        rf"[^;]+;runtime.goexit;{callers};main.work;main.inlined[^;]*;main.spin",
        filter_pattern=";main.spin$", min_count=50)
    assert sonde.read_info()["invalid_frames"] == 0
    system_stacks = stacks.filter_matching("runtime.systemstack;")
    assert system_stacks, "the garbage collector runs on the system stack"
    assert system_stacks == system_stacks.filter_matching(
        r"^[^;]+;\[truncated[^;]*;runtime.systemstack;")
    assert "goroutines.go:15" in sonde.run("script", "-F", "+srcline").stdout
