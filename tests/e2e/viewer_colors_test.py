"""Tests that the viewer takes its colors from enum values, and not from message text."""

import json
from pathlib import Path

import pytest

from support import Sonde, requires_tool
from viewer_test import Browser, chromium, read_description_json  # noqa: F401 (a fixture)

pytestmark = requires_tool("chromedriver")


def replace_messages(page: Path, text: str) -> None:
    """Sets the quality summary and the text of each change in `page` to `text`."""
    original_json = read_description_json(page)
    description = json.loads(original_json)
    description["quality"]["summary"] = text
    for change in description["changes"].values():
        change["text"] = text
    page.write_text(page.read_text().replace(original_json, json.dumps(description)))


@pytest.mark.parametrize("folded, text, expected_class", [
    ("app;work 100\n", "reworded", "clean"),
    ("app;[truncated: overload];work 100\n", "not clean", "")])
def test_level_sets_color(unprivileged_sonde: Sonde, chromium: Browser, folded: str,  # noqa: F811
                          text: str, expected_class: str) -> None:
    page = unprivileged_sonde.directory / "page.html"
    unprivileged_sonde.run("export", "--format", "html", "-i", "-", "-o", page, stdin=folded)
    replace_messages(page, text)
    chromium.open_page(page)
    assert chromium.get_element("#quality").text == text
    assert chromium.get_element("#quality").get_attribute("class") == expected_class


def test_direction_sets_hue(unprivileged_sonde: Sonde, chromium: Browser) -> None:  # noqa: F811
    page = unprivileged_sonde.directory / "page.html"
    (unprivileged_sonde.directory /
     "before").write_text("app;up 200\napp;down 900\napp;same 2000\n")
    (unprivileged_sonde.directory / "after").write_text("app;up 900\napp;down 200\napp;same 2000\n")
    unprivileged_sonde.run("diff", "before", "after", "--html", page)
    replace_messages(page, "reworded")
    chromium.open_page(page)
    hues = chromium.execute_script("""return (async () => {
        const { decodeProfile } = await import("#model/decode.js");
        const { getFrameHue } = await import("#util/color.js");
        const getText = (id) => document.getElementById(id).textContent;
        const profile = await decodeProfile(getText("description"), getText("columns"));
        return ["up", "down", "same"].map(
            (name) => getFrameHue(profile, 2 * profile.names.indexOf(name), "kind"));
    })()""")
    red_hue, blue_hue, no_hue = 4, 214, -1
    assert hues == [red_hue, blue_hue, no_hue]
