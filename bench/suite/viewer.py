"""Measures the web page of a million samples, in headless Chromium."""

import os
from collections.abc import Iterator
from statistics import median

from selenium.webdriver import Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service

from .environment import BenchmarkEnvironment
from .profilers import Sonde
from .table import MetricRow

WAIT_FOR_GRAPH = """const done = arguments[0], poll = () => performance.getEntriesByName(
    "shown").length ? requestAnimationFrame(() => done(performance.now()))
    : setTimeout(poll, 5); poll();"""
TIME_ACTION = """const done = arguments[0], start = performance.now(); %s;
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));"""
ACTIONS = {
    "zoom": """for (const key of ["ArrowDown", "Enter"])
        document.getElementById("graph").dispatchEvent(new KeyboardEvent("keydown", { key }))""",
    "search": """document.getElementById("search").value = "tree";
        document.getElementById("search").dispatchEvent(new Event("input"))""",
    "invert": """document.getElementById("inverted").click()""",
}


def measure_web_page(environment: BenchmarkEnvironment) -> Iterator[MetricRow]:
    """The page of a million samples: exporting it, loading it and interacting with it."""
    user = environment.current_user
    user.run_command("sonde", "record", "-F", "25000", "--", "node", "churn.js",
                     "1" if environment.is_quick else "42")
    subject = f"{Sonde(user).count_samples().stored:,} samples"
    export = "sonde", "export", "--format", "html", "-o", "page.html"
    times_ms = {"export": [1e3 * user.run_command(*export).wall_s
                           for _ in range(environment.run_count)]}
    options = ChromeOptions()
    for flag in ("--headless", "--disable-background-networking", "--window-size=1600,1000",
                 *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)  # type: ignore[no-untyped-call]
    scripts = {"first graph": WAIT_FOR_GRAPH,
               **{name: TIME_ACTION % action for name, action in ACTIONS.items()}}
    with Chrome(service=Service("chromedriver"), options=options) as browser:
        for _ in range(environment.run_count):
            browser.get("about:blank")
            browser.get((user.home / "page.html").as_uri())
            for name, script in scripts.items():
                times_ms.setdefault(name, []).append(browser.execute_async_script(script))
    for name, runs_ms in times_ms.items():
        yield MetricRow(f"{subject}, web page: {name}, ms", environment.current_user_name,
                        median(runs_ms))
