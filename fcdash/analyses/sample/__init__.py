"""Who was analysed, and who was excluded?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.result import Result
from fcdash.analyses.sample.compute import compute_description
from fcdash.analyses.sample.parameters import SampleParameters
from fcdash.analyses.sample.report import report_description
from fcdash.features.sample import add_label, build_sample, require_label
from fcdash.study.model import Study


@define_analysis(SampleParameters, tables=("characteristics", "table_1", "exclusions"))
def describe_sample(study: Study, parameters: SampleParameters) -> Result:
    """Describe the sample by group, cluster or site (Table 1), and draw its exclusion flow.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_people`, `n_excluded`, `groups` (scans by group), `largest_smd`.
        Tables: `characteristics` (numbers, one row per variable, level and group), `table_1` (the
        same, formatted for a paper) and `exclusions` (one row per scan). Figure: `flow`.
    """
    sample = add_label(
        study, build_sample(study, parameters), parameters.label, allow_continuous=True
    )
    if sample.label:
        sample = require_label(sample)
    return report_description(compute_description(study, sample, parameters.variables))
