"""The label's agreement with the tree, the scanner tests, and the outcomes of a clustering."""

from dataclasses import replace

import fcdash
from benchmarks.calibration.designs import DESIGNS
from benchmarks.calibration.runner import Check

# The label stands in for the scanner, so designs in which it has a confound have a scanner effect.
SCANNER_DESIGNS = [name for name in DESIGNS if not name.startswith(("confounded", "missing"))]
SCANNER_DESIGNS.remove("unequal_acquisition")


def follows_label(study):
    """Count what the headline claims, at the 1% level, and any p up to 5% that it does not deny."""
    summary = fcdash.hierarchy(study, compare=[], permutations=199).summary
    if summary.get("follows_length"):
        return False
    adjusted_p = summary.get("adjusted_p", summary["p"])
    return adjusted_p <= 0.01 or max(summary["p"], adjusted_p) <= 0.05


def compare_scanners(study):
    roles = replace(study.roles, site="group", label=None)
    return fcdash.reliability(replace(study, roles=roles)).summary


def finds_scanner_mean(study):
    return compare_scanners(study)["scanner_p"] <= 0.05


def advises_against_pooling(study):
    return compare_scanners(study)["pooling_p"] <= 0.05


def finds_scanner_feature(study):
    return compare_scanners(study)["n_features_differing"] > 0


def describe_cut(study, **keywords):
    covariates = [column for column in ("site", "age", "sex", "mean_fd") if column in study.scans]
    return fcdash.describe_clusters(study, method="ward", covariates=covariates, **keywords)


def finds_cluster_outcome(study):
    """TR is the site under another name, so naming it credits the confound."""
    return bool(set(describe_cut(study, k=4).summary["significant_outcomes"]) - {"TR"})


def finds_dimension_outcome(study):
    return describe_cut(study, k=2).table("dimension_outcomes")["q"].min() <= 0.05


CHECKS = [
    Check("hierarchy", follows_label, seeds=40, effect_seeds=5),
    Check(
        "reliability, mean",
        finds_scanner_mean,
        SCANNER_DESIGNS,
        seeds=40,
        effect_seeds=5,
        effect="networks",
    ),
    Check(
        "reliability, pooling", advises_against_pooling, SCANNER_DESIGNS, seeds=40, effect_seeds=5
    ),
    Check(
        "reliability, features", finds_scanner_feature, SCANNER_DESIGNS, seeds=40, effect_seeds=5
    ),
    Check("cluster outcomes", finds_cluster_outcome, seeds=40, effect_seeds=5),
    Check("dimension outcomes", finds_dimension_outcome, seeds=40, effect_seeds=5),
]
