"""Tests hybrid and uncore PMUs, with a sysfs fixture and the emulation of fake_pmu.c."""

import json
import os
from typing import Any

import pytest

from support import Argument, CommandResult, Programs, Sonde

pytestmark = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                reason="the emulated machine needs CPUs 0 and 1")

INTEL_FILES = {
    "cpu_core/type": "4", "cpu_core/cpus": "0", "cpu_atom/type": "21", "cpu_atom/cpus": "1",
    **{f"{pmu}/{name}": content for pmu in ("cpu_core", "cpu_atom") for name, content in
       (("format/event", "config:0-7"), ("events/cpu-cycles", "event=0x3c"))},
    "power/type": "22", "power/cpumask": "0", "power/format/event": "config:0-7",
    "power/events/energy-pkg": "event=0x02", "power/events/energy-pkg.unit": "Joules",
    "power/events/energy-pkg.scale": "2.3283064365386962890625e-10",
}
ARM_FILES = {"big/type": "20", "big/cpus": "0", "little/type": "21", "little/cpus": "1"}


class Machine:
    """Runs sonde in a mount namespace whose sysfs describes the PMUs of the machine `name`."""

    def __init__(self, sonde: Sonde, programs: Programs, name: str) -> None:
        self.sonde = sonde
        for path, content in (ARM_FILES if "arm" in name else INTEL_FILES).items():
            file = sonde.directory / "devices" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content + "\n")
        self._prefix: list[Argument] = [
            "unshare", "--mount", "sh", "-c",
            'mount --bind devices /sys/bus/event_source/devices && exec "$@"', "sh", "env",
            f"LD_PRELOAD={programs.build('fake_pmu.c', '-shared', '-fPIC')}",
            "ASAN_OPTIONS=exitcode=99:verify_asan_link_order=0", f"FAKE_PMU_MACHINE={name}"]

    def run(self, *args: Argument, status: int = 0) -> CommandResult:
        return self.sonde.run(*args, status=status, command_prefix=self._prefix)

    def read_stat(self, *args: Argument) -> str:
        return self.run("stat", *args, "--", "true").stderr

    def count(self, *args: Argument) -> list[Any]:
        return json.loads(self.read_stat("--json", *args))["events"][1:]

    def read_opened_events(self) -> list[tuple[int, ...]]:
        """Returns the type, config, CPU and group membership of each hardware event."""
        lines = (self.sonde.directory / "opened_events").read_text().splitlines()
        return sorted({tuple(map(int, line.split())) for line in lines})


@pytest.fixture
def intel(root_sonde: Sonde, programs: Programs) -> Machine:
    return Machine(root_sonde, programs, "intel")


@pytest.mark.parametrize("name, running", [
    ("intel", 1), ("arm", 1), ("arm apple", 1), ("intel multiplexed", 0.5),
    ("arm multiplexed", 0.5)])
@pytest.mark.parametrize("options", [(), ("-a",)])
def test_stat_adds_counts_of_both_core_types(root_sonde: Sonde, programs: Programs, name: str,
                                             running: float, options: tuple[str, ...]) -> None:
    (cycles,) = Machine(root_sonde, programs, name).count("-e", "cycles", *options)
    assert (cycles["count"], cycles["running"]) == (1600, running)


def test_time_on_other_core_type_is_not_extrapolated(intel: Machine) -> None:
    events = intel.count("-e", "cpu_core/cycles/,cpu_atom/cpu-cycles/,cpu_atom/r3c/,bus-cycles")
    assert [event["count"] for event in events] == [1000, 600, 600, 1000]
    assert "on some CPUs only" in intel.read_stat("-e", "bus-cycles")


def test_raw_event_is_counted_for_each_core_type(intel: Machine) -> None:
    counts = {event["name"]: event["count"] for event in intel.count("-e", "r3c:u")}
    assert counts == {"cpu_core/r3c/:u": 1000, "cpu_atom/r3c/:u": 600}


def test_stat_of_process_counts_only_selected_cpus(intel: Machine) -> None:
    with intel.sonde.spawn("sleep", "60") as target:
        (cycles,) = intel.count("-e", "cycles", "-p", str(target.pid), "-C", "1")
    assert cycles["count"] == 600


@pytest.mark.parametrize("event, expected", [
    ("cycles", [(0, 0), (0, 1)]), ("r3c", [(4, 0), (21, 1)]), ("cpu_core/cycles/", [(0, 0)]),
    ("cpu_atom/cycles/", [(0, 1)]), ("cpu_atom/event=0x3c/", [(21, 1)])])
def test_record_opens_event_on_cpus_of_its_pmu(intel: Machine, event: str,
                                               expected: list[tuple[int, int]]) -> None:
    intel.run("record", "-e", event, "--", "true")
    assert [(type_, cpu) for type_, _, cpu, _ in intel.read_opened_events()] == expected


def test_record_restricts_ref_cycles_to_selected_cpus(intel: Machine) -> None:
    with intel.sonde.spawn("sleep", "60") as target:
        intel.run("record", "-e", "ref-cycles", "-p", str(target.pid), "-C", "1", "--", "true")
    assert intel.read_opened_events() == [(0, 9, 1, 0)]


def test_cpu_selection_without_the_pmu_is_an_error(intel: Machine) -> None:
    result = intel.run("stat", "-e", "cpu_atom/cycles/", "-C", "0", "--", "true", status=125)
    assert "none of the selected CPUs" in result.stderr


@pytest.mark.parametrize("options", [(), ("-a",)])
def test_uncore_event_is_counted_once_in_its_unit(intel: Machine, options: tuple[str, ...]) -> None:
    arguments = ("-e", "power/energy-pkg/", *options)
    (energy,) = intel.count(*arguments)
    assert (energy["count"], energy["unit"]) == (2.5, "Joules")
    assert "2.50,Joules,power/energy-pkg/,100.00" in intel.read_stat("-x,", *arguments)
    assert "2.50 Joules power/energy-pkg/ whole system" in " ".join(
        intel.read_stat(*arguments).split())


def test_invalid_cache_event_is_not_supported(intel: Machine) -> None:
    cache, cycles = intel.count("-e", "L1-icache-stores,cycles")
    assert (cache["supported"], cycles["count"]) == (False, 1600)


def test_unscheduled_event_has_no_count(root_sonde: Sonde, programs: Programs) -> None:
    machine = Machine(root_sonde, programs, "intel occupied")
    (cycles,) = machine.count("-e", "cycles")
    assert cycles["status"] == "not_scheduled" and "count" not in cycles
    assert "<not counted>,,cycles,0.00" in machine.read_stat("-x,", "-e", "cycles")


def test_braces_form_one_group_on_each_pmu(intel: Machine) -> None:
    intel.count("-e", "{cycles,task-clock,instructions},branches")
    assert [(config >> 32, config & 0xff, is_member)
            for _, config, _, is_member in intel.read_opened_events()] == [
        (4, 0, 0), (4, 1, 1), (4, 4, 0), (21, 0, 0), (21, 1, 1), (21, 4, 0)]


def test_oversized_group_is_an_error(intel: Machine) -> None:
    result = intel.run("stat", "-e", "{cycles,instructions,branches}", "--", "true", status=125)
    assert "split the group" in result.stderr


def test_list_shows_events_of_every_pmu(intel: Machine) -> None:
    rows = intel.run("list", "hardware", "cache", "pmu").stdout.splitlines()
    names = {row.split()[0] for row in rows}
    assert {"cycles", "bus-cycles", "cpu_atom/cpu-cycles/", "power/energy-pkg/"} <= names
    assert "L1-icache-stores" not in names


def test_list_names_the_cause_if_no_event_opens(root_sonde: Sonde, programs: Programs) -> None:
    result = Machine(root_sonde, programs, "no_perf_events").run("list", status=1)
    assert "has no perf events" in result.stderr
