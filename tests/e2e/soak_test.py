"""A long continuous recording. Run it with SONDE_SOAK_MINUTES=10."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from fake_ingest_server import FakeIngestServer
from support import Programs, Sonde, wait_until

DURATION_MINUTES = int(os.environ.get("SONDE_SOAK_MINUTES", 0))
INTERVAL_S = 5
# Starts hundreds of processes a second, and a new binary in each iteration.
WORKLOAD_SCRIPT = """n=0; while :; do n=$((n + 1)); cp "$0" program$n; ./program$n; rm program$n
          for i in $(seq 50); do ls -l /usr/bin | sort -k5 | wc -l >/dev/null; done
          sleep 1; done"""


def measure_mean_rss_kib(pid: int, duration_s: int) -> float:
    """Returns the mean RSS over `duration_s`, because RSS varies within an interval."""
    sizes_kib = []
    for _ in range(10 * duration_s):
        time.sleep(0.1)
        sizes_kib += re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return sum(map(int, sizes_kib)) / len(sizes_kib)


@pytest.mark.skipif(DURATION_MINUTES < 3, reason="SONDE_SOAK_MINUTES is less than 3")
def test_memory_is_stable_and_intervals_upload_once(root_sonde: Sonde, programs: Programs) -> None:
    signal.alarm(2 * 60 * DURATION_MINUTES)  # replaces the default timeout of a test
    first_server, program = FakeIngestServer(), programs.build("chain.c")
    with root_sonde.spawn(root_sonde.binary, "record", "--every", str(INTERVAL_S), "--push",
                          first_server.url, "--", "sh", "-c", WORKLOAD_SCRIPT, program) as recorder:
        wait_until(lambda: first_server.received_profiles)  # excludes the startup time
        time.sleep(50)
        initial_rss_kib = measure_mean_rss_kib(recorder.pid, 10)
        first_server.server_close()
        time.sleep(20 * (DURATION_MINUTES - 1))
        with FakeIngestServer(port=first_server.server_port) as second_server:
            time.sleep(40 * (DURATION_MINUTES - 1) - 10)
            final_rss_kib = measure_mean_rss_kib(recorder.pid, 10)
            wait_until(lambda: not list(root_sonde.directory.glob("profiles/*.unsent")))
            recorder.terminate()
            recorder.wait()
    files = list(root_sonde.directory.glob("profiles/*.sonde"))
    uploads = [
        received.pprof
        for received in first_server.received_profiles + second_server.received_profiles]
    print(f"{len(files)} intervals; RSS {initial_rss_kib:.0f} KiB after one minute, "
          f"{final_rss_kib:.0f} KiB at the end")
    assert len(set(uploads)) == len(uploads) == len(files) >= 60 * DURATION_MINUTES // INTERVAL_S
    assert root_sonde.read_info("-i", "profiles")["lost"] == 0
    assert final_rss_kib <= 1.1 * initial_rss_kib
