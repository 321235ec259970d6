"""From a finished result to the manuscript's files, on the page and in Python."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import fcdash
from benchmarks.cohorts import write_cohort
from benchmarks.harness import Row, format_duration, time_once
from benchmarks.scale import SHAPES
from fcdash.study import workspace
from tests.browser.driver import Dashboard, Server, launch_browser

SCAN_COUNTS = 60, 132, 1000
PINS = {"subtypes": ["Map of scans", "Choice of k"], "density": ["Reachability plot"]}


def time_page(study_id, log):
    """Return the seconds of the slowest pin, and of Download everything."""
    with (
        sync_playwright() as playwright,
        Server(log) as server,
        Dashboard(launch_browser(playwright), server) as dashboard,
    ):
        dashboard.context.set_default_timeout(120_000)
        pin_seconds = []
        for page, titles in PINS.items():
            dashboard.open(page, study=study_id)
            pin_seconds += [time_once(lambda title=title: dashboard.pin(title)) for title in titles]
        dashboard.go_to_page("Report")
        return max(pin_seconds), time_once(lambda: dashboard.download("Download everything"))


def measure_size(scan_count, directory):
    study_id = workspace.create_study(**write_cohort(directory, scan_count, *SHAPES[scan_count]))
    pin_seconds, download_seconds = time_page(study_id, directory / "log")
    result = fcdash.find_clusters(fcdash.open_study(study_id))
    assert result.tables
    return {
        "Pin a figure": pin_seconds,
        "Download everything, three figures": download_seconds,
        "Save subtypes": time_once(lambda: result.save(directory / "html")),
        "Save subtypes with PDF figures": time_once(lambda: result.save(directory / "pdf", "pdf")),
    }


def measure_rows():
    for scan_count in SCAN_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            for work, seconds in measure_size(scan_count, Path(directory)).items():
                yield Row(f"{work}, {scan_count:,} scans", format_duration(seconds))
