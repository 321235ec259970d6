"""The evidence behind a verdict: each observed value beside what chance gives."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import get_group_colour
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    NULL_COLOUR,
    Figure,
    build_figure,
    build_reference_line,
    escape_text,
)


def plot_null_distribution(observed: float, null: np.ndarray, x_title: str, y_title: str) -> Figure:
    """Plot a histogram of the `null` scores, with a line at the `observed` score."""
    low, high = min(null.min(), observed, 0), max(null.max(), observed, 0.1)
    counts, edges = np.histogram(null, 40, (low, high))
    bars = {
        "type": "bar",
        "x": (edges[:-1] + edges[1:]) / 2,
        "y": counts,
        "marker": {"color": NULL_COLOUR, "line": {"color": NEUTRAL_COLOUR, "width": 0.5}},
        "hovertemplate": "%{y} near %{x:.2f}<extra></extra>",
    }
    position = {"x": observed, "yref": "y domain", "y": 1, "yanchor": "bottom"}
    return build_figure(
        [bars],
        x=x_title,
        y=y_title,
        xaxis={"range": [low, high * 1.15]},
        bargap=0,
        shapes=[
            build_reference_line(x=observed, color=get_group_colour(0), dash="solid", width=2.5)
        ],
        annotations=[position | {"text": f"observed {observed:.2f}"}],
    )


def plot_associations(associations: pd.DataFrame) -> Figure:
    """Plot each column's effect size, with a marker at its mean over the permutations."""
    names = [escape_text(name) for name in associations.index]
    bars = {
        "type": "bar",
        "orientation": "h",
        "name": "Observed",
        "x": associations["effect"].to_numpy(),
        "y": names,
        "marker": {"color": get_group_colour(0)},
        "hovertext": associations["effect_size"].tolist(),
        "hovertemplate": "%{hovertext} %{x:.2f}<extra></extra>",
    }
    null_markers = {
        "type": "scatter",
        "mode": "markers",
        "name": "Permuted",
        "x": associations["chance"].to_numpy(),
        "y": names,
        "marker": {
            "symbol": "diamond",
            "size": 8,
            "color": NEUTRAL_COLOUR,
            "line": {"color": "white", "width": 1},
        },
        "cliponaxis": False,
        "hovertemplate": "permuted %{x:.2f}<extra></extra>",
    }
    return build_figure(
        [bars, null_markers],
        x="Effect size",
        xaxis={"range": [0, 1.02]},
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False, "dtick": 1},
    )
