"""The carpet plot of a scan's time series, which shows motion and drift."""

import numpy as np

from fcdash.figures.theme import Figure, build_figure


def plot_carpet(series: np.ndarray) -> Figure:
    """Plot `series` of shape (n_volumes, n_regions); censored volumes are blank."""
    standardised = (series - np.nanmean(series, axis=0)) / np.nanstd(series, axis=0)
    heatmap = {
        "type": "heatmap",
        "z": standardised.T,
        "x0": 1,
        "y0": 1,
        "colorscale": [[0, "#000"], [1, "#fff"]],
        "zmin": -2.5,
        "zmax": 2.5,
        "colorbar": {"title": {"text": "z", "side": "right"}},
        "hovertemplate": "Volume %{x}, region %{y}: %{z:.2f}<extra></extra>",
    }
    return build_figure([heatmap], x="Volume", y="Region", yaxis={"autorange": "reversed"})
