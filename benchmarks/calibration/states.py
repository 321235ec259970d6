"""Calibration of `states` and `classify_states`.

k-means dominates the cost, so the larger designs fit centroids on a subsample of the windows, as
a large study does.
"""

from functools import partial
from unittest.mock import patch

import fcdash
from benchmarks.calibration.designs import DESIGNS
from benchmarks.calibration.runner import Check
from fcdash.features.states.windows import WindowedScans

SMALL_DESIGNS = "unequal_length", "unequal_censoring", "two_runs", "twins"
LARGE_DESIGNS = [design for design in DESIGNS if design not in SMALL_DESIGNS]

make_check = partial(Check, seeds=40, effect_seeds=5)
subsample_windows = patch.object(WindowedScans, "step", 12)


def run_states(study):
    return fcdash.states(study).summary["n_significant"] > 0


def run_classify_states(study):
    summary = fcdash.classify_states(study, orders=2, repeats=1).summary
    return summary["above_chance"], summary["balanced_accuracy_subset"]


def run_subsampled(run, study):
    with subsample_windows:
        return run(study)


RUNS = {"states": run_states, "classify_states, order 2, 1 repeat": run_classify_states}
CHECKS = [
    *[make_check(name, run, SMALL_DESIGNS) for name, run in RUNS.items()],
    *[
        make_check(f"{name}, 1 window in 12 fitted", partial(run_subsampled, run), LARGE_DESIGNS)
        for name, run in RUNS.items()
    ],
]
