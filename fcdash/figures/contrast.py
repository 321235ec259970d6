"""Figures of a linear model: its design, its effects and its null distribution."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcdash.figures.colours import GREY, UNGROUPED_COLOUR, Colouring
from fcdash.figures.edges import NEGATIVE_COLOUR, POSITIVE_COLOUR
from fcdash.figures.scans import build_legend_layout, build_scan_fields
from fcdash.figures.theme import (
    NARROW_TITLE_LENGTH,
    NULL_COLOUR,
    Figure,
    build_figure,
    build_name_ticks,
    build_reference_line,
    build_title_layout,
    escape_text,
    select_scatter_type,
    wrap_text,
)

N_NULL_BINS = 40


def plot_design_matrix(matrix: np.ndarray, names: Sequence[str], n_tested: int) -> Figure:
    """Plot each column from its minimum (black) to its maximum, with the tested ones outlined."""
    scaled = (matrix - matrix.min(axis=0)) / np.ptp(matrix, axis=0).clip(1e-300)
    labels = [*map(escape_text, names), "Intercept"]
    labels[:n_tested] = [f"<b>{label}</b>" for label in labels[:n_tested]]
    heatmap = {
        "type": "heatmap",
        "z": np.column_stack([scaled, np.ones(len(matrix))])[np.lexsort(matrix.T[::-1])],
        "y0": 1,
        "colorscale": [[0, "#1b1f26"], [1, "#eef0f3"]],
        "showscale": False,
        "xgap": 2,
        "hoverinfo": "skip",
    }
    outline = build_reference_line(x=-0.5, dash="solid", color=UNGROUPED_COLOUR, width=3)
    return build_figure(
        [heatmap],
        y="Observation, sorted",
        xaxis={"tickvals": list(range(len(labels))), "ticktext": labels, "ticks": ""},
        yaxis={"autorange": "reversed"},
        shapes=[outline | {"type": "rect", "x1": n_tested - 0.5}],
    )


def plot_feature_scatter(
    predictor: pd.Series, values: np.ndarray, groups: Colouring, title: str, unit: str
) -> Figure:
    """Plot `values` against `predictor`, indexed by scan, with each group's least-squares line."""
    traces = []
    for name, colour, mask in groups.iterate_levels():
        x, y = predictor.to_numpy()[mask], values[mask]
        marker = {"color": colour, "size": 6, "opacity": 0.7}
        traces.append(
            {"type": select_scatter_type(len(values)), "mode": "markers", "marker": marker}
            | {"x": x, "y": y, "name": name}
            | build_scan_fields(predictor.index[mask], "%{x:.3g}, %{y:.3f}")
        )
        if np.ptp(x):
            ends = np.array([x.min(), x.max()])
            line = {
                "x": ends,
                "y": np.polyval(np.polyfit(x, y, 1), ends),
                "line": {"color": colour},
            }
            style = {"mode": "lines", "showlegend": False, "hoverinfo": "skip"}
            traces.append({"type": select_scatter_type(len(values))} | style | line)
    layout = build_legend_layout(groups) | build_title_layout(title)
    layout["legend"] |= {"y": 1, "yanchor": "top"}
    layout["showlegend"] = len(groups.names) > 1
    return build_figure(traces, x=escape_text(predictor.name), y=escape_text(unit), **layout)


def plot_effects(effects: pd.DataFrame, title: str) -> Figure:
    """Plot one row per feature, from columns label, size, low, high and is_significant."""
    size, rows = effects["size"].to_numpy(), np.arange(len(effects))
    signed_colours = np.where(size < 0, NEGATIVE_COLOUR, POSITIVE_COLOUR)
    ticks = build_name_ticks(effects["label"])
    errors = {
        "array": effects["high"].to_numpy() - size,
        "arrayminus": size - effects["low"].to_numpy(),
    }
    markers = {
        "type": "scatter",
        "mode": "markers",
        "x": size,
        "y": rows,
        "error_x": errors | {"color": GREY, "width": 0, "thickness": 1.2},
        "marker": {
            "color": np.where(effects["is_significant"], signed_colours, GREY).tolist(),
            "size": 8,
        },
        "customdata": effects.index.tolist(),
        "text": ticks["ticktext"],
        "hovertemplate": "%{text}: %{x:.2f}<extra></extra>",
    }
    axis = ticks | {"range": [len(rows) - 0.5, -0.5]}
    return build_figure(
        [markers],
        x=wrap_text(title, NARROW_TITLE_LENGTH),
        yaxis=axis | {"ticks": "", "tickfont": {"size": 11}},
        shapes=[build_reference_line(x=0, width=1)],
    )


def plot_null_maxima(maxima: np.ndarray, observed: float, title: str) -> Figure:
    """Plot the resampled `maxima` as a histogram, with a line at the `observed` maximum."""
    limit = max(maxima.max(), observed, 1)
    bins = np.linspace(0, limit, N_NULL_BINS + 1)
    if maxima.dtype.kind == "i":
        step = -(-limit // N_NULL_BINS)
        bins = np.arange(0, limit + step + 1, step) - 0.5
    bars = {
        "type": "bar",
        "x": (bins[1:] + bins[:-1]) / 2,
        "y": np.histogram(maxima, bins)[0],
        "marker": {"color": NULL_COLOUR, "line": {"color": GREY, "width": 0.5}},
        "name": "Null",
        "hoverinfo": "x+y",
    }
    line = build_reference_line(x=observed, dash="solid", color=UNGROUPED_COLOUR, width=2)
    return build_figure(
        [bars],
        x=title,
        y="Permutations",
        shapes=[line | {"name": "Observed", "showlegend": True}],
        showlegend=True,
        bargap=0,
    )
