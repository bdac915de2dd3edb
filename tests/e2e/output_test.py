"""Tests that no output destroys an input, an earlier recording or another recorder's file."""

import os
import signal
import stat
from pathlib import Path

import pytest

from fake_ingest_server import FakeIngestServer
from support import TIMEOUT_S, Programs, Sonde, wait_until

TEXT_COMMANDS = ["export --format folded -i {input} -o {output}", "report -i {input} -o {output}",
                 "view -i {input} -o {output}", "diff {input} {input} --html {output}"]
RECORDING_COMMANDS = ["export --format sonde -i {input} -o {output}",
                      "symbolize -i {input} -o {output}", "record -q -o {output} -- true"]
BUSY_COMMAND = "sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"
WAITING_COMMAND = "sh", "-c", "echo started; read line"


@pytest.fixture
def recorded(user_sonde: Sonde) -> Sonde:
    """Returns `user_sonde` with a recording named input.sonde in its directory."""
    user_sonde.run("record", "-o", "input.sonde", "--", *BUSY_COMMAND)
    return user_sonde


def run_shell(sonde: Sonde, script: str, status: int = 0) -> str:
    """Runs `script` with sonde as $0, asserts `status`, and returns standard error."""
    result = sonde.run_command("sh", "-c", script, sonde.binary)
    assert result.status == status, result.stderr
    return result.stderr


def format_command(template: str, output: str, input_path: str = "input.sonde") -> str:
    return '"$0" ' + template.format(input=input_path, output=output)


def read_tree(directory: Path) -> dict[str, bytes]:
    return {str(path.relative_to(directory)): path.read_bytes() if path.is_file() else b""
            for path in directory.rglob("*")}


def get_mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def create_earlier_recordings(sonde: Sonde) -> set[bytes]:
    for _ in range(2):
        sonde.record(*BUSY_COMMAND)
    return set(read_tree(sonde.directory).values())


@pytest.mark.parametrize("command", TEXT_COMMANDS)
def test_input_is_not_overwritten(recorded: Sonde, command: str) -> None:
    run_shell(recorded, "ln -s input.sonde symbolic; ln input.sonde hard; "
              "mkdir spool; cp input.sonde spool/a.sonde")
    tree = read_tree(recorded.directory)
    for input_path, output in [("input.sonde", "./input.sonde"), ("input.sonde", "symbolic"),
                               ("symbolic", "hard"), ("spool", "spool/a.sonde")]:
        script = format_command(command, output, input_path)
        assert "destroy the input" in run_shell(recorded, script, status=1)
    assert read_tree(recorded.directory) == tree


def test_standard_input_and_binary_are_not_overwritten(user_sonde: Sonde,
                                                       programs: Programs) -> None:
    user_sonde.run_command("cp", programs.build("chain.c"), "chain")
    user_sonde.record("./chain")
    tree = read_tree(user_sonde.directory)
    run_shell(user_sonde, '"$0" report -i - -o profile.sonde <profile.sonde', status=1)
    run_shell(user_sonde, '"$0" export --format gmon -o chain', status=1)
    assert read_tree(user_sonde.directory) == tree


@pytest.mark.parametrize("command", RECORDING_COMMANDS[:2])
def test_backup_does_not_replace_input(recorded: Sonde, command: str) -> None:
    run_shell(recorded, "mv input.sonde out.old; echo earlier >out")
    tree = read_tree(recorded.directory)
    run_shell(recorded, format_command(command, "out", "out.old"), status=1)
    assert read_tree(recorded.directory) == tree


@pytest.mark.parametrize("command", [*TEXT_COMMANDS, *RECORDING_COMMANDS,
                                     "archive -i {input} -o archive"])
@pytest.mark.parametrize("signal_action", ["''", "-"], ids=["EFBIG", "SIGXFSZ"])
def test_failed_write_changes_no_file(recorded: Sonde, command: str, signal_action: str) -> None:
    run_shell(recorded, "echo earlier >out; echo earliest >out.old")
    tree = read_tree(recorded.directory)
    script = f"trap {signal_action} XFSZ; prlimit --core=0 --fsize=20 "
    result = recorded.run_command("sh", "-c", script + format_command(command, "out"),
                                  recorded.binary)
    assert result.status != 0
    assert read_tree(recorded.directory) == tree


@pytest.mark.parametrize("command", TEXT_COMMANDS + RECORDING_COMMANDS)
def test_links_and_pipes_are_written_through(recorded: Sonde, command: str) -> None:
    run_shell(recorded, "mkdir sub; ln -s ../target sub/link; ln -s /proc/self/fd/1 stdout_link; "
              "mkfifo pipe; echo header >redirected")
    run_shell(recorded, format_command(command, "sub/link"))
    run_shell(recorded, format_command(command, "stdout_link") + " >>redirected")
    run_shell(recorded, "cat pipe >piped & " + format_command(command, "pipe") + " && wait")
    directory = recorded.directory
    assert (directory / "sub/link").is_symlink() and (directory / "stdout_link").is_symlink()
    assert (directory / "pipe").is_fifo()
    prefix = (directory / "target").read_bytes()[:8]
    assert len(prefix) == 8 and (directory / "piped").read_bytes().startswith(prefix)
    assert (directory / "redirected").read_bytes().startswith(b"header\n" + prefix)


@pytest.mark.parametrize("command", TEXT_COMMANDS + RECORDING_COMMANDS)
def test_mode_long_name_and_read_only_directory(recorded: Sonde, command: str) -> None:
    long_name = "n" * 255
    run_shell(recorded, f"echo earlier >{long_name}; chmod 640 {long_name}; "
              "mkdir locked; touch locked/out; chmod 555 locked")
    for output in long_name, "locked/out", "new":
        run_shell(recorded, format_command(command, output))
        assert (recorded.directory / output).stat().st_size > len("earlier\n")
    modes = [get_mode(recorded.directory / name) for name in (long_name, "locked/out", "new")]
    is_recording = command in RECORDING_COMMANDS
    assert modes == ([0o600] * 3 if is_recording else [0o640, 0o644, 0o644])
    assert (b"earlier\n" in read_tree(recorded.directory).values()) == is_recording
    (recorded.directory / "locked").chmod(0o755)


def test_read_only_file_and_recording_without_backup_are_kept(recorded: Sonde) -> None:
    run_shell(recorded, "echo earlier >out; chmod 444 out; "
              "mkdir locked; cp input.sonde locked/out; chmod 555 locked")
    tree = read_tree(recorded.directory)
    run_shell(recorded, format_command(TEXT_COMMANDS[0], "out"), status=1)
    run_shell(recorded, '"$0" record -o locked/out -- touch started', status=125)
    assert read_tree(recorded.directory) == tree
    (recorded.directory / "locked").chmod(0o755)


def test_links_at_generated_names_are_not_followed(recorded: Sonde) -> None:
    run_shell(recorded, "mkdir targets; echo data >targets/file; mkdir targets/directory; "
              "for name in profile.sonde profile.sonde.old profile.sonde.html; do "
              "ln -s targets/file $name; done; "
              "ln -s targets/directory profiles; ln -s targets/directory sonde-archive; "
              "mkdir spool; ln -s ../targets/file spool/20200101T000000.000Z.sonde.part")
    tree = read_tree(recorded.directory / "targets")
    recorded.record(*BUSY_COMMAND)
    recorded.run("view")
    assert "symbolic link" in recorded.run("archive", status=1).stderr
    assert "symbolic link" in recorded.run("record", "--every", "1", "true", status=125).stderr
    recorded.run("record", "--every", "1", "-o", "spool", "true")
    assert read_tree(recorded.directory / "targets") == tree
    assert not any(path.is_symlink() for path in recorded.directory.glob("spool/*"))


def test_file_of_running_recorder_is_not_replaced(recorded: Sonde) -> None:
    with recorded.spawn(recorded.binary, "record", "-o", "out", "--", *WAITING_COMMAND) as recorder:
        assert recorder.stdout and recorder.stdout.readline() == "started\n"
        run_shell(recorded, "ln -s out link")
        for command in TEXT_COMMANDS + RECORDING_COMMANDS:
            status = 125 if command.startswith("record") else 1
            assert "another sonde" in run_shell(recorded, format_command(command, "link"), status)
        recorded.run("record", "-o", "other", "--", "true")
        recorder.communicate("\n", timeout=TIMEOUT_S)
    assert recorder.returncode == 0
    assert "read line" in recorded.run("info", "-i", "out").stdout


def test_command_that_cannot_start_changes_no_file(user_sonde: Sonde) -> None:
    create_earlier_recordings(user_sonde)
    user_sonde.run_command("mkdir", "profiles")
    tree = read_tree(user_sonde.directory)
    user_sonde.record("./missing", status=127)
    user_sonde.run("record", "--every", "1", "--", "./missing", status=127)
    assert read_tree(user_sonde.directory) == tree


def test_empty_recordings_keep_earlier_recordings(user_sonde: Sonde) -> None:
    contents = create_earlier_recordings(user_sonde)
    for _ in range(3):
        user_sonde.run("record", "-D", "-1", "--", "true")
    assert user_sonde.read_info()["samples"] == 0
    assert contents < set(read_tree(user_sonde.directory).values())
    user_sonde.record(*BUSY_COMMAND)
    assert sorted(read_tree(user_sonde.directory)) == ["profile.sonde", "profile.sonde.old"]


def test_killed_recorder_leaves_readable_file_and_earlier_recordings(user_sonde: Sonde) -> None:
    contents = create_earlier_recordings(user_sonde)
    earlier_inode = user_sonde.profile.stat().st_ino
    with user_sonde.spawn(user_sonde.binary, "record", "--", *WAITING_COMMAND) as recorder:
        wait_until(lambda: any(entry.name == "profile.sonde" and entry.inode() != earlier_inode
                               for entry in os.scandir(user_sonde.directory)))
        os.killpg(recorder.pid, signal.SIGKILL)
    assert "read line" in user_sonde.run("info").stdout
    assert contents < set(read_tree(user_sonde.directory).values())


def test_unreadable_intervals_are_skipped(recorded: Sonde) -> None:
    run_shell(recorded, "mkdir spool; cd spool; touch a.sonde; head -c 40 ../input.sonde >b.sonde; "
              "cp ../input.sonde c.sonde; head -c 99 /dev/zero >d.sonde")
    expected = recorded.read_stacks("-i", "input.sonde")
    assert recorded.read_stacks("-i", "spool") == expected
    assert recorded.read_stacks("spool/b.sonde", "spool/c.sonde") == expected
    assert recorded.run("info", "-i", "spool").stderr.count("skipped") == 3
    recorded.run("info", "spool/a.sonde", "spool/b.sonde", status=1)
    recorded.run("info", "missing.sonde", "spool/c.sonde", status=1)


def test_each_event_is_uploaded_after_unreadable_intervals(user_sonde: Sonde) -> None:
    run_shell(user_sonde, "mkdir profiles; cd profiles; name=20200101T000000.00; "
              "touch ${name}0Z.sonde ${name}0Z.sonde.unsent; echo corrupt >${name}1Z.sonde.part")
    with FakeIngestServer() as server:
        user_sonde.run("record", "-e", "cpu-clock,page-faults/period=1/", "--every", "1h",
                       "--push", server.url, "--", *BUSY_COMMAND)
    assert not list(user_sonde.directory.glob("profiles/*.unsent"))
    interval = max(user_sonde.directory.glob("profiles/*.sonde"))
    names = [event["name"] for event in user_sonde.read_info("-i", interval)["events"]]
    assert [received.labels.get("sonde_event") for received in server.received_profiles] == [
        None, names[1].replace("=", "_")]
    for name, received in zip(names, server.received_profiles):
        (user_sonde.directory / "sent").write_bytes(received.pprof)
        expected = user_sonde.read_stacks("-i", interval, "--event", name)
        assert expected and user_sonde.read_stacks("-i", "sent") == expected


def test_upload_resumes_at_first_unsent_event(user_sonde: Sonde) -> None:
    user_sonde.run("record", "-e", "cpu-clock,page-faults", "--every", "1h", "--", "true")
    interval, = user_sonde.directory.glob("profiles/*.sonde")
    user_sonde.run_command("truncate", "--size=1", f"{interval}.unsent")
    with FakeIngestServer() as server:
        user_sonde.run("record", "--every", "1h", "--push", server.url, "--", "true")
    assert ["sonde_event" in received.labels
            for received in server.received_profiles] == [True, False]
