"""R-CLAN's curves. The SNR axis rises to the right, as the page's slider does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fcdash.figures.colours import get_group_colour
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_line_label,
    build_pick_steps,
    build_reference_line,
    escape_text,
)
from fcdash.methods.validation.noise import SNR_LEVELS_DB, TOLERANCE_ARI

AXIS_TITLES = {
    "ari": f"ARI with the {SNR_LEVELS_DB[0]} dB clusters",
    "purity": "Purity",
    "n_clusters": "Clusters",
}
ANNOTATION_HEIGHTS = 1.15, 1.03  # above the curves, so that two annotations never overlap


@dataclass(frozen=True)
class Curve:
    name: str
    levels: pd.DataFrame  # by SNR: each quantity's median, and its `_min` and `_max` over the runs
    colour_index: int = 0
    is_dashed: bool = False


def plot_ari_sweep(levels: pd.DataFrame, snrs_db: dict[str, float]) -> Figure:
    """Plot the ARI by SNR over that of the unimodal null, and mark the named `snrs_db`."""
    shapes, annotations = [_build_tolerance_line()], []
    reached = [(name, snr) for name, snr in snrs_db.items() if np.isfinite(snr)]
    for (name, snr), height in zip(reached, ANNOTATION_HEIGHTS, strict=False):
        shapes.append(build_reference_line(x=snr, width=1) | {"yref": "y", "y1": height})
        anchor = "right" if snr > SNR_LEVELS_DB[0] - 15 else "center"
        position = {"x": snr, "y": height, "xanchor": anchor, "yanchor": "bottom"}
        annotations.append(position | {"text": f"{name} {snr:g} dB"})
    return _build_sweep_figure(
        [*_build_null_traces(levels), *_build_traces(Curve("Median and range", levels), "ari")],
        "ari",
        yaxis={"range": [-0.03, 1.28], "tickvals": [0, 0.5, 1]},
        shapes=shapes,
        annotations=annotations,
    )


def plot_purity_sweep(levels: pd.DataFrame, chance: float, uses_label_selection: bool) -> Figure:
    """Plot the purity by SNR, with a line at the `chance` purity without noise."""
    name = "permuted labels" if uses_label_selection else "chance"
    return _build_sweep_figure(
        _build_traces(Curve("Purity", levels), "purity"),
        "purity",
        uses_label_selection,
        shapes=[build_reference_line(y=chance, color=NEUTRAL_COLOUR)],
        annotations=[build_line_label(f"{name}, without noise", chance, "right")],
        showlegend=False,
    )


def plot_count_sweep(levels: pd.DataFrame) -> Figure:
    traces = _build_traces(Curve("Clusters", levels), "n_clusters")
    return _build_sweep_figure(traces, "n_clusters", showlegend=False)


def plot_sweep_comparison(curves: list[Curve], quantity: str, uses_label_selection: bool) -> Figure:
    """Plot one `quantity` of several sweeps; the ARI is drawn over that of the unimodal null."""
    traces = []
    for curve in curves:
        if quantity in curve.levels:
            traces += _build_traces(curve, quantity, band_opacity=0.09)
    if quantity != "ari":
        return _build_sweep_figure(traces, quantity, uses_label_selection)
    null_traces = [trace for curve in curves for trace in _build_null_traces(curve.levels)]
    for trace in null_traces[1:]:
        trace["showlegend"] = False
    return _build_sweep_figure([*null_traces, *traces], "ari", shapes=[_build_tolerance_line()])


def _build_tolerance_line() -> dict:
    return build_reference_line(y=TOLERANCE_ARI, dash="dot", width=1)


def _build_traces(curve: Curve, quantity: str, band_opacity: float = 0.2) -> list[dict]:
    """Return the range of `quantity` as a band, and its median as a line."""
    levels, name = curve.levels, escape_text(curve.name)
    colour = get_group_colour(curve.colour_index)
    band = {
        "type": "scatter",
        "mode": "none",
        "x": np.append(levels.index, levels.index[::-1]),
        "y": np.append(levels[f"{quantity}_min"], levels[f"{quantity}_max"].to_numpy()[::-1]),
        "fill": "toself",
        "fillcolor": colour,
        "opacity": band_opacity,
        "hoverinfo": "skip",
        "showlegend": False,
        "legendgroup": name,
    }
    dash = "4px,3px" if curve.is_dashed else "solid"
    return [band, _build_line(name, levels[quantity], color=colour, width=2, dash=dash)]


def _build_null_traces(levels: pd.DataFrame) -> list[dict]:
    if "one_group_ari" not in levels:
        return []
    line = _build_line("Unimodal null", levels["one_group_ari"], color=NEUTRAL_COLOUR, width=1)
    return [line | {"opacity": 0.8}]


def _build_line(name: str, values: pd.Series, **style: object) -> dict:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "legendgroup": name,
        "x": values.index.to_numpy(),
        "y": values.to_numpy(),
        "line": style,
        "hovertemplate": f"{name}: %{{y:.3~g}} at %{{x}} dB<extra></extra>",
    }


def _build_sweep_figure(
    traces: list[dict], quantity: str, uses_label_selection: bool = False, **layout: Any
) -> Figure:
    snrs_db, title = SNR_LEVELS_DB[::-1], AXIS_TITLES[quantity]
    if quantity == "purity" and uses_label_selection:
        title += ", label-guided"
    if quantity == "n_clusters":
        layout.setdefault("yaxis", {"rangemode": "tozero", "tickformat": "~g", "nticks": 6})
    layout.setdefault("yaxis", {"range": [-0.03, 1.03]})
    return build_figure(
        traces,
        x="Signal-to-noise ratio (dB)",
        y=title,
        xaxis={"range": [int(snrs_db[0]), int(snrs_db[-1])]},
        meta=build_pick_steps(snrs_db),
        **layout,
    )
