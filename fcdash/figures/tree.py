"""A dendrogram joined to its distance matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcdash.figures.colours import GREY, MAX_LEGEND_ENTRIES, SEQUENTIAL_SCALE, Colouring
from fcdash.figures.scans import build_scan_fields
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_name_ticks,
    build_path_shape,
    build_reference_line,
    escape_text,
)
from fcdash.formatting import format_count
from fcdash.methods.clustering.linkage import Tree

MAX_LABELLED_SCANS = 40
MAX_LEAF_MARKERS = 200
MAX_NODE_MARKERS = 30
MAX_NUMBERS = 27  # cluster numbers that fit along the tree's height
LEGEND_LINE_CHARACTERS, LEGEND_LINE_PIXELS = 66, 15  # a line fits a one-column figure
LEGEND_POSITION = {
    "xref": "paper",
    "x": 0,
    "xanchor": "left",
    "align": "left",
    "yref": "paper",
    "y": 1,
    "yanchor": "bottom",
    "yshift": 8,
}
TREE_WIDTH, STRIP_WIDTH = 0.3, 0.028  # fractions of the figure width
HIDDEN_AXIS = {"showgrid": False, "showline": False, "ticks": "", "showticklabels": False}


def plot_dendrogram(
    tree: Tree,
    distances: np.ndarray,
    scans: pd.Index,
    clusters: Colouring,
    leaves: Colouring | None,
    strips: Sequence[Colouring],
    max_k: int,
) -> Figure:
    """Draw the tree, a colour strip per label, and `distances`, which are in dendrogram order.

    Dragging the cut line sets k up to `max_k`, and a click on a node selects its scans. Only
    shapes and annotations depend on k, so that plotly.js moves the cut without a full redraw.
    """
    n_scans = len(scans)
    max_height = 1.04 * tree.merges[-1, 2]
    strips_end = TREE_WIDTH + STRIP_WIDTH * len(strips)
    legend_lines = _format_strip_legend(strips)
    legend = [LEGEND_POSITION | {"text": "<br>".join(legend_lines)}] if legend_lines else []
    cut_height, node_rows = tree.get_cut_height(len(clusters.names)), _compute_node_rows(tree)
    traces = [_build_leaf_trace(tree, scans, leaves), _build_node_trace(tree, node_rows, scans)]
    if strips:
        traces.append(_build_strip_trace(strips, tree.order))
    traces.append(_build_distance_trace(distances, n_scans))
    scan_axis = HIDDEN_AXIS | {"range": [n_scans - 0.5, -0.5], "side": "right", "anchor": "x3"}
    if n_scans <= MAX_LABELLED_SCANS:
        scan_axis |= build_name_ticks(scans[tree.order])
        scan_axis |= {"showticklabels": True, "tickfont": {"size": 10}}
    strip_axis = HIDDEN_AXIS | {
        "domain": [TREE_WIDTH, strips_end + 1e-6],
        "showticklabels": bool(strips),
        **build_name_ticks(strip.title for strip in strips),
        "tickangle": -90,
        "tickfont": {"size": 10},
        "fixedrange": True,
    }
    height_range = [max_height, -0.04 * max_height]
    return build_figure(
        traces,
        x="Merge height",
        xaxis={"domain": [0, TREE_WIDTH], "range": height_range, "fixedrange": True},
        xaxis2=strip_axis,
        xaxis3=HIDDEN_AXIS | {"domain": [strips_end + 0.008, 1], "range": [-0.5, n_scans - 0.5]},
        yaxis=scan_axis,
        shapes=[
            build_reference_line(x=cut_height) | {"layer": "below"},
            *_build_branch_shapes(tree, node_rows, clusters),
        ],
        annotations=[*legend, *_build_cluster_numbers(tree, node_rows, clusters, cut_height)],
        showlegend=False,
        margin={"l": 8, "b": 64, "t": 16 + LEGEND_LINE_PIXELS * len(legend_lines)},
        meta={
            "edges": tree.merges[1 - max_k : -1, 2].tolist(),
            "values": list(range(max_k, 1, -1)),
        },
    )


def _compute_node_rows(tree: Tree) -> list[float]:
    """Return each node's y: a leaf's row, or the midpoint of its children's."""
    rows = tree.starts.tolist()
    for node, (left, right) in enumerate(tree.merges[:, :2].astype(int).tolist(), len(tree.order)):
        rows[node] = (rows[left] + rows[right]) / 2
    return rows


def _build_node_trace(tree: Tree, rows: list[float], scans: pd.Index) -> dict:
    """Build clickable markers on the highest merges."""
    n_scans, names = len(scans), scans[tree.order].tolist()
    nodes = np.arange(n_scans, 2 * n_scans - 2)[-MAX_NODE_MARKERS:]
    return {
        "type": "scatter",
        "mode": "markers",
        "meta": "select",
        "x": tree.merges[nodes - n_scans, 2],
        "y": [rows[node] for node in nodes],
        "customdata": [names[tree.starts[node] :][: tree.sizes[node]] for node in nodes],
        "hovertext": [format_count(tree.sizes[node], "scan") for node in nodes],
        "hovertemplate": "Select %{hovertext}<extra></extra>",
        "marker": {"size": 4, "color": NEUTRAL_COLOUR},
    }


def _build_cluster_numbers(
    tree: Tree, rows: list[float], clusters: Colouring, cut_height: float
) -> list[dict]:
    """Build each cluster's clickable number on the cut line, unless a larger one's is too near."""
    n_scans, k = len(tree.order), len(clusters.names)
    children = tree.merges[n_scans - k :, :2].astype(int).ravel()
    roots: list[int] = []
    for root in sorted(children[children < 2 * n_scans - k], key=lambda node: -tree.sizes[node]):
        if all(abs(rows[root] - rows[other]) >= n_scans / MAX_NUMBERS for other in roots):
            roots.append(root)
    numbers = [
        {
            "x": cut_height,
            "y": rows[root],
            "text": clusters.names[code],
            "name": f"{tree.starts[root]}:{tree.starts[root] + tree.sizes[root]}",
            "hovertext": f"Select {format_count(tree.sizes[root], 'scan')}",
            "bgcolor": clusters.colours[code],
            "font": {"size": 10, "color": "#fff", "weight": 700},
            "width": 13,
            "borderpad": 0,
        }
        for root, code in zip(roots, clusters.codes[tree.order[tree.starts[roots]]], strict=True)
    ]
    # plotly.js redraws everything if the count of annotations changes. These lie off the axes.
    return numbers + [{"x": 0, "y": -n_scans, "text": ""}] * (MAX_NUMBERS - len(numbers))


def _build_branch_shapes(tree: Tree, rows: list[float], clusters: Colouring) -> list[dict]:
    """Join each node to its parent, in its cluster's colour, or in grey above the cut."""
    n_scans = len(tree.order)
    first_cut_node = 2 * n_scans - len(clusters.names)
    node_codes = clusters.codes[tree.order[tree.starts]].tolist()
    xs = [f"{height:.6g}" for height in [0] * n_scans + tree.merges[:, 2].tolist()]
    ys = [f"{row:.2f}" for row in rows]
    segments: dict[str, list[str]] = {colour: [] for colour in (NEUTRAL_COLOUR, *clusters.colours)}
    for parent, children in enumerate(tree.merges[:, :2].astype(int).tolist(), n_scans):
        for node in children:
            colour = clusters.colours[node_codes[node]] if node < first_cut_node else NEUTRAL_COLOUR
            segments[colour].append(f"M{xs[node]},{ys[node]}H{xs[parent]}V{ys[parent]}")
    width = 1.6 if n_scans <= MAX_LEAF_MARKERS else 1
    return [build_path_shape(path, colour, width) for colour, path in segments.items() if path]


def _build_leaf_trace(tree: Tree, scans: pd.Index, colouring: Colouring | None) -> dict:
    n_scans = len(scans)
    trace = {"type": "scatter", "x": np.zeros(n_scans), "y": np.arange(n_scans)}
    trace |= build_scan_fields(scans[tree.order])
    if colouring is None or n_scans > MAX_LEAF_MARKERS:  # an invisible line keeps the hover
        return trace | {"mode": "lines", "line": {"width": 0}}
    colours = np.array(colouring.get_scan_colours())[tree.order].tolist()
    marker = {"color": colours, "size": float(np.clip(400 / n_scans, 4, 8))}
    return trace | {"mode": "markers", "marker": marker}


def _build_strip_trace(strips: Sequence[Colouring], order: np.ndarray) -> dict:
    """Build one heatmap with a column per strip, which redraws faster than a trace per strip."""
    colours = np.column_stack([strip.get_scan_colours() for strip in strips])[order]
    palette, colour_indices = np.unique(colours, return_inverse=True)
    stops = [*palette.tolist(), GREY]
    return {
        "type": "heatmap",
        "xaxis": "x2",
        "xgap": 3,
        "z": colour_indices,
        "zmin": 0,
        "zmax": len(palette),
        "colorscale": [[index / len(palette), colour] for index, colour in enumerate(stops)],
        "showscale": False,
        "text": np.column_stack([strip.get_hover_labels() for strip in strips])[order].tolist(),
        "hovertemplate": "%{text}<extra></extra>",
    }


def _format_strip_legend(strips: Sequence[Colouring]) -> list[str]:
    """Format wrapped legend lines for the strips with at most `MAX_LEGEND_ENTRIES` levels."""
    lines = []
    for strip in strips:
        if len(np.unique(strip.codes)) > MAX_LEGEND_ENTRIES:
            continue
        lines.append(f"<b>{escape_text(strip.title)}</b>")
        line_length = len(strip.title)
        for name, colour, _ in strip.iterate_levels():
            line_length += len(name) + 4
            if line_length > LEGEND_LINE_CHARACTERS:
                lines.append("")
                line_length = len(name) + 4
            lines[-1] += f'   <span style="color:{colour}">■</span> {name}'
    return lines


def _build_distance_trace(distances: np.ndarray, n_scans: int) -> dict:
    block_size = n_scans / len(distances)
    off_diagonal = distances[~np.eye(len(distances), dtype=bool)]
    minimum, lower, upper, maximum = np.quantile(off_diagonal, [0, 0.1, 0.75, 1])
    if upper > lower:  # clip the colour scale at outliers
        maximum = min(maximum, 2 * upper - lower)
    return {
        "type": "heatmap",
        "xaxis": "x3",
        "z": distances.astype(np.float32),
        "x0": block_size / 2 - 0.5,
        "dx": block_size,
        "y0": block_size / 2 - 0.5,
        "dy": block_size,
        "zmin": minimum,
        "zmax": maximum,
        "colorscale": SEQUENTIAL_SCALE,
        "colorbar": {
            "orientation": "h",
            "title": {"text": "Distance", "side": "top", "font": {"size": 11}},
            "x": 0.9,
            "xanchor": "right",
            "y": -0.01,
            "yanchor": "top",
            "len": 0.35,
            "ypad": 0,
        },
        "hovertemplate": "%{z:.3g}<extra></extra>",
    }
