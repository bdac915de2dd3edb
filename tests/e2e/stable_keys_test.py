"""Tests that machine-readable keys are stable, and that no behavior depends on message text."""

import pytest

from support import Sonde

TRUNCATION_REASONS = [
    "copy too small", "page absent", "no unwind rule", "bad frame", "binary missing", "depth limit",
    "deferred chain missing", "no user stack", "mappings lost", "wait not seen", "overload"]
FRAME_FAULT_KEYS = {"invalid", "in no mapping", "hyperspace", "binary missing", "binary changed",
                    "no kernel symbols", "no JIT symbols"}


def test_truncation_reasons_round_trip(unprivileged_sonde: Sonde) -> None:
    folded = "".join(f"app;[truncated: {reason}];run;work 1\n" for reason in TRUNCATION_REASONS)
    (unprivileged_sonde.directory / "folded").write_text(folded)
    script = "".join(f"app 1 [000] {second}.000000: 1 cpu-clock:\n\t1000 work+0x0 (/app)\n"
                     f"\t2000 run+0x8 (/app)\n# truncated: {reason}\n\n"
                     for second, reason in enumerate(TRUNCATION_REASONS, 1))
    (unprivileged_sonde.directory / "script").write_text(script)
    for input_name in "folded", "script":
        info = unprivileged_sonde.read_info("-i", input_name)
        assert info["stacks"]["truncated"] == dict.fromkeys(TRUNCATION_REASONS, 1)
        folded_output = unprivileged_sonde.export_folded("-i", input_name)
        assert sorted(folded_output.splitlines()) == sorted(folded.splitlines())
    script_output = unprivileged_sonde.run("script", "-i", "script").stdout
    assert [line.removeprefix("# truncated: ") for line in script_output.splitlines()
            if line.startswith("#")] == TRUNCATION_REASONS


def test_info_has_all_frame_fault_keys(unprivileged_sonde: Sonde) -> None:
    (unprivileged_sonde.directory / "folded").write_text("main 1\n")
    assert set(unprivileged_sonde.read_info("-i", "folded")["frame_faults"]) >= FRAME_FAULT_KEYS


@pytest.mark.parametrize("truncated_count, expects_warning", [(9, False), (20, True), (500, True)])
def test_diff_warns_from_1_percent_of_truncated_stacks(unprivileged_sonde: Sonde,
                                                       truncated_count: int,
                                                       expects_warning: bool) -> None:
    (unprivileged_sonde.directory / "before.folded").write_text("app;work 1000\n")
    (unprivileged_sonde.directory / "after.folded").write_text(
        f"app;work {1000 - truncated_count}\napp;[truncated: overload];work {truncated_count}\n")
    stderr = unprivileged_sonde.run("diff", "before.folded", "after.folded").stderr
    assert ("after.folded" in stderr) == expects_warning
    assert "before.folded" not in stderr
