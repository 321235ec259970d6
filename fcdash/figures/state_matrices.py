"""State centroids and transition probabilities, as matrices side by side."""

from collections.abc import Sequence
from html import unescape
from math import ceil

import numpy as np
import pandas as pd

from fcdash.figures.colours import (
    DARK_COLOUR,
    DIVERGING_SCALE,
    GREY,
    SEQUENTIAL_SCALE,
)
from fcdash.figures.edges import get_network_blocks
from fcdash.figures.matrix import tile_matrices
from fcdash.figures.theme import (
    Figure,
    build_figure,
    escape_text,
    wrap_text,
)
from fcdash.methods.connectivity.static import to_matrix

MATRIX_AXIS = {"showgrid": False, "showline": False, "ticks": "", "constrain": "domain"}
# The number of tick label heights that span the figure's width, and one matrix.
LABELS_PER_FIGURE, LABELS_PER_MATRIX = 80, 16
MAX_NAME_LENGTH = 14  # of one line of a vertical group name


def plot_state_matrices(
    centroids: np.ndarray,
    regions: pd.DataFrame,
    titles: Sequence[str],
    colours: Sequence[str],
    n_rows: int = 1,
) -> Figure:
    """Draw centroids (Pearson r) as matrices on one scale, each under a bar of its colour."""
    order, blocks = get_network_blocks(regions)
    size = len(order)
    matrices = to_matrix(centroids, np.nan)[:, order][:, :, order]
    z, corners = _tile_in_rows(matrices, n_rows, gap=size / 12)
    limit = float(np.quantile(np.abs(centroids), 0.995))
    heatmap = {
        "type": "heatmap",
        "z": z,
        "colorscale": DIVERGING_SCALE,
        "zmin": -limit,
        "zmax": limit,
        "colorbar": {"title": {"text": "r"}, "len": 0.7},
        "hoverongaps": False,
        "hovertemplate": "r = %{z:.2f}<extra></extra>",
    }
    bars, labels = [], []
    for (x, top), title, colour in zip(corners, titles, colours, strict=True):
        y, line = top - size / 25, {"color": colour, "width": 5}
        bars.append({"type": "line", "x0": x, "x1": x + size, "y0": y, "y1": y, "line": line})
        labels.append({"text": title, "x": x + size / 2, "y": y, "yanchor": "bottom", "yshift": 2})

    # Label the largest networks first, and skip labels that would overlap.
    min_spacing = max(z.shape[1] / LABELS_PER_FIGURE, size / LABELS_PER_MATRIX)
    network_labels: dict[float, str] = {}
    for name, start, end in sorted(blocks, key=lambda block: block[1] - block[2]):
        if all(abs((start + end) / 2 - centre) >= min_spacing for centre in network_labels):
            network_labels[(start + end) / 2] = escape_text(name)
    y_axis = {
        "tickvals": [top + centre for top in np.unique(corners[:, 1]) for centre in network_labels],
        "ticktext": list(network_labels.values()) * n_rows,
        "tickfont": {"size": 10},
        "range": [len(z) - 0.5, -0.5 - size / 12],
        "scaleanchor": "x",
    }
    return build_figure(
        [heatmap],
        xaxis=MATRIX_AXIS | {"showticklabels": False, "range": [-0.5, z.shape[1] - 0.5]},
        yaxis=MATRIX_AXIS | y_axis,
        shapes=bars,
        annotations=labels,
        margin={"l": 10, "b": 12, "t": 34},
    )


def plot_transition_matrices(matrices: np.ndarray, names: Sequence[str]) -> Figure:
    """Draw each group's transition probabilities, then its surrogates'; the diagonal is grey."""
    k, n_rows = matrices.shape[1], 1 if len(names) <= 2 else 2
    z, corners = _tile_in_rows(100 * matrices, n_rows, gap=1)
    is_diagonal = _tile_in_rows(np.broadcast_to(np.eye(k), matrices.shape), n_rows, gap=1)[0] == 1
    common = {
        "type": "heatmap",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{z:.2f}% of steps<extra></extra>",
        "texttemplate": "%{z:.1f}" if n_rows * k <= 6 else "",
    }
    off_diagonal = {
        "z": np.where(is_diagonal, np.nan, z),
        "colorscale": SEQUENTIAL_SCALE,
        "zmin": 0,
        "zmax": np.nan_to_num(100 * matrices[:, ~np.eye(k, dtype=bool)]).max() or 1,
        "colorbar": {"title": {"text": "%"}, "xpad": 22},
        "textfont": {"size": 10},
    }
    diagonal = {
        "z": np.where(is_diagonal, z, np.nan),
        "colorscale": [[0, GREY], [1, GREY]],
        "showscale": False,
        "textfont": {"size": 10, "color": DARK_COLOUR},
    }

    def build_axis(tile_starts: np.ndarray) -> dict:
        states = np.arange(1, k + 1, k - 1 if len(names) > 3 else 2 if k > 7 else 1)
        ticks = np.unique(tile_starts)[:, None] + states - 0.5
        return MATRIX_AXIS | {"tickvals": ticks.ravel(), "ticktext": np.tile(states, len(ticks))}

    titles = [*names, *(f"{name}<br>surrogates" for name in names)]
    style: dict = {"yanchor": "bottom"}
    row_labels, margin = [], {"t": 36}
    if n_rows == 2:  # narrow tiles: vertical names above, and one label beside each row
        titles = [wrap_text(unescape(name), MAX_NAME_LENGTH) for name in names]
        style["textangle"] = -90
        margin = {"t": 16 + 6 * min(max(map(len, names)), MAX_NAME_LENGTH)}
        row_labels = [
            {
                "text": text,
                "x": z.shape[1] - 0.5,
                "y": y + k / 2,
                "xanchor": "left",
                "textangle": 90,
            }
            for text, y in zip(("Scans", "Null"), np.unique(corners[:, 1]), strict=True)
        ]
    labels = [
        style | {"text": title, "x": x + k / 2, "y": y}
        for (x, y), title in zip(corners, titles, strict=False)
    ]
    return build_figure(
        [common | off_diagonal, common | diagonal],
        x="To state",
        y="From state",
        xaxis=build_axis(corners[:, 0]) | {"tickangle": 0, "range": [-0.5, z.shape[1] - 0.5]},
        yaxis=build_axis(corners[:, 1]) | {"range": [len(z) - 0.5, -0.5], "scaleanchor": "x"},
        annotations=labels + row_labels,
        margin=margin,
    )


def _tile_in_rows(matrices: np.ndarray, n_rows: int, gap: float) -> tuple[np.ndarray, np.ndarray]:
    row_gap = ceil(max(gap, matrices.shape[1] / 3.5))
    z, corners = tile_matrices(matrices, ceil(len(matrices) / n_rows), row_gap, ceil(gap))
    return z.astype(np.float32), corners - 0.5
