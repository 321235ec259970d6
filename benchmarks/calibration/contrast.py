"""Calibration of `contrast` and `long_memory`."""

from functools import partial

import fcdash
from benchmarks.calibration.designs import MEASURE_DESIGNS
from benchmarks.calibration.runner import Check

CORRECTIONS = {"max_t": "max-t", "nbs": "NBS", "tfnbs": "threshold-free NBS"}
MEASURES = "partial", "tangent", "log_euclidean", "dynamic", "fractal", "nonfractal"

make_check = partial(Check, seeds=40, effect_seeds=5)


def run_contrast(study, **settings):
    return fcdash.contrast(study, **settings).summary["n_significant"] > 0


def run_long_memory(study):
    return fcdash.long_memory(study).summary["n_significant"] > 0


CHECKS = [
    make_check("contrast, FDR", run_contrast),
    make_check("contrast, slope", partial(run_contrast, label="score")),
    make_check(
        "contrast, network level", partial(run_contrast, level="network"), effect="networks"
    ),
    make_check(
        "contrast, graph level", partial(run_contrast, level="graph"), MEASURE_DESIGNS, seeds=20
    ),
    *[
        make_check(f"contrast, {name}", partial(run_contrast, correction=key, permutations=199))
        for key, name in CORRECTIONS.items()
    ],
    *[
        make_check(
            f"contrast, {name}", partial(run_contrast, measure=name), MEASURE_DESIGNS, seeds=20
        )
        for name in MEASURES
    ],
    make_check("long_memory", run_long_memory, (*MEASURE_DESIGNS, "noisier_patients")),
]
