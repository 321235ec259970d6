"""Figures of a scan's spectrum and of the regions' long memory."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import UNGROUPED_COLOUR, Colouring
from fcdash.figures.edges import get_network_blocks
from fcdash.figures.matrix import build_network_borders, build_region_axis
from fcdash.figures.scans import build_legend_layout
from fcdash.figures.theme import (
    NULL_COLOUR,
    Figure,
    build_figure,
    build_reference_line,
    escape_text,
)


def plot_spectrum(
    frequency: np.ndarray, power: np.ndarray, band: np.ndarray, unit: str, scan: str
) -> Figure:
    line = {
        "type": "scatter",
        "mode": "lines",
        "name": escape_text(scan),
        "x": frequency,
        "y": power.clip(power.max() * 1e-6),
        "line": {"color": UNGROUPED_COLOUR, "width": 1.5},
        "hovertemplate": f"%{{x:.3f}} {unit}<extra></extra>",
    }
    band_shape = build_reference_line(x=band[0], width=0) | {
        "type": "rect",
        "x1": band[1],
        "fillcolor": NULL_COLOUR,
    }
    name = f"Pass band, {band[0]:.3g} to {band[1]:.3g} {unit}"
    return build_figure(
        [line],
        x=f"Frequency ({unit})",
        y="Power, mean over regions",
        yaxis={"type": "log", "dtick": 1, "exponentformat": "power"},
        shapes=[band_shape | {"layer": "below", "name": name, "showlegend": True}],
        showlegend=True,
    )


def plot_memory_by_region(d: np.ndarray, regions: pd.DataFrame, groups: Colouring) -> Figure:
    """Plot each group's mean and standard error of `d`, of shape (n_scans, n_regions)."""
    order, axis = get_network_blocks(regions)[0], build_region_axis(regions)
    traces = [
        _build_mean_trace(axis["categoryarray"], d[mask][:, order], name, colour)
        | {"mode": "markers", "hovertemplate": f"%{{x}}<br>{name}: d = %{{y:.2f}}<extra></extra>"}
        for name, colour, mask in groups.iterate_levels()
    ]
    shapes = [*build_network_borders(regions, "x", "y"), build_reference_line(y=0, width=1)]
    axis["range"] = [-1, len(regions)]
    return build_figure(
        traces, y="Memory parameter d", xaxis=axis, shapes=shapes, **build_legend_layout(groups)
    )


def plot_wavelet_variance(variance: np.ndarray, groups: Colouring, title: str) -> Figure:
    """Plot `variance` (n_scans, n_levels; NaN outside a scan's band). The log-log slope is 2d."""
    traces = []
    for name, colour, mask in groups.iterate_levels():
        levels = np.flatnonzero(np.isfinite(variance[mask]).any(axis=0))
        trace = _build_mean_trace(levels + 1, variance[mask][:, levels], name, colour)
        traces.append(trace | {"mode": "lines+markers", "hoverinfo": "y+name"})
    all_levels = np.arange(1, variance.shape[1] + 1)
    axis = {
        "tickvals": all_levels,
        "ticktext": [f"{2**level}–{2 ** (level + 1)}" for level in all_levels],
    }
    x, y = "Scale (period in volumes)", f"Variance, {escape_text(title)}"
    return build_figure(
        traces,
        x=x,
        y=y,
        xaxis=axis,
        yaxis={"type": "log", "minorloglabels": "complete"},
        **build_legend_layout(groups),
    )


def _build_mean_trace(x: object, values: np.ndarray, name: str, colour: str) -> dict:
    columns = pd.DataFrame(values)
    error = {"array": columns.sem().to_numpy(), "width": 0, "thickness": 0.8, "color": colour}
    marker = {"color": colour, "size": 5}
    means = columns.mean().to_numpy()
    return {"type": "scatter", "name": name, "x": x, "y": means, "error_y": error, "marker": marker}
