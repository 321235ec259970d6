"""The default multiverse's claim of subtypes."""

import fcdash
from benchmarks.calibration.runner import Check


def claims_subtypes(study):
    return fcdash.run_multiverse(study).summary["has_subtypes"]


CHECKS = [Check("run_multiverse", claims_subtypes, seeds=40, effect_seeds=5, effect="subtypes")]
