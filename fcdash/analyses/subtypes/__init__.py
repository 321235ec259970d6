"""Are there subtypes, how many, and what distinguishes them?"""

from collections.abc import Callable
from functools import partial

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.models.fitting import encode_cluster_model
from fcdash.analyses.profiles.compute import Profiles
from fcdash.analyses.profiles.parameters import ProfileOptions
from fcdash.analyses.profiles.report import PROFILE_TABLES, add_profile_outputs, report_profiles
from fcdash.analyses.result import Result
from fcdash.analyses.subtypes.compute import compute_subtypes
from fcdash.analyses.subtypes.parameters import SubtypeParameters, SubtypeProfileParameters
from fcdash.analyses.subtypes.report import (
    TABLES,
    list_methods,
    report_structure_preview,
    report_subtypes,
)
from fcdash.runtime.stages import call_with_preview
from fcdash.study.model import Study


@define_analysis(SubtypeParameters, tables=(*TABLES, *PROFILE_TABLES))
def find_clusters(study: Study, parameters: SubtypeParameters) -> Result:
    """Search for subtypes after removing site, age, sex and motion; the answer may be one cluster.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_people`, `n_clusters` (1 without evidence, unless `k` is given),
        `n_outliers`, `structure_p` (with its statistic, as in `verdict`), `strongest_confound`
        and `better_k` (if the search prefers another k to the one given).
        Tables: `clusters` (by scan: `cluster` and `confidence`), `search` (by k), `stability`,
        `confounds`, `covariates`, `agreement`, `profiles`, `outcomes` and `dimensions`.
    """
    subtypes = compute_subtypes(study, parameters)
    result = report_subtypes(subtypes, parameters.colour)
    options = ProfileOptions(seed=parameters.seed)
    add_profile_outputs(
        result, Profiles(subtypes.embedding, subtypes.labels, parameters.reference, options)
    )
    result.model_factory = partial(encode_cluster_model, subtypes.embedding, subtypes.labels)
    return note_unused_keywords(result, parameters)


@define_analysis(SubtypeProfileParameters, tables=PROFILE_TABLES)
def describe_subtypes(study: Study, parameters: SubtypeProfileParameters) -> Result:
    """Describe the clusters of `find_clusters`, or without clusters the leading dimensions.

    Returns
    -------
    Result
        As `describe_clusters`, with a choice of the cluster, dimension and outcome to plot.
    """
    subtypes = compute_subtypes(study, parameters)
    profiles = Profiles(subtypes.embedding, subtypes.labels, parameters.reference, parameters)
    return report_profiles(profiles, *([] if parameters.selected_scans else list_methods(subtypes)))


def call_with_structure_preview(
    compute: Callable[[], Result], study: Study, parameters: SubtypeParameters, question: str
) -> Result:
    """Return compute(); until it has a result, a page shows the test of structure as `question`."""
    return call_with_preview(
        compute, lambda: report_structure_preview(compute_subtypes(study, parameters), question)
    )
