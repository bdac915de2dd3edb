"""Tests the stacks of threads and processes that have just been created."""

import pytest

from support import Programs, Sonde


@pytest.mark.parametrize("link_flags", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("method", ["pthread", "clone", "vfork", "posix_spawn"])
def test_first_instructions_are_not_an_invalid_frame(root_sonde: Sonde, programs: Programs,
                                                     method: str, link_flags: list[str]):
    root_sonde.run("record", "-F", "5000", "--", programs.build("new_tasks.c", *link_flags), method)
    stacks = root_sonde.read_stacks()
    assert stacks.filter_matching(r"ret_from_fork").total() > 0
    assert not stacks.filter_matching(r"\[invalid|\[truncated.*ret_from_fork")
