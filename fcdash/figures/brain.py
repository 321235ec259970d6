"""Edges on the brain. `first` and `second` index the region table, one pair per weight.

Positions in the plane are complex numbers, x + iy.
"""

import json
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
import pandas as pd

from fcdash.errors import NotApplicableError
from fcdash.figures.edges import (
    build_axisless_layout,
    build_edge_shapes,
    build_line_trace,
    build_midpoint_trace,
    build_region_trace,
    format_bezier,
    get_network_blocks,
)
from fcdash.figures.regions import get_network_colour, get_region_labels
from fcdash.figures.theme import NEUTRAL_COLOUR, Figure, build_figure, build_path_shape, escape_text


class Projection(NamedTuple):
    """One view of the glass brain."""

    x_axis: str  # an MNI axis
    y_axis: str
    outline_scale: tuple[float, float]  # from nilearn's drawing to millimetres
    outline_origin: complex
    offset: complex  # of the view in the figure


PROJECTIONS = {
    "side": Projection("y", "z", (0.38, 0.38), -108 - 70j, 0),
    "back": Projection("x", "z", (0.39, 0.39), -73 - 73j, 162),
    "top": Projection("x", "y", (0.36, 0.37), -71 - 107j, 322 + 22j),
}
OUTLINE_PATH = "nilearn/plotting/glass_brain_files/brain_schematics_{}.json"
RADIUS = 100
CHARACTER_WIDTH, MAX_HALF_WIDTH = 0.085, 3.5  # of a connectogram, in radii
LABEL_WIDTH, LABEL_HEIGHT = 0.7, 0.14  # of a name on the connectogram, in radii


def plot_glass_brain(
    regions: pd.DataFrame, first: np.ndarray, second: np.ndarray, weights: np.ndarray, title: str
) -> Figure:
    """Plot sagittal, coronal and axial projections, with the left hemisphere on the left."""
    if not {"x", "y", "z"} <= set(regions):
        raise NotApplicableError(
            "The glass brain requires each region's MNI coordinates. Add a region table with x, y "
            "and z columns, or an atlas image."
        )
    views = PROJECTIONS.values()
    positions = np.array(
        [regions[view.x_axis] + 1j * regions[view.y_axis] + view.offset for view in views], complex
    )
    controls = np.stack([positions[:, first], positions[:, second]])
    font = {"color": NEUTRAL_COLOUR}
    hemisphere_labels = [
        {"x": PROJECTIONS[view].offset.real + x, "y": 76, "text": hemisphere, "font": font}
        for view in ("back", "top")
        for hemisphere, x in (("L", -60), ("R", 60))
    ]
    traces = [
        build_midpoint_trace(controls, regions, first, second, weights, title),
        build_region_trace(positions, regions, first, second),
    ]
    layout = build_axisless_layout(title)
    layout["xaxis"]["range"], layout["yaxis"]["range"] = [-112, 398], [-90, 100]
    shapes = [*_load_outline_shapes(), *build_edge_shapes(controls, weights)]
    return build_figure(traces, shapes=shapes, annotations=hemisphere_labels, **layout)


def plot_connectogram(
    regions: pd.DataFrame, first: np.ndarray, second: np.ndarray, weights: np.ndarray, title: str
) -> Figure:
    """Plot the regions on a circle in network order, with the edges as arcs."""
    order, blocks = get_network_blocks(regions)
    slots = np.arange(len(regions)) + 0.5
    for _, start, _ in blocks:
        slots[start:] += len(regions) / 80
    directions = 1j * np.exp(-2j * np.pi * slots / (slots[-1] + 0.5))  # clockwise from the top
    positions = RADIUS * directions[order.argsort()]

    source, target = positions[first], positions[second]
    control = (source + target) * 0.3 * (1 - np.abs(source - target) / (2 * RADIUS))
    controls = np.stack([source, control, target])[:, None]

    if blocks:
        labels = [(name, directions[(start + stop) // 2]) for name, start, stop in blocks]
    else:
        region_labels = get_region_labels(regions)
        by_degree = pd.Series(np.concatenate([first, second])).value_counts().index
        labels = _drop_overlapping_labels(
            [(region_labels[region], positions[region] / RADIUS) for region in by_degree]
        )
    traces = [
        build_line_trace(1.07 * RADIUS * directions[start:stop], get_network_colour(name), 5)
        for name, start, stop in blocks or [("", 0, len(regions))]
    ]
    traces.append(_build_label_trace(labels))
    traces.append(build_midpoint_trace(controls, regions, first, second, weights, title))
    traces.append(build_region_trace(positions[None], regions, first, second))
    layout = build_axisless_layout(title)
    # Unlike annotations, which are far slower to draw, text does not extend the axes.
    ends = (abs(direction.real) + len(name) * CHARACTER_WIDTH for name, direction in labels)
    half_width = RADIUS * min(0.15 + max([1.1, *ends]), MAX_HALF_WIDTH)
    layout["xaxis"]["range"] = [-half_width, half_width]
    layout["yaxis"]["range"] = [-1.3 * RADIUS, 1.3 * RADIUS]
    return build_figure(traces, shapes=build_edge_shapes(controls, weights), **layout)


def add_caption(figure: Figure, caption: str) -> Figure:
    """Return `figure` with `caption` under its plot area."""
    layout = figure["layout"]
    position = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0, "yanchor": "top", "yshift": -8}
    annotations = [*layout.get("annotations", []), {"text": escape_text(caption)} | position]
    margin = layout["margin"] | {"b": 42}
    return figure | {"layout": layout | {"annotations": annotations, "margin": margin}}


def _drop_overlapping_labels(labels: list[tuple[str, complex]]) -> list[tuple[str, complex]]:
    retained: list[tuple[str, complex]] = []
    for name, position in labels:
        gaps = [position - other for _, other in retained]
        if all(abs(gap.real) > LABEL_WIDTH or abs(gap.imag) > LABEL_HEIGHT for gap in gaps):
            retained.append((name, position))
    return retained


def _build_label_trace(labels: list[tuple[str, complex]]) -> dict:
    directions = np.array([direction for _, direction in labels], complex)
    sides = np.digitize([directions.real, directions.imag], [-0.3, 0.3])
    return {
        "type": "scatter",
        "mode": "text",
        "x": 1.13 * RADIUS * directions.real,
        "y": 1.15 * RADIUS * directions.imag,
        "text": [escape_text(name) for name, _ in labels],
        "textposition": [
            f"{('bottom', 'middle', 'top')[y]} {('left', 'center', 'right')[x]}" for x, y in sides.T
        ],
        "textfont": {"size": 11},
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
    }


@cache
def _load_outline_shapes() -> list[dict]:
    """Read nilearn's glass brain outlines as data; nilearn's own reader requires matplotlib."""
    contours: list[str] = []
    sulci: list[str] = []
    for name, view in PROJECTIONS.items():
        drawing = distribution("nilearn").locate_file(OUTLINE_PATH.format(name)).read_text()
        for path in json.loads(drawing)["paths"]:
            curves = contours if path["edgecolor"] == "#000000" else sulci
            for segment in path["items"]:
                controls = (np.array(segment["pts"]) * view.outline_scale) @ [1, 1j]
                curves.append(format_bezier(controls + view.outline_origin + view.offset))
    return [
        build_path_shape(contours, NEUTRAL_COLOUR, 1.2) | {"opacity": 0.9},
        build_path_shape(sulci, NEUTRAL_COLOUR, 0.7) | {"opacity": 0.4},
    ]
