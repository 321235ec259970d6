"""Quality-control figures."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import Colouring
from fcdash.figures.scans import build_legend_layout, build_scan_fields, compute_jitter
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_name_ticks,
    escape_text,
    select_scatter_type,
)
from fcdash.study.missing_regions import MissingDataTradeoff

STRIP_WIDTH = 0.7  # as a fraction of the distance between two strips


def plot_strips(
    values: np.ndarray, scans: pd.Index, strips: Colouring, colours: Colouring, title: str
) -> Figure:
    """Plot a strip of scans for each level of `strips`, split by colour, with the medians."""
    names = [*strips.names, strips.rest] if (strips.codes < 0).any() else strips.names
    strip_index = np.where(strips.codes < 0, len(strips.names), strips.codes)
    levels = list(colours.iterate_levels())
    is_dodged = len(levels) <= 4 and colours.title != strips.title
    jitter = compute_jitter(len(scans))
    traces, medians = [], []
    for level_index, (name, colour, mask) in enumerate(levels):
        width = STRIP_WIDTH / len(levels) if is_dodged else STRIP_WIDTH
        left = strip_index - STRIP_WIDTH / 2 + (level_index * width if is_dodged else 0)
        mask = mask & np.isfinite(values)
        traces.append(
            {
                "type": select_scatter_type(len(scans)),
                "mode": "markers",
                "name": name,
                "x": (left + width * (0.1 + 0.8 * jitter))[mask],
                "y": values[mask],
                "marker": {"color": colour, "size": 6 if len(scans) < 500 else 4, "opacity": 0.75},
                **build_scan_fields(scans[mask], "%{y:.3g}"),
            }
        )
        pooled = mask if is_dodged else np.isfinite(values) & (level_index == 0)
        for code in np.unique(strip_index[pooled]):
            members = pooled & (strip_index == code)
            start, median = left[members][0], np.median(values[members])
            medians += [(start, median), (start + width, median), (None, None)]
    bars = {
        "type": select_scatter_type(len(scans)),
        "mode": "lines",
        "x": [x for x, _ in medians],
        "y": [y for _, y in medians],
        "line": {"color": NEUTRAL_COLOUR, "width": 2.5},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return build_figure(
        [*traces, bars],
        x=escape_text(strips.title),
        y=title,
        xaxis=build_name_ticks(names) | {"range": [-0.6, len(names) - 0.4]},
        dragmode="lasso",
        **build_legend_layout(colours) | ({} if len(levels) > 1 else {"showlegend": False}),
    )


def plot_missing_tradeoff(tradeoff: MissingDataTradeoff) -> Figure:
    """Plot retained regions against retained scans, for each threshold of missing regions."""
    current = np.searchsorted(tradeoff.thresholds, tradeoff.threshold, "right") - 1
    is_current = np.arange(len(tradeoff.thresholds)) == current
    curve = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": tradeoff.n_scans,
        "y": tradeoff.n_regions,
        "customdata": tradeoff.thresholds,
        "line": {"color": NEUTRAL_COLOUR, "width": 1.5},
        "marker": {"color": NEUTRAL_COLOUR, "size": np.where(is_current, 13, 6), "opacity": 1},
        "hovertemplate": "Allow %{customdata} missing: %{x} scans, %{y} regions<extra></extra>",
    }
    label = {
        "x": tradeoff.n_scans[current],
        "y": tradeoff.n_regions[current],
        "text": "now",
        "yshift": 16,
    }

    def build_ticks(values: np.ndarray) -> dict:
        return {"tickformat": ",d"} | ({"dtick": 1} if np.ptp(values) < 8 else {})

    return build_figure(
        [curve],
        x="Scans kept",
        y="Regions kept",
        xaxis=build_ticks(tradeoff.n_scans),
        yaxis=build_ticks(tradeoff.n_regions),
        annotations=[label],
    )
