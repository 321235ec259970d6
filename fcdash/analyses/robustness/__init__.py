"""R-CLAN: how much added noise do the clusters withstand?"""

from fcdash.analyses.base import define_analysis
from fcdash.analyses.clustering.compute import MIN_SCANS
from fcdash.analyses.clustering.report import note_unused_keywords
from fcdash.analyses.density.compute import COMPARED_KEYWORDS
from fcdash.analyses.result import Result
from fcdash.analyses.robustness.comparison import report_robustness_comparison
from fcdash.analyses.robustness.compute import (
    compute_noise_level,
    compute_robustness,
    compute_robustness_comparison,
)
from fcdash.analyses.robustness.parameters import (
    NoiseParameters,
    RobustnessComparisonParameters,
    RobustnessParameters,
)
from fcdash.analyses.robustness.report import (
    report_noise_level,
    report_robustness,
    report_too_few_scans,
)
from fcdash.features.embedding import compute_embedding
from fcdash.study.model import Study


@define_analysis(RobustnessParameters, tables=("sweep", "switching"))
def robustness(study: Study, parameters: RobustnessParameters) -> Result:
    """Add increasing white noise to the clustered features, and find where the clusters break.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_clusters`, `tolerance_snr_db`, `breaking_snr_db` (with `_min_db` and
        `_max_db`) and `one_group_tolerance_snr_db`; lower is more robust. Tables: `sweep` (by SNR)
        and `switching` (by scan). Figures: `ari`, `purity` and `clusters`.
    """
    embedding = compute_embedding(study, parameters)
    if len(embedding.points) < MIN_SCANS:
        return report_too_few_scans(embedding.sample)
    result = report_robustness(compute_robustness(embedding, parameters))
    return note_unused_keywords(result, parameters)


@define_analysis(RobustnessComparisonParameters, tables=("snr", "purity", "separation", "sweep"))
def compare_robustness(study: Study, parameters: RobustnessComparisonParameters) -> Result:
    """Run R-CLAN with DBSCAN and OPTICS on each measure. Each chooses its own epsilon.

    Returns
    -------
    Result
        Summary: `n_scans`, and `tolerance_snr_db` and `breaking_snr_db` under names such as
        "DBSCAN, Pearson". Tables: `snr`, `purity`, `separation` and `sweep`. Figures: `ari`,
        `n_clusters` and `purity`.
    """
    result = report_robustness_comparison(compute_robustness_comparison(study, parameters))
    return note_unused_keywords(result, parameters, COMPARED_KEYWORDS)


@define_analysis(NoiseParameters, tables=("clusters",))
def add_noise(study: Study, parameters: NoiseParameters) -> Result:
    """Cluster the features with noise at one SNR, and name the scans that change cluster.

    Returns
    -------
    Result
        Summary: `n_scans`, `n_clusters` and `n_switched`. Table: `clusters` (by scan). Figures:
        `map`, and `reachability` for a density method.
    """
    result = report_noise_level(compute_noise_level(study, parameters), parameters.colour)
    return note_unused_keywords(result, parameters)
