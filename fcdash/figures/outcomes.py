"""Participants columns against clusters and against component scores."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import DIVERGING_SCALE, GREY, UNGROUPED_COLOUR, Colouring
from fcdash.figures.scans import build_legend_layout, build_scan_fields, compute_jitter
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_name_ticks,
    escape_text,
    select_scatter_type,
)

MAX_OUTCOME_ROWS = 12


def plot_outcome_effects(tests: pd.DataFrame, alpha: float) -> Figure:
    """Draw `effect_size` beside `chance` for the first outcomes, in colour if `q <= alpha`."""
    tests = tests.head(MAX_OUTCOME_ROWS).reset_index()
    traces: list[dict] = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": rows["effect_size"].to_numpy(),
            "y": rows.index.to_numpy(),
            "width": 0.7,
            "customdata": rows["outcome"].tolist(),
            "hovertext": [
                f"{row.statistic} = {row.effect_size:.3f}, q = {row.q:.2g}, n = {row.n_scans}"
                for row in rows.itertuples()
            ],
            "hovertemplate": "%{hovertext}<extra></extra>",
            "marker": {"color": colour},
        }
        for name, colour, rows in (
            (f"q ≤ {alpha:g}", UNGROUPED_COLOUR, tests[tests["q"] <= alpha]),
            ("Not significant", GREY, tests[~(tests["q"] <= alpha)]),
        )
        if len(rows)
    ]
    traces.append(
        {
            "type": "scatter",
            "mode": "markers",
            "name": "Chance",
            "x": tests["chance"].to_numpy(),
            "y": tests.index.to_numpy(),
            "marker": {"symbol": "diamond", "color": "#fff", "line": {"width": 1, "color": "#333"}},
            "hoverinfo": "skip",
        }
    )
    return build_figure(
        traces,
        x="Effect size (η² of ranks, or Cramér's V²)",
        yaxis=_build_outcome_axis(tests["outcome"].tolist()),
        barmode="overlay",
    )


def plot_outcome_correlations(tests: pd.DataFrame, alpha: float) -> Figure:
    """Draw outcomes x components for the first outcomes in `tests`; `q <= alpha` is starred."""
    outcomes = tests["outcome"].unique()[:MAX_OUTCOME_ROWS].tolist()
    effects, q = (
        tests.pivot_table(column, "outcome", "component").loc[outcomes]
        for column in ("effect_size", "q")
    )
    labels = effects.map("{:z.2f}".format) + np.where(q <= alpha, "*", "")
    heatmap = {
        "type": "heatmap",
        "x": effects.columns.to_numpy(),
        "z": effects.to_numpy(),
        "text": labels.to_numpy().tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "customdata": [[outcome] * effects.shape[1] for outcome in outcomes],
        "colorscale": DIVERGING_SCALE,
        "zmin": -1,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorbar": {"title": {"text": "Spearman's r, or η", "side": "right"}},
        "hovertemplate": "Dimension %{x}: %{text}<extra></extra>",
    }
    return build_figure(
        [heatmap], x="Dimension", xaxis={"dtick": 1}, yaxis=_build_outcome_axis(outcomes)
    )


def _build_outcome_axis(outcomes: list[str]) -> dict:
    return build_name_ticks(outcomes) | {
        "tickfont": {"size": 11},
        "range": [max(len(outcomes), 4) - 0.5, -0.5],
        "showgrid": False,
    }


def plot_values_by_group(
    values: np.ndarray, scans: pd.Index, groups: Colouring, title: str
) -> Figure:
    """Draw a box and the scans' points for each group; NaN values and code -1 are omitted."""
    is_known = np.isfinite(values) & (groups.codes >= 0)
    codes, positions = np.unique(groups.codes[is_known], return_inverse=True)
    boxes = {
        "type": "box",
        "x": positions,
        "y": values[is_known],
        "boxpoints": False,
        "width": 0.6,
        "line": {"color": NEUTRAL_COLOUR, "width": 1.2},
        "fillcolor": "rgba(0,0,0,0)",
        "hoverinfo": "skip",
    }
    x = positions + 0.45 * (compute_jitter(len(positions)) - 0.5)
    colours = np.array(groups.get_scan_colours())[is_known].tolist()
    return build_figure(
        [_build_points(x, values[is_known], scans[is_known], colours), boxes],
        x=escape_text(groups.title),
        y=escape_text(title),
        xaxis=build_name_ticks(groups.names[code] for code in codes),
        showlegend=False,
    )


def plot_values_by_score(
    values: np.ndarray, scores: np.ndarray, scans: pd.Index, title: str, score_title: str
) -> Figure:
    """Draw a continuous outcome against a component's scores; NaN values are omitted."""
    is_known = np.isfinite(values)
    points = _build_points(scores[is_known], values[is_known], scans[is_known], UNGROUPED_COLOUR)
    return build_figure([points], x=score_title, y=escape_text(title), showlegend=False)


def plot_category_shares(categories: Colouring, groups: Colouring) -> Figure:
    """Draw each group's composition as a stacked bar; code -1 of either is omitted."""
    is_known = (categories.codes >= 0) & (groups.codes >= 0)
    codes, positions = np.unique(groups.codes[is_known], return_inverse=True)
    traces = [
        {
            "type": "bar",
            "name": name,
            "y": np.bincount(positions, mask[is_known]) / np.bincount(positions),
            "marker": {"color": colour},
            "hovertemplate": f"{name}: %{{y:.0%}}<extra></extra>",
        }
        for name, colour, mask in categories.iterate_levels()
        if mask[is_known].any()
    ]
    return build_figure(
        traces,
        y="Share of scans",
        xaxis=build_name_ticks(groups.names[code] for code in codes),
        yaxis={"tickformat": ".0%", "range": [0, 1]},
        barmode="stack",
        **build_legend_layout(categories),
    )


def _build_points(x: np.ndarray, y: np.ndarray, scans: pd.Index, colour: str | list[str]) -> dict:
    size = float(np.clip(80 / np.sqrt(len(scans) + 1), 3, 7))
    return {
        "type": select_scatter_type(len(scans)),
        "mode": "markers",
        "x": x,
        "y": y,
        "marker": {"color": colour, "size": size, "opacity": 0.75},
        **build_scan_fields(scans, "%{y:.4g}"),
    }
