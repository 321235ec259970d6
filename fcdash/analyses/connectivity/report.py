"""Headlines, figures and tables of `connectivity` and `compare_measures`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.connectivity.compute import (
    CENTRED_MESSAGE,
    ConnectivityResult,
    MeanConnectivity,
    MeasureComparison,
)
from fcdash.analyses.edge_views import make_brain_factories, make_detail_factories
from fcdash.analyses.result import Highlight, Result
from fcdash.errors import NotApplicableError
from fcdash.features.measures import get_measure_titles
from fcdash.figures.connectivity import plot_window_lengths
from fcdash.figures.matrix import plot_edge_matrix, plot_matrix_grid, plot_network_matrix
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_list, format_percent


def report_connectivity(computed: ConnectivityResult) -> Result:
    mean, feature = computed.mean, computed.feature
    view, parameters, features = mean.view, mean.parameters, mean.view.features
    n_scans, n_features = features.values.shape
    n_regions = len(view.regions) if view.has_edges else n_features
    strongest = mean.ranking[: parameters.n_edges]
    summary: dict = {"n_scans": n_scans, "n_regions": n_regions, "n_features": n_features}
    highlights = [Highlight("Scans", f"{n_scans:,}")]
    figures: dict = {"matrix": partial(_plot_matrix, mean)}
    if view.has_edges:
        highlights.append(Highlight("Edges", f"{n_features:,}", f"among {n_regions:,} regions"))
    if not mean.is_centred:
        highlights.append(_build_median_highlight("Median", mean.values))
        if view.has_edges:
            caption = f"The {len(strongest):,} strongest of {format_count(n_features, 'edge')}"
            unit = _describe_unit(mean)
            figures |= make_brain_factories(view, strongest, mean.values, unit, caption)
    figures |= make_detail_factories(view, feature, mean.scan)
    if (counts := computed.window_counts) is not None:
        median_length, fraction_at_max = computed.median_window, counts[-1] / counts.sum()
        summary |= {"median_window": median_length, "share_at_max_window": fraction_at_max}
        detail = f"{format_percent(fraction_at_max)} at the maximum of {parameters.max_window}"
        highlights.append(Highlight("Median window", f"{median_length} volumes", detail))
        figures["windows"] = partial(plot_window_lengths, counts, parameters.min_window)
    title = get_measure_titles(view.study)[view.measure]
    noun = "connectivity" if view.has_edges else "features"
    return Result(
        headline=f"{title} {noun}: {_describe_scans(mean)}.",
        summary=summary,
        highlights=highlights,
        figure_factories=figures,
        table_factories={
            "features": lambda: pd.DataFrame(
                view.to_display_units(features.values),
                features.scans.rename("scan"),
                view.names,
                copy=False,
            ),
            "shown": lambda: view.build_table({"value": mean.values}).iloc[mean.ranking],
        },
        notes=[*features.notes, *mean.notes],
        methods=list(features.methods),
        chosen={"edge": view.names[feature]} | _get_resolved_parameters(mean),
        ranges={"edge": view.list_options(parameters.edge, strongest)} | _list_group_options(mean),
        sample=features.sample,
    )


def report_measure_comparison(comparison: MeasureComparison) -> Result:
    means = comparison.means
    values = {title: means[title].values for title in comparison.similarity}
    first = means[next(iter(values))]
    all_features = [mean.view.features for mean in means.values()]
    notes = [note for features in all_features for note in features.notes]
    notes += [f"{title} is not drawn. {CENTRED_MESSAGE}" for title in means if title not in values]
    return Result(
        headline=f"{format_list(values, max_items=6)}: {_describe_scans(first)}.",
        summary={
            "n_scans": len(first.view.features.scans),
            "likeness": comparison.similarity.to_dict(),
        },
        highlights=[_build_median_highlight(f"{title}, median", values[title]) for title in values],
        figure_factories={"matrices": partial(plot_matrix_grid, values, first.view.regions)},
        table_factories={"likeness": lambda: comparison.similarity},
        notes=[*notes, *first.notes],
        methods=list(dict.fromkeys(line for features in all_features for line in features.methods)),
        chosen=_get_resolved_parameters(first),
        ranges=_list_group_options(first),
        sample=first.view.features.sample,
    )


def _describe_scans(mean: MeanConnectivity) -> str:
    sample = mean.view.features.sample
    if mean.parameters.show == "scan":
        return f"the scan {mean.scan}"
    if not (mean.groups and sample.label):
        return f"the mean of {format_count(len(sample.scans), 'scan')}"
    groups = [f"{name} ({format_count(mean.group_sizes[name], 'scan')})" for name in mean.groups]
    if len(groups) == 1:
        return f"the mean of {sample.label.column} = {groups[0]}"
    removed = format_list(sample.covariate_names) or "no covariate"
    return f"{sample.label.column} = {groups[0]} minus {groups[1]}, with {removed} removed"


def _describe_unit(mean: MeanConnectivity) -> str:
    label, unit = mean.view.features.sample.label, mean.view.unit
    if mean.parameters.show == "scan":
        return f"{unit}, {mean.scan}"
    if mean.groups and label:
        return f"{unit}, {' − '.join(map(label.format_level, mean.groups))}"
    return unit


def _plot_matrix(mean: MeanConnectivity) -> Figure:
    view = mean.view
    if not (view.has_edges or view.has_network_pairs):
        raise NotApplicableError("A matrix requires edges or network pairs.")
    if mean.is_centred:
        raise NotApplicableError(CENTRED_MESSAGE)
    if view.has_network_pairs:
        values = pd.Series(mean.values, view.network_pairs[view.pair_codes])
        return plot_network_matrix(
            values, [f"{value:.2f}" for value in values], _describe_unit(mean)
        )
    return plot_edge_matrix(mean.values, view.regions, _describe_unit(mean))


def _build_median_highlight(name: str, values: np.ndarray) -> Highlight:
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95])
    return Highlight(name, f"{median:.2g}", f"90% from {low:.2g} to {high:.2g}")


def _get_resolved_parameters(mean: MeanConnectivity) -> dict[str, str]:
    if len(mean.groups) == 2:
        return {"one_scan": mean.scan, "group": mean.groups[0], "minus": mean.groups[1]}
    return {"one_scan": mean.scan}


def _list_group_options(mean: MeanConnectivity) -> dict[str, tuple]:
    return dict.fromkeys(("group", "minus"), tuple(mean.group_sizes))
