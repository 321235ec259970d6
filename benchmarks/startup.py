"""Start-up latency: `--help`, the server's link, and each demo's first figure."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.harness import Row, format_duration, time_best_run, time_once
from fcdash.datasets.simulations import DEMOS
from tests.browser.driver import Dashboard, Server, launch_browser

HELP_SECONDS, CLUSTER_SECONDS = 0.5, 5


def time_first_figure(browser, demo):
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home, "log"), home=home) as server,
        Dashboard(browser, server) as dashboard,
    ):
        page = dashboard.open().page
        time.sleep(2)  # a user reads the page

        def open_demo():
            page.get_by_role("button", name=demo.title).click()
            page.locator('[data-kind="plot"][data-state="drawn"] .main-svg').first.wait_for()

        return time_once(open_demo)


def measure_rows():
    command = [sys.executable, "-m", "fcdash", "--help"]
    elapsed_seconds, _ = time_best_run(
        lambda: subprocess.run(command, capture_output=True, check=True)
    )
    yield Row(
        "`fcdash --help`",
        format_duration(elapsed_seconds),
        goal="0.5 s",
        met=elapsed_seconds < HELP_SECONDS,
    )
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        with Server(Path(directory, "log")):
            elapsed_seconds = time.perf_counter() - start
    yield Row("`fcdash` to its link", format_duration(elapsed_seconds))
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        for name, demo in DEMOS.items():
            elapsed_seconds = time_first_figure(browser, demo)
            goal = ("5 s", elapsed_seconds < CLUSTER_SECONDS) if name == "impairment" else ()
            yield Row(
                f"Click to first figure, the {name} demo",
                format_duration(elapsed_seconds),
                "",
                "",
                *goal,
            )
