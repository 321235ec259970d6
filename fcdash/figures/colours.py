"""Colour-blind safe palettes, and the assignment of colours to groups, values and clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fcdash.figures.theme import escape_text

# The first 12 colours are from the palettes of Okabe and Ito, and of Tol. Each later one is the
# farthest from its predecessors in Oklab, under normal, deuteranopic and protanopic vision.
# Clusters have a separate palette, so that a cluster is not mistaken for a diagnostic group.
GROUP_COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#C9B900", "#882255", "#44AA99", "#999933", "#6F5BD0", "#8C510A",
    "#33EEBB", "#EEBBFF", "#9988FF", "#BB3388", "#007755", "#773399",
    "#EECC88", "#3344BB", "#CC3344", "#6688CC", "#00CC77", "#FF9977",
    "#99DD55", "#EE88DD", "#EE5577", "#88CCAA", "#2277EE", "#336677",
    "#00DDEE", "#AA7755", "#FF6633", "#992222", "#CC66DD", "#666699",
)  # fmt: skip
CLUSTER_COLOURS = (
    "#5B54C9", "#EE6677", "#2FA79A", "#D9A520", "#AA3377", "#66CCEE",
    "#228833", "#EE7733", "#99A83A", "#B58BD9", "#8C510A", "#4477AA",
    "#44EE88", "#5588FF", "#006655", "#CCDD00", "#BB55CC", "#AADDBB",
    "#AA6666", "#773388", "#992233", "#00CC88", "#77AAFF", "#DD4422",
    "#0055AA", "#FF9988", "#00EEDD", "#EE66BB", "#FFBB66", "#7799BB",
    "#FFAAFF", "#CC4499", "#7766EE", "#779966", "#775588", "#77CCAA",
)  # fmt: skip
QUANTILE_COLOURS = ("#5a3d9a", "#3b6fb0", "#21a0a0", "#6cc24a", "#e3c700")
GREY = "#a8afb8"  # outliers and missing values
DARK_COLOUR = "#2b3440"  # text and outlines on light fills, in both themes
UNGROUPED_COLOUR = "#7b62b8"  # data without groups or clusters
SEQUENTIAL_SCALE = "Viridis"
DIVERGING_SCALE = [
    [0, "#2166ac"],
    [0.25, "#92c5de"],
    [0.5, "#f7f7f7"],
    [0.75, "#f4a582"],
    [1, "#b2182b"],
]
MAX_LEGEND_ENTRIES = 13


@dataclass(frozen=True)
class Colouring:
    """Each scan's index into `names` and `colours`. Code -1 is grey, and is labelled `rest`."""

    title: str
    names: Sequence[str]
    colours: Sequence[str]
    codes: np.ndarray
    rest: str = "Missing"

    def iterate_levels(self) -> Iterator[tuple[str, str, np.ndarray]]:
        """Yield the label, colour and scan mask of each non-empty level, with code -1 last.

        Past `MAX_LEGEND_ENTRIES`, levels are unlabelled and merged by colour, to limit the traces.
        """
        used_codes = sorted(set(self.codes.tolist()), key=lambda code: (code < 0, code))
        names, colours = [*self.names, self.rest], [*self.colours, GREY]
        if len(used_codes) <= MAX_LEGEND_ENTRIES:
            for code in used_codes:
                yield escape_text(names[code]), colours[code], self.codes == code
        else:
            scan_colours = np.array(self.get_scan_colours())
            for colour in dict.fromkeys(colours[code] for code in used_codes):
                yield "", colour, scan_colours == colour

    def get_hover_labels(self) -> np.ndarray:
        labels = [f"{self.title} {name}" for name in self.names]
        return np.array([escape_text(label) for label in [*labels, self.rest]])[self.codes]

    def get_scan_colours(self) -> list[str]:
        return np.array([*self.colours, GREY])[self.codes].tolist()


def get_group_colour(code: int) -> str:
    return GROUP_COLOURS[code % len(GROUP_COLOURS)]


def get_cluster_colour(index: int) -> str:
    return CLUSTER_COLOURS[index % len(CLUSTER_COLOURS)]


def colour_by_group(title: str, names: Sequence[str], codes: np.ndarray) -> Colouring:
    return Colouring(title, names, [get_group_colour(code) for code in range(len(names))], codes)


def colour_by_value(title: str, values: np.ndarray) -> Colouring:
    """Colour a continuous variable by quintile."""
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return colour_by_group(title, [], np.full(len(values), -1))
    edges = np.quantile(values[is_finite], np.linspace(0, 1, len(QUANTILE_COLOURS) + 1))
    names = [f"{low:.3g}–{high:.3g}" for low, high in pairwise(edges)]
    codes = np.where(is_finite, edges[1:-1].searchsorted(values), -1)
    return Colouring(title, names, QUANTILE_COLOURS, codes)


def colour_by_cluster(labels: np.ndarray, reference: np.ndarray | None = None) -> Colouring:
    """Match clusters greedily to the `reference` clusters by overlap, and reuse their colours.

    With one `reference` for all positions of a slider, a cluster keeps its colour throughout.
    A `reference` cluster has the colour of its number, as in profiles and on the other pages.
    """
    reference = labels if reference is None else reference
    n_clusters = labels.max(initial=-1) + 1
    n_reference = reference.max(initial=-1) + 1
    is_clustered = (labels >= 0) & (reference >= 0)
    overlap = np.zeros((n_clusters, n_reference))
    np.add.at(overlap, (labels[is_clustered], reference[is_clustered]), 1)
    colour_indices: dict[int, int] = {}
    while overlap.any():
        cluster, match = divmod(int(overlap.argmax()), n_reference)
        colour_indices[cluster] = match
        overlap[cluster] = overlap[:, match] = 0
    unmatched = [cluster for cluster in range(n_clusters) if cluster not in colour_indices]
    colour_indices |= {cluster: index for index, cluster in enumerate(unmatched, n_reference)}
    colours = [get_cluster_colour(colour_indices[cluster]) for cluster in range(n_clusters)]
    return Colouring("Cluster", list(map(str, range(n_clusters))), colours, labels, "Outlier")
