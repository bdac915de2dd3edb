"""Real programs to profile. Each function prepares one and returns its command line."""

import os
import shutil
import subprocess
from collections.abc import Callable
from glob import glob

from .environment import CLEANUP_LIST, NOBODY, SETPRIV_NOBODY, UserContext

POSTGRES_BIN_DIRECTORY = "/usr/lib/postgresql/15/bin"
JVM_FLAGS = ("-J-XX:+PreserveFramePointer", "-J-XX:+UnlockDiagnosticVMOptions",
             "-J-XX:+DumpPerfMapAtExit")

Command = tuple[str, ...]
Workload = Callable[[UserContext], Command]


def prepare_initdb(user: UserContext) -> Command:
    """PostgreSQL creates a database cluster, in less than a second."""
    cluster_directory = user.home.parent / "cluster"
    shutil.rmtree(cluster_directory, ignore_errors=True)
    cluster_directory.mkdir(0o700)
    if os.geteuid() == 0:
        os.chown(cluster_directory, NOBODY, NOBODY)
    return (*(SETPRIV_NOBODY if user.is_root else ()), f"{POSTGRES_BIN_DIRECTORY}/initdb",
            "--no-sync", "-U", "bench", "-D", str(cluster_directory))


def prepare_link(user: UserContext) -> Command:
    """Debian's gold, a C++ program with full debug information, links LLVM."""
    # Debian's compiler driver selects Debian's gold, whose debug information is installed.
    return ("g++-12", "-fuse-ld=gold", "-shared", "-o", str(user.home / "llvm.so"),
            "-Wl,--icf=all,--gc-sections,-O2,--allow-multiple-definition,--whole-archive",
            *sorted(glob("/usr/lib/llvm-14/lib/libLLVM[A-Z]*.a")), "-Wl,--no-whole-archive")


def prepare_jdeps(_: UserContext) -> Command:
    """jdeps analyzes Java's own modules."""
    return ("sh", "-c", f'echo /tmp/perf-$$.map >>{CLEANUP_LIST}; exec "$@"', "-",
            "jdeps", *JVM_FLAGS, "-verbose", "--recursive", "--module", "java.desktop")


def prepare_kernel_build(user: UserContext, duration_s: int = 8) -> Command:
    """The first `duration_s` seconds of a parallel build of Linux."""
    source_directory = user.home.parent / "linux-source-6.1"
    configured_directory = user.home / "linux-configured"
    if not source_directory.exists():
        subprocess.run(["tar", "xf", f"/usr/src/{source_directory.name}.tar.xz"],
                       cwd=source_directory.parent, check=True)
    # Linux 6.1 does not compile as C23, which is the default of GCC 16.
    make = ("make", "-s", "-C", str(source_directory), f"-j{os.cpu_count()}",
            f"O={user.home}/linux", "KCFLAGS=-g", "CC=gcc-12", "HOSTCC=gcc-12")
    shutil.rmtree(user.home / "linux", ignore_errors=True)
    if configured_directory.exists():
        user.run_command("cp", "-a", configured_directory.name, "linux")
    else:
        user.run_command(*make, "defconfig")
        user.run_command(*make, "prepare")
        user.run_command("cp", "-a", "linux", configured_directory.name)
    return "sh", "-c", f'timeout {duration_s} "$@" || test $? = 124', "-", *make
