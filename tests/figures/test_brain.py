import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcdash.datasets.simulations import cohort
from fcdash.errors import NotApplicableError
from fcdash.figures.brain import PROJECTIONS, plot_connectogram, plot_glass_brain
from fcdash.figures.edges import NEGATIVE_COLOUR, POSITIVE_COLOUR
from fcdash.figures.matrix import plot_edge_matrix
from fcdash.figures.theme import to_plotly

REGIONS = pd.DataFrame(
    {"name": ["<b>left", "right", "front"], "x": [-40, 40, 0], "y": [0, 0, 60], "z": [10, 10, 20]}
)
EDGES = np.array([0, 1]), np.array([1, 2]), np.array([0.5, -0.2]), "r"


def get_shapes(figure, colour):
    shapes = figure["layout"]["shapes"]
    return [shape for shape in shapes if "path" in shape and shape["line"]["color"] == colour]


def parse_points(shape):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", shape["path"]), float) @ [1, 1j]


def test_an_edge_joins_its_regions_in_each_view_with_left_on_the_left():
    (line,) = get_shapes(plot_glass_brain(REGIONS, *EDGES), POSITIVE_COLOUR)
    shifts = np.array([view[-1] for view in PROJECTIONS.values()])
    ends = parse_points(line).reshape(3, 2) - shifts[:, None]
    assert_allclose(ends, [[10j, 10j], [-40 + 10j, 40 + 10j], [-40, 40]])


def test_real_coordinates_fill_the_outlines():
    regions = cohort.build_region_table(268)
    indices = np.arange(268)
    figure = plot_glass_brain(regions, indices, indices[::-1], np.ones(268), "r")
    outline_points, markers = parse_points(figure["layout"]["shapes"][0]), figure["data"][-1]
    for view, positions in enumerate((markers["x"] + 1j * markers["y"]).reshape(3, -1)):
        view_outline = outline_points[np.digitize(outline_points.real, [82, 243]) == view]
        for part in (np.real, np.imag):
            assert 0 < part(positions).min() - part(view_outline).min() < 25
            assert 0 < part(view_outline).max() - part(positions).max() < 25


@pytest.mark.parametrize("plot", [plot_glass_brain, plot_connectogram])
def test_sign_is_colour_and_strength_is_width_and_names_stay_text(plot):
    figure = plot(REGIONS, *EDGES)
    (strong,), (weak,) = (
        get_shapes(figure, POSITIVE_COLOUR),
        get_shapes(figure, NEGATIVE_COLOUR),
    )
    assert strong["line"]["width"] > weak["line"]["width"]
    assert to_plotly(figure).data[-1].text[0] == "&lt;b&gt;left"


@pytest.mark.parametrize("plot", [plot_glass_brain, plot_connectogram])
def test_no_edges_leave_an_empty_brain(plot):
    no_indices = np.array([], int)
    assert not get_shapes(plot(REGIONS, no_indices, no_indices, np.array([]), "r"), POSITIVE_COLOUR)


def get_labels(figure):
    return {text for trace in figure["data"] if trace["mode"] == "text" for text in trace["text"]}


def test_only_the_glass_brain_needs_coordinates():
    with pytest.raises(NotApplicableError, match="MNI coordinates"):
        plot_glass_brain(REGIONS[["name"]], *EDGES)
    assert get_labels(plot_connectogram(REGIONS[["name"]], *EDGES)) == {
        "&lt;b&gt;left",
        "right",
        "front",
    }


def test_a_matrix_shows_names_as_text():
    axis = plot_edge_matrix(np.ones(3), REGIONS, "r")["layout"]["xaxis"]
    assert axis["labelalias"] == {"<b>left": "&lt;b&gt;left"}


def test_a_connectogram_names_the_busiest_of_neighbours_only():
    regions = pd.DataFrame({"name": [f"r{number}" for number in range(300)]})
    first, second = np.array([1, 1, 2]), np.array([75, 225, 150])
    figure = plot_connectogram(regions, first, second, np.ones(3), "r")
    assert get_labels(figure) == {"r1", "r75", "r150", "r225"}
