"""Tests that the text readers keep every sample and frame, whatever the names and fields are."""

import itertools
import random

import pytest

from support import Sonde, requires_tool

THREAD_NAMES = ["# worker", "#", "worker 1", "a 12345", "a 1.5: b", "1 1.000000: x", "x 12345 y:",
                "[001]", "pool U", "abc", "a (b)", "io_[k]", "|4", "12345", "# arch : x"]
SYMBOL_NAMES = ["add", "f 1", "# f", "f(int)", "f (x)", "f (", "f)", "[f]", "f_[k]", "f_[j]",
                "a insn: 75", "size 4K", "operator[]", "f (/app/x.js:1)", "f 1.5: g", "a\\x20b"]
IMAGE_PATHS = ["/bin/app", "/a b/app", "/a (b/app", "/a)/app", "/app (deleted)",
               "/srv/vmlinux-tool", "/srv/a.ko", "/srv/jitted-app", "/anon_app"]


def write_input(sonde: Sonde, text: str, encoding: str = "utf-8") -> str:
    (sonde.directory / "input").write_bytes(text.encode(encoding))
    return "input"


def read_folded_lines(sonde: Sonde, text: str, encoding: str = "utf-8") -> list[str]:
    """Imports `text`, which must cause no message, and returns its sorted folded stacks."""
    result = sonde.run("export", "--format", "folded", "-i", write_input(sonde, text, encoding))
    assert not result.stderr
    return sorted(result.stdout.splitlines())


def escape_label(name: str) -> str:
    return name.replace("\\x20", "\\x5cx20").replace("_[", "\\x5f[")


def generate_script(seed: int, has_callchains: bool, has_time: bool) -> tuple[str, list[str]]:
    """Returns text in the layout of perf script, and its expected folded stacks."""
    rng = random.Random(seed)
    text, expected = "", []
    for index, (comm, leaf) in enumerate(itertools.product(THREAD_NAMES, SYMBOL_NAMES)):
        if not has_time and "." in comm:
            continue
        symbols = [leaf, *rng.choices(SYMBOL_NAMES, k=rng.randrange(3) if has_callchains else 0)]
        frames = [f"{rng.randrange(1, 1 << 40):16x} {symbol}+0x1 ({rng.choice(IMAGE_PATHS)})"
                  for symbol in symbols]
        time = f"{rng.choice([7, 71234]):5}.{index:06}: " if has_time else ""
        fields = f" {rng.choice([7, 4107, 1234567]):5} {time}{1000:10} cycles: "
        if has_callchains:
            text += comm + fields + "\n" + "".join(f"\t{frame}\n" for frame in frames) + "\n"
        else:
            text += f"{comm:>16}{fields} {frames[0]}\n"
        expected.append(";".join(map(escape_label, [comm, *reversed(symbols)])) + " 1")
    return text, sorted(expected)


@pytest.mark.parametrize("has_time", [True, False])
@pytest.mark.parametrize("has_callchains", [True, False])
def test_any_names_survive_script_and_folded(unprivileged_sonde: Sonde, has_callchains: bool,
                                             has_time: bool) -> None:
    for seed in range(3):
        text, expected = generate_script(seed, has_callchains, has_time)
        assert read_folded_lines(unprivileged_sonde, text) == expected
        own_script = unprivileged_sonde.run("script", "-i", "input").stdout
        assert read_folded_lines(unprivileged_sonde, own_script) == expected
        assert read_folded_lines(unprivileged_sonde, "\n".join(expected)) == expected


@pytest.mark.parametrize("text", [
    "app;[truncated: page absent];leaf 1\n",
    "# worker;[no frames] 1\n# worker;[truncated: bad frame];[invalid 0xdead] 1\n",
    "app;[no frames] 1\napp;compiled_[j];read_[k] 1\n",
    "a 1 1.5: b;[no frames] 1\n"])
def test_folded_stacks_survive_script(unprivileged_sonde: Sonde, text: str) -> None:
    assert read_folded_lines(unprivileged_sonde, text) == text.splitlines()
    for _ in range(2):
        script = unprivileged_sonde.run("script", "-i", "input").stdout
        assert read_folded_lines(unprivileged_sonde, script) == text.splitlines()


def test_names_that_end_in_numbers_are_no_second_count(unprivileged_sonde: Sonde) -> None:
    script = "app 1 1.0: cycles:\n\t10 job 1 (/app)\n\napp 1 2.0: cycles:\n\t20 job 2 (/app)\n"
    folded = read_folded_lines(unprivileged_sonde, script)
    assert folded == ["app;job\\x201 1", "app;job\\x202 1"]
    assert read_folded_lines(unprivileged_sonde, "\n".join(folded)) == folded
    assert "two numbers" in unprivileged_sonde.run(
        "info", "-i", write_input(unprivileged_sonde, "job 1 5\njob 2 7\n")).stderr


def test_empty_names_and_stacks_are_kept(unprivileged_sonde: Sonde) -> None:
    assert read_folded_lines(unprivileged_sonde, "a;;b 2\n 3\n") == ["[no frames] 3",
                                                                     "a;[unknown];b 2"]


def test_single_frame_is_not_written_as_comment(unprivileged_sonde: Sonde) -> None:
    assert read_folded_lines(unprivileged_sonde, "# total 9\n\\x23 f 2\n") == ["\\x23 f 2"]


def test_samples_without_any_header_field_are_kept(unprivileged_sonde: Sonde) -> None:
    text = f" {0x1187:16x} add\n {0x1187:16x} add\n {0xffffffff81000010:16x} read\n"
    assert read_folded_lines(unprivileged_sonde, text) == ["add 2", "read_[k] 1"]


def test_concatenated_files_may_each_have_byte_order_mark(unprivileged_sonde: Sonde) -> None:
    assert read_folded_lines(unprivileged_sonde, "\ufeffa;b 1\n\ufeffa;b 2\n") == ["a;b 3"]


def test_parentheses_belong_to_symbol_without_dso_field(unprivileged_sonde: Sonde) -> None:
    text = "app 1 1.0: cycles:\n\tffffffff81000010 read\n\t10 run (a.py)\n\t20 main\n"
    assert read_folded_lines(unprivileged_sonde, text) == ["app;main;run (a.py);read_[k] 1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saved_text_equals_clean_text(unprivileged_sonde: Sonde, encoding: str) -> None:
    script, expected = generate_script(0, has_callchains=True, has_time=True)
    for text in script, "app;main 1\napp;main;leaf 2\n":
        saved = "\n# exported by a tool; version 2\n\n" + text + "\n\n"
        assert read_folded_lines(unprivileged_sonde, saved.replace("\n", "\r\n"),
                                 encoding) == read_folded_lines(unprivileged_sonde, text)


EXTRA_FIELDS = ["pid", "misc", "tod", "addr", "srcline", "srccode", "iregs", "uregs", "data_src",
                "weight", "ins_lat", "insn", "insnlen", "phys_addr", "data_page_size",
                "code_page_size", "flags"]
OPTIONAL_FIELDS = ["tid", "cpu", "time", "period", "event", "symoff", "dso"]


@requires_tool("perf")
@pytest.mark.parametrize("callchain_options", [[], ["-g"]], ids=["leaves", "callchains"])
def test_any_perf_script_fields_give_same_stacks(root_sonde: Sonde,
                                                 callchain_options: list[str]) -> None:
    root_sonde.record_with_perf(
        "-e", "page-faults", "-c", "5", "-k", "mono", "-d", "-W", "--phys-data", "--sample-cpu",
        "--data-page-size", "--code-page-size", "--intr-regs", "--user-regs", *callchain_options,
        "true")

    def read_stacks(fields: list[str]) -> list[str]:
        result = root_sonde.run_command("perf", "script", "-i", "perf.data", "--no-inline", "-F",
                                        ",".join(["comm", "ip", "sym", *fields]))
        assert result.status == 0, result.stderr
        return read_folded_lines(root_sonde, result.stdout)

    rng = random.Random(1)
    selections = [OPTIONAL_FIELDS + [field] for field in EXTRA_FIELDS] + [["dso"], []]
    selections += [rng.sample(OPTIONAL_FIELDS, 4) + rng.sample(EXTRA_FIELDS, 4) for _ in range(12)]
    expected = {has_dso: read_stacks(["tid", "time", "event"] + ["dso"] * has_dso)
                for has_dso in (False, True)}
    assert expected[True] and all(line.startswith("true;") for line in expected[True])
    for fields in selections:
        assert read_stacks(fields) == expected["dso" in fields], fields
