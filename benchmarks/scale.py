"""Each analysis with its defaults, through Python, the command and the page, at several sizes.

Every cold run has a new process and an empty cache. A warm run repeats it: in the same Python
process, as a second command, or by reloading the page. Python's time is for the result and all its
tables, once the study is loaded. The command's includes starting, reading every file and writing
every table and figure. The page's runs from a link on the Connectivity page, which has cached the
connectivity, to its first panel, final or partial, and to its last.

`python -m benchmarks.scale 132 python density states` runs only these sizes, interfaces and
analyses. The rows replace their predecessors in docs/performance.csv.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

import fcdash
from benchmarks.cohorts import write_cohort, write_table
from benchmarks.harness import time_once, update_csv, use_empty_workspace
from fcdash.runtime.settings import get_settings
from fcdash.study import workspace
from tests.browser.driver import Dashboard, Server, launch_browser

RESULTS = Path(__file__).parents[1] / "docs/performance.csv"
SHAPES = {  # scans: regions and volumes, or rows: features
    60: (400, 1200),
    132: (200, 135),
    1000: (200, 180),
    1500: (200, 300),
    3000: (47, 160),
    10_000: (68,),
    20_000: (1485,),
}
RUNS = {  # name: the analysis, its keywords, and its page and tab
    "connectivity": ("connectivity", {}, "connectivity", None),
    "describe_sample": ("describe_sample", {}, "sample", None),
    "contrast": ("contrast", {}, "statistics", None),
    "nbs": ("contrast", {"correction": "nbs"}, "statistics", None),
    "density": ("density", {}, "density", None),
    "dynamic": ("density", {"measure": "dynamic"}, "density", None),
    "verdict": ("verdict", {}, "density", None),
    "robustness": ("robustness", {}, "robustness", None),
    "hierarchy": ("hierarchy", {}, "hierarchy", None),
    "find_clusters": ("find_clusters", {}, "subtypes", None),
    "replicate_clusters": ("replicate_clusters", {}, "subtypes", "replication"),
    "run_multiverse": ("run_multiverse", {}, "subtypes", "multiverse"),
    "estimate_power": ("estimate_power", {}, "subtypes", "power"),
    "reliability": ("reliability", {}, "reliability", None),
    "states": ("states", {}, "states", None),
    "classify": ("classify", {}, "classification", None),
    "predict_outcome": ("predict_outcome", {"label": "age"}, "classification", None),
    "apply_model": ("apply_model", {}, "classification", "apply"),
    "classify_states": ("classify_states", {}, "classification", "subsets"),
}
SERIES_RUNS = "connectivity", "nbs", "dynamic", "states", "classify_states"
REFUSED_RUNS = {(60, "replicate_clusters")}  # 30 people are too few
DRAWN_PANEL = '[data-section]:is([data-state="drawn"], [data-state="partial"])'
NAVIGATE_SCRIPT = f"""async ([page, view]) => {{
const start = performance.now();
const isVisible = (element) => element.checkVisibility({{ visibilityProperty: true }});
const setTime = () => (window.firstPaintMs ??= performance.now() - start);
new MutationObserver((records) => {{
  if (records.some(({{ target }}) => isVisible(target) && target.matches('{DRAWN_PANEL}')))
    requestAnimationFrame(() => setTimeout(setTime));
}}).observe(document, {{ subtree: true, attributeFilter: ["data-state"] }});
(await import("/assets/js/view.js")).navigate(page, view);
}}"""
START_BUTTON = '.answer [data-state="unconfirmed"] button:visible'


@contextmanager
def watch_memory(pid, peaks):
    """Add the most that a process and its children held at once, in GB, to `peaks`."""
    done, process = threading.Event(), psutil.Process(pid)

    def poll_memory():
        while not done.wait(0.1):
            with suppress(psutil.Error):
                family = process, *process.children(recursive=True)
                peaks.append(sum(member.memory_info().rss for member in family) / 1e9)

    (watcher := threading.Thread(target=poll_memory)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def time_twice(function):
    return {"cold_seconds": time_once(function), "warm_seconds": time_once(function)}


def time_function(files, analysis, keywords):
    study, run = fcdash.load(**files), getattr(fcdash, analysis)
    return time_twice(lambda: run(study, **keywords).tables)


def time_python(files, run, peaks):
    executor = ProcessPoolExecutor(1, get_context("spawn"))
    with executor, watch_memory(executor.submit(os.getpid).result(), peaks):
        return executor.submit(time_function, files, *run[:2]).result()


def time_command(files, run, peaks):
    arguments = files | run[1] | {"out": Path(os.environ["FCDASH_HOME"], "out")}
    flags = [
        value if name == "series" else f"--{name}={value}" for name, value in arguments.items()
    ]

    def run_command():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, "-m", "fcdash", "run", run[0], *flags], **quiet)
        with watch_memory(process.pid, peaks):
            assert process.wait() == 0

    return time_twice(run_command)


def time_page(files, run, peaks):
    analysis, keywords, page, tab = run
    study = workspace.create_study(**files)
    if "model" in keywords:  # as if it had been uploaded
        shutil.copy(keywords["model"], get_settings().get_directory("models"))
        keywords = {"saved_model": keywords["model"].stem}
    view = keywords | {"study": study} | ({"tab": tab} if tab else {})

    def open_page():
        start_button = dashboard.page.locator(START_BUTTON)
        dashboard.page.evaluate(NAVIGATE_SCRIPT, [page, view])
        dashboard.page.locator('#page[aria-busy="false"]').wait_for()
        dashboard.page.locator(f"{DRAWN_PANEL}:visible").or_(start_button).first.wait_for()
        if analysis == "verdict":  # it follows the clusters
            dashboard.wait_until_idle()
        if analysis != "density" and start_button.count():  # a large study waits for a click
            with dashboard.page.expect_response("**/panels/**"):
                start_button.first.click()
        dashboard.wait_until_idle()

    with (
        sync_playwright() as playwright,
        Server(Path(os.environ["FCDASH_HOME"], "log")) as server,
        watch_memory(server.process.pid, peaks),
        Dashboard(launch_browser(playwright), server) as dashboard,
    ):
        dashboard.context.set_default_timeout(600_000)
        dashboard.open("connectivity", study=study)
        times = {"cold_seconds": time_once(open_page)}
        first_paint_ms = dashboard.page.wait_for_function("() => window.firstPaintMs").json_value()
        times["warm_seconds"] = time_once(lambda: dashboard.open(page, **view))
        assert not dashboard.page.locator('[data-state="failed"]').count()
        return times | {"first_seconds": first_paint_ms / 1000}


TIMERS = {"python": time_python, "command": time_command, "page": time_page}


def save_model(files, directory):
    """Return the path of a classifier, which is named as an upload is."""
    with use_empty_workspace():
        result = fcdash.classify(fcdash.load(**files), folds=2, repeats=1)
        return result.save_model(Path(directory, "0" * 32))


def measure_size(size, names, interfaces):
    is_table = len(SHAPES[size]) == 1
    with tempfile.TemporaryDirectory() as directory:
        files = (write_table if is_table else write_cohort)(Path(directory), size, *SHAPES[size])
        runs = dict(RUNS)
        if "apply_model" in names:
            analysis, _, *page = RUNS["apply_model"]
            runs[analysis] = analysis, {"model": save_model(files, directory)}, *page
        for name, interface in product(names, interfaces):
            if not (is_table and name in SERIES_RUNS) and (size, name) not in REFUSED_RUNS:
                with use_empty_workspace():
                    times = TIMERS[interface](files, runs[name], peaks := [])
                shape = " x ".join(map(str, (size, *SHAPES[size])))
                key = {"size": shape, "analysis": name, "interface": interface}
                yield key | times | {"peak_gb": max(peaks)}


def main(words):
    def select_words(choices):
        return [choice for choice in choices if str(choice) in words] or list(choices)

    for size in select_words(SHAPES):
        for row in measure_size(size, select_words(RUNS), select_words(TIMERS)):
            table = pd.DataFrame([row]).round(1)
            print(table.to_string(header=False, index=False), flush=True)
            update_csv(RESULTS, table, ["size", "analysis", "interface"])


if __name__ == "__main__":
    main(sys.argv[1:])
