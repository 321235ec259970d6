"""Reliability figures. Each mapping has one entry before and one after harmonisation, by title."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fcdash.figures.colours import CLUSTER_COLOURS, Colouring
from fcdash.figures.scans import build_legend_layout, build_scan_traces
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    escape_text,
    select_scatter_type,
    wrap_text,
)

STAGE_COLOURS = (NEUTRAL_COLOUR, CLUSTER_COLOURS[0])
STAGE_SYMBOLS = ("circle-open", "circle")
MAX_TICK_LABELS = 30
MAX_LINE_CHARACTERS = 22


def plot_means_by_scanner(
    means: Mapping[str, np.ndarray],
    scans: pd.Index,
    scanner: np.ndarray,
    scanner_names: Sequence[str],
    colouring: Colouring,
) -> Figure:
    """Draw each scan's mean feature by scanner, with a line at each scanner's mean."""
    codes, scanner_index, counts = np.unique(scanner, return_inverse=True, return_counts=True)
    offsets = np.unique(colouring.codes, return_inverse=True)[1]
    if offsets.max() == 0:
        offsets = np.random.default_rng(0).permutation(len(scans))
    x = scanner_index + 0.56 * (offsets / offsets.max(initial=1) - 0.5)
    marker_size = float(np.clip(60 / np.sqrt(len(scans)), 3, 8))
    traces, layout = [], build_legend_layout(colouring)
    for panel, (title, values) in enumerate(means.items()):
        axis_suffix = str(panel + 1) if panel else ""
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": (np.arange(len(codes))[:, None] + [-0.38, 0.38, np.nan]).ravel(),
                "y": np.repeat(np.bincount(scanner_index, values) / counts, 3),
                "xaxis": f"x{axis_suffix}",
                "line": {"color": NEUTRAL_COLOUR, "width": 2},
                "showlegend": False,
                "hoverinfo": "skip",
            }
        )
        style = {"xaxis": f"x{axis_suffix}", "showlegend": panel == 0 and len(colouring.names) > 1}
        points = build_scan_traces(x, values, scans, colouring, "Mean %{y:.4g}", marker_size)
        traces += [trace | style for trace in points]
        layout[f"xaxis{axis_suffix}"] = {
            "domain": [1.06 * panel / len(means), (1.06 * panel + 0.94) / len(means)],
            "title": {"text": title},
            **_build_wrapped_ticks(np.arange(len(codes)), [scanner_names[code] for code in codes]),
            "range": [-0.6, len(codes) - 0.4],
        }
    return build_figure(traces, y="Mean over features", dragmode="lasso", **layout)


def plot_pair_distances(percentiles: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw a box plot per row from its 5th, 25th, 50th, 75th and 95th percentiles."""
    box_fields = "lowerfence", "q1", "median", "q3", "upperfence"
    traces = [
        {
            "type": "box",
            "name": title,
            "orientation": "h",
            "y": [pair_type.replace(", ", ",<br>") for pair_type in table.index],
            **dict(zip(box_fields, table.to_numpy().T.tolist(), strict=True)),
            "line": {"color": colour, "width": 1.5},
            "hoverinfo": "skip",
        }
        for (title, table), colour in zip(percentiles.items(), STAGE_COLOURS, strict=False)
    ]
    return build_figure(
        traces, x="Distance between two scans", boxmode="group", yaxis={"autorange": "reversed"}
    )


def plot_group_iccs(table: pd.DataFrame, titles: Sequence[str]) -> Figure:
    """Draw each person's and scanner's ICC. `table` has kind and name, then a column per title."""
    kind_index, kinds = pd.factorize(table["kind"])
    labels = [escape_text(name) for name in table["name"]]
    if len(table) <= MAX_TICK_LABELS:
        x, marker_size = np.arange(len(table)) + kind_index, 8
        ticks = _build_wrapped_ticks(x, table["name"].tolist())
    else:
        ranks = table.groupby("kind")["icc"].rank(method="first", pct=True).to_numpy()
        x, marker_size = kind_index + 0.7 * (ranks - 0.5), 4
        ticks = {"tickvals": np.arange(len(kinds)), "ticktext": [f"Each {kind}" for kind in kinds]}
    traces = [
        {
            "type": select_scatter_type(len(table)),
            "mode": "markers",
            "name": title,
            "x": x,
            "y": table[column].to_numpy(),
            "text": labels,
            "marker": {"color": colour, "size": marker_size, "symbol": symbol},
            "hovertemplate": "%{text}: %{y:.3f}",
        }
        for title, column, colour, symbol in zip(
            titles, table.columns[-len(titles) :], STAGE_COLOURS, STAGE_SYMBOLS, strict=False
        )
    ]
    return build_figure(traces, y="ICC(3,1) over features", xaxis=ticks)


def plot_feature_icc_histogram(iccs: Mapping[str, np.ndarray]) -> Figure:
    """Draw overlaid histograms of the features' ICC(1,1)."""
    bin_edges, bin_width = np.linspace(-1, 1, 41, retstep=True)
    traces = []
    for (title, values), colour in zip(iccs.items(), STAGE_COLOURS, strict=False):
        counts = np.histogram(values.clip(-1, 1), bin_edges)[0]
        traces.append(
            {
                "type": "bar",
                "name": title,
                "x": bin_edges[:-1][counts > 0] + bin_width / 2,
                "y": counts[counts > 0],
                "width": bin_width,
                "marker": {"color": colour, "opacity": 0.6},
                "hovertemplate": "%{y:,} features near %{x:.2f}",
            }
        )
    return build_figure(traces, x="ICC(1,1) across people", y="Features", barmode="overlay")


def _build_wrapped_ticks(positions: np.ndarray, names: Sequence[str]) -> dict:
    """Label the x axis; long names are wrapped and vertical, so that none is clipped or dropped."""
    return {
        "tickvals": positions.tolist(),
        "ticktext": [wrap_text(name, MAX_LINE_CHARACTERS) for name in names],
        "tickfont": {"size": 10},
        "tickangle": -90 if sum(map(len, names)) > MAX_LINE_CHARACTERS else 0,
    }
