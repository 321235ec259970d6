"""The agreement of a tree's cuts with labels, against k."""

import numpy as np
import pandas as pd

from fcdash.figures.colours import get_group_colour
from fcdash.figures.theme import (
    NEUTRAL_COLOUR,
    Figure,
    build_figure,
    build_pick_steps,
    build_reference_line,
    escape_text,
)

MAX_LINEAR_K = 30  # longer curves are subsampled on a log axis
NULL_STYLES = {
    "null_99": ("Null, 99th percentile", "dot"),
    "null_99_free": ("Unrestricted null", "dashdot"),
}


def plot_agreement_curves(table: pd.DataFrame, k: int) -> Figure:
    """Draw ARI against k per label, from the columns label, k, ari, null_99 and significant."""
    null_styles = {column: style for column, style in NULL_STYLES.items() if column in table}
    max_k = int(table["k"].max())
    axis: dict = {"range": [1.5, max_k + 0.5]}
    if max_k > MAX_LINEAR_K:
        peaks = table.loc[table.groupby("label")["ari"].idxmax(), "k"]
        log_grid = np.geomspace(2, max_k, 2 * MAX_LINEAR_K).round()
        table = table[table["k"].isin([*range(MAX_LINEAR_K), k, *peaks, *log_grid])]
        ticks = [step * 10**power for power in range(5) for step in (1, 2, 5)]
        axis = {"type": "log", "range": np.log10([1.8, 1.1 * max_k]).tolist(), "tickvals": ticks}

    traces = []
    for index, (label, rows) in enumerate(table.groupby("label", sort=False)):
        name, colour = escape_text(label), get_group_colour(index)
        common = {"type": "scatter", "x": rows["k"].to_numpy(), "legendgroup": name}
        hover = f" %{{y:.2f}}<br>{name}, k = %{{x}}<extra></extra>"
        for column, (title, dash) in null_styles.items():
            null_curve = {
                "mode": "lines",
                "y": rows[column].to_numpy(),
                "line": {"color": colour, "width": 1, "dash": dash},
                "showlegend": False,
                "hovertemplate": title + hover,
            }
            traces.append(common | null_curve)
        sizes = np.where(rows["significant"], 7 if len(rows) <= MAX_LINEAR_K else 5, 0)
        curve = {
            "name": name,
            "mode": "lines+markers",
            "y": rows["ari"].to_numpy(),
            "line": {"color": colour},
            "marker": {"size": sizes, "opacity": 1, "line": {"width": 0}},
            "hovertemplate": "ARI" + hover,
        }
        traces.append(common | curve)

    legend_entry = {"type": "scatter", "x": [None], "y": [None]}
    marker = {"color": NEUTRAL_COLOUR}
    traces.append(legend_entry | {"name": "Above chance", "mode": "markers", "marker": marker})
    for title, dash in null_styles.values():
        line = {"color": NEUTRAL_COLOUR, "width": 1, "dash": dash}
        traces.append(legend_entry | {"name": title, "mode": "lines", "line": line})
    return build_figure(
        traces,
        x="Clusters (k)",
        y="Adjusted Rand index",
        xaxis=axis,
        shapes=[build_reference_line(x=k)],
        legend={"itemsizing": "trace", "tracegroupgap": 0, "font": {"size": 11}},
        meta=build_pick_steps(np.unique(table["k"])),
    )
