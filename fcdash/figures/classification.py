"""Classifiers' scores, each beside its chance level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcdash.figures.colours import CLUSTER_COLOURS, GREY, Colouring
from fcdash.figures.scans import build_scan_traces, compute_jitter
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    NULL_COLOUR,
    Figure,
    build_category_axis,
    build_figure,
    build_reference_line,
    escape_text,
)
from fcdash.figures.verdict import plot_null_distribution

NESTED_COLOUR, NON_NESTED_COLOUR = CLUSTER_COLOURS[:2]


@dataclass(frozen=True)
class RocCurve:
    name: str
    colour: str
    fpr: np.ndarray
    tpr: np.ndarray


@dataclass(frozen=True)
class ScoreInterval:
    name: str
    value: float
    low: float
    high: float
    colour: str = NESTED_COLOUR


def plot_roc_curves(curves: Sequence[RocCurve]) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": escape_text(curve.name),
            "x": curve.fpr,
            "y": curve.tpr,
            "line": {"color": curve.colour, "width": 1.5 if curve.colour == GREY else 2.5},
            "hovertemplate": "Sensitivity %{y:.0%} at %{x:.0%} false positives<extra></extra>",
        }
        for curve in curves
    ]
    chance = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    axis = {"range": [-0.01, 1.01], "dtick": 0.25, "tickformat": ".0%"}
    return build_figure(
        traces,
        x="False positive rate",
        y="Sensitivity",
        xaxis=axis,
        yaxis=axis,
        shapes=[chance | {"line": {"color": NEUTRAL_COLOUR, "width": 1, "dash": "dash"}}],
        showlegend=True,
    )


def plot_confusion_matrix(counts: np.ndarray, names: Sequence[str], column: str) -> Figure:
    """Plot true x predicted `counts`, shaded by the proportions within each row."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    cells = [
        [f"<b>{share:.0%}</b><br>{round(n, 1):g}" for share, n in zip(*row, strict=True)]
        for row in zip(shares, counts, strict=True)
    ]
    heatmap = {
        "type": "heatmap",
        "z": shares,
        "zmin": 0,
        "zmax": 1,
        "text": cells,
        "texttemplate": "%{text}" if len(names) <= 3 else "%{z:.0%}" if len(names) <= 7 else "",
        "textfont": {"size": 12 if len(names) <= 4 else 10},
        "hovertemplate": "%{text} scans<extra></extra>",
        "colorscale": [[0, "#f3f2fb"], [1, NESTED_COLOUR]],
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
    }
    axis = build_category_axis(names) | {"showline": False}
    return build_figure(
        [heatmap],
        x=f"Predicted {escape_text(column)}",
        y=f"True {escape_text(column)}",
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed"},
    )


def plot_scan_scores(scores: np.ndarray, scans: pd.Index, classes: Colouring, title: str) -> Figure:
    """Plot each scan's score in the row of its true class; the threshold is zero."""
    rows = np.unique(classes.codes, return_inverse=True)[1]
    y = rows + 0.6 * (compute_jitter(len(scans)) - 0.5)
    traces = build_scan_traces(scores, y, scans, classes, "Score %{x:.2f}")
    names = [classes.names[code] for code in np.unique(classes.codes)]
    yaxis = build_category_axis(names) | {"autorange": "reversed"}
    return build_figure(
        traces,
        x=escape_text(title),
        y=f"True {escape_text(classes.title)}",
        yaxis=yaxis,
        shapes=[build_reference_line(x=0)],
        showlegend=False,
        dragmode="lasso",
    )


def plot_score_intervals(scores: Sequence[ScoreInterval], metric: str, chance: float) -> Figure:
    """Plot one row for each score, with its interval."""
    traces = [_build_interval_trace([score], [row]) for row, score in enumerate(scores)]
    return _build_interval_figure(traces, [score.name for score in scores], metric, chance, False)


def plot_grouped_intervals(
    series: Mapping[str, Sequence[ScoreInterval]], metric: str, chance: float
) -> Figure:
    """Plot several series of scores that share their rows."""
    offsets = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.65 / len(series)
    traces = [
        _build_interval_trace(scores, (np.arange(len(scores)) + offset).tolist())
        | {"name": escape_text(name), "mode": "markers"}
        for (name, scores), offset in zip(series.items(), offsets, strict=True)
    ]
    rows = [score.name for score in next(iter(series.values()))]
    figure = _build_interval_figure(traces, rows, metric, chance, True)
    figure["layout"]["shapes"] += [
        build_reference_line(y=row - 0.5, color=NULL_COLOUR, width=1, dash="solid")
        for row in range(1, len(rows))
    ]
    return figure


def plot_permutation_null(null: np.ndarray, observed: float, metric: str, p_text: str) -> Figure:
    figure = plot_null_distribution(observed, null, metric, "Permutations")
    figure["layout"]["xaxis"]["range"] = [min(null.min(), observed, 0) * 1.1, 1.02]
    label = {"text": f"Real labels: {observed:.2f}, {p_text}", "xanchor": "right"}
    figure["layout"]["annotations"][0] |= label
    return figure


def plot_selection_frequency(
    names: Sequence[str], shares: np.ndarray, colouring: Colouring, null_frequencies: np.ndarray
) -> Figure:
    """Plot how often each feature was among the strongest, above the same for permuted labels."""
    chance = {
        "type": "scatter",
        "mode": "lines",
        "name": "Permuted labels",
        "x": np.arange(len(null_frequencies)) + 1,
        "y": null_frequencies,
        "fill": "tozeroy",
        "fillcolor": NULL_COLOUR,
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": f"Highest in {name}",
            "x": np.flatnonzero(mask) + 1,
            "y": shares[mask],
            "text": [escape_text(label) for label in np.array(names)[mask]],
            "marker": {"color": colour, "size": 5},
            "hovertemplate": "<b>%{text}</b><br>%{y:.0%} of folds<extra></extra>",
        }
        for name, colour, mask in colouring.iterate_levels()
    ]
    return build_figure(
        [chance, *traces],
        x="Features, by selection frequency",
        y="Share of folds",
        yaxis={"range": [0, 1.03], "tickformat": ".0%"},
    )


def _build_interval_trace(scores: Sequence[ScoreInterval], rows: Sequence[float]) -> dict:
    colour = scores[0].colour
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": [score.value for score in scores],
        "y": rows,
        "error_x": {
            "array": [score.high - score.value for score in scores],
            "arrayminus": [score.value - score.low for score in scores],
            "color": colour,
            "width": 0,
        },
        "marker": {"color": colour, "size": 10},
        "texttemplate": "%{x:.2f}",
        "textposition": "top center",
        "cliponaxis": False,
        "hovertext": [f"{s.value:.2f} ({s.low:.2f} to {s.high:.2f})" for s in scores],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }


def _build_interval_figure(
    traces: list[dict], rows: Sequence[str], metric: str, chance: float, has_legend: bool
) -> Figure:
    lows = [np.subtract(trace["x"], trace["error_x"]["arrayminus"]) for trace in traces]
    lowest = np.nanmin(np.concatenate(lows))
    label = {"text": "Chance", "x": chance, "xanchor": "left", "xshift": 3, "y": 0, "yref": "paper"}
    return build_figure(
        traces,
        x=metric,
        xaxis={"range": [min(lowest, chance - 0.1) - 0.02, 1.02], "showgrid": True},
        yaxis=build_category_axis(rows) | {"range": [len(rows) - 0.4, -0.6]},
        shapes=[build_reference_line(x=chance, color=NEUTRAL_COLOUR)],
        annotations=[label | {"yanchor": "bottom", "font": {"color": NEUTRAL_COLOUR}}],
        showlegend=has_legend,
    )
