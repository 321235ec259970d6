"""Calibration of `classify` and `predict_outcome`.

A finding is a summary with `above_chance`. The score is the adjusted one where there is one; a
regression has none, since its chance level is not 0.5. A name lists the settings that are
not the defaults: the default five repeats would take five times as long.
"""

from functools import partial

import fcdash
from benchmarks.calibration.designs import MEASURE_DESIGNS
from benchmarks.calibration.runner import Check

MEASURES = "partial", "tangent", "log_euclidean", "dynamic", "fractal", "nonfractal"


def run_classify(study, **settings):
    summary = fcdash.classify(study, **settings).summary
    return summary["above_chance"], summary["adjusted_auc"] or summary["auc"]


def run_predict_outcome(study, **settings):
    return fcdash.predict_outcome(study, label="score", **settings).summary["above_chance"]


CHECKS = [
    Check("classify, 1 repeat", partial(run_classify, repeats=1), seeds=40),
    *[
        Check(
            f"predict_outcome, {title}, 1 repeat",
            partial(run_predict_outcome, model=title.lower(), repeats=1),
            seeds=40,
        )
        for title in ("ridge", "CPM")
    ],
    *[
        Check(
            f"predict_outcome, {title}, 1 repeat, 99 permutations",
            partial(run_predict_outcome, model=title.lower(), repeats=1, permutations=99),
            ["unequal_groups"],
            seeds=40,
        )
        for title in ("ridge", "CPM")
    ],
    *[
        Check(
            f"classify, {name}, 5 folds, 1 repeat",
            partial(run_classify, measure=name, folds=5, repeats=1),
            MEASURE_DESIGNS,
            seeds=40,
        )
        for name in MEASURES
    ],
]
