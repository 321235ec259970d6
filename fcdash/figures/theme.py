"""The figure theme and builders. Figures are dicts, ten times faster to build than plotly's."""

from collections.abc import Iterable
from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import plotly.graph_objects as go

Figure = dict[str, Any]

FONT_FAMILY = "Arial, Helvetica, sans-serif"  # as most journals require
NEUTRAL_COLOUR = "#78828f"  # annotations and guides, in both themes
NULL_COLOUR = "rgba(134, 142, 150, 0.28)"  # null distributions
MAX_SVG_POINTS = 500
NARROW_TITLE_LENGTH = 26  # of an x axis title beside long row labels, at one column


def build_figure(data: Iterable[dict], *, x: str = "", y: str = "", **layout: Any) -> Figure:
    """Return a figure with the traces in `data`; `x` and `y` are the axis titles."""
    for axis, title in (("xaxis", x), ("yaxis", y)):
        if title:
            layout[axis] = {"title": {"text": title}} | layout.get(axis, {})
    return {"data": list(data), "layout": layout}


def escape_text(value: object) -> str:
    """Escape user text, in which plotly.js would otherwise interpret tags and templates."""
    return escape(str(value), quote=False).replace("%{", "%&#123;")


def wrap_text(value: object, line_length: int) -> str:
    """Escape user text, and break it into lines of about `line_length` characters."""
    return "<br>".join(map(escape_text, wrap(str(value), line_length)))


def select_scatter_type(n_points: int) -> str:
    return "scattergl" if n_points > MAX_SVG_POINTS else "scatter"


def build_reference_line(*, x: float | None = None, y: float | None = None, **line: Any) -> dict:
    """Return a shape that spans the plot: a vertical line at `x` or a horizontal one at `y`."""
    if x is not None:
        coordinates = {"x0": x, "x1": x, "yref": "y domain", "y0": 0, "y1": 1}
    else:
        coordinates = {"y0": y, "y1": y, "xref": "x domain", "x0": 0, "x1": 1}
    return {"type": "line", "line": {"width": 1.5, "dash": "dash"} | line, **coordinates}


def build_line_label(text: str, y: float, side: Literal["left", "right"] = "left") -> dict:
    """Return an annotation on one `side` of the plot, just above a horizontal line at `y`."""
    position = {"xref": "paper", "x": int(side == "right"), "xanchor": side, "y": y}
    return position | {"text": text, "yanchor": "bottom", "font": {"color": NEUTRAL_COLOUR}}


def build_title_layout(title: str) -> dict:
    position = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom"}
    return {"annotations": [{"text": escape_text(title), "font": {"size": 12}} | position]}


def build_name_ticks(names: Iterable[object]) -> dict:
    """Return an axis that labels the positions 0, 1, ... with user text."""
    labels = [escape_text(name) for name in names]
    return {"tickvals": list(range(len(labels))), "ticktext": labels}


def build_category_axis(names: Iterable[object]) -> dict:
    return build_name_ticks(names) | {"showgrid": False, "ticks": "", "ticklabelstandoff": 4}


def build_pick_steps(values: np.ndarray) -> dict:
    """Return the `layout.meta` that snaps a dragged pointer to the nearest of sorted `values`."""
    return {"edges": ((values[1:] + values[:-1]) / 2).tolist(), "values": values.tolist()}


def build_path_shape(segments: Iterable[str], colour: str, width: float) -> dict:
    """Return SVG path `segments` in data coordinates as one shape, drawn under the traces.

    A line trace would add an element per segment, and changing it would redraw the whole figure.
    """
    line = {"color": colour, "width": width}
    return {"type": "path", "path": "".join(segments), "line": line, "layer": "between"}


def add_simulated_label(figure: Figure) -> Figure:
    """Label `figure` as simulated, in the bottom left corner."""
    label = {
        "text": "Simulated data",
        "font": {"size": 10, "color": NEUTRAL_COLOUR},
        "x": 0.01,
        "y": 0.005,
    }
    anchor = {"xanchor": "left", "yanchor": "bottom", "xref": "container", "yref": "container"}
    return figure | {"layout": figure["layout"] | {"title": label | anchor}}


def build_template(dark: bool = False) -> dict:
    foreground, grid, line, background = (
        ("#d5d9e0", "#2a2f38", "#4a515d", "#1b1f26")
        if dark
        else ("#2b3440", "#eef0f3", "#c3c9d1", "#ffffff")
    )
    axis = {
        "automargin": True,
        "gridcolor": grid,
        "linecolor": line,
        "tickcolor": line,
        "showline": True,
        "ticks": "outside",
        "ticklen": 3,
        "zeroline": False,
        "title": {"standoff": 6, "font": {"size": 12}},
    }
    # By default, plotly.js drops a label that would pass the edge, and leans labels towards it.
    x_axis = {"showgrid": False, "ticklabeloverflow": "allow", "autotickangles": [0, -35, -90]}
    legend = {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"}
    colour_bar = {"thickness": 10, "outlinewidth": 0, "title": {"font": {"size": 12}}}
    return {
        "layout": {
            "font": {"family": FONT_FAMILY, "size": 12, "color": foreground},
            "paper_bgcolor": background,
            "plot_bgcolor": background,
            "margin": {"l": 52, "r": 14, "t": 28, "b": 44},
            "xaxis": axis | x_axis,
            "yaxis": axis,
            "legend": legend | {"bgcolor": "rgba(0,0,0,0)", "title": {"font": {"size": 12}}},
            "modebar": {
                "orientation": "v",
                "bgcolor": background,
                "color": NEUTRAL_COLOUR,
                "activecolor": foreground,
            },
            "hovermode": "closest",
            "hoverlabel": {
                "bgcolor": background,
                "bordercolor": line,
                "font": {"color": foreground},
            },
            "shapedefaults": {"line": {"color": foreground}},
            "annotationdefaults": {"showarrow": False, "font": {"size": 11}},
        },
        "data": {"heatmap": [{"colorbar": colour_bar}]},
    }


def to_plotly(figure: Figure) -> go.Figure:
    import plotly.graph_objects as go

    return go.Figure(figure["data"], figure["layout"] | {"template": build_template()})
