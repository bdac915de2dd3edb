"""Tests `record --every` and `--push`."""

import gzip
import base64
import os
import re
import shutil
import signal
import ssl
import subprocess
from collections.abc import Sequence
from pathlib import Path

import pytest

from cpu_time import PROGRAM_CPU_S, CpuTimeCheck
from fake_ingest_server import FakeIngestServer
from support import (CHAIN_PATTERN, ROOT, TIMEOUT_S, Argument, Programs, Sonde, Stacks,
                     requires_tool, wait_until)

BUSY_LOOP_COMMAND = "sh", "-c", "while :; do :; done"


def list_interval_files(sonde: Sonde, pattern: str = "*.sonde") -> list[Path]:
    return sorted(sonde.directory.glob(f"profiles/{pattern}"))


def stop_recorder(recorder: subprocess.Popen[str]) -> str:
    """Ends the recorded command with SIGTERM, and returns the recorder's standard error."""
    recorder.terminate()
    stderr = recorder.communicate(timeout=TIMEOUT_S)[1]
    assert recorder.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM), stderr
    return stderr


def wait_for_intervals(sonde: Sonde, file_count: int) -> list[Path]:
    wait_until(lambda: len(list_interval_files(sonde)) >= file_count,
               f"{file_count} interval files")
    return list_interval_files(sonde)[:file_count]


def record_and_push(sonde: Sonde, url: str, *options: Argument,
                    command_prefix: Sequence[Argument] = ()) -> str:
    """Records at least three new intervals, and returns the recorder's standard error."""
    file_count = len(list_interval_files(sonde)) + len(list_interval_files(sonde, "*.part")) + 3
    with sonde.spawn(*command_prefix, sonde.binary, "record", "--every", "100ms", "--push", url,
                     *options, "--", *BUSY_LOOP_COMMAND) as recorder:
        wait_for_intervals(sonde, file_count)
        return stop_recorder(recorder)


def assert_later_intervals_match(sonde: Sonde, pattern: str, *record_args: Argument) -> None:
    """Asserts that once an interval has a stack that matches `pattern`, the next three do too."""
    def has_match(file: Path) -> bool:
        return bool(sonde.read_stacks("-i", file).filter_matching(pattern))

    with sonde.spawn(sonde.binary, "record", *record_args) as recorder:
        wait_until(lambda: any(map(has_match,
                                   list_interval_files(sonde)[-1:])), f"an interval with {pattern}")
        later_files = wait_for_intervals(sonde, len(list_interval_files(sonde)) + 3)[-3:]
        stop_recorder(recorder)
    assert [file.name for file in later_files if not has_match(file)] == []


def test_interval_files_are_self_contained_and_complete(sonde: Sonde, programs: Programs) -> None:
    repeat_until_four_files = 'until [ $# -ge 4 ]; do "$0"; echo; set -- profiles/*.sonde; done'
    program = programs.build("chain.c")
    cpu_check = CpuTimeCheck()
    run_count = sonde.run("record", "--every", "100ms", "--", "sh", "-c", repeat_until_four_files,
                          program).stdout.count("\n")
    interval_stacks = [sonde.read_stacks("-i", file) for file in list_interval_files(sonde)]
    assert len(interval_stacks) >= 4 and not list_interval_files(sonde, "*.part")
    assert sum(interval_stacks, Stacks()) == sonde.read_stacks("-i", "profiles")
    sonde.read_stacks("-i", "profiles").assert_stacks_match(CHAIN_PATTERN)

    info = sonde.read_info("-i", "profiles")
    spin_sample_count = sonde.read_stacks("-i", "profiles").filter_matching(";spin(;|$)").total()
    cpu_check.assert_matches(spin_sample_count * info["events"][0]["period"] / 1e9,
                             run_count * PROGRAM_CPU_S)

    # The unsampled time is computed from the number of samples drained, so this sum detects a
    # sample that is dropped or duplicated after that, as at an interval's boundary.
    unsampled_ns = sum(count for name, count in info["counters"].items() if "unsampled" in name)
    assert info["events"][0]["period_sum"] + unsampled_ns == pytest.approx(
        info["counters"]["cpu_ns"], rel=0.01)


def test_blocked_thread_has_stack_in_each_interval(sonde: Sonde) -> None:
    assert_later_intervals_match(sonde, ";__libc_start_main;.*nanosleep",
                                 "--every", "100ms", "--off-cpu", "--", "sleep", "1000")


@requires_tool("java")
def test_jvm_is_symbolized_in_each_interval(user_sonde: Sonde) -> None:
    source = shutil.copy(ROOT / "tests/programs/App.java", user_sonde.directory)
    assert_later_intervals_match(user_sonde, "App.fib",
                                 "--every", "500ms", "--", "java", source, str(TIMEOUT_S))


def test_max_size_removes_oldest_intervals(user_sonde: Sonde) -> None:
    user_sonde.run_command("sh", "-c", "mkdir profiles && echo unrelated >profiles/notes.sonde")
    with user_sonde.spawn(user_sonde.binary, "record", "--every", "100ms", "--max-size", "20K",
                          "--", *BUSY_LOOP_COMMAND) as recorder:
        wait_until(lambda: list_interval_files(user_sonde, "2*.sonde"), "the first interval")
        oldest = list_interval_files(user_sonde, "2*.sonde")[0]
        wait_until(lambda: not oldest.exists(), f"the removal of {oldest.name}")
        stderr = stop_recorder(recorder)
    remaining_files = list_interval_files(user_sonde, "2*.sonde")
    written_count, = re.findall(r"intervals written: (\d+)", stderr)
    assert int(written_count) > len(remaining_files)
    assert remaining_files and sum(file.stat().st_size for file in remaining_files) <= 20 * 1024
    assert list_interval_files(user_sonde, "notes.sonde")


@pytest.mark.parametrize("path", ["", "/api/profiles/writeraw"])
def test_each_interval_is_uploaded_once(user_sonde: Sonde, path: str) -> None:
    with FakeIngestServer() as server:
        record_and_push(user_sonde, server.url + path, "--label", "service_name=shop", "--label",
                        "zone=a b&c", "--header", "X-Scope-OrgID: team")
    assert len(server.received_profiles) == len(list_interval_files(user_sonde)) >= 3
    assert not list_interval_files(user_sonde, "*.unsent")
    for received, file in zip(server.received_profiles, list_interval_files(user_sonde)):
        assert {"service_name": "shop", "zone": "a b&c"}.items() < received.labels.items()
        assert received.headers["X-Scope-OrgID"] == "team"
        (user_sonde.directory / "sent").write_bytes(received.pprof)
        assert user_sonde.read_stacks("-i", "sent") == user_sonde.read_stacks("-i", file)


@pytest.mark.parametrize("options", [(), ("--with-arguments",)])
def test_arguments_are_uploaded_only_on_request(user_sonde: Sonde,
                                                options: tuple[str, ...]) -> None:
    with FakeIngestServer() as server:
        record_and_push(user_sonde, server.url, *options)
    assert {BUSY_LOOP_COMMAND[-1].encode() in gzip.decompress(received.pprof)
            for received in server.received_profiles} == {bool(options)}


@pytest.mark.parametrize("failure_mode", ["fails", "hangs"])
def test_sampling_continues_during_server_failure(user_sonde: Sonde, failure_mode: str) -> None:
    with FakeIngestServer() as server:
        server.status = 503
        if failure_mode == "hangs":
            server.responses_enabled.clear()
        with user_sonde.spawn(user_sonde.binary, "record", "--every", "100ms", "--push", server.url,
                              "--", *BUSY_LOOP_COMMAND) as recorder:
            wait_until(lambda: len(list_interval_files(user_sonde, "*.unsent")) >= 8)
            if failure_mode == "hangs":
                wait_until(lambda: server.request_times_s, "the first request")
                assert len(server.request_times_s) == 1
            else:
                # The delay starts at 0.5 to 1 s and doubles. Load can only make it longer.
                wait_until(lambda: len(server.request_times_s) >= 3, "two retries")
                first_s, second_s, third_s = server.request_times_s[:3]
                assert second_s - first_s >= 0.5 and third_s - second_s >= 1
            server.status = 200
            server.responses_enabled.set()
            wait_until(lambda: not list_interval_files(user_sonde, "*.unsent"),
                       "the delivery of the backlog")
            stop_recorder(recorder)
    assert len({received.pprof
                for received in server.received_profiles}) == len(server.received_profiles)
    assert len(server.received_profiles) == len(list_interval_files(user_sonde)) >= 8
    assert user_sonde.read_info("-i", "profiles")["lost"] == 0


def test_next_run_uploads_files_of_killed_run(user_sonde: Sonde) -> None:
    with FakeIngestServer() as server:
        with user_sonde.spawn(user_sonde.binary, "record", "--every", "1h", "--push", server.url,
                              "--", *BUSY_LOOP_COMMAND) as recorder:
            wait_until(lambda: any(file.stat().st_size
                                   for file in list_interval_files(user_sonde, "*.part")))
            assert "another sonde" in user_sonde.run("record", "--every", "1", "--", "true",
                                                     status=125).stderr
            os.killpg(recorder.pid, signal.SIGKILL)
        temp_path, = list_interval_files(user_sonde, "*.part")
        record_and_push(user_sonde, server.url)
    assert temp_path.with_suffix("") in list_interval_files(user_sonde)
    assert len(server.received_profiles) == len(
        list_interval_files(user_sonde)) and not list_interval_files(user_sonde, "*.part")


def test_rejected_profile_does_not_block_later_uploads(user_sonde: Sonde) -> None:
    with FakeIngestServer() as server:
        server.status = 400
        assert "will not be sent" in record_and_push(user_sonde, server.url)
    assert len(server.request_times_s) == len(list_interval_files(user_sonde))
    assert not list_interval_files(user_sonde, "*.unsent")


@requires_tool("openssl")
def test_tls_is_verified_and_the_token_sent(user_sonde: Sonde) -> None:
    certificate, key = user_sonde.directory / "certificate", user_sonde.directory / "key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(certificate, key)
    (user_sonde.directory / "token").write_bytes(b"\xef\xbb\xbfsecret\r\n\r\n")
    with FakeIngestServer(tls_context) as server:
        assert "certificate" in record_and_push(user_sonde, server.url, "--token-file", "token")
        assert not server.received_profiles
        record_and_push(user_sonde, server.url, "--token-file", "token", "--ca-file", certificate)
        assert len(server.received_profiles) == len(list_interval_files(user_sonde))
        assert server.received_profiles[0].headers["Authorization"] == "Bearer secret"
        record_and_push(user_sonde, server.url.replace("//", "//7@"), "--ca-file", certificate,
                        command_prefix=["env", "SONDE_PUSH_TOKEN=other"])
    assert base64.b64decode(server.received_profiles[-1].headers["Authorization"][6:]) == b"7:other"


def test_token_is_removed_from_command_environment(user_sonde: Sonde) -> None:
    with FakeIngestServer() as server:
        result = user_sonde.run("record", "--push", server.url, "--", "env",
                                command_prefix=["env", "SONDE_PUSH_TOKEN=secret"])
    assert "PATH=" in result.stdout and "secret" not in result.stdout


@pytest.mark.parametrize("options, expected_message", [
    (["--push", "ftp://host.invalid"], "https://"),
    (["--push", "https://me:secret@host.invalid"], "password in the URL"),
    (["--push", "http://host.invalid", "--token-file", "token"], "only over https"),
    (["--push", "https://host.invalid", "--token-file", "absent"], "cannot read absent"),
    (["--push", "https://host.invalid", "--label", "a=b,c"], "NAME=VALUE"),
    (["--label", "a=b"], "require --push")])
def test_invalid_push_options_are_rejected(unprivileged_sonde: Sonde, options: list[str],
                                           expected_message: str) -> None:
    # The last option is invalid too, so that nothing is sent even if a check is removed.
    stderr = unprivileged_sonde.run("record", *options, "-o", "-", "--", "true", status=2).stderr
    assert expected_message in stderr and "secret" not in stderr
