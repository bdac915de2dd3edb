"""Tests attaching to Debian's Redis and PostgreSQL under load."""

import math
import socket
from pathlib import Path

from support import TIMEOUT_S, Sonde, requires_tool, wait_until

POSTGRES_BIN = Path("/usr/lib/postgresql/15/bin")


def find_free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def assert_stacks_complete(sonde: Sonde) -> None:
    """Asserts the README's 99.9%, with the number of incomplete stacks allowed rounded up."""
    info = sonde.read_info()
    # A process that exits has released its address space, so it has no user stack to unwind.
    exiting_count = sonde.read_stacks().filter_matching(
        r"\[truncated: no user stack\].*;do_exit_").total()
    incomplete_count = info["samples"] - info["stacks"]["complete"] - exiting_count
    assert info["samples"] >= 200 and incomplete_count <= math.ceil(info["samples"] / 1000), info


@requires_tool("redis-server")
def test_redis_stacks_are_complete(sonde: Sonde) -> None:
    port = find_free_port()
    with sonde.spawn("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "") as server:
        wait_until(lambda: sonde.run_command("redis-cli", "-p", port, "ping").status == 0)
        sonde.run("record", "-F", "3000", "-p", str(server.pid), "--", "redis-benchmark", "-p",
                  port, "-n", "300000", "-P", "16", "-t", "set,zadd", "-r", "100000", "-q")
    assert_stacks_complete(sonde)
    assert sonde.read_stacks().filter_matching(";aeMain;.*;processCommand;")


@requires_tool(POSTGRES_BIN / "postgres")
def test_postgresql_backend_stacks_are_complete(sonde: Sonde, shared_directory: Path) -> None:
    database_user = Sonde(shared_directory, privileged=False)  # PostgreSQL cannot run as root
    address_options = "-h", "127.0.0.1", "-p", find_free_port()
    pgbench = POSTGRES_BIN / "pgbench", *address_options, "-U", "test", "postgres"
    assert database_user.run_command(POSTGRES_BIN / "initdb", "--no-sync", "-D", "db", "-U",
                                     "test").status == 0
    with database_user.spawn(POSTGRES_BIN / "postgres", "-D", "db", "-F", "-k", "",
                             *address_options) as server:
        wait_until(lambda: database_user.run_command(*pgbench, "-i").status == 0)
        sonde.run("record", "-F", "3000", "-p", str(server.pid), "--", *pgbench, "-c", "4",
                  "-t", "500")
        server.terminate()
        server.wait(TIMEOUT_S)
    assert_stacks_complete(sonde)
    assert sonde.read_stacks().filter_matching(";PostmasterMain;.*;PostgresMain;").total() >= 100
