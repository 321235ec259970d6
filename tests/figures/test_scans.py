import numpy as np
import pandas as pd

from fcdash.figures.colours import Colouring
from fcdash.figures.scans import plot_scan_map


def plot_map(names):
    colouring = Colouring("Group", names, ["#111111", "#222222"], np.array([0, 1, 1]))
    return plot_scan_map(np.eye(3), pd.Index(["a", "b", "c"]), colouring)["layout"]


def test_short_names_get_a_key_in_which_they_stay_text():
    layout = plot_map(["<b>", "B"])
    [key] = layout["annotations"]
    assert not layout["showlegend"]
    assert '#111111;font-size:16px">●</span> &lt;b&gt;' in key["text"]
    assert key["text"].endswith('#222222;font-size:16px">●</span> B')


def test_long_names_get_a_legend():
    layout = plot_map(["Typically developing controls", "Autism spectrum disorder"])
    assert layout["showlegend"]
    assert "annotations" not in layout
