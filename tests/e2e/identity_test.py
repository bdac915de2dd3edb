"""Tests how a binary without a build id is identified: by content, or by inode and times."""

import gzip
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import Programs, Sonde, read_line, requires_tool, send_line, stop_process

NO_BUILD_ID = "-Wl,--build-id=none"
PERF_OPTIONS = "-N", "-e", "cpu-clock:u", "-F", "499", "--call-graph", "dwarf"
RENAME_FUNCTION = "-Dmiddle=renamed"
SPLIT_DEBUG_FILE = ("objcopy --only-keep-debug chain chain.debug && "
                    "objcopy --strip-all --add-gnu-debuglink chain.debug chain")


def install_program(sonde: Sonde, programs: Programs, *flags: str) -> Path:
    program = sonde.profile.with_name("chain")
    program.unlink(missing_ok=True)
    return Path(shutil.copy(programs.build("chain.c", NO_BUILD_ID, *flags), program))


def run_shell(sonde: Sonde, command: str) -> None:
    subprocess.run(command, shell=True, cwd=sonde.profile.parent, check=True)


def can_disassemble(sonde: Sonde, *arguments: str) -> bool:
    """Annotates `outer`, which has no self samples and therefore no stored code."""
    listing = json.loads(sonde.run("annotate", "--json", "--assembly", *arguments, "outer").stdout)
    return any(row["text"] for row in listing["symbols"][0]["instructions"])


def get_content_ids(sonde: Sonde, *arguments: str) -> list[str]:
    binaries = sonde.read_info(*arguments)["binaries"]
    return [binary["content_id"] for binary in binaries if binary["path"].endswith("/chain")]


@pytest.fixture
def program(user_sonde: Sonde, programs: Programs) -> Path:
    return install_program(user_sonde, programs)


def test_annotate_accepts_the_recorded_build(user_sonde: Sonde, program: Path) -> None:
    user_sonde.record(program)
    assert can_disassemble(user_sonde)
    run_shell(user_sonde, "strip chain")
    assert can_disassemble(user_sonde)


@pytest.mark.parametrize("flag", ["-O1", RENAME_FUNCTION])
def test_rebuilt_binary_is_rejected(user_sonde: Sonde, programs: Programs, program: Path,
                                    flag: str) -> None:
    stacks = user_sonde.record_stacks(program)
    install_program(user_sonde, programs, flag)
    assert not can_disassemble(user_sonde)
    assert "chain has changed" in user_sonde.run("symbolize").stderr
    assert user_sonde.read_stacks() == stacks
    assert "chain, which has changed" in user_sonde.run("archive").stderr


@pytest.mark.parametrize("is_recorded_split", [False, True])
def test_debug_file_of_another_build_is_rejected(user_sonde: Sonde, programs: Programs,
                                                 program: Path, is_recorded_split: bool) -> None:
    if is_recorded_split:
        run_shell(user_sonde, SPLIT_DEBUG_FILE)
    stacks = user_sonde.record_stacks(program)
    assert stacks.filter_matching(";middle;")
    install_program(user_sonde, programs, RENAME_FUNCTION)
    run_shell(user_sonde, SPLIT_DEBUG_FILE)
    user_sonde.run("symbolize")
    assert user_sonde.read_stacks() == stacks


@pytest.mark.parametrize("command", ["cp chain debug && strip chain",
                                     f"{SPLIT_DEBUG_FILE} && mv chain.debug debug"])
def test_symbolize_searches_the_debug_directory(user_sonde: Sonde, program: Path,
                                                command: str) -> None:
    run_shell(user_sonde, f"mkdir -m 755 debug && {command}")
    assert not user_sonde.record_stacks(program).filter_matching(";middle;")
    user_sonde.run("symbolize", "--debug-dir", "debug")
    assert user_sonde.read_stacks().filter_matching(";middle;")


@pytest.mark.parametrize("uses_perf", [False, pytest.param(True, marks=requires_tool("perf"))])
def test_archive_works_after_rebuild(root_sonde: Sonde, programs: Programs,
                                     uses_perf: bool) -> None:
    program = install_program(root_sonde, programs)
    run_shell(root_sonde, SPLIT_DEBUG_FILE)
    if uses_perf:
        root_sonde.record_with_perf(*PERF_OPTIONS, program)
    else:
        root_sonde.record(program)
    root_sonde.run("archive", "-o", "archive")
    assert len(list(program.parent.glob("archive/usr/lib/debug/**/chain.debug"))) == 1
    program.with_suffix(".debug").unlink()
    install_program(root_sonde, programs, "-O1", RENAME_FUNCTION)
    assert can_disassemble(root_sonde, "--session-dir", "archive")
    assert ";middle;" in root_sonde.export_folded("--session-dir", "archive")


def test_merge_keeps_builds_distinct(user_sonde: Sonde, programs: Programs, program: Path) -> None:
    user_sonde.run("record", "-o", "first.sonde", "--", program)
    user_sonde.record(install_program(user_sonde, programs, RENAME_FUNCTION))
    content_ids = get_content_ids(user_sonde, "-i", "first.sonde", "-i", "profile.sonde",
                                  "-i", "first.sonde")
    assert len(content_ids) == len(set(content_ids)) == 2


def test_exports_omit_the_content_id(user_sonde: Sonde, program: Path) -> None:
    user_sonde.record(program)
    load_hash = get_content_ids(user_sonde)[0].split("-")[1].encode()
    for export_format in "pprof", "firefox":
        output_path = program.with_name(export_format)
        user_sonde.run("export", "--format", export_format, "-o", output_path)
        content = output_path.read_bytes()
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        assert bytes(program) in content and load_hash not in content


def test_perf_export_rejects_an_earlier_rebuild(user_sonde: Sonde, programs: Programs,
                                                program: Path) -> None:
    user_sonde.record(program)
    user_sonde.run("export", "--format", "perf", "-o", "before.data")
    assert ";middle;" in user_sonde.export_folded("-i", "before.data")
    install_program(user_sonde, programs, RENAME_FUNCTION)
    user_sonde.run("export", "--format", "perf", "-o", "after.data")
    assert "renamed" not in user_sonde.export_folded("-i", "after.data")


@requires_tool("perf")
@pytest.mark.parametrize("command", ["rm chain && cp other chain", "cp other chain",
                                     "cp -p other chain"])
def test_perf_data_rejects_a_replaced_file(root_sonde: Sonde, programs: Programs,
                                           command: str) -> None:
    program = install_program(root_sonde, programs)
    shutil.copy(programs.build("chain.c", NO_BUILD_ID, RENAME_FUNCTION),
                program.with_name("other"))
    root_sonde.record_with_perf(*PERF_OPTIONS, program)
    assert can_disassemble(root_sonde)
    run_shell(root_sonde, command)
    assert "renamed" not in root_sonde.export_folded()
    assert "has changed" in root_sonde.run("report").stdout


@requires_tool("perf")
def test_archive_of_perf_data_omits_an_ambiguous_path(root_sonde: Sonde,
                                                      programs: Programs) -> None:
    program = install_program(root_sonde, programs)
    shutil.copy(programs.build("chain.c", NO_BUILD_ID, RENAME_FUNCTION),
                program.with_name("other"))
    root_sonde.record_with_perf(*PERF_OPTIONS, "sh", "-c",
                                "./chain && mv -f other chain && ./chain")
    assert "rebuilt during the recording" in root_sonde.run("archive", "-o", "archive").stderr
    assert not list(program.parent.glob("archive/**/chain"))


def test_record_rejects_file_overwritten_before_open(
        sonde: Sonde, programs: Programs) -> None:
    program = install_program(sonde, programs)
    script = "echo ready; read line; ./chain; echo finished; read line"
    with sonde.spawn(sonde.binary, "record", "--", "sh", "-c", script) as recorder:
        assert read_line(recorder) == "ready"
        stop_process(recorder)
        send_line(recorder)
        assert read_line(recorder) == "finished"
        program.write_bytes(programs.build("chain.c", NO_BUILD_ID, RENAME_FUNCTION).read_bytes())
        recorder.send_signal(signal.SIGCONT)
        recorder.communicate("\n")
    assert sonde.read_info()["frame_faults"]["binary changed"] > 0
    assert "renamed" not in sonde.export_folded()
