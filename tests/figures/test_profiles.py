import numpy as np
import pandas as pd
import pytest

from fcdash.figures.profiles import plot_network_matrices


@pytest.mark.parametrize(("count", "shape"), [(6, (2, 17)), (7, (5, 11)), (10, (5, 17))])
def test_many_matrices_wrap_and_each_cell_keeps_its_column_and_networks(count, shape):
    table = pd.DataFrame(np.arange(3.0 * count).reshape(3, -1), ["A ~ A", "A ~ B", "B ~ B"])
    (heatmap,) = plot_network_matrices(table, ["Title"] * count, [], "d")["data"]
    assert heatmap["z"].shape == shape
    cells = np.argwhere(~np.isnan(heatmap["z"]))
    assert len(cells) == 4 * count
    for y, x in cells:
        pair = " ~ ".join(sorted(heatmap["text"][y][x].split(" ~ ")))
        assert heatmap["z"][y, x] == table.loc[pair, heatmap["customdata"][y][x]]
