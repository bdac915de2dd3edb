"""Tests that files of the first release give unchanged output. See tests/files/README.md."""

import json
import shutil
from pathlib import Path
from typing import Any

import pytest

from support import ROOT, Sonde

FIXTURE_DIRECTORY = ROOT / "tests/files/version-1"

# For each fixture, the functions whose stored machine code annotate.json shows.
ANNOTATED_FUNCTIONS = {
    "events": [],
    "every": ["spin", "light"],
    "frame-pointers": [],
    "imported": [],
    "invalid-frames": [],
    "jit": [],
    "lost-samples": [],
    "nap": ["rest"],
    "off-cpu": [],
    "plain": ["spin", "light"],
    "stored-code": ["real_leaf"],
    "stripped": [],
    "truncated-file": [],
    "truncated-stacks": [],
}


def get_commands(fixture_name: str) -> dict[str, list[str]]:
    """Returns sonde's arguments, by the name of the file that holds their expected output."""
    commands = {
        "folded.txt": ["export", "--format", "folded"],
        "script.txt": ["script", "--ns", "-F", "+pid,+srcline"],
        "report.json": ["report", "--json", "--debug-info", "--show-address"],
        "info.json": ["info", "--json"],
    }
    if functions := ANNOTATED_FUNCTIONS[fixture_name]:
        commands["annotate.json"] = ["annotate", "--json", *functions]
    return commands


def copy_input(sonde: Sonde, fixture_name: str) -> Path:
    """Copies the fixture's file or directory to where the test user can read it."""
    copy = Path(shutil.copytree(FIXTURE_DIRECTORY / fixture_name, sonde.directory / fixture_name))
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o755)
    [input_path] = copy.glob("profile*")
    return input_path


def remove_new_keys(actual: Any, expected: Any) -> Any:
    """Returns `actual` without the object keys that `expected` lacks: a release may add keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: remove_new_keys(value, expected[key])
                for key, value in actual.items() if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [remove_new_keys(*pair) for pair in zip(actual, expected)]
    return actual


def test_every_expected_file_is_checked() -> None:
    assert {path.name for path in FIXTURE_DIRECTORY.iterdir()} == set(ANNOTATED_FUNCTIONS)
    for fixture_name in ANNOTATED_FUNCTIONS:
        file_names = {path.name for path in (FIXTURE_DIRECTORY / fixture_name).iterdir()}
        assert file_names - {"profile.sonde", "profiles"} == set(get_commands(fixture_name))


@pytest.mark.parametrize("fixture_name, output_name", [
    (name, output) for name in ANNOTATED_FUNCTIONS for output in get_commands(name)])
def test_output_matches_the_release(unprivileged_sonde: Sonde, fixture_name: str,
                                    output_name: str) -> None:
    input_path = copy_input(unprivileged_sonde, fixture_name)
    empty_root = unprivileged_sonde.directory / "empty"  # hides this machine's binaries and sources
    empty_root.mkdir()
    output = unprivileged_sonde.run(*get_commands(fixture_name)[output_name], "-i", input_path,
                                    "--symfs", empty_root).stdout
    expected_text = (FIXTURE_DIRECTORY / fixture_name / output_name).read_text()
    if output_name.endswith(".json"):
        expected = json.loads(expected_text)
        assert remove_new_keys(json.loads(output), expected) == expected
    else:
        assert output == expected_text


@pytest.mark.parametrize("fixture_name", ANNOTATED_FUNCTIONS)
def test_only_the_truncated_file_causes_a_warning(unprivileged_sonde: Sonde,
                                                  fixture_name: str) -> None:
    stderr = unprivileged_sonde.run("script", "-i", copy_input(unprivileged_sonde,
                                                               fixture_name)).stderr
    assert bool(stderr) == (fixture_name == "truncated-file"), stderr
