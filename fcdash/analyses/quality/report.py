"""The headline, figures and tables of `quality`."""

from functools import partial

import pandas as pd

from fcdash.analyses.presentation import colour_by_column, colour_by_label
from fcdash.analyses.quality.compute import QualityResult
from fcdash.analyses.result import Highlight, Result
from fcdash.figures.quality import plot_strips
from fcdash.formatting import format_list, format_percent
from fcdash.methods.statistics.similarity import OUTLIER_THRESHOLD_SD
from fcdash.study.model import Study

AXIS_TITLES = {
    "similarity": "Correlation with the others' mean",
    "motion": "Mean motion",
    "volumes": "Volumes",
    "censored_share": "Share of volumes censored",
    "missing_regions": "Missing regions",
}


def report_quality(study: Study, computed: QualityResult) -> Result:
    metrics, scans, roles = computed.metrics, computed.sample.scans, study.roles
    strips, colours = colour_by_label(computed.grouping, scans), colour_by_label(None, scans)
    if computed.colour:
        colours = colour_by_column(study, computed.colour, scans)
    plotted = [name for name in AXIS_TITLES if name in metrics and metrics[name].fillna(0).any()]
    descriptors = [name for name in (roles.site, roles.label) if name and name not in metrics]
    grouping_columns = [computed.grouping and computed.grouping.column, roles.label]
    n_duplicates = int(computed.sample.is_duplicate.sum())
    headline = "No scan is unusually unlike the others."
    if len(computed.outliers):
        headline = f"Unusually unlike the other scans: {format_list(computed.outliers, 4)}."
    return Result(
        headline=headline,
        summary={
            "n_scans": len(scans),
            "median_similarity": metrics["similarity"].median(),
            "unusual": list(computed.outliers),
            "n_duplicates": n_duplicates,
        },
        highlights=[*_build_highlights(metrics), Highlight("Duplicates", str(n_duplicates))],
        figure_factories={
            name: partial(
                plot_strips,
                metrics[name].to_numpy(float),
                scans,
                strips,
                colours,
                AXIS_TITLES[name],
            )
            for name in plotted
        },
        table_factories={
            "quality": lambda: metrics.join(study.scans[list(dict.fromkeys(descriptors))]),
            "by_group": partial(_build_group_table, study, metrics[plotted], grouping_columns),
        },
        methods=[
            "Each scan was correlated with the mean of all others; scans more than "
            f"{OUTLIER_THRESHOLD_SD} robust standard deviations below the median (Fisher z) were "
            "flagged."
        ],
        sample=computed.sample,
    )


def _build_group_table(study: Study, metrics: pd.DataFrame, columns: list) -> pd.DataFrame:
    """Average `metrics` over each combination of the participants `columns` (None is skipped)."""
    keys = [
        study.scans[column]
        .astype(object)
        .fillna("missing")
        .map(str)
        .rename(f"{column} (participants)" if column in [*metrics, "n_scans"] else column)
        for column in dict.fromkeys(filter(None, columns))
    ]
    groups = metrics.groupby(keys or pd.Series("All", metrics.index, name="Scans"))
    return pd.concat([groups.size().rename("n_scans"), groups.mean()], axis=1).reset_index()


def _build_highlights(metrics: pd.DataFrame) -> list[Highlight]:
    highlights = []
    for name, title in ("similarity", "Similarity to the mean"), ("motion", "Motion"):
        if name in metrics and (values := metrics[name]).notna().any():
            span = f"{values.min():.2f} to {values.max():.2f}"
            highlights.append(Highlight(f"{title}, median", f"{values.median():.2f}", span))
    if "censored_share" in metrics:
        censored = metrics["censored_share"]
        maximum = f"at most {format_percent(censored.max())}" if censored.any() else ""
        highlights.append(Highlight("Volumes censored", format_percent(censored.mean()), maximum))
    return highlights
