"""Do the subtypes survive other analysis choices?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.multiverse.compute import compute_multiverse
from fcdash.analyses.multiverse.parameters import MultiverseParameters
from fcdash.analyses.multiverse.report import report_multiverse
from fcdash.analyses.result import Result
from fcdash.analyses.subtypes import call_with_structure_preview
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.study.model import Study


@define_analysis(MultiverseParameters, tables=("specifications", "agreement", "choices"))
def run_multiverse(study: Study, parameters: MultiverseParameters) -> Result:
    """Run `find_clusters` on every combination of the listed choices; none is picked as best.

    Returns
    -------
    Result
        Summary: `n_specifications`; `significant_share`, the fraction with structure at a false
        discovery rate of 5%; `median_ari` between their best splits; `has_subtypes`; and
        `most_influential_choice`. Tables: `specifications`, `agreement` (specifications x
        specifications of the ARI) and `choices`.
    """
    return call_with_structure_preview(
        lambda: report_multiverse(compute_multiverse(study, parameters)),
        study,
        parameters.select_fields(SubtypeParameters, measure=next(iter(parameters.measures), None)),
        "Is there structure with the default choices?",
    )
