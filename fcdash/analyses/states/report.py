"""The summary, tables and figures of the state analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.presentation import colour_by_variable, join_participants
from fcdash.analyses.result import Result
from fcdash.analyses.states import text
from fcdash.analyses.states.comparison import TRANSITION_RATE
from fcdash.analyses.states.compute import StateModel, StatesResult
from fcdash.features.measures import get_feature_names
from fcdash.features.states.windows import describe_windows
from fcdash.figures.brain import plot_connectogram, plot_glass_brain
from fcdash.figures.colours import CLUSTER_COLOURS, Colouring
from fcdash.figures.state_matrices import plot_state_matrices, plot_transition_matrices
from fcdash.figures.states import (
    plot_elbow_curve,
    plot_group_means,
    plot_sequences,
)
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_percent
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.study.model import Study

N_BRAIN_EDGES = 60


def report_states(study: Study, computed: StatesResult) -> Result:
    observed, sample, comparison = computed.observed, computed.sample, computed.comparison
    k, scans = computed.parameters.k, sample.scans
    shares = observed.metrics.filter(like="share")
    column = sample.label.column if sample.label else None
    groups = colour_by_variable(sample.label, scans)
    rate, surrogate_rate = text.get_transition_rates(computed)
    summary = {
        "n_scans": len(scans),
        "k": k,
        "elbow": computed.elbow,
        "n_windows": computed.windowed.window_counts.sum(),
        "window_step": computed.window_step,
        "shares": shares.mean().tolist(),
        "transition_rate": rate,
        "surrogate_transition_rate": surrogate_rate,
        "explained": observed.explained,
        "surrogate_explained": computed.surrogate.explained,
    }
    state_index = pd.RangeIndex(1, k + 1, name="state")
    table_factories: dict[str, Callable[[], pd.DataFrame]] = {
        "metrics": lambda: join_participants(study, observed.metrics, column),
        "centroids": lambda: build_centroid_table(study, observed.centroids, state_index),
        "sequences": lambda: _build_sequence_table(observed),
        "surrogate_metrics": lambda: join_participants(study, computed.surrogate.metrics, column),
        "elbow": lambda: _build_elbow_table(computed),
    }
    notes = [*sample.notes, *describe_windows(computed.windowed), *computed.subsampling]
    if comparison:
        summary["n_tested"] = comparison.n_tested
        summary["n_significant"] = len(comparison.significant)
        summary["n_beyond_surrogates"] = len(comparison.beyond_surrogates)
        table_factories["tests"] = lambda: comparison.table
        tested = comparison.sample
        summary["n_scans_tested"] = len(tested.scans)
        summary["adjusted_for"] = list(comparison.covariates)
        untested = {scan: why for scan, why in tested.exclusions.items() if scan in scans}
        reasons = {scan: f"from the tests {reason}" for scan, reason in untested.items()}
        notes += replace(tested, exclusions=reasons).notes + text.describe_equal_counts(comparison)
        notes += comparison.model.notes if comparison.model else []
    plot_metric = partial(_plot_metric, computed, groups)
    return Result(
        headline=text.write_headline(computed),
        summary=summary,
        highlights=text.build_highlights(computed),
        findings=text.build_findings(computed),
        figure_factories={
            "centroids": lambda: _plot_centroids(study, observed, shares),
            "sequences": lambda: plot_sequences(
                observed.sequences, shares.to_numpy(), scans, groups
            ),
            "elbow": lambda: plot_elbow_curve(
                _build_elbow_table(computed).loc[2:], k, max(computed.elbow, 2)
            ),
            "share": lambda: plot_metric("share", "Share of time", ".0%"),
            "dwell": lambda: plot_metric("dwell", "Windows per visit", ".3~r"),
            "transitions": lambda: plot_metric(TRANSITION_RATE, "Per 100 windows", ".3~r"),
            "transition_matrix": lambda: _plot_transitions(computed, groups),
            "brain": lambda: _plot_state_edges(study, computed, plot_glass_brain),
            "connectogram": lambda: _plot_state_edges(study, computed, plot_connectogram),
        },
        table_factories=table_factories,
        notes=notes,
        methods=text.write_methods(computed),
        ranges={"state": (1, k)},
        sample=sample,
    )


def build_centroid_table(study: Study, centroids: np.ndarray, index: pd.Index) -> pd.DataFrame:
    """Convert Fisher-z centroids to a table of correlations with a column per edge."""
    edges = get_feature_names(study, "pearson", np.arange(centroids.shape[1]))
    return pd.DataFrame(np.tanh(centroids), index, edges)


def _build_sequence_table(model: StateModel) -> pd.DataFrame:
    states = model.sequences + 1
    table = pd.DataFrame(states, model.metrics.index, range(1, states.shape[1] + 1), dtype="Int8")
    return table.where(states > 0).add_prefix("window ")


def _build_elbow_table(computed: StatesResult) -> pd.DataFrame:
    costs = computed.observed.relative_costs
    columns = {"scans": costs, "surrogates": computed.surrogate.relative_costs}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(costs) + 1, name="k"))


def _plot_centroids(study: Study, model: StateModel, shares: pd.DataFrame) -> Figure:
    titles = [
        f"<b>State {state}</b> {format_percent(column.mean())}<br>"
        f"in {format_count((column > 0).sum(), 'scan')}"
        for state, column in enumerate(shares.to_numpy().T, 1)
    ]
    colours = CLUSTER_COLOURS[: len(titles)]
    return plot_state_matrices(np.tanh(model.centroids), study.regions, titles, colours)


def _plot_state_edges(study: Study, computed: StatesResult, plot: Callable[..., Figure]) -> Figure:
    """Draw the edges in which the selected state differs most from the mean of all windows."""
    model, state = computed.observed, min(computed.parameters.state, computed.parameters.k)
    differences = np.tanh(model.centroids[state - 1]) - np.tanh(model.grand_centroid)
    edges = np.argsort(-np.abs(differences))[:N_BRAIN_EDGES]
    first, second = (regions[edges] for regions in get_edge_regions(len(study.regions)))
    return plot(study.regions, first, second, differences[edges], f"State {state}, Δr")


def _plot_metric(
    computed: StatesResult, groups: Colouring, metric: str, title: str, number_format: str
) -> Figure:
    metrics = computed.observed.metrics.filter(like=metric)
    significant = computed.comparison.significant if computed.comparison else []
    return plot_group_means(
        metrics,
        computed.surrogate.metrics[metrics.columns],
        computed.sample.units,
        groups,
        metrics.columns.isin(significant),
        title,
        number_format,
    )


def _plot_transitions(computed: StatesResult, groups: Colouring) -> Figure:
    if (label := computed.sample.label) and not label.is_continuous:
        groups = replace(groups, names=list(map(label.format_level, label.names)))
    k, levels = computed.parameters.k, list(groups.iterate_levels())
    matrices = [
        model.metrics.filter(like="from")[mask].mean().to_numpy().reshape(k, k)
        for model in (computed.observed, computed.surrogate)
        for _, _, mask in levels
    ]
    return plot_transition_matrices(np.array(matrices), [name for name, _, _ in levels])
