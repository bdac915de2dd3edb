"""Tests the web viewer and the SVG and speedscope exports in headless Chromium."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

from support import (INJECTION_NAMES, NODE_MODULES, Argument, Programs, Sonde, requires_tool,
                     wait_until)

pytestmark = requires_tool("chromedriver")

FOLDED = "main;parse 300\nmain;parse;lex 500\nmain;emit 200\n"


class Browser(Chrome):
    def open_page(self, file: Path, fragment: str = "") -> None:
        self.get("about:blank")
        self.get(file.as_uri() + fragment)
        wait_until(lambda: self.execute_script(
            "return performance.getEntriesByName('shown').length"))

    def get_element(self, selector: str) -> WebElement:
        return self.find_element(By.CSS_SELECTOR, selector)

    def get_text(self, selector: str) -> str:
        return self.find_element(By.CSS_SELECTOR, selector).text

    def press_keys(self, *keys: str) -> None:
        ActionChains(self).send_keys(*keys).perform()

    def get_table_rows(self) -> list[tuple[str, str]]:
        """Returns the name and the self percentage of each row of the function table."""
        rows = (row.text.split() for row in self.find_elements(By.CSS_SELECTOR, "#table tbody tr"))
        return [(cells[-1], cells[0]) for cells in rows]

    def get_sample_count(self) -> int:
        return int(self.get_text("#summary").split()[0].replace(",", ""))


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    options = ChromeOptions()
    for flag in ("--headless --disable-gpu --no-first-run --disable-background-networking "
                 "--disable-component-update --disable-sync --window-size=1300,800").split():
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with Browser(service=Service(shutil.which("chromedriver")), options=options) as browser:
        yield browser


@pytest.fixture
def browser(chromium: Browser) -> Iterator[Browser]:
    yield chromium
    assert not [line for line in chromium.get_log("browser") if line["level"] == "SEVERE"]


def export_page(sonde: Sonde, folded: str | None, format_name: str = "html",
                *options: Argument) -> Path:
    sonde.run("export", "--format", format_name, "-o", f"page.{format_name}", *options,
              *(["-i", "-"] if folded else []), stdin=folded or "")
    return sonde.directory / f"page.{format_name}"


def read_description_json(page: Path) -> str:
    [text] = re.findall(r'<script id="description"[^>]*>(.*?)</script>', page.read_text())
    return text


def test_keys_zoom_and_url_restores_state(unprivileged_sonde: Sonde, browser: Browser) -> None:
    page = export_page(unprivileged_sonde, FOLDED)
    browser.open_page(page)
    browser.press_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert browser.get_text("#status").startswith("80.0% (77.4–82.4) · 800 · parse")
    assert re.search(r"Callers\n80.0%\smain\nCallees\n50.0%\slex", browser.get_text("#details"))
    browser.press_keys("t", "/", "lex")
    assert browser.get_text("#matched") == "50.0% match"

    theme = browser.get_element("html").get_attribute("data-theme")
    browser.open_page(page, "#" + browser.current_url.split("#")[1])
    assert browser.get_text("#matched") == "50.0% match" and "zoom=" in browser.current_url
    assert browser.get_element("html").get_attribute("data-theme") == theme
    browser.press_keys(Keys.ESCAPE, Keys.ESCAPE, "i", Keys.DOWN)
    assert browser.get_text("#status").startswith("50.0%")


def test_page_without_samples_opens(unprivileged_sonde: Sonde, browser: Browser) -> None:
    browser.open_page(export_page(unprivileged_sonde, FOLDED, "html", "--focus", "absent"),
                      "#view=table")
    assert (browser.get_sample_count(), browser.get_table_rows()) == (0, [])


def test_invalid_url_values_select_defaults(unprivileged_sonde: Sonde, browser: Browser) -> None:
    page = export_page(unprivileged_sonde, FOLDED)
    browser.open_page(page, "#view=x&kind=x&threads=9&span=2_1&symbol=99")
    assert browser.get_element("#graph").is_displayed() and browser.get_sample_count() == 1000


def test_arrow_keys_switch_tabs(unprivileged_sonde: Sonde, browser: Browser) -> None:
    browser.open_page(export_page(unprivileged_sonde, FOLDED))
    browser.get_element("#flame-tab").send_keys(Keys.RIGHT)
    panel_id = browser.get_element("[role=tab][aria-selected=true]").get_attribute("aria-controls")
    assert panel_id == "table" and browser.get_element("#table[role=tabpanel]").is_displayed()


@pytest.mark.parametrize("marker, expected_message", [
    ('"imports":', "the file is truncated"),
    ('"names":', "Cannot load the profile"),
    ('type="application/octet-stream">', "Cannot load the profile: the column data")])
def test_truncated_page_displays_error(unprivileged_sonde: Sonde, browser: Browser, marker: str,
                                       expected_message: str) -> None:
    page = export_page(unprivileged_sonde, FOLDED)
    html = page.read_text()
    page.write_text(html[:html.index(marker) + len(marker) + 8])
    browser.get(page.as_uri())
    wait_until(lambda: expected_message in browser.get_text("#load-status"))


def test_header_click_sorts_table(unprivileged_sonde: Sonde, browser: Browser) -> None:
    browser.open_page(export_page(unprivileged_sonde, FOLDED), "#view=table")
    assert browser.get_table_rows() == [("lex", "50.0%"), ("parse", "30.0%"), ("emit", "20.0%"),
                                        ("main", "0.00%")]
    browser.get_element("th.total button").click()
    assert [name for name, _ in browser.get_table_rows()] == ["main", "parse", "lex", "emit"]


def test_timeline_selection_matches_report(sonde: Sonde, programs: Programs,
                                           browser: Browser) -> None:
    sonde.record(programs.build("threads.c"))
    page = export_page(sonde, None)
    browser.open_page(page, "#view=table")
    total_sample_count = browser.get_sample_count()
    assert total_sample_count == sonde.read_info()["samples"]
    ActionChains(browser).drag_and_drop_by_offset(browser.get_element("#tracks"), 200, 0).perform()
    span_sample_count = browser.get_sample_count()
    [span_text] = parse_qs(urlsplit(browser.current_url).fragment)["span"]
    start, end = map(float, span_text.split("_"))
    assert 0.45 < start < end < 0.75

    # The page's span is a fraction of the recording, whereas `--time N%` is a fraction of the time
    # from the first to the last sample. Absolute timestamps mean the same to both.
    description = json.loads(read_description_json(page))

    def format_timestamp(fraction: float) -> str:
        timestamp_ns = description["startTimestampNs"] + round(fraction * description["durationNs"])
        return f"{timestamp_ns // 10**9}.{timestamp_ns % 10**9:09}"

    def count_reported_samples(margin: float) -> int:
        span = f"{format_timestamp(start - margin)},{format_timestamp(end + margin)}"
        return json.loads(sonde.run("report", "--json", "--time", span).stdout)["samples"]

    # The page truncates each timestamp to a time step, which moves it by less than two steps.
    margin = 2 / description["timeStepCount"]
    assert count_reported_samples(-margin) <= span_sample_count <= count_reported_samples(margin)

    browser.get_element("#reset").click()
    thread = browser.get_element("#threads button")
    thread.click()
    report = sonde.run("report", "--json", "--tid", thread.text.split()[-1]).stdout
    assert browser.get_sample_count() == json.loads(report)["samples"] < total_sample_count


def test_page_shows_hot_lines_and_ledger(root_sonde: Sonde, programs: Programs,
                                         browser: Browser) -> None:
    root_sonde.record(programs.build("chain.c"))
    for options, shows_source in ((), True), (("--no-source",), False):
        page = export_page(root_sonde, None, "html", *options)
        browser.open_page(page, "#view=table&search=^spin$")
        browser.get_element("#table tbody tr").click()
        assert "spin.h:" in browser.get_text("#details")
        assert bool(browser.get_text("#details code")) == shows_source
    browser.press_keys("3")
    assert "stacks complete" in browser.get_text("#ledger")


def test_time_kind_filter_matches_report(root_sonde: Sonde, programs: Programs,
                                         browser: Browser) -> None:
    root_sonde.run("record", "--off-cpu", "--", programs.build("sleeper.c"), "10", "5000")
    page = export_page(root_sonde, None)
    for kind, options in ("on", ["--on-cpu"]), ("blocked", ["--event", "blocked"]), ("all", []):
        browser.open_page(page, f"#kind={kind}")
        report = root_sonde.run("report", "--json", *options).stdout
        assert browser.get_sample_count() == json.loads(report)["samples"]


def test_diff_marks_only_significant_changes(unprivileged_sonde: Sonde, browser: Browser) -> None:
    (unprivileged_sonde.directory / "before").write_text(FOLDED)
    (unprivileged_sonde.directory /
     "after").write_text("main;parse 305\nmain;parse;lex 495\nmain;emit 600\n")
    unprivileged_sonde.run("diff", "before", "after", "--html", "diff.html")
    browser.open_page(unprivileged_sonde.directory / "diff.html", "#view=table")
    assert [line.split()[-1] for line in browser.get_text("#table tbody").splitlines()
            if re.search("grew|shrank", line)] == ["emit"]
    assert browser.get_sample_count() == 1400
    browser.open_page(unprivileged_sonde.directory / "diff.html", "#side=before")
    assert browser.get_sample_count() == 1000


def test_markup_in_names_is_escaped(unprivileged_sonde: Sonde, browser: Browser) -> None:
    folded = "".join(f"main;{name} 10\n" for name in INJECTION_NAMES)
    browser.open_page(export_page(unprivileged_sonde, folded), "#view=table")
    for name in INJECTION_NAMES:
        assert name.replace("\x1b", r"\x1b") in browser.get_text("#table")
    assert "hacked" not in browser.title
    browser.get(export_page(unprivileged_sonde, folded, "svg").as_uri())
    assert INJECTION_NAMES[0] in browser.execute_script(
        "return document.documentElement.textContent")
    assert "hacked" not in browser.title


def test_click_zooms_svg(unprivileged_sonde: Sonde, browser: Browser) -> None:
    browser.get(export_page(unprivileged_sonde, FOLDED, "svg").as_uri())
    box = browser.get_element("g > svg[width='20.0000%']")
    box.find_element(By.TAG_NAME, "rect").click()
    assert box.get_dom_attribute("width") == "100%"


@requires_tool(NODE_MODULES / "speedscope")
def test_speedscope_opens_its_export(unprivileged_sonde: Sonde, browser: Browser) -> None:
    browser.get((NODE_MODULES / "speedscope/dist/release/index.html").as_uri())
    wait_until(lambda: browser.find_elements(By.ID, "file"))
    browser.get_element("#file").send_keys(
        str(export_page(unprivileged_sonde, FOLDED, "speedscope")))
    wait_until(lambda: "Sandwich" in browser.get_text("body"))
    browser.press_keys("3")
    wait_until(lambda: "lex" in browser.get_text("body"))
    assert re.search(r"1,000 \(100%\)\s+0 \(.*\)\s+main", browser.get_text("body"))
    assert re.search(r"800 \(80%\)\s+300 \(30%\)\s+parse", browser.get_text("body"))


def test_view_opens_a_browser_but_not_over_ssh(unprivileged_sonde: Sonde) -> None:
    # The opener inherits sonde's standard output, which `run` reads until every writer closes it.
    opener = unprivileged_sonde.directory / "opener"
    opener.write_text('#!/bin/sh\nhead -1 "$1"\n')
    opener.chmod(0o755)
    page = unprivileged_sonde.directory / "profile.html"
    ssh_result = unprivileged_sonde.run(
        "view", "-i", "-", stdin=FOLDED,
        command_prefix=["env", f"BROWSER={opener}", "SSH_CONNECTION=1"])
    assert ssh_result.stdout == f"{page}\n" and page.is_file(
    ) and "any browser" in ssh_result.stderr
    local_result = unprivileged_sonde.run("view", "-i", "-", stdin=FOLDED,
                                          command_prefix=["env", f"BROWSER={opener}"])
    assert (local_result.stdout, local_result.stderr) == (f"{page}\n<!doctype html>\n", "")
