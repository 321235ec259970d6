"""Latency from a slider step to the repaint in Chromium, against a minimal Dash page.

The minimal page has one slider and one scatter plot of as many points. fcdash recomputes its
result, paints its answer and first changed plot, and then the other visible plots. The minimal
page is timed before and after each slider.
"""

import logging
import tempfile
import threading
from pathlib import Path

import dash
import numpy as np
import waitress
from dash import Input, Output, dcc, html
from playwright.sync_api import sync_playwright

from benchmarks.cohorts import write_cohort
from benchmarks.harness import Row, format_duration
from fcdash.study import workspace
from tests.browser.driver import Dashboard, Server, launch_browser

MAX_RATIO = 1.0
LEFT, RIGHT = ["ArrowLeft"], ["ArrowRight"]
BASELINE_KEYS = RIGHT * 12
# The page, the section that follows the slider, its title, the keys to press, and the initial view.
SLIDERS = [
    ("density", "density", "Epsilon", LEFT * 24, {"min_samples": 5}),
    ("density", "density", "Minimum samples", RIGHT * 24, {"min_samples": 5}),
    ("hierarchy", "hierarchy", "Clusters", RIGHT * 16, {"k": 2}),
    ("subtypes", "subtypes", "Clusters", RIGHT * 6 + LEFT * 6, {"k": 2}),
    ("statistics", "contrast", "NBS threshold", LEFT * 24, {"correction": "nbs"}),
]
RECORD_LATENCIES = """(section) => {
  window.latencies = { first: [], all: [] };
  let start;
  const startTimers = () => (start = { first: performance.now(), all: performance.now() });
  addEventListener("keydown", startTimers, true);
  const record = (name) => {
    const startTime = start?.[name];
    if (!startTime) return;
    start[name] = null;
    const push = () => latencies[name].push(performance.now() - startTime);
    requestAnimationFrame(() => setTimeout(push));
  };
  const plot = document.querySelector(".js-plotly-plot");
  if (!section) plot.on("plotly_afterplot", () => record("all"));
  for (const [name, event] of [["first", "first-render"], ["all", "render"]])
    document.addEventListener(`fcdash:${event}`, (e) => e.detail === section && record(name));
}"""


def open_baseline_page(browser, n_scans):
    app = dash.Dash(__name__)
    slider = dcc.Slider(0, 1000, 1, value=0, id="slider", updatemode="drag", marks=None)
    app.layout = html.Div([slider, dcc.Graph(id="graph")])

    @app.callback(Output("graph", "figure"), Input("slider", "value"))
    def build_figure(value):
        x, y = np.random.default_rng(value).normal(size=(2, n_scans)).tolist()
        trace_type = "scattergl" if n_scans > 500 else "scatter"
        return {"data": [{"type": trace_type, "mode": "markers", "x": x, "y": y}]}

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(app.server, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(f"http://127.0.0.1:{server.effective_port}")
    page.wait_for_function("document.querySelector('.js-plotly-plot')?.data?.[0]?.x")
    page.evaluate(RECORD_LATENCIES, None)
    page.get_by_role("slider").focus()
    return page


def measure_latencies(page, keys):
    """Press each key after the last repaint; return the seconds to the first and to all plots."""
    page.evaluate("latencies = { first: [], all: [] }")
    for step, key in enumerate(keys):
        page.keyboard.press(key)
        page.wait_for_function(f"latencies.all.length > {step}", polling=10)
    return [np.divide(milliseconds, 1000) for milliseconds in page.evaluate("latencies").values()]


def measure_rows():
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(Path(directory) / "log") as server,
        sync_playwright() as playwright,
    ):
        browser = launch_browser(playwright)
        for n_scans in (132, 1000):
            files = write_cohort(Path(directory) / str(n_scans), n_scans, 47, 120)
            study_id = workspace.create_study(**files)
            baseline_page = open_baseline_page(browser, n_scans)
            for path, section, title, keys, view in SLIDERS:
                with Dashboard(browser, server) as dashboard:
                    page = dashboard.open(path, study=study_id, **view).page
                    page.evaluate(RECORD_LATENCIES, section)
                    page.get_by_role("slider", name=title, exact=True).focus()
                    _, before = measure_latencies(baseline_page, BASELINE_KEYS)
                    first, total = map(np.median, measure_latencies(page, keys))
                    dashboard.wait_until_idle()
                    _, after = measure_latencies(baseline_page, BASELINE_KEYS)
                baseline = np.median([*before, *after])
                yield Row(
                    f"{path}: {title} slider to the first plot, {n_scans:,} scans",
                    f"{format_duration(first)} (all plots: {format_duration(total)})",
                    format_duration(baseline),
                    f"{first / baseline:.2f} of the baseline (all plots: {total / baseline:.2f})",
                    f"within {MAX_RATIO}",
                    first <= MAX_RATIO * baseline,
                )
            baseline_page.close()
