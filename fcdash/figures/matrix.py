"""Connectivity matrices, ordered by network. A cell's x and y are its regions' names."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fcdash.figures.colours import DIVERGING_SCALE
from fcdash.figures.edges import get_network_blocks
from fcdash.figures.regions import get_network_colour, get_region_labels, sort_networks
from fcdash.figures.theme import NEUTRAL_COLOUR, Figure, build_figure, escape_text
from fcdash.methods.connectivity.static import to_matrix

MAX_GRID_COLUMNS = 3
UNSIGNED_SCALE = [[index / 2, colour] for index, (_, colour) in enumerate(DIVERGING_SCALE[2:])]
STRIP_PIXELS = 5
LOG_P_SCALE = [[0, "#f7f7f7"], [0.3, "#cfc6e6"], [0.65, "#7b62b8"], [1, "#2d1160"]]


def plot_edge_matrix(edges: np.ndarray, regions: pd.DataFrame, title: str) -> Figure:
    """Plot `edges` as a matrix; NaN edges and the diagonal are blank."""
    heatmap, layout = _build_heatmap(to_matrix(edges, np.nan), regions, title)
    return build_figure([heatmap], **layout)


def plot_p_matrix(p: np.ndarray, significant: np.ndarray, regions: pd.DataFrame) -> Figure:
    """Plot every p below the diagonal, and only the significant ones above it."""
    figure = plot_statistic_matrix(-np.log10(p.clip(1e-300)), significant, regions, "−log10 p")
    heatmap = figure["data"][0]
    heatmap |= {"colorscale": LOG_P_SCALE, "zmax": max(heatmap["zmax"], 4)}
    return figure


def plot_statistic_matrix(
    values: np.ndarray, significant: np.ndarray, regions: pd.DataFrame, title: str
) -> Figure:
    """Plot every edge's value below the diagonal, and only the significant ones above it."""
    matrix, rank = to_matrix(values, np.nan), get_network_blocks(regions)[0].argsort()
    matrix[(rank[:, None] < rank) & (to_matrix(significant) == 0)] = np.nan
    heatmap, layout = _build_heatmap(matrix, regions, title)
    caption = f"Below the diagonal: all edges. Above: the {significant.sum():,} significant."
    # Dark cells would vanish on a dark page.
    return build_figure([heatmap], plot_bgcolor="#ffffff", **layout, **_build_caption(caption))


def plot_network_matrix(
    values: pd.Series, cell_labels: Sequence[str], title: str, caption: str = ""
) -> Figure:
    """Plot `values`, indexed by pairs of network names, with a label on each pair."""
    names = sort_networks(dict.fromkeys(name for pair in values.index for name in pair))
    matrix = np.full((len(names), len(names)), np.nan)
    text = [[""] * len(names) for _ in names]
    for (pair, value), label in zip(values.items(), cell_labels, strict=True):
        column, row = sorted(map(names.index, pair))
        matrix[row, column], text[row][column] = value, label
    heatmap, layout = _build_heatmap(matrix, pd.DataFrame({"name": names, "network": names}), title)
    heatmap |= {"text": text, "texttemplate": "%{text}", "xgap": 1, "ygap": 1}
    layout["shapes"] = [shape for shape in layout["shapes"] if shape["type"] == "rect"]
    return build_figure([heatmap], **layout, **_build_caption(caption))


def _build_caption(caption: str) -> dict:
    position = {"xref": "paper", "yref": "y domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
    return {"annotations": [{"text": escape_text(caption), "yshift": 2} | position]}


def plot_matrix_grid(named_edges: Mapping[str, np.ndarray], regions: pd.DataFrame) -> Figure:
    """Plot several matrices, each with its own colour scale."""
    n_columns = min(len(named_edges), MAX_GRID_COLUMNS)
    n_rows = -(-len(named_edges) // n_columns)
    heatmaps, layout, shapes, titles = [], {}, [], []
    for index, (title, edges) in enumerate(named_edges.items()):
        row, column = divmod(index, n_columns)
        suffix = str(index + 1) if index else ""
        x, y = f"x{suffix}", f"y{suffix}"
        x_domain = [column / n_columns, (column + 0.8) / n_columns]
        y_domain = [1 - (row + (1 if n_rows == 1 else 0.9)) / n_rows, 1 - row / n_rows]
        heatmap, panel_layout = _build_heatmap(to_matrix(edges, np.nan), regions, "", x, y)
        colour_bar = {"x": x_domain[1], "y": np.mean(y_domain), "len": 0.5 / n_rows, "xpad": 4}
        heatmaps.append(heatmap | {"xaxis": x, "yaxis": y, "colorbar": colour_bar})
        has_labels = {"x": False, "y": column == 0}  # all axes share one order
        for axis, domain, anchor in (("x", x_domain, y), ("y", y_domain, x)):
            placement = {"domain": domain, "anchor": anchor, "showticklabels": has_labels[axis]}
            layout[f"{axis}axis{suffix}"] = panel_layout[f"{axis}axis"] | placement
        shapes += panel_layout["shapes"]
        position = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1}
        titles.append(
            {"text": escape_text(title), "yanchor": "bottom", "font": {"size": 13}} | position
        )
    return build_figure(heatmaps, shapes=shapes, annotations=titles, **layout)


def build_region_axis(regions: pd.DataFrame) -> dict:
    """Return an axis of region names in network order, labelled by network if known."""
    order, blocks = get_network_blocks(regions)
    names = regions["name"].astype(str).iloc[order].tolist()
    labels = [escape_text(label) for label in get_region_labels(regions.iloc[order])]
    axis = {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": names,
        "labelalias": {
            name: label for name, label in zip(names, labels, strict=True) if name != label
        },
        "showgrid": False,
        "ticks": "",
        "nticks": 12,
    }
    if blocks:
        axis["tickvals"] = [names[(start + stop) // 2] for _, start, stop in blocks]
        axis["ticktext"] = [escape_text(network) for network, _, _ in blocks]
    return axis


def build_network_borders(regions: pd.DataFrame, across: str, along: str) -> list[dict]:
    """Return lines between the networks on the axis `across` that span the axis `along`."""
    a, b = across[0], along[0]
    style = {"type": "line", "line": {"width": 0.6, "color": NEUTRAL_COLOUR}}
    span = {f"{a}ref": across, f"{b}ref": f"{along} domain", f"{b}0": 0, f"{b}1": 1}
    starts = [start for _, start, _ in get_network_blocks(regions)[1][1:]]
    return [style | span | {f"{a}0": start - 0.5, f"{a}1": start - 0.5} for start in starts]


def _build_network_strips(regions: pd.DataFrame, x: str, y: str) -> list[dict]:
    """Return bars in the networks' colours, along the left and bottom sides of a matrix."""
    left = {"xref": f"{x} domain", "xsizemode": "pixel", "xanchor": 0, "yref": y}
    bottom = {"yref": f"{y} domain", "ysizemode": "pixel", "yanchor": 0, "xref": x}
    return [
        {"type": "rect", "fillcolor": get_network_colour(name), "line": {"width": 0}}
        | side
        | {f"{across}0": -1 - STRIP_PIXELS, f"{across}1": -1}
        | {f"{along}0": start - 0.5, f"{along}1": stop - 0.5}
        for name, start, stop in get_network_blocks(regions)[1]
        for side, across, along in ((left, "x", "y"), (bottom, "y", "x"))
    ]


def _build_heatmap(
    matrix: np.ndarray, regions: pd.DataFrame, title: str, x: str = "x", y: str = "y"
) -> tuple[dict, dict]:
    order, axis = get_network_blocks(regions)[0], build_region_axis(regions)
    finite = matrix[np.isfinite(matrix)]
    limit = float(np.quantile(np.abs(finite), 0.99)) or 1.0
    is_signed = (finite < 0).any()
    heatmap = {
        "type": "heatmap",
        "x": axis["categoryarray"],
        "y": axis["categoryarray"],
        "z": matrix[np.ix_(order, order)],
        "colorscale": DIVERGING_SCALE if is_signed else UNSIGNED_SCALE,
        "zmin": -limit if is_signed else 0,
        "zmax": limit,
        "colorbar": {"title": {"text": escape_text(title), "side": "right"}, "len": 0.8},
        "hoverongaps": False,
        "hovertemplate": "%{y} ~ %{x}<br><b>%{z:.3f}</b><extra></extra>",
    }
    axis |= {"showline": False, "constrain": "domain", "tickfont": {"size": 11}}
    axis["ticklabelstandoff"] = STRIP_PIXELS + 2
    return heatmap, {
        "xaxis": axis | {"tickangle": -45},
        "yaxis": axis | {"autorange": "reversed", "scaleanchor": x},
        "shapes": [
            *build_network_borders(regions, x, y),
            *build_network_borders(regions, y, x),
            *_build_network_strips(regions, x, y),
        ],
    }


def tile_matrices(
    matrices: np.ndarray, row_length: int, row_gap: int, column_gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Tile square matrices into one array; also return each tile's top left cell as (x, y).

    One heatmap trace renders several times faster than one trace per matrix.
    """
    size, (rows, columns) = matrices.shape[1], np.divmod(np.arange(len(matrices)), row_length)
    tops, lefts = rows * (size + row_gap), columns * (size + column_gap)
    z = np.full((tops.max() + size, lefts.max() + size), np.nan)
    for matrix, top, left in zip(matrices, tops, lefts, strict=True):
        z[top : top + size, left : left + size] = matrix
    return z, np.column_stack([lefts, tops])
