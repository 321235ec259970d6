"""Figures that compare a discovery cohort with a held-out one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fcdash.figures.colours import GREY, get_cluster_colour
from fcdash.figures.profiles import plot_network_matrices, plot_top_features
from fcdash.figures.scans import build_scan_fields
from fcdash.figures.theme import NULL_COLOUR, Figure, build_figure, escape_text, select_scatter_type

MAX_MATRIX_PAIRS = 200  # more rows than this are edges, not network pairs


def plot_cohort_maps(cohorts: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot two cohorts side by side on shared axes, from columns 0, 1 and `cluster`."""
    traces, titles, legend_names = [], [], set()
    for axis, (title, table) in zip(("x", "x2"), cohorts.items(), strict=True):
        for cluster, rows in table.groupby("cluster"):
            name = "Outlier" if cluster < 0 else f"Cluster {cluster}"
            colour = GREY if cluster < 0 else get_cluster_colour(cluster)
            traces.append(
                {"type": select_scatter_type(len(table)), "mode": "markers", "xaxis": axis}
                | {"x": rows[0].to_numpy(), "y": rows[1].to_numpy()}
                | {"name": name, "legendgroup": name, "showlegend": name not in legend_names}
                | {"marker": {"color": colour, "size": 6, "opacity": 0.85}}
                | build_scan_fields(rows.index, name)
            )
            legend_names.add(name)
        position = {"xref": f"{axis} domain", "yref": "paper", "x": 0.5, "y": 1, "yanchor": "top"}
        titles.append({"text": escape_text(title), "font": {"size": 12}} | position)
    return build_figure(
        traces,
        x="Discovery component 1",
        y="Discovery component 2",
        xaxis={"domain": [0, 0.48]},
        xaxis2={"domain": [0.52, 1], "matches": "x", "title": {"text": "Discovery component 1"}},
        yaxis={"domain": [0, 0.92]},
        annotations=titles,
    )


def plot_cluster_agreement(table: pd.DataFrame) -> Figure:
    """Plot each cluster's `jaccard` over the band from `null_low` to `null_high`."""
    clusters = table.index.to_numpy()
    band = {
        "type": "bar",
        "name": "Unimodal null, 5% to 95%",
        "base": table["null_low"].to_numpy(),
        "y": (table["null_high"] - table["null_low"]).to_numpy().clip(0.01),
        "width": 0.5,
        "marker": {"color": NULL_COLOUR},
        "hoverinfo": "skip",
    }
    markers = {
        "type": "scatter",
        "mode": "markers",
        "y": table["jaccard"].to_numpy(),
        "marker": {"color": [*map(get_cluster_colour, clusters)], "size": 11},
        "showlegend": False,
        "hovertemplate": "Cluster %{x}: %{y:.2f}<extra></extra>",
    }
    return build_figure(
        [band | {"x": clusters}, markers | {"x": clusters}],
        x="Cluster",
        y="Jaccard index",
        xaxis={"tickvals": clusters},
        yaxis={"range": [0, 1.05]},
        showlegend=True,
    )


def plot_profile_pairs(discovery: pd.DataFrame, held_out: pd.DataFrame) -> Figure:
    """Plot each cluster's Cohen's d in both cohorts, from tables of features x clusters."""
    clusters = np.repeat(discovery.columns, 2)
    values = np.stack([discovery, held_out], axis=2).reshape(len(discovery), -1)
    table = pd.DataFrame(values, discovery.index, clusters)
    titles = [f"Cluster {c} ({cohort})" for c in discovery for cohort in ("discovery", "held out")]
    are_pairs = len(table) <= MAX_MATRIX_PAIRS and table.index.str.contains(" ~ ").all()
    plot = plot_network_matrices if are_pairs else plot_top_features
    return plot(table, titles, [*map(get_cluster_colour, clusters)], "Cohen's d")
