"""Shared parts of connectivity figures: network order, edge lines and region markers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcdash.figures.regions import get_region_labels, sort_networks
from fcdash.figures.theme import NEUTRAL_COLOUR, build_path_shape, escape_text
from fcdash.formatting import format_number

# The matrices' hues, light enough for a dark page.
NEGATIVE_COLOUR, POSITIVE_COLOUR = "#2f7fcb", "#d6384a"
LINE_WIDTHS = (1.0, 1.8, 2.8)  # per tercile of absolute weight
MAX_FULL_SIZE_EDGES = 60
HOVER_TEMPLATE = "%{text}<extra></extra>"


def build_axisless_layout(title: str) -> dict:
    """Return hidden axes of equal scale, and a legend titled `title`."""
    return {
        "xaxis": {"visible": False},
        "yaxis": {"visible": False, "scaleanchor": "x"},
        "margin": {"l": 6, "r": 6, "b": 14},
        "legend": {
            "title": {"text": escape_text(title), "side": "top" if len(title) > 22 else "left"}
        },
        "showlegend": True,
    }


def get_network_blocks(regions: pd.DataFrame) -> tuple[np.ndarray, list[tuple[str, int, int]]]:
    """Return the region indices in network order, and each network's name, start and stop."""
    if "network" not in regions or regions["network"].isna().all():
        return np.arange(len(regions)), []
    networks = regions["network"].fillna("Other")
    names = sort_networks(networks.unique())
    codes = pd.Index(names).get_indexer(networks)
    stops = np.bincount(codes).cumsum().tolist()
    return codes.argsort(kind="stable"), list(zip(names, [0, *stops[:-1]], stops, strict=True))


def build_edge_shapes(controls: np.ndarray, weights: np.ndarray) -> list[dict]:
    """Return curves coloured by sign and sized by weight, with a legend entry per sign.

    `controls` holds Bézier control points as x + iy, of shape (2 or 3, n_views, n_edges).
    """
    if not len(weights):
        return []
    strength = np.abs(weights)
    tercile = np.quantile(strength, [1 / 3, 2 / 3]).searchsorted(strength)
    widths = np.multiply(LINE_WIDTHS, _get_size_scale(len(weights))).tolist()
    shapes = []
    for colour, has_sign in ((POSITIVE_COLOUR, weights >= 0), (NEGATIVE_COLOUR, weights < 0)):
        style = {"legendgroup": colour, "opacity": 0.7}
        for level in np.unique(tercile[has_sign]):
            curves = controls[..., has_sign & (tercile == level)].reshape(len(controls), -1).T
            segments = map(format_bezier, curves.tolist())
            shapes.append(build_path_shape(segments, colour, widths[level]) | style)
        if has_sign.any():  # an empty line, since a legend draws a path as a hexagon
            line = {"type": "line", "x0": 0, "x1": 0, "y0": 0, "y1": 0, "line": {"color": colour}}
            entry = {"name": _format_range(weights[has_sign]), "showlegend": True}
            shapes.append(line | style | entry)
    return shapes


def format_bezier(controls: Sequence[complex]) -> str:
    """Return the SVG path of a line, a quadratic or a cubic curve."""
    start, *others = (f"{point.real:.1f},{point.imag:.1f}" for point in controls)
    return f"M{start}{'LQC'[len(others) - 1]}{' '.join(others)}"


def build_midpoint_trace(
    controls: np.ndarray,
    regions: pd.DataFrame,
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
    title: str,
) -> dict:
    """Return the middle of each curve of `build_edge_shapes`, for hover and clicks."""
    names, n_views = regions["name"].astype(str).to_numpy(), controls.shape[1]
    pairs = (names[first] + " ~ " + names[second]).tolist()
    region_labels = [escape_text(label) for label in get_region_labels(regions)]
    title = escape_text(title)
    labels = [
        f"<b>{region_labels[source]} ~ {region_labels[target]}</b><br>{title}: {weight:.3g}"
        for source, target, weight in zip(first, second, weights.tolist(), strict=True)
    ]
    while len(controls) > 1:
        controls = (controls[:-1] + controls[1:]) / 2
    # An invisible line is one SVG element; markers would add one each.
    style = {"mode": "lines", "line": {"width": 0}, "hovertemplate": HOVER_TEMPLATE}
    return _build_trace(controls, text=labels * n_views, customdata=pairs * n_views, **style)


def build_region_trace(
    positions: np.ndarray, regions: pd.DataFrame, first: np.ndarray, second: np.ndarray
) -> dict:
    """Return markers sized by degree. `positions` is complex, of shape (n_views, n_regions)."""
    connected, degree = np.unique(np.concatenate([first, second]), return_counts=True)
    labels = [escape_text(name) for name in get_region_labels(regions.iloc[connected])]
    size = np.tile(
        (3 + 1.5 * np.sqrt(degree)).clip(max=11) * _get_size_scale(len(first)), len(positions)
    )
    markers = build_marker_trace(
        positions[:, connected], labels * len(positions), size=size, color=NEUTRAL_COLOUR, opacity=1
    )
    return markers | {"customdata": [""] * size.size}  # a click on a region selects no edge


def build_line_trace(points: np.ndarray, colour: str, width: float) -> dict:
    line = {"color": colour, "width": width}
    return _build_trace(points, mode="lines", line=line, hoverinfo="skip")


def build_marker_trace(positions: np.ndarray, labels: list[str], **marker: object) -> dict:
    hover = {"text": labels, "hovertemplate": HOVER_TEMPLATE}
    return _build_trace(positions, mode="markers", marker=marker | {"line": {"width": 0}}, **hover)


def _format_range(values: np.ndarray) -> str:
    """Return "3.3 to 6.2", or one number if both ends round to it."""
    ends = (format_number(float(f"{end:.2g}"), "g") for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))


def _get_size_scale(n_edges: int) -> float:
    """Return the factor that keeps lines and markers apart when there are many edges."""
    return (MAX_FULL_SIZE_EDGES / max(n_edges, MAX_FULL_SIZE_EDGES)) ** 0.45


def _build_trace(positions: np.ndarray, **style: object) -> dict:
    x, y = positions.real.ravel().round(2), positions.imag.ravel().round(2)
    return {"type": "scatter", "x": x, "y": y, "showlegend": False, **style}
