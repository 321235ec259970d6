"""How far apart would subtypes have to be for this sample to show them?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.power.compute import compute_power
from fcdash.analyses.power.report import report_power
from fcdash.analyses.result import Result
from fcdash.analyses.subtypes import call_with_structure_preview
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.study.model import Study


@define_analysis(SubtypeParameters, tables=("power",))
def estimate_power(study: Study, parameters: SubtypeParameters) -> Result:
    """Plant two clusters in null data like this sample's, and count how often they are found.

    Returns
    -------
    Result
        Summary: `n_scans`, and `detectable_separation`, the distance in within-cluster SDs that
        `find_clusters` detects 80% of the time. Table and figure: `power`, by separation, at this
        sample size and at two and four times it.
    """
    result = call_with_structure_preview(
        lambda: report_power(compute_power(study, parameters)),
        study,
        parameters,
        "Is there structure in this sample?",
    )
    return note_unused_keywords(result, parameters)
