"""Each scan's quality metrics."""

from dataclasses import dataclass

import pandas as pd

from fcdash.analyses.quality.parameters import QualityParameters
from fcdash.features.measures import compute_connectivity
from fcdash.features.parameters import MeasureParameters
from fcdash.features.sample import Sample, build_sample
from fcdash.features.variables import Variable, get_variable, resolve_column_name
from fcdash.formatting import format_list
from fcdash.methods.connectivity.static import to_fisher_z
from fcdash.methods.statistics.similarity import compute_similarity_to_mean, find_low_outliers
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study


@dataclass(frozen=True)
class QualityResult:
    sample: Sample
    metrics: pd.DataFrame  # one row per scan
    outliers: pd.Index  # scans with an unusually low similarity
    grouping: Variable | None
    colour: str | None


def compute_quality(study: Study, parameters: QualityParameters) -> QualityResult:
    sample, roles = build_sample(study), study.roles
    grouping = None
    if column := parameters.by or roles.site or roles.label:
        grouping = get_variable(study, resolve_column_name(study, column, "by"), sample.scans)
    metrics = _build_metrics(study)
    outliers = sample.scans[find_low_outliers(to_fisher_z(metrics["similarity"].to_numpy()))]
    return QualityResult(sample, metrics, outliers, grouping, parameters.colour or roles.label)


def _build_metrics(study: Study) -> pd.DataFrame:
    metrics = _compute_similarity(study).copy()
    scans = metrics.index
    if study.series:
        all_series = [study.series[scan] for scan in scans]
        metrics["volumes"] = [series.n_volumes for series in all_series]
        metrics["censored_share"] = [series.n_censored / series.n_volumes for series in all_series]
    if study.roles.motion:
        metrics["motion"] = study.scans[study.roles.motion]
    if study.import_summary.missing_region_counts:
        metrics["missing_regions"] = [
            study.import_summary.missing_region_counts[scan] for scan in scans
        ]
    if study.duplicate_scans:
        duplicates = {
            scan: format_list(other for other in names if other != scan)
            for names in study.duplicate_scans
            for scan in names
        }
        metrics["duplicate_of"] = [duplicates.get(scan, "") for scan in scans]
    return metrics


@cache_result("Comparing scans")
def _compute_similarity(study: Study) -> pd.DataFrame:
    features = compute_connectivity(study, MeasureParameters())
    similarity = pd.Series(compute_similarity_to_mean(features.values), features.scans)
    return pd.DataFrame({"similarity": similarity}, study.scans.index)
