"""The figures of density clustering."""

from itertools import count

import numpy as np
import pandas as pd
from plotly.colors import sample_colorscale

from fcdash.figures.colours import GREY, SEQUENTIAL_SCALE, Colouring
from fcdash.figures.scans import build_legend_layout, build_scan_fields
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    NULL_COLOUR,
    Figure,
    build_figure,
    build_reference_line,
)
from fcdash.methods.clustering.base import Clustering
from fcdash.methods.clustering.density import DensityClustering, EpsilonPlot, Ordering

MAX_ANNOTATED_VALLEYS = 12
ANNOTATION_WIDTH_FRACTION = 0.15  # of a one-column plot
ANNOTATION_HEIGHT_PIXELS = 13


def select_reachability_limit(ordering: Ordering, reference: Clustering) -> float:
    """Return an axis limit that clips extreme outliers, and includes the cut of `reference`."""
    heights = np.sort(ordering.heights[1:])
    upper_decile = heights[round(0.9 * (len(heights) - 1))]
    cut = 0.0
    if isinstance(reference, DensityClustering) and reference.n_clusters > 1:
        cut = reference.epsilon or 0
    limit = min(1.12 * heights[-1], max(2.5 * upper_decile, 1.4 * cut))
    return float(f"{limit or heights[-1] or 1:.3g}")


def plot_reachability(
    clustering: DensityClustering, scans: pd.Index, colouring: Colouring, limit: float
) -> Figure:
    """Plot each scan's reachability in OPTICS order, clipped at `limit`, with the cut."""
    order, heights = clustering.ordering.order, clustering.ordering.heights.clip(max=limit)
    bars = [
        _build_bar_outline(heights, mask[order]) | {"name": name, "fillcolor": colour}
        for name, colour, mask in colouring.iterate_levels()
    ]
    hover_trace = {
        "type": "scatter",
        "mode": "lines",
        "x": np.arange(len(order)),
        "y": heights,
        "line": {"width": 0},
        "showlegend": False,
        "hovertext": colouring.get_hover_labels()[order],
        **build_scan_fields(np.asarray(scans)[order], "%{hovertext}"),
    }
    return build_figure(
        [*bars, hover_trace],
        x="Scans in OPTICS order",
        y="Reachability distance",
        xaxis={"range": [-0.5, len(order) - 0.5], "showspikes": False},
        yaxis={"range": [0, limit]},
        shapes=[] if clustering.epsilon is None else [build_reference_line(y=clustering.epsilon)],
        annotations=_annotate_valleys(clustering, heights, limit),
        hovermode="x",
        **build_legend_layout(colouring),
    )


def plot_epsilon_steps(
    plot: EpsilonPlot, epsilon: float | None, competing_step: int | None = None
) -> Figure:
    """Plot DBSCAN's number of clusters against epsilon; shade the widest and competing steps."""
    shapes = [] if epsilon is None else [build_reference_line(x=epsilon)]
    annotations = []
    shaded = [("widest step", plot.widest_step, "bottom"), ("competing", competing_step, "top")]
    for name, step, anchor in shaded:
        if step is None:
            continue
        extent = {"x0": plot.edges[step], "x1": plot.edges[step + 1], "y0": 0, "y1": 1}
        style = {"fillcolor": NULL_COLOUR, "line": {"width": 0}, "layer": "below"}
        shapes.append({"type": "rect", "yref": "y domain", **extent, **style})
        position = {"x": plot.get_midpoint(step), "yref": "y domain", "y": 1, "yanchor": anchor}
        annotations.append(position | {"text": f"{name}: {plot.counts[step]} clusters"})
    steps = {
        "type": "scatter",
        "mode": "lines",
        "x": plot.edges,
        "y": np.append(plot.counts, plot.counts[-1]),
        "line": {"shape": "hv", "color": NEUTRAL_COLOUR, "width": 2},
        "hovertemplate": "%{y} clusters from %{x:.3g}<extra></extra>",
    }
    max_count = max(int(plot.counts.max()), 1)
    return build_figure(
        [steps],
        x="Epsilon",
        y="DBSCAN clusters",
        xaxis={"range": [0, plot.edges[-1]]},
        yaxis={"range": [0, max_count * 1.1], "dtick": int(np.ceil(max_count / 5))},
        shapes=shapes,
        annotations=annotations,
        showlegend=False,
    )


def plot_k_distances(plot: EpsilonPlot, min_samples: int) -> Figure:
    """Plot the sorted core distances, and mark their knee."""
    curve = {
        "type": "scatter",
        "mode": "lines",
        "y": plot.k_distances,
        "line": {"color": NEUTRAL_COLOUR, "width": 2},
        "hovertemplate": "%{y:.3g}<extra></extra>",
    }
    knee = {"x": plot.knee, "y": plot.k_distances[plot.knee], "text": "knee"}
    arrow = {"showarrow": True, "ax": -28, "ay": -22, "arrowwidth": 1, "arrowcolor": NEUTRAL_COLOUR}
    return build_figure(
        [curve],
        x="Scans, sorted",
        y=f"Distance holding {min_samples} scans",
        yaxis={"rangemode": "tozero"},
        annotations=[knee | arrow],
        showlegend=False,
    )


def plot_parameter_map(counts: pd.DataFrame, clustering: DensityClustering) -> Figure:
    """Plot `counts` (min_samples x epsilon), with a marker at the settings of `clustering`."""
    values, sizes, epsilons = counts.to_numpy(), counts.index.to_numpy(), counts.columns.to_numpy()
    max_count = int(np.clip(values.max(), 2, max(clustering.n_clusters + 2, 6)))
    shades = sample_colorscale(SEQUENTIAL_SCALE, np.linspace(0.05, 1, max_count - 1).tolist())
    tick_labels = [str(tick) for tick in range(max_count + 1)]
    if values.max() > max_count:  # higher counts share the last colour
        tick_labels[-1] += "+"
    heatmap = {
        "type": "heatmap",
        "x": epsilons,
        "y": sizes,
        "z": values.tolist(),
        "zmin": -0.5,
        "zmax": max_count + 0.5,
        "colorscale": [
            [(index + end) / (max_count + 1), colour]
            for index, colour in enumerate([NULL_COLOUR, GREY, *shades])
            for end in (0, 1)
        ],
        "colorbar": {
            "title": {"text": "Clusters"},
            "tickvals": list(range(max_count + 1)),
            "ticktext": tick_labels,
        },
        "hovertemplate": "%{z} clusters<br>epsilon %{x}, minimum samples %{y}<extra></extra>",
    }
    marker = {
        "type": "scatter",
        "mode": "markers",
        "x": [clustering.epsilon],
        "y": [clustering.ordering.min_samples],
        "marker": {"color": "white", "size": 10, "line": {"color": "black", "width": 2}},
        "hoverinfo": "skip",
    }
    return build_figure(
        [heatmap, marker],
        x="Epsilon",
        y="Minimum samples",
        xaxis={"range": [epsilons[0] / 2, epsilons[-1] + epsilons[0] / 2]},
        yaxis={"range": [sizes[0] - 0.5, sizes[-1] + 0.5], "showgrid": False},
        showlegend=False,
    )


def _annotate_valleys(
    clustering: DensityClustering, heights: np.ndarray, limit: float
) -> list[dict]:
    """Return each valley's separation index as an annotation, raised where two would overlap."""
    valleys, cut = clustering.separation, clustering.epsilon
    if not valleys or len(valleys.indices) > MAX_ANNOTATED_VALLEYS:
        return []
    annotations: list[dict] = []
    width = ANNOTATION_WIDTH_FRACTION * len(heights)
    for index, start, stop in zip(valleys.indices, valleys.starts, valleys.stops, strict=True):
        if np.isfinite(index):
            x = (start + stop - 1) / 2
            y = min(heights[start + 1 : stop].max() if cut is None else cut, 0.92 * limit)
            occupied = {other["yshift"] for other in annotations if x - other["x"] < width}
            shift = next(s for s in count(0, ANNOTATION_HEIGHT_PIXELS) if s not in occupied)
            position = {"x": x, "y": y, "yanchor": "bottom", "yshift": shift}
            annotations.append(position | {"text": f"S = {index:.2f}"})
    return annotations


def _build_bar_outline(heights: np.ndarray, mask: np.ndarray) -> dict:
    """Return the masked bars as one filled trace, which renders much faster than separate bars."""
    padded = np.concatenate([[False], mask, [False]])
    steps = np.flatnonzero(padded[1:] | padded[:-1])
    return {
        "type": "scatter",
        "mode": "lines",
        "x": steps - 0.5,
        "y": np.where(padded[steps + 1], heights.take(steps, mode="clip"), 0),
        "line": {"shape": "hv", "width": 0},
        "fill": "tozeroy",
        "hoverinfo": "skip",
    }
