"""Profiles of clusters and components. A cell's `customdata` is its table column's label."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd

from fcdash.figures.colours import DIVERGING_SCALE, GREY, UNGROUPED_COLOUR
from fcdash.figures.matrix import tile_matrices
from fcdash.figures.regions import sort_networks
from fcdash.figures.theme import Figure, build_figure, escape_text

MAX_FEATURE_ROWS = 16
MAX_ROW_MATRICES = 6
PLAIN_AXIS = {"showgrid": False, "showline": False, "ticks": "", "tickfont": {"size": 10}}


def plot_network_matrices(
    table: pd.DataFrame, titles: Sequence[str], colours: Sequence[str], statistic: str
) -> Figure:
    """Draw a network x network matrix per column of `table`, whose rows are named "A ~ B"."""
    pairs = [str(name).split(" ~ ", 1) for name in table.index]
    networks = pd.Index(sort_networks(pd.unique(np.ravel(pairs))))
    first, second = networks.get_indexer(np.ravel(pairs).tolist()).reshape(-1, 2).T
    size, names = len(networks), [escape_text(name) for name in networks]
    count = table.shape[1]
    # An even number per row keeps a cluster's two cohorts side by side.
    row_length = count if count <= MAX_ROW_MATRICES else 2 * ceil(count / 4)
    matrices = np.full((count, size, size), np.nan)
    matrices[:, first, second] = matrices[:, second, first] = table.to_numpy().T
    z, corners = tile_matrices(matrices, row_length, row_gap=ceil(size / 2), column_gap=1)
    lefts, tops = corners.T
    x_names = np.resize([*names, ""], z.shape[1])
    y_names = np.resize([*names, *[""] * ceil(size / 2)], len(z))
    cell_rows, cell_columns = np.indices(z.shape)
    indices = (cell_rows >= size) * row_length + cell_columns // (size + 1)
    heatmap = _build_heatmap(z, table.columns.to_numpy().take(indices, mode="clip"), statistic)
    heatmap["text"] = [[f"{row} ~ {column}" for column in x_names] for row in y_names]
    labels = [
        {"text": escape_text(title).replace(" (", "<br>("), "x": x + (size - 1) / 2, "y": y - 0.9}
        for x, y, title in zip(lefts, tops, titles, strict=True)
    ]
    bars = [
        _build_bar(left - 0.5, left + size - 0.5, top - 0.8, colour)
        for left, top, colour in zip(lefts, tops, colours, strict=False)
    ]
    x_ticks = {"tickvals": np.arange(z.shape[1]), "ticktext": x_names, "tickangle": -90}
    y_ticks = {"tickvals": np.arange(len(z)), "ticktext": y_names}
    return build_figure(
        [heatmap],
        xaxis=PLAIN_AXIS | x_ticks | {"constrain": "domain", "showticklabels": len(x_names) <= 60},
        yaxis=PLAIN_AXIS
        | y_ticks
        | {"range": [len(z) - 0.5, -1], "scaleanchor": "x", "constrain": "domain"},
        annotations=[label | {"yanchor": "bottom"} for label in labels],
        shapes=bars,
        margin={"t": 40},
    )


def plot_top_features(
    table: pd.DataFrame, titles: Sequence[str], colours: Sequence[str], statistic: str
) -> Figure:
    """Draw the rows of `table` that rank highest in magnitude in any column, as a heatmap."""
    ranks = table.abs().fillna(0).rank(ascending=False, method="first").to_numpy()
    rows = ranks.min(axis=1).argsort(kind="stable")[:MAX_FEATURE_ROWS]
    rows = rows[ranks[rows].argmin(axis=1).argsort(kind="stable")]
    names = [escape_text(name) for name in table.index[rows]]
    heatmap = _build_heatmap(table.to_numpy()[rows], table.columns, statistic)
    heatmap |= {"text": [[name] * len(titles) for name in names], "texttemplate": "%{z:.2f}"}
    x_ticks = {
        "tickvals": np.arange(len(titles)),
        "ticktext": [escape_text(title).replace(" (", "<br>(") for title in titles],
    }
    y_ticks = {"tickvals": np.arange(len(names)), "ticktext": names}
    return build_figure(
        [heatmap | {"textfont": {"size": 10}, "xgap": 3}],
        xaxis=PLAIN_AXIS | x_ticks | {"side": "top", "tickfont": {"size": 11}},
        yaxis=PLAIN_AXIS | y_ticks | {"range": [len(names) - 0.5, -1]},
        shapes=[_build_bar(x - 0.48, x + 0.48, -0.8, colour) for x, colour in enumerate(colours)],
        margin={"b": 16},
    )


def _build_heatmap(z: np.ndarray, column_labels: pd.Index | np.ndarray, statistic: str) -> dict:
    limit = np.abs(np.nan_to_num(z)).max() or 1
    return {
        "type": "heatmap",
        "z": z,
        "customdata": np.broadcast_to(column_labels, z.shape).tolist(),
        "colorscale": DIVERGING_SCALE,
        "zmin": -limit,
        "zmax": limit,
        "colorbar": {"title": {"text": statistic, "side": "right"}},
        "hoverongaps": False,
        "hovertemplate": f"%{{text}}<br><b>{statistic} = %{{z:.2f}}</b><extra></extra>",
    }


def _build_bar(x0: float, x1: float, y: float, colour: str) -> dict:
    line = {"color": colour, "width": 4}
    return {"type": "line", "x0": x0, "x1": x1, "y0": y, "y1": y, "line": line}


def plot_explained_variance(table: pd.DataFrame) -> Figure:
    """Draw each component's `variance_explained`, with `chance_variance` as a line."""
    components = table.index.to_numpy()
    common = {"x": components, "customdata": components, "hovertemplate": "%{y:.1%}<extra></extra>"}
    bars = {
        "type": "bar",
        "name": "Observed",
        "y": table["variance_explained"].to_numpy(),
        "marker": {"color": UNGROUPED_COLOUR},
    }
    chance = {
        "type": "scatter",
        "mode": "lines+markers",
        "name": "Permuted features",
        "y": table["chance_variance"].to_numpy(),
        "line": {"color": GREY, "dash": "dot"},
        "marker": {"symbol": "diamond", "size": 8, "line": {"color": "#333", "width": 1}},
    }
    return build_figure(
        [common | bars, common | chance],
        x="Dimension",
        y="Variance explained",
        xaxis={"dtick": 1},
        yaxis={"tickformat": ".1~%"},
    )
