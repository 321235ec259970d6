"""Figures whose points are scans. `build_scan_fields` links them to the shared selection."""

from functools import lru_cache

import numpy as np
import pandas as pd

from fcdash.figures.colours import MAX_LEGEND_ENTRIES, Colouring
from fcdash.figures.theme import (
    MAX_SVG_POINTS,
    Figure,
    build_figure,
    build_title_layout,
    escape_text,
    select_scatter_type,
)

MAX_INLINE_LEGEND_ENTRIES = 4
MAX_KEY_LENGTH = 42  # characters, which fit the narrowest panel

_escape_name = lru_cache(maxsize=2**15, typed=True)(escape_text)  # each slider step draws all scans


def build_scan_fields(scans: pd.Index | np.ndarray, hover: str = "") -> dict:
    """Return the trace fields that identify each point's scan. `hover` is a hovertemplate."""
    names = scans.tolist()
    return {
        "meta": "scans",
        "customdata": names,
        "text": list(map(_escape_name, names)),
        "hovertemplate": f"<b>%{{text}}</b><br>{hover}<extra></extra>",
    }


def compute_jitter(n_points: int) -> np.ndarray:
    """Return a deterministic low-discrepancy sequence in [0, 1) that starts at 0.5."""
    return (np.arange(n_points) * (5**0.5 - 1) / 2 + 0.5) % 1


def build_scan_traces(
    x: np.ndarray, y: np.ndarray, scans: pd.Index, colouring: Colouring, hover: str, size: float = 0
) -> list[dict]:
    """Return a marker trace per level of `colouring`; by default `size` suits the scan count."""
    size = size or (4 if len(scans) > MAX_SVG_POINTS else 7)
    names = np.asarray(scans)  # an Index is several times slower to subset
    return [
        {
            "type": select_scatter_type(len(scans)),
            "mode": "markers",
            "name": name,
            "x": x[mask],
            "y": y[mask],
            "marker": {"color": colour, "size": size, "opacity": 0.85},
            **build_scan_fields(names[mask], hover),
        }
        for name, colour, mask in colouring.iterate_levels()
    ]


def build_legend_layout(colouring: Colouring) -> dict:
    entry_count = len(np.unique(colouring.codes))
    # plotly.js lets a full row of entries overflow by the width of a title on their left.
    side = "top" if entry_count > MAX_INLINE_LEGEND_ENTRIES else "left"
    return {
        "showlegend": entry_count <= MAX_LEGEND_ENTRIES,
        "legend": {
            "title": {"text": escape_text(colouring.title), "side": side},
            "itemwidth": 30,
            "itemclick": False,
        },
    }


def plot_scan_map(points: np.ndarray, scans: pd.Index, colouring: Colouring) -> Figure:
    """Plot the first two columns of `points`, the scans' principal component scores."""
    size = float(np.clip(100 / np.sqrt(len(scans)), 3, 9))
    traces = build_scan_traces(points[:, 0], points[:, 1], scans, colouring, "%{hovertext}", size)
    hover_labels = colouring.get_hover_labels()
    for trace, (_, _, mask) in zip(traces, colouring.iterate_levels(), strict=True):
        trace["hovertext"] = hover_labels[mask]
    layout = _build_key_layout(colouring) or build_legend_layout(colouring)
    return build_figure(traces, x="Component 1", y="Component 2", dragmode="lasso", **layout)


def _build_key_layout(colouring: Colouring) -> dict | None:
    """Return a one-line key if the names fit. A legend is slower, and wraps as k grows."""
    levels = list(colouring.iterate_levels())
    length = len(colouring.title) + sum(len(name) + 3 for name, *_ in levels)
    if length > MAX_KEY_LENGTH or not all(name for name, *_ in levels):
        return None
    layout = build_title_layout(colouring.title)
    for name, colour, _ in levels:
        layout["annotations"][0]["text"] += (
            f'  <span style="color:{colour};font-size:16px">●</span> {name}'
        )
    return layout | {"showlegend": False}
