"""The figures of the search for subtypes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from fcdash.figures.colours import (
    GREY,
    QUANTILE_COLOURS,
    SEQUENTIAL_SCALE,
    UNGROUPED_COLOUR,
    get_cluster_colour,
)
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    NULL_COLOUR,
    Figure,
    build_figure,
    build_pick_steps,
    build_reference_line,
    escape_text,
)
from fcdash.methods.clustering.scores import compute_contingency_table
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.stability import compute_consensus

MAX_CONSENSUS_ROWS = 200
NODE_HALF_WIDTH = 0.09  # in steps of k
NODE_GAP = 0.025  # as a fraction of the scans
RIBBON_STEPS = np.linspace(0, 1, 12)


def plot_k_search(search: pd.DataFrame, is_continuum: np.ndarray, k: int) -> Figure:
    """Plot the statistic by k over its null band.

    A significant k has a filled marker; one that `is_continuum`, above the null but without a
    density gap, has a cross.
    """
    ks = search.index.to_numpy()
    band = {
        "type": "scatter",
        "mode": "none",
        "name": "Unimodal null (95%)",
        "x": np.append(ks, ks[::-1]),
        "y": np.append(search["null_low"], search["null_high"].to_numpy()[::-1]),
        "fill": "toself",
        "fillcolor": NULL_COLOUR,
        "hoverinfo": "skip",
    }
    is_significant = search["p"].to_numpy() <= ALPHA
    observed = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Observed",
        "x": ks,
        "y": search["statistic"].to_numpy(),
        "line": {"color": UNGROUPED_COLOUR, "width": 2},
        "marker": {"size": np.where(is_continuum, 0, 9), "symbol": "circle-open", "opacity": 1},
        "showlegend": False,
        "customdata": search[["p", "gap_p"]].to_numpy().tolist(),
        "hovertemplate": "k = %{x}: %{y:.2f}<br>p = %{customdata[0]:.3f} with both tests<br>"
        "p = %{customdata[1]:.3f} for the density gap<extra></extra>",
    }
    outcomes = [
        ("Significant", "circle", UNGROUPED_COLOUR, is_significant),
        ("No density gap", "x", NEUTRAL_COLOUR, is_continuum),
    ]
    markers = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": ks[mask],
            "y": search["statistic"].to_numpy()[mask],
            "marker": {"size": 9, "symbol": symbol, "color": colour},
            "hoverinfo": "skip",
        }
        for name, symbol, colour, mask in outcomes
        if mask.any()
    ]
    return build_figure(
        [band, observed, *markers],
        x="Number of clusters (k)",
        y="Calinski-Harabasz index",
        xaxis={"dtick": 1, "range": [1.7, ks[-1] + 0.3]},
        shapes=[build_reference_line(x=k, width=1)] if k > 1 else [],
        showlegend=True,
        meta=build_pick_steps(ks),
    )


def plot_cluster_flow(labellings: Sequence[np.ndarray], k: int) -> Figure:
    """Plot how the scans move between clusters as k grows; `labellings` start at k = 2."""
    levels = [np.zeros_like(labellings[0]), *labellings]
    scan_count, gap = len(levels[0]), NODE_GAP * len(levels[0])
    tops = [np.array([-scan_count / 2])]
    outlines: dict[int, list[np.ndarray]] = {}  # by cluster, since each trace slows a redraw
    for x, (parents, children) in enumerate(pairwise(levels), 1):
        counts = compute_contingency_table(parents, children)[:, :-1]
        sizes = counts.sum(axis=0)
        # Ordering clusters by their parents' mean position keeps ribbons from crossing.
        order = np.argsort(tops[-1] @ counts / sizes, kind="stable")
        child_tops = np.empty(len(sizes))
        child_tops[order] = np.cumsum(sizes[order] + gap) - sizes[order] - gap
        child_tops -= (scan_count + gap * (len(sizes) - 1)) / 2
        starts, ends = tops[-1].copy(), child_tops.copy()
        for child in order:
            for parent in np.argsort(tops[-1]):
                if count := counts[parent, child]:
                    outline = _compute_ribbon_outline(x, starts[parent], ends[child], count)
                    outlines.setdefault(child, []).append(outline)
                    starts[parent] += count
                    ends[child] += count
        tops.append(child_tops)
    ribbons = [
        _build_ribbon_trace(np.hstack(parts), get_cluster_colour(cluster))
        for cluster, parts in outlines.items()
    ]
    ks = np.arange(2, len(levels) + 1)
    highlight = {"x0": k - 0.2, "x1": k + 0.2, "yref": "y domain", "y0": 0, "y1": 1}
    style = {"fillcolor": NULL_COLOUR, "line": {"width": 0}, "layer": "below"}
    return build_figure(
        [*ribbons, _build_node_trace(levels, tops)],
        x="Number of clusters (k)",
        xaxis={"dtick": 1, "range": [0.7, ks[-1] + 0.3]},
        yaxis={"visible": False, "autorange": "reversed"},
        shapes=[{"type": "rect", **highlight, **style}],
        barmode="overlay",
        showlegend=False,
        margin={"l": 14, "t": 10},
        meta=build_pick_steps(ks),
    )


def plot_consensus(subsamples: np.ndarray, labels: np.ndarray, confidence: np.ndarray) -> Figure:
    """Plot the co-assignment of evenly spaced scans, ordered by cluster and confidence."""
    order = np.lexsort([-confidence, labels, labels < 0])
    rows = order[np.linspace(0, len(order) - 1, min(len(order), MAX_CONSENSUS_ROWS)).astype(int)]
    clusters = list(dict.fromkeys(labels[rows].tolist()))
    axis = {
        "tickvals": [np.flatnonzero(labels[rows] == cluster).mean() for cluster in clusters],
        "ticktext": [str(cluster) if cluster >= 0 else "Outliers" for cluster in clusters],
        "showgrid": False,
        "constrain": "domain",
    }
    heatmap = {
        "type": "heatmap",
        "z": compute_consensus(subsamples[:, rows]).round(2),
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL_SCALE,
        "colorbar": {"title": {"text": "Together"}, "tickformat": ".0%"},
        "hovertemplate": "together in %{z:.0%} of subsamples<extra></extra>",
    }
    y_axis = axis | {"autorange": "reversed", "scaleanchor": "x"}
    return build_figure([heatmap], x="Scans, by cluster", xaxis=axis, yaxis=y_axis)


def plot_method_agreement(agreement: pd.DataFrame) -> Figure:
    """Plot the ARI between methods, with each one's number of clusters."""
    methods = agreement.index.tolist()
    heatmap = {
        "type": "heatmap",
        "x": methods,
        "y": [f"{method} ({count})" for method, count in agreement["n_clusters"].items()],
        "z": agreement[methods].to_numpy().tolist(),
        "zmin": 0,
        "zmax": 1,
        "colorscale": SEQUENTIAL_SCALE,
        "colorbar": {"title": {"text": "ARI"}},
        "texttemplate": "%{z:.2f}",
        "xgap": 2,
        "ygap": 2,
        "hovertemplate": "%{y} and %{x}: ARI %{z:.2f}<extra></extra>",
    }
    y_axis = {"autorange": "reversed", "showgrid": False}
    return build_figure([heatmap], y="Method (clusters)", yaxis=y_axis)


def plot_covariate_effects(effects: pd.DataFrame) -> Figure:
    """Plot the variance that each covariate explains before and after adjustment, and chance."""
    names = [escape_text(name) for name in effects.index]
    hover = "%{y}: %{x:.1%}<extra>%{fullData.name}</extra>"
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": column.capitalize(),
            "x": effects[column].to_numpy(),
            "y": names,
            "marker": {"color": colour},
            "texttemplate": "%{x:.1%}",
            "textposition": "outside",
            "hovertemplate": hover,
        }
        for column, colour in (("before", GREY), ("after", UNGROUPED_COLOUR))
    ]
    chance = {
        "type": "scatter",
        "mode": "markers",
        "name": "Chance",
        "x": effects["chance"].to_numpy(),
        "y": names,
        "marker": {"symbol": "diamond", "size": 7, "color": NEUTRAL_COLOUR},
        "cliponaxis": False,
        "hovertemplate": hover,
    }
    limit = 1.25 * effects[["before", "after", "chance"]].to_numpy().max()
    return build_figure(
        [*bars, chance],
        x="Variance of the features explained",
        xaxis={"tickformat": ".1~%", "range": [0, limit]},
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False},
    )


def plot_power(rates: pd.DataFrame, target: float) -> Figure:
    """Plot the detection rate by separation, one curve for each sample size."""
    curves = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": f"n = {size:,}",
            "x": curve["separation"].to_numpy(),
            "y": curve["power"].to_numpy(),
            "line": {"color": QUANTILE_COLOURS[index], "width": 2},
            "hovertemplate": "%{y:.0%} at %{x} SD<extra>%{fullData.name}</extra>",
        }
        for index, (size, curve) in enumerate(rates.groupby("n_units"))
    ]
    return build_figure(
        curves,
        x="Separation (within-cluster SDs)",
        y="Detection rate",
        yaxis={"range": [0, 1.03], "tickformat": ".0%"},
        shapes=[build_reference_line(y=target, dash="dot", width=1)],
        showlegend=True,
        legend={"itemsizing": "trace"},
    )


def _compute_ribbon_outline(x: int, start: float, end: float, height: int) -> np.ndarray:
    """Return the x and y of a closed ribbon from k = `x` to `x` + 1, followed by a gap."""
    xs = x + NODE_HALF_WIDTH + RIBBON_STEPS * (1 - 2 * NODE_HALF_WIDTH)
    ys = start + (end - start) * (1 - np.cos(np.pi * RIBBON_STEPS)) / 2
    return np.array([[*xs, *xs[::-1], np.nan], [*ys, *(ys[::-1] + height), np.nan]], np.float32)


def _build_ribbon_trace(outline: np.ndarray, colour: str) -> dict:
    return {
        "type": "scatter",
        "mode": "none",
        "x": outline[0],
        "y": outline[1],
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.35,
        "hoverinfo": "skip",
    }


def _build_node_trace(levels: Sequence[np.ndarray], tops: Sequence[np.ndarray]) -> dict:
    """Return a bar for each cluster of each of `levels`, which start at k = 1."""
    nodes = [
        (k, cluster, size)
        for k, labels in enumerate(levels, 1)
        for cluster, size in enumerate(np.bincount(labels).tolist())
    ]
    return {
        "type": "bar",
        "x": [k for k, _, _ in nodes],
        "y": [size for _, _, size in nodes],
        "base": np.concatenate(tops),
        "width": 2 * NODE_HALF_WIDTH,
        "marker": {"color": [get_cluster_colour(cluster) for _, cluster, _ in nodes]},
        "hovertext": [f"Cluster {cluster}: {size:,} scans" for _, cluster, size in nodes],
        "hovertemplate": "%{hovertext}<extra></extra>",
    }
