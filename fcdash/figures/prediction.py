"""Regression results, activation patterns and learning curves."""

import numpy as np
import pandas as pd

from fcdash.figures.classification import NESTED_COLOUR
from fcdash.figures.colours import Colouring
from fcdash.figures.edges import NEGATIVE_COLOUR, POSITIVE_COLOUR
from fcdash.figures.scans import build_legend_layout, build_scan_traces
from fcdash.figures.theme import (
    NARROW_TITLE_LENGTH,
    NEUTRAL_COLOUR,
    Figure,
    build_category_axis,
    build_figure,
    build_line_label,
    build_reference_line,
    escape_text,
    wrap_text,
)

STABLE_Z = 2


def plot_predicted_against_true(
    true: np.ndarray, predicted: np.ndarray, scans: pd.Index, colouring: Colouring, title: str
) -> Figure:
    """Plot each scan's prediction, with the line of perfect prediction."""
    traces = build_scan_traces(true, predicted, scans, colouring, "%{y:.3g} for %{x:.3g}")
    low, high = min(true.min(), predicted.min()), max(true.max(), predicted.max())
    identity = {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "layer": "below"}
    return build_figure(
        traces,
        x=f"True {escape_text(title)}",
        y=f"Predicted {escape_text(title)}",
        shapes=[identity | {"line": {"color": NEUTRAL_COLOUR, "width": 1, "dash": "dash"}}],
        dragmode="lasso",
        **build_legend_layout(colouring),
    )


def plot_learning_curve(sizes: np.ndarray, scores: np.ndarray, title: str, chance: float) -> Figure:
    """Plot `scores` (points x value, low and high) against the training `sizes`."""
    values, low, high = scores.T
    errors = {"array": high - values, "arrayminus": values - low, "width": 0, "thickness": 1.5}
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": sizes,
        "y": values,
        "error_y": errors | {"color": NESTED_COLOUR},
        "line": {"color": NESTED_COLOUR},
        "marker": {"size": 8},
        "hovertemplate": "%{y:.2f} from %{x} participants<extra></extra>",
    }
    return build_figure(
        [curve],
        x="Participants in training",
        y=title,
        xaxis={"rangemode": "tozero"},
        shapes=[build_reference_line(y=chance, color=NEUTRAL_COLOUR)],
        annotations=[build_line_label("Chance", chance, "right")],
    )


def plot_top_patterns(table: pd.DataFrame, title: str) -> Figure:
    """Plot the `pattern` of each row of `table` with two jackknife standard errors."""
    patterns = table["pattern"].to_numpy()
    errors = STABLE_Z * abs(table["pattern"] / table["z"]).fillna(0).replace(np.inf, 0).to_numpy()
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": patterns,
        "y": np.arange(len(table)),
        "error_x": {"array": errors, "color": NEUTRAL_COLOUR, "width": 0, "thickness": 1.5},
        "marker": {"color": np.where(patterns < 0, NEGATIVE_COLOUR, POSITIVE_COLOUR).tolist()},
        "hovertext": [f"z = {z:.1f}" for z in table["z"]],
        "hovertemplate": "%{x:.3g}, %{hovertext}<extra></extra>",
    }
    yaxis = build_category_axis(table.index.tolist()) | {"autorange": "reversed"}
    return build_figure([bars], x=wrap_text(title, NARROW_TITLE_LENGTH), yaxis=yaxis)


def plot_applied_scores(
    scores: np.ndarray,
    distances: np.ndarray,
    max_distance: float,
    scans: pd.Index,
    colouring: Colouring,
    title: str,
) -> Figure:
    """Plot each scan's score against its distance from a saved model's training data."""
    return build_figure(
        build_scan_traces(scores, distances, scans, colouring, "%{x:.3g} at distance %{y:.2f}"),
        x=escape_text(title),
        y="Distance from training (RMS z)",
        yaxis={"range": [0, 1.15 * max(max_distance, distances.max())]},
        shapes=[build_reference_line(y=max_distance, color=NEUTRAL_COLOUR)],
        annotations=[build_line_label("Above: far from the training data", max_distance)],
        dragmode="lasso",
        **build_legend_layout(colouring),
    )
