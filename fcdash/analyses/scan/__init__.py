"""One scan in detail. Nothing is estimated here, so one module holds the whole analysis."""

from dataclasses import astuple
from functools import partial

import pandas as pd
from pydantic import Field

from fcdash.analyses.base import define_analysis
from fcdash.analyses.result import Finding, Result
from fcdash.errors import make_choice_error
from fcdash.features.measures import (
    compute_connectivity,
    get_measure_titles,
    has_edges,
    is_correlation,
    resolve_measure_name,
)
from fcdash.features.parameters import MeasureParameters
from fcdash.figures.carpet import plot_carpet
from fcdash.figures.matrix import plot_edge_matrix
from fcdash.methods.connectivity.static import from_fisher_z
from fcdash.study.model import Study


class ScanViewParameters(MeasureParameters):
    scan: str | None = Field(None, title="Scan", description="Its name; by default the first.")


@define_analysis(ScanViewParameters)
def scan(study: Study, parameters: ScanViewParameters) -> Result:
    """Show one scan's connectivity matrix and time series.

    Returns
    -------
    Result
        Summary: `n_scans`, `scan`, and the scan's value in each column that has a role. Figures:
        `matrix` and `series`.
    """
    measure = resolve_measure_name(study, parameters.measure)
    features = compute_connectivity(study, parameters)
    name = parameters.scan or features.scans[0]
    if name not in features.scans:
        raise make_choice_error("scan", name, features.scans)
    attributes = {
        column: value
        for column in astuple(study.roles)
        if column and pd.notna(value := study.scans.at[name, column])
    }
    figures: dict = {}
    if has_edges(study, measure):
        edges = features.values[features.scans.get_loc(name)]
        edges = from_fisher_z(edges) if is_correlation(study, measure) else edges
        title = get_measure_titles(study)[measure]
        figures["matrix"] = partial(plot_edge_matrix, edges, study.regions, title)
    if name in study.series:
        figures["series"] = lambda: plot_carpet(study.series[name].read())
    return Result(
        headline=name,
        summary={"n_scans": 1, "scan": name} | attributes,
        findings=[
            Finding(column, f"{value:.3g}" if isinstance(value, float) else str(value))
            for column, value in attributes.items()
        ],
        figure_factories=figures,
        methods=list(features.methods),
        sample=features.sample.take(features.scans == name),
    )
