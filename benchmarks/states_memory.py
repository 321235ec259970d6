"""Peak memory of the state analyses on a study whose windows would not fit."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import fcdash
from benchmarks.harness import Row, format_duration
from fcdash.datasets.simulations.switching import simulate_ground_truth
from fcdash.methods.connectivity.static import to_edges
from fcdash.methods.states.solutions import match_centroids

LIMIT_GB = 4


def measure_peak_memory(analysis, parameters):
    ground_truth = simulate_ground_truth({"Control": 500, "Patient": 500}, n_regions=200)
    series = {f"scan{index:04}": scan for index, scan in enumerate(ground_truth.series)}
    study = fcdash.load(series, pd.DataFrame({"diagnosis": ground_truth.diagnosis}, list(series)))
    start = time.perf_counter()
    result = getattr(fcdash, analysis)(study, **parameters)
    seconds = time.perf_counter() - start
    if analysis == "states":
        truth, centroids = (
            to_edges(ground_truth.correlations),
            result.tables["centroids"].to_numpy(),
        )
        assert (
            np.corrcoef(truth, centroids[match_centroids(truth, centroids)]).diagonal(5).min() > 0.9
        )
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9, seconds


def measure_rows():
    for analysis, parameters in {"states": {}, "classify_states": {"repeats": 1}}.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            peak, seconds = executor.submit(measure_peak_memory, analysis, parameters).result()
        yield Row(
            f"Peak memory of `{analysis}`, 1,000 scans x 200 regions (10.9 GB of windows)",
            f"{peak:.1f} GB, in {format_duration(seconds)}",
            goal=f"{LIMIT_GB} GB",
            met=peak < LIMIT_GB,
        )
