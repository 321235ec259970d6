"""The figures of `contrast`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.contrast.compute import ContrastResult
from fcdash.analyses.contrast.parameters import MAX_DRAWN_EDGES
from fcdash.analyses.contrast.text import describe_direction
from fcdash.analyses.edge_views import FigureFactories, make_brain_factories, make_detail_factories
from fcdash.analyses.presentation import colour_by_label, colour_by_variable
from fcdash.figures.colours import Colouring, get_group_colour
from fcdash.figures.connectivity import plot_edge_distribution, plot_p_histogram
from fcdash.figures.contrast import (
    plot_design_matrix,
    plot_effects,
    plot_feature_scatter,
    plot_null_maxima,
)
from fcdash.figures.matrix import plot_network_matrix, plot_p_matrix, plot_statistic_matrix
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_p_value
from fcdash.methods.statistics.glm import ModelFit

DEFAULT_DRAWN_EDGES = 60
N_PLOTTED_EFFECTS = 20


def make_figure_factories(computed: ContrastResult) -> FigureFactories:
    design, fit, view = computed.effect.design, computed.effect.contrast, computed.input.view
    figures: FigureFactories = {}
    if fit and computed.input.circular_column:
        figures["effects"] = partial(_plot_effects, computed, fit)
        figures["distribution"] = partial(_plot_adjusted_feature, computed)
    elif fit:
        name, values = ("F", fit.f) if fit.t is None else ("t", fit.t)
        title = ", ".join(filter(None, [name, describe_direction(computed)]))
        if view.has_edges:
            figures["t_matrix"] = partial(_plot_matrix, computed, values, title)
            figures["p_matrix"] = partial(
                plot_p_matrix, fit.p, computed.is_significant, view.regions
            )
            edges, caption = _select_drawn_edges(computed)
            figures |= make_brain_factories(view, edges, values, title, caption)
        if (view.has_edges or view.has_network_pairs) and (view.pair_codes >= 0).any():
            figures["networks"] = partial(_plot_networks, computed, values, name)
        figures |= make_detail_factories(view, computed.feature, computed.scan)
        figures["distribution"] = partial(_plot_adjusted_feature, computed)
        figures["effects"] = partial(_plot_effects, computed, fit)
        figures["p_values"] = partial(plot_p_histogram, fit.p)
        if familywise := computed.familywise:
            axis_title = {
                "max_t": "Largest F" if fit.t is None else "Largest |t|",
                "nbs": "Edges in the largest component",
                "tfnbs": "Largest threshold-free score",
            }[computed.parameters.correction]
            figures["null_distribution"] = partial(
                plot_null_maxima,
                familywise.null_maxima,
                familywise.observed_maximum,
                axis_title,
            )
    figures["design"] = partial(plot_design_matrix, design.matrix, design.names, design.n_tested)
    return figures


def get_drawn_edge_limit(computed: ContrastResult) -> int:
    default = MAX_DRAWN_EDGES if computed.parameters.correction == "nbs" else DEFAULT_DRAWN_EDGES
    return computed.parameters.n_edges or default


def _select_drawn_edges(computed: ContrastResult) -> tuple[np.ndarray, str]:
    """Return the edges to draw on the brain, and a caption that counts them."""
    ranking, familywise, pair = computed.ranking, computed.familywise, computed.parameters.pair
    edges = ranking[computed.is_significant[ranking]]
    subject = format_count(len(edges), "significant edge") + (f" of {pair}" if pair else "")
    if familywise and familywise.components is not None and not computed.is_significant.any():
        edges = ranking[familywise.components[ranking] == 1]
        p = format_p_value(familywise.p.min())
        subject = f"{format_count(len(edges), 'edge')} of a non-significant component ({p})"
    if not len(edges):
        return edges, f"No edge of {pair} is significant." if pair else "No edge is significant."
    limit = get_drawn_edge_limit(computed)
    if len(edges) > limit:
        return edges[:limit], f"The {limit:,} strongest of {subject}"
    return edges, f"{'All' if len(edges) > 1 else 'The'} {subject}"


def _plot_matrix(computed: ContrastResult, values: np.ndarray, title: str) -> Figure:
    """Plot the matrix of all regions, or of those in the selected pair of networks."""
    view = computed.input.view
    regions = np.unique([end[computed.ranking] for end in view.endpoints])
    is_displayed = np.isin(view.endpoints, regions).all(axis=0)
    significant, table = computed.is_significant[is_displayed], view.study.regions.iloc[regions]
    return plot_statistic_matrix(values[is_displayed], significant, table, title)


def _plot_networks(computed: ContrastResult, values: np.ndarray, title: str) -> Figure:
    view = computed.input.view
    table = pd.DataFrame({"value": values, "count": computed.is_significant}, view.pair_codes)
    pairs = table.drop(-1, errors="ignore").groupby(level=0).agg({"value": "mean", "count": "sum"})
    means = pairs["value"].set_axis(view.network_pairs[pairs.index])
    direction = describe_direction(computed) or computed.effect.design.term
    if view.has_network_pairs:
        cell_labels = ["∗" if count else "" for count in pairs["count"]]
        return plot_network_matrix(means, cell_labels, title, f"{direction}; ∗ significant")
    cell_labels = [f"{count:,}" if count else "" for count in pairs["count"]]
    return plot_network_matrix(
        means, cell_labels, f"Mean {title}", f"{direction}; counts of significant edges"
    )


def _plot_adjusted_feature(computed: ContrastResult) -> Figure:
    view, label, interaction = computed.input.view, computed.input.label, computed.input.interaction
    sample, values = view.features.sample, computed.adjusted_values
    title, suffix = view.get_title(computed.feature), ", adjusted" if sample.covariates else ""
    if not computed.is_slope:
        groups = colour_by_label(label, sample.scans)
        if interaction:
            groups = Colouring(
                computed.effect.design.term,
                [f"{a}, {b}" for b in interaction.names for a in label.names],
                [get_group_colour(code) for code in range(len(label.names))]
                * len(interaction.names),
                interaction.codes * len(label.names) + label.codes,
            )
        values = view.to_display_units(values)
        return plot_edge_distribution(values, sample.scans, groups, title, view.unit + suffix)
    predictor, other = (label, interaction) if label.is_continuous else (interaction, label)
    assert predictor is not None
    groups = colour_by_variable(other, sample.scans)
    x = pd.Series(predictor.values, sample.scans, name=predictor.column)
    unit = "Fisher z" if view.is_fisher_z else view.unit
    return plot_feature_scatter(x, values, groups, title, unit + suffix)


def _plot_effects(computed: ContrastResult, fit: ModelFit) -> Figure:
    view, features = computed.input.view, computed.ranking[:N_PLOTTED_EFFECTS]
    name, title = "partial_eta_squared", "Partial η²"
    if fit.t is not None:
        name, title = ("partial_r", "Partial r") if computed.is_slope else ("cohens_d", "Cohen's d")
        title += " and 95% interval" if computed.test else ""
        title += f", {describe_direction(computed)}"
    size = computed.statistics[name]
    columns = {
        "size": size,
        "low": computed.statistics.get(f"{name}_low", size),
        "high": computed.statistics.get(f"{name}_high", size),
        "is_significant": computed.is_significant | (computed.test is None),
    }
    effects = pd.DataFrame(columns, view.names).iloc[features]
    return plot_effects(effects.assign(label=[*map(view.get_title, features)]), title)
