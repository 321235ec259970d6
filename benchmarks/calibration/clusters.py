"""The subtype search with every method, and the verdict.

A test of structure stops early once it cannot be significant, as in the multiverse, and the verdict
skips the subsamples. Neither changes whether there is a finding.
"""

from functools import partial
from unittest.mock import patch

import fcdash
from benchmarks.calibration.runner import Check
from fcdash.analyses.clustering import evidence
from fcdash.analyses.clustering.evidence import find_explaining_confound
from fcdash.analyses.subtypes import compute as subtypes_compute
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.analyses.verdict import compute as verdict_compute
from fcdash.methods.clustering.registry import CLUSTERERS
from fcdash.methods.validation.structure import run_structure_test


def run_sequential_test(points, units, candidates, seed, strata):
    return run_structure_test(points, units, candidates, evidence.NULL_SET_COUNT, seed, strata)


@patch.object(subtypes_compute, "compute_structure", run_sequential_test)
def finds_subtypes(study, method):
    """Clusters that follow a confound are no finding; it is removed once, as the answer advises."""
    parameters = SubtypeParameters(method=method)
    subtypes = subtypes_compute.compute_subtypes(study, parameters)
    if find_explaining_confound(subtypes.associations) and (name := subtypes.removable_confound):
        parameters = parameters.replace_fields(covariates=(*subtypes.sample.covariate_names, name))
        subtypes = subtypes_compute.compute_subtypes(study, parameters)
    return subtypes.n_clusters > 1 and not find_explaining_confound(subtypes.associations)


@patch.object(verdict_compute, "compute_structure", run_sequential_test)
@patch.object(evidence, "SUBSAMPLE_COUNT", 2)
def confirms_clusters(study):
    result = fcdash.verdict(study)
    has_structure = (result.summary["structure_p"] or 1) <= 0.05
    return has_structure and not find_explaining_confound(result.tables["confounds"])


make_check = partial(Check, seeds=40, effect="subtypes")
CHECKS = [
    *(
        make_check(f"find_clusters, {method}", partial(finds_subtypes, method=method))
        for method in CLUSTERERS
    ),
    make_check("verdict", confirms_clusters),
]
