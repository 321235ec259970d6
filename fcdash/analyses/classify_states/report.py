"""The report of `classify_states`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.classify_states.compute import NON_NESTED, PERMUTED, StateClassification
from fcdash.analyses.prediction import text
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.presentation import colour_by_label
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.analyses.states.report import build_centroid_table
from fcdash.features.states.windows import (
    describe_subsampling,
    describe_window_method,
    describe_windows,
)
from fcdash.figures import subsets as figures
from fcdash.figures.colours import get_group_colour
from fcdash.figures.state_matrices import plot_state_matrices
from fcdash.figures.theme import Figure, escape_text
from fcdash.formatting import format_count, format_list, format_percent
from fcdash.methods.prediction.metrics import Estimate
from fcdash.methods.states.subsets import is_exhaustive
from fcdash.study.model import Study

FEATURE_TITLES = {"subset": "Best subset", "all_states": "All states", "static": "Static"}
SEARCH_DESCRIPTIONS = {
    "exhaustive": "evaluating every subset with a state of each group",
    "greedy": "eliminating one state at a time",
}


def report_static_preview(design: Design, scores: pd.DataFrame) -> Result:
    """Return what a page shows while the subsets are searched."""
    plot = partial(figures.plot_accuracy_by_order, scores, 1 / design.n_classes)
    return Result("Static connectivity alone.", {}, figure_factories={"accuracy": plot})


def report_state_classification(study: Study, computed: StateClassification) -> Result:
    design, scans, parameters = computed.design, computed.scans, computed.parameters
    orders, majority = parameters.orders, computed.majority_accuracy
    order = parameters.shown_order if parameters.shown_order in orders else orders[-1]
    order_index = orders.index(order)
    frequencies = computed.search.orders[order_index].selected_subsets.mean(axis=0)
    frequencies = frequencies.reshape(-1, order)
    accuracies = {name: metrics["accuracy"] for name, metrics in computed.metrics.items()}
    balanced = {name: metrics["balanced_accuracy"] for name, metrics in computed.metrics.items()}
    non_nested, permuted = _build_order_table(computed)[[NON_NESTED, PERMUTED]].mean()
    chance = 1 / design.n_classes
    is_above_chance = balanced["subset"].interval[0] > chance
    claim = f"predicts {design.label.column}"
    if design.sample.covariates:
        claim += f" beyond {text.format_variables(design.sample.covariates)}"
    subset, all_states, static = (format_percent(score.value) for score in balanced.values())
    opening = "The best" if is_above_chance else "It is not clear that the best"
    headline = (
        f"{opening} subset of states {claim}: balanced accuracy {subset}, against {all_states} "
        f"with all states, {static} with static edges and {format_percent(chance)} by chance."
    )
    if design.is_determined_by_site:
        headline += text.SITE_CAVEAT
    groups = colour_by_label(design.label, design.sample.scans)
    return Result(
        headline=headline,
        summary={
            "n_scans": len(design.targets),
            **{f"accuracy_{name}": score.value for name, score in accuracies.items()},
            **{f"balanced_accuracy_{name}": score.value for name, score in balanced.items()},
            "balanced_accuracy_subset_interval": balanced["subset"].interval,
            "adjusted_for": design.sample.covariate_names,
            "above_chance": is_above_chance and not design.is_determined_by_site,
            "accuracy_subset_interval": accuracies["subset"].interval,
            "accuracy_majority": majority,
            "as_published": {"accuracy": non_nested, "shuffled": permuted},
            "search": _get_search_kinds(computed),
            "window_step": scans.step,
        },
        highlights=[
            Highlight(
                FEATURE_TITLES[name],
                format_percent(score.value),
                text.format_interval(score, ".0%"),
            )
            for name, score in balanced.items()
        ],
        findings=[
            _report_gain(
                "all states", balanced["subset"] - balanced["all_states"], is_above_chance
            ),
            _report_gain(
                "static connectivity", balanced["subset"] - balanced["static"], is_above_chance
            ),
            _report_non_nested(computed),
        ],
        figure_factories={
            "accuracy": partial(figures.plot_accuracy_by_order, computed.scores, chance),
            "sizes": partial(_plot_sizes, computed, order_index),
            "chosen": partial(figures.plot_state_selection, frequencies, groups),
            "states": partial(_plot_states, study, computed, order_index, frequencies),
        },
        table_factories={
            "scores": lambda: computed.scores,
            "orders": partial(_build_order_table, computed),
            "balanced_accuracy": partial(_build_balanced_table, computed),
            "chosen": partial(_build_selection_table, computed),
            "centroids": lambda: build_centroid_table(
                study,
                np.vstack([search.centroids for search in computed.search.orders]),
                _build_state_index(computed),
            ),
        },
        notes=[
            *describe_windows(scans),
            *describe_subsampling(scans),
            *text.list_design_notes(design, parameters.folds),
        ],
        methods=[
            describe_window_method(scans.window),
            *text.describe_covariates(design),
            text.describe_folds(design),
            *_describe_search(computed),
        ],
        chosen={"shown_order": str(order)},
        ranges={"shown_order": tuple(map(str, orders))},
        sample=design.sample,
    )


def _get_search_kinds(computed: StateClassification) -> dict[int, str]:
    return {
        order: "exhaustive" if is_exhaustive(computed.design.n_classes, order) else "greedy"
        for order in computed.parameters.orders
    }


def _report_gain(baseline: str, gain: Estimate, is_above_chance: bool) -> Finding:
    low, high = gain.interval
    is_better = low > 0 and is_above_chance
    answer = "Yes" if is_better else "No, it does worse" if high < 0 else "Not clearly"
    points = f"{100 * gain.value:+.1f} points of balanced accuracy"
    points += f" (95% interval {100 * low:+.1f} to {100 * high:+.1f})"
    return Finding(
        f"Does the subset beat {baseline}?",
        f"{answer}: {points.replace('-', '−')}.",
        "good" if is_better else "neutral",
    )


def _report_non_nested(computed: StateClassification) -> Finding:
    means = computed.scores.groupby("features")["balanced_accuracy"].mean()
    return Finding(
        "What would the non-nested protocol report?",
        f"{format_percent(means[NON_NESTED])} over these orders, but also "
        f"{format_percent(means[PERMUTED])} on permuted labels: it selects each subset on the "
        "test scans.",
        "warning",
    )


def _describe_search(computed: StateClassification) -> list[str]:
    kinds, clauses = _get_search_kinds(computed), []
    for kind, description in SEARCH_DESCRIPTIONS.items():
        if orders := [order for order in kinds if kinds[order] == kind]:
            clauses.append(f"by {description} (order {format_list(orders, max_items=9)})")
    return [
        "In each training fold, k-means found each group's states, and a scan's features were its "
        "mean betas from regressing its windows on a subset of the pooled centroids [subsets].",
        f"The subset was chosen {format_list(clauses)}, on the balanced accuracy of a linear SVM "
        "in an inner 3-fold loop, which also chose the model order.",
        "For comparison, the published non-nested selection by test accuracy was run on the labels "
        f"and on {format_count(len(computed.permuted_searches), 'permutation')} of them.",
    ]


def _build_order_table(computed: StateClassification) -> pd.DataFrame:
    table = computed.scores.pivot_table("accuracy", "order", "features", sort=False)
    table["states chosen"] = [s.selected_subsets.sum(axis=1).mean() for s in computed.search.orders]
    table["search"] = list(_get_search_kinds(computed).values())
    return table.rename_axis(columns=None)


def _build_balanced_table(computed: StateClassification) -> pd.DataFrame:
    table = computed.scores.pivot_table("balanced_accuracy", "order", "features", sort=False)
    table = table.rename(columns=lambda name: figures.SERIES[name][0]).rename_axis(columns=None)
    return table.join(_build_order_table(computed)[["states chosen", "search"]])


def _build_state_index(computed: StateClassification) -> pd.MultiIndex:
    orders, names = computed.parameters.orders, computed.design.class_names
    rows = [(k, name, state + 1) for k in orders for name in names for state in range(k)]
    return pd.MultiIndex.from_tuples(rows, names=["order", "group", "state"])


def _build_selection_table(computed: StateClassification) -> pd.DataFrame:
    frequencies = np.hstack([s.selected_subsets.mean(axis=0) for s in computed.search.orders])
    return _build_state_index(computed).to_frame(index=False).assign(chosen=frequencies)


def _plot_sizes(computed: StateClassification, order_index: int) -> Figure:
    sizes = computed.search.orders[order_index].subsets[0].sum(axis=1)
    curves = computed.compute_size_curves(order_index)
    return figures.plot_accuracy_by_size(sizes, curves, 1 / computed.design.n_classes)


def _plot_states(
    study: Study, computed: StateClassification, order_index: int, frequencies: np.ndarray
) -> Figure:
    design = computed.design
    titles = [
        f"{escape_text(design.format_class(group))}<br>state {state + 1}: {format_percent(share)}"
        for (group, state), share in np.ndenumerate(frequencies)
    ]
    colours = [get_group_colour(level) for level in design.levels.repeat(frequencies.shape[1])]
    correlations = np.tanh(computed.search.orders[order_index].centroids)
    return plot_state_matrices(correlations, study.regions, titles, colours, len(frequencies))
