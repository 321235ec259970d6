"""Figures of connectivity states: the elbow curve, sequences and group metrics."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fcdash.figures.colours import (
    CLUSTER_COLOURS,
    DARK_COLOUR,
    GREY,
    Colouring,
)
from fcdash.figures.scans import build_legend_layout, build_scan_fields
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_pick_steps,
    build_reference_line,
    escape_text,
)


def plot_elbow_curve(costs: pd.DataFrame, k: int, elbow: int) -> Figure:
    """Draw the relative within-state cost; `costs` has index k and columns scans and surrogates."""
    ks = costs.index.to_numpy()
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": column.capitalize(),
            "x": ks,
            "y": costs[column].to_numpy(),
            "line": {"color": colour},
            "hovertemplate": "k = %{x}: %{y:.1%}<extra></extra>",
        }
        for column, colour in (("scans", CLUSTER_COLOURS[0]), ("surrogates", GREY))
    ]
    label = {"text": "elbow", "x": elbow, "y": costs.at[elbow, "scans"], "ax": -28, "ay": 24}
    return build_figure(
        traces,
        x="Number of states",
        y="Within-state dispersion",
        xaxis={"dtick": 1},
        yaxis={"tickformat": ".1~%"},
        shapes=[build_reference_line(x=k)],
        annotations=[label | {"showarrow": True, "arrowcolor": NEUTRAL_COLOUR, "arrowwidth": 1}],
        meta=build_pick_steps(ks),
    )


def plot_sequences(
    sequences: np.ndarray, shares: np.ndarray, scans: pd.Index, groups: Colouring
) -> Figure:
    """Draw a row per scan, sorted by group and most frequent state. Skipped windows are blank."""
    k, n_windows = shares.shape[1], sequences.shape[1]
    order = np.lexsort((-shares.max(axis=1), shares.argmax(axis=1), groups.codes, groups.codes < 0))
    rows = order.argsort()
    scale = [[(state + end) / k, CLUSTER_COLOURS[state]] for state in range(k) for end in (0, 1)]
    heatmap = {
        "type": "heatmap",
        "z": np.where(sequences < 0, np.nan, sequences + 1)[order],
        "x0": 1,
        "colorscale": scale,
        "zmin": 0.5,
        "zmax": k + 0.5,
        "colorbar": {"title": {"text": "State"}, "tickvals": list(range(1, k + 1))},
        "hoverongaps": False,
        "hovertemplate": "State %{z} in window %{x}<extra></extra>",
    }
    bar_length, levels = n_windows / 50, list(groups.iterate_levels())
    group_bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": np.full(mask.sum(), bar_length),
            "y": rows[mask],
            "width": 1,
            "base": -1.4 * bar_length,
            "marker": {"color": colour, "line": {"width": 0}},
            "textposition": "none",
            **build_scan_fields(scans[mask], name),
        }
        for name, colour, mask in levels
    ]
    y_axis = {
        "tickvals": [rows[mask].mean() for _, _, mask in levels],
        "ticktext": [name for name, _, _ in levels],
        "range": [len(scans) - 0.5, -0.5],
        "ticklabelstandoff": 4,
    }
    boundaries = [rows[mask].min() - 0.5 for _, _, mask in levels[1:]]
    return build_figure(
        [heatmap, *group_bars],
        x="Window",
        y=escape_text(groups.title),
        xaxis={"range": [-1.4 * bar_length, n_windows + 0.5]},
        yaxis=y_axis | {"showgrid": False, "showline": False, "ticks": ""},
        shapes=[build_reference_line(y=boundary, dash="solid") for boundary in boundaries],
        barmode="overlay",
        showlegend=False,
        margin={"t": 8},
    )


def plot_group_means(
    metrics: pd.DataFrame,
    surrogate_metrics: pd.DataFrame,
    person: np.ndarray,
    groups: Colouring,
    is_significant: np.ndarray,
    title: str,
    number_format: str,
) -> Figure:
    """Draw each metric's group mean and standard error over people, and the surrogates' mean."""
    levels = list(groups.iterate_levels())
    positions, bar_width = np.arange(metrics.shape[1]), 0.8 / len(levels)
    diamond = {
        "symbol": "diamond",
        "size": 7,
        "color": "#fff",
        "line": {"color": DARK_COLOUR, "width": 1},
    }
    traces: list[dict] = []
    for index, (name, colour, mask) in enumerate(levels):
        means = metrics[mask].groupby(person[mask]).mean()
        common = {
            "x": positions - 0.4 + (index + 0.5) * bar_width,
            "customdata": positions + 1,
            "hovertemplate": f"{name}: %{{y:{number_format}}}<extra></extra>",
        }
        errors = means.sem().to_numpy()
        bars = {
            "type": "bar",
            "name": name,
            "y": means.mean().to_numpy(),
            "width": 0.92 * bar_width,
            "marker": {"color": colour},
            "error_y": {"array": errors, "color": NEUTRAL_COLOUR, "thickness": 1.2, "width": 0},
        }
        markers = {
            "type": "scatter",
            "mode": "markers",
            "name": "Surrogates",
            "y": surrogate_metrics[mask].groupby(person[mask]).mean().mean().to_numpy(),
            "marker": diamond,
            "showlegend": index == len(levels) - 1,
        }
        traces += [common | bars, common | markers]
    star = {"text": "*", "y": 1, "yref": "paper", "yanchor": "middle", "font": {"size": 20}}
    is_by_state = len(positions) > 1
    layout = build_legend_layout(groups if is_by_state else replace(groups, title=""))
    return build_figure(
        traces,
        x="State" if is_by_state else "All states",
        y=title,
        xaxis={
            "tickvals": positions,
            "ticktext": positions + 1 if is_by_state else [" "],
            "range": [-0.6, len(positions) - 0.4],
        },
        yaxis={"tickformat": number_format},
        barmode="overlay",
        annotations=[star | {"x": position} for position in positions[is_significant]],
        showlegend=layout["showlegend"],
        legend=layout["legend"] | {"y": 1.14, "font": {"size": 11}},
        margin={"t": 50},
    )
