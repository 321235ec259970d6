"""Calibration of `replicate_clusters`, on the designs with enough people to split."""

from unittest.mock import patch

import fcdash
from benchmarks.calibration.clusters import run_sequential_test
from benchmarks.calibration.designs import DESIGNS
from benchmarks.calibration.runner import Check
from fcdash.analyses.replication import fitting
from fcdash.analyses.subtypes import compute as subtypes_compute

SPLIT_DESIGNS = [name for name in DESIGNS if name not in ("two_runs", "twins")]


@patch.object(subtypes_compute, "compute_structure", run_sequential_test)
@patch.object(fitting, "compute_structure", run_sequential_test)
def claims_replication(study):
    """Any significant replication counts, unless the answer credits a confound."""
    result = fcdash.replicate_clusters(study)
    return result.summary["replication_p"] <= 0.05 and "may not be subtypes" not in result.headline


CHECKS = [Check("replicate_clusters", claims_replication, SPLIT_DESIGNS, 40, 5, "subtypes")]
