"""Every measure's nested score on ABIDE, autism against controls. Needs FCDASH_REAL_DATA."""

import os
import time
from pathlib import Path

import fcdash
from benchmarks.harness import Row, format_duration
from fcdash.features.measures import MEASURES


def load_abide(**where):
    directory = Path(os.environ["FCDASH_REAL_DATA"]) / "abide"
    participants = directory / "Phenotypic_V1_0b_preprocessed1.csv"
    return fcdash.load(directory / "rois_cc200.zip", participants, where=where)


def score_classifier(work, study, **parameters):
    start = time.perf_counter()
    result = fcdash.classify(study, label="DX_GROUP", **parameters)
    elapsed, summary = format_duration(time.perf_counter() - start), result.summary
    low, high = summary["intervals"]["auc"]
    score = (
        f"AUC {summary['auc']:.3f} ({low:.2f} to {high:.2f}), accuracy {summary['accuracy']:.2f}"
    )
    baseline = f"demographics: AUC {summary['demographics_auc']:.2f}"
    return Row(f"{work}, {summary['n_scans']} scans", f"{score}, {elapsed}", baseline), result


def measure_rows():
    if not os.environ.get("FCDASH_REAL_DATA"):
        return
    nyu = load_abide(SITE_ID="NYU")
    for measure in MEASURES:
        repeats = 1 if measure == "tangent" else 5  # its reference takes seconds in every fold
        yield score_classifier(f"NYU, {measure}", nyu, measure=measure, repeats=repeats)[0]
    for classifier in ("knn", "tree", "bagged", "ridge"):
        yield score_classifier(f"NYU, pearson, {classifier}", nyu, classifier=classifier)[0]
    protocols = score_classifier("", nyu)[1].table("protocols")
    for name, row in protocols.iloc[1:].iterrows():
        score = f"AUC {row['auc']:.3f}, accuracy {row['accuracy']:.2f}"
        yield Row(f"NYU, pearson, {name.lower()}", score)
    all_sites = load_abide()
    for measure in "pearson", "log_euclidean":
        for name in "svm", "ridge":
            work = f"Three sites, {measure}, {name}"
            yield score_classifier(work, all_sites, measure=measure, classifier=name)[0]
    for label in "AGE_AT_SCAN", "FIQ":
        summary = fcdash.predict_outcome(all_sites, label=label, covariates="SITE_ID").summary
        score = f"r {summary['r']:.2f} without site, {summary['unadjusted_r']:.2f} unadjusted"
        yield Row(f"Three sites, ridge, {label}", score)
    yield score_classifier("Three sites, pearson, one site left out", all_sites, folds="SITE_ID")[0]
