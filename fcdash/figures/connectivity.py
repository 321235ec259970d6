"""Figures of a single edge, of adaptive window lengths, and of a contrast's p values."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import UNGROUPED_COLOUR, Colouring
from fcdash.figures.scans import build_scan_fields, compute_jitter
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    NULL_COLOUR,
    Figure,
    build_figure,
    build_reference_line,
    build_title_layout,
    escape_text,
    select_scatter_type,
)


def plot_edge_distribution(
    values: np.ndarray, scans: pd.Index, groups: Colouring, title: str, unit: str
) -> Figure:
    """Plot each scan's value over its group's box plot."""
    traces, names = [], []
    for index, (name, colour, mask) in enumerate(groups.iterate_levels()):
        names.append(name)
        jitter = compute_jitter(mask.sum()) - 0.5
        box = {"type": "box", "x0": index, "y": values[mask], "width": 0.6, "boxpoints": False}
        markers = {
            "type": select_scatter_type(len(scans)),
            "x": index + 0.45 * jitter,
            "y": values[mask],
        }
        traces += [
            box | {"line": {"color": colour, "width": 1}, "opacity": 0.6, "hoverinfo": "skip"},
            markers
            | {"mode": "markers", "marker": {"color": colour, "size": 6, "opacity": 0.8}}
            | build_scan_fields(scans[mask], "%{y:.3f}"),
        ]
    axis = {"tickvals": list(range(len(names))), "ticktext": names}
    return build_figure(
        traces,
        x=escape_text(groups.title),
        y=escape_text(unit),
        xaxis=axis,
        showlegend=False,
        **build_title_layout(title),
    )


def plot_edge_course(r: np.ndarray, static_r: float, title: str) -> Figure:
    """Plot `r` against the last volume of each window, with `static_r` as a dashed line."""
    line = {"type": "scatter", "mode": "lines", "y": r, "line": {"color": UNGROUPED_COLOUR}}
    hover = {"hovertemplate": "Volume %{x}<br>r = %{y:.2f}<extra></extra>"}
    return build_figure(
        [line | hover],
        x="Last volume of the window",
        y="Pearson r",
        yaxis={"range": [-1.02, 1.02]},
        shapes=[build_reference_line(y=static_r, color=NEUTRAL_COLOUR)],
        **build_title_layout(title),
    )


def plot_window_lengths(counts: np.ndarray, min_length: int) -> Figure:
    """Plot `counts`, the number of windows indexed by their length."""
    bars = {
        "type": "bar",
        "x": np.arange(min_length, len(counts)),
        "y": counts[min_length:] / counts.sum(),
        "marker": {"color": UNGROUPED_COLOUR},
        "hovertemplate": "%{x} volumes: %{y:.1%}<extra></extra>",
    }
    return build_figure(
        [bars], x="Length (volumes)", y="Share of windows", yaxis={"tickformat": ".0%"}
    )


def plot_p_histogram(p: np.ndarray) -> Figure:
    """Plot the distribution of `p` over the uniform distribution of the null hypothesis."""
    counts, bin_edges = np.histogram(p, 20, (0, 1))
    bars = {"type": "bar", "x": bin_edges[1:] - 0.025, "width": 0.046, "hoverinfo": "y"}
    return build_figure(
        [
            bars | {"name": "Observed", "y": counts, "marker": {"color": UNGROUPED_COLOUR}},
            bars
            | {"name": "Chance", "y": np.full(20, len(p) / 20), "marker": {"color": NULL_COLOUR}},
        ],
        x="p, uncorrected",
        y="Count",
        barmode="overlay",
        shapes=[build_reference_line(y=len(p) / 20)],
    )
