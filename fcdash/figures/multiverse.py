"""The specification curve of a multiverse analysis, and the agreement between specifications."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcdash.figures.colours import GREY, SEQUENTIAL_SCALE, UNGROUPED_COLOUR
from fcdash.figures.theme import Figure, build_figure, build_reference_line, escape_text

CONFOUNDED_COLOUR = "#D55E00"
MAX_NUMBERED_SPECIFICATIONS = 40


def plot_specification_curve(
    table: pd.DataFrame, choices: pd.DataFrame, views: Sequence[dict], alpha: float, count: int
) -> Figure:
    """Draw the sorted q of each row of `table` above the `choices` that it made.

    A click applies the row's entry of `views`. The x axis has room for `count` specifications.
    """
    q = table["q"].fillna(1).to_numpy()
    x = np.lexsort((table["structure_p"], q)).argsort() + 1
    rows = {
        (factor, title): index + 0.6 * choices.columns.get_indexer([factor])[0]
        for index, (factor, title) in enumerate(
            (factor, title) for factor in choices for title in choices[factor].unique()
        )
    }
    hovers = [
        f"<b>{description}</b><br>{row.n_clusters} clusters, p = {row.structure_p:.2g}, "
        f"q = {row.q:.2g}<br>{escape_text(confound)}"
        for description, row, confound in zip(
            _describe_rows(choices),
            table.itertuples(),
            table["strongest_confound"].fillna(""),
            strict=True,
        )
    ]
    size = float(np.clip(450 / count, 4, 18))
    is_significant, is_confounded = q <= alpha, table["confounded"].to_numpy()
    traces: list[dict] = []
    for name, colour, mask in (
        ("Structure (with its k)", UNGROUPED_COLOUR, is_significant & ~is_confounded),
        ("Explained by a confound", CONFOUNDED_COLOUR, is_significant & is_confounded),
        ("No evidence", GREY, ~is_significant),
    ):
        if not len(indices := np.flatnonzero(mask)):
            continue
        common = {"type": "scatter", "meta": "view", "hovertemplate": "%{hovertext}<extra></extra>"}
        is_numbered = count <= MAX_NUMBERED_SPECIFICATIONS and is_significant[indices].all()
        curve = {
            "name": name,
            "mode": "markers+text" if is_numbered else "markers",
            "x": x[indices],
            "y": q[indices],
            "text": table["n_clusters"].to_numpy()[indices].astype(str).tolist(),
            "textfont": {"size": 10, "color": "#fff", "weight": 700},
            "marker": {"color": colour, "size": size},
            "cliponaxis": False,
            "customdata": [views[index] for index in indices],
            "hovertext": [hovers[index] for index in indices],
        }
        cells = [(index, factor) for index in indices for factor in choices]
        grid = {
            "mode": "markers",
            "yaxis": "y2",
            "x": [x[index] for index, _ in cells],
            "y": [rows[factor, choices[factor].iloc[index]] for index, factor in cells],
            "marker": {"color": colour, "size": min(size, 9), "symbol": "square"},
            "showlegend": False,
            "customdata": [views[index] for index, _ in cells],
            "hovertext": [hovers[index] for index, _ in cells],
        }
        traces += [common | curve, common | grid]
    return build_figure(
        traces,
        x="Specifications, by evidence of structure",
        y="Structure q",
        xaxis={"range": [0.3, count + 0.7], "anchor": "y2", "showticklabels": False, "ticks": ""},
        yaxis={
            "domain": [0.58, 1],
            "type": "log",
            "range": [0.1, np.log10(min(q.min(), 0.01)) - 0.2],
            "tickvals": [0.001, 0.01, alpha, 0.2, 1],
            "showgrid": False,  # a grid line would cover the line at alpha
        },
        yaxis2={
            "domain": [0, 0.53],
            "range": [max(rows.values()) + 0.8, -0.8],
            "tickvals": list(rows.values()),
            "ticktext": [escape_text(title) for _, title in rows],
            "tickfont": {"size": 11},
            "ticks": "",
        },
        shapes=[build_reference_line(y=alpha) | {"layer": "below"}],
        showlegend=True,
    )


def plot_specification_agreement(agreement: pd.DataFrame, choices: pd.DataFrame) -> Figure:
    """Draw the ARI between specifications, whose `choices` appear on hover."""
    descriptions, numbers = _describe_rows(choices), agreement.index.to_numpy()
    heatmap = {
        "type": "heatmap",
        "x": numbers,
        "y": numbers,
        "z": agreement.to_numpy(),
        "text": [[f"{row}<br>{column}" for column in descriptions] for row in descriptions],
        "colorscale": SEQUENTIAL_SCALE,
        "xgap": 1,
        "ygap": 1,
        "zmin": 0,
        "zmax": 1,
        "colorbar": {"title": {"text": "ARI"}, "len": 0.7},
        "hovertemplate": "%{text}<br><b>ARI = %{z:.2f}</b><extra></extra>",
    }
    axis = {"showgrid": False, "constrain": "domain", "tickformat": "d", "tick0": 1}
    axis["dtick"] = max(len(numbers) // 8, 1)
    return build_figure(
        [heatmap],
        x="Specification",
        y="Specification",
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed", "scaleanchor": "x"},
    )


def _describe_rows(choices: pd.DataFrame) -> list[str]:
    return [escape_text(f"{number}: {', '.join(row)}") for number, row in choices.iterrows()]
