"""The subset search: accuracy by model order, and by the size of the subset."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fcdash.figures.colours import CLUSTER_COLOURS, GREY, Colouring
from fcdash.figures.scans import build_legend_layout
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_line_label,
    build_name_ticks,
    build_reference_line,
)

# Each feature set's name in the tables, with its legend entry and colour.
SERIES = {
    "static": ("Static", CLUSTER_COLOURS[3]),
    "all states": ("All states", CLUSTER_COLOURS[2]),
    "best subset": ("Best subset", CLUSTER_COLOURS[0]),
    "state metrics": ("State metrics", CLUSTER_COLOURS[5]),
    "as published": ("Non-nested", CLUSTER_COLOURS[1]),
    "as published, shuffled labels": ("Non-nested, permuted labels", GREY),
}


def plot_accuracy_by_order(scores: pd.DataFrame, chance: float) -> Figure:
    """Plot each repeat with the density and mean; `scores` has a balanced_accuracy column."""
    orders = sorted(scores["order"].unique())
    kinds = [kind for kind in SERIES if (scores["features"] == kind).any()]
    width = 0.84 / len(kinds)
    traces = []
    for index, kind in enumerate(kinds):
        rows, (title, colour) = scores[scores["features"] == kind], SERIES[kind]
        x = np.searchsorted(orders, rows["order"]) - 0.42 + (index + 0.5) * width
        means = rows["balanced_accuracy"].groupby(x).mean()
        legend_entry = {"name": title, "legendgroup": kind}
        traces += [
            legend_entry
            | {
                "type": "violin",
                "x": x,
                "y": rows["balanced_accuracy"].to_numpy(),
                "width": 0.9 * width,
            }
            | {"points": "all", "pointpos": 0, "jitter": 0.5, "marker": {"size": 4}}
            | {"line": {"color": colour, "width": 1}, "hoverinfo": "skip", "showlegend": False},
            legend_entry
            | {"type": "scatter", "mode": "markers", "x": means.index.to_numpy()}
            | {"y": means.to_numpy(), "hovertemplate": "Mean %{y:.1%}"}
            | {"marker": {"symbol": "line-ew", "size": 16, "line": {"color": colour, "width": 3}}},
        ]
    return _build_accuracy_figure(
        traces,
        chance,
        x="Model order (states per group)",
        xaxis=build_name_ticks(orders) | {"range": [-0.5, len(orders) - 0.5]},
        shapes=[
            build_reference_line(x=x - 0.5, color=GREY, width=0.5, dash="solid")
            for x in range(1, len(orders))
        ],
    )


def plot_accuracy_by_size(
    sizes: np.ndarray, curves: Mapping[str, np.ndarray], chance: float
) -> Figure:
    traces = [
        {"type": "scatter", "mode": "lines+markers", "name": SERIES[kind][0], "x": sizes}
        | {"y": accuracy, "line": {"color": SERIES[kind][1]}}
        | {"hovertemplate": "%{x} states: %{y:.1%}<extra></extra>"}
        for kind, accuracy in curves.items()
    ]
    return _build_accuracy_figure(
        traces, chance, x="States in the subset", xaxis={"dtick": 1}, shapes=[]
    )


def plot_state_selection(shares: np.ndarray, groups: Colouring) -> Figure:
    """Plot how often each state was in the selected subset; `shares` is groups x states."""
    traces = [
        {"type": "bar", "name": name, "x": np.arange(len(share)) + 1, "y": share}
        | {"marker": {"color": colour}, "hovertemplate": "%{y:.0%} of folds<extra></extra>"}
        for (name, colour, _), share in zip(groups.iterate_levels(), shares, strict=True)
    ]
    yaxis = {"range": [0, 1.02], "tickformat": ".0%"}
    return build_figure(
        traces,
        x="State",
        y="Selection frequency",
        xaxis={"dtick": 1},
        yaxis=yaxis,
        **build_legend_layout(groups),
    )


def _build_accuracy_figure(
    traces: list[dict], chance: float, *, x: str, xaxis: dict, shapes: list[dict]
) -> Figure:
    return build_figure(
        traces,
        x=x,
        y="Balanced accuracy",
        xaxis=xaxis,
        yaxis={"tickformat": ".0%"},
        shapes=[*shapes, build_reference_line(y=chance, color=NEUTRAL_COLOUR)],
        annotations=[build_line_label("Chance", chance)],
        showlegend=True,
    )
