"""Shared by connectivity and contrast: named features, brain figures, and one feature in detail."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from fcdash.analyses.presentation import colour_by_label
from fcdash.errors import NotApplicableError, make_choice_error
from fcdash.features.levels import Level, encode_network_pairs, encode_networks
from fcdash.features.measures import (
    MEASURES,
    find_scan_windows,
    get_feature_names,
    has_edges,
    is_correlation,
    resolve_measure_name,
)
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.figures.brain import add_caption, plot_connectogram, plot_glass_brain
from fcdash.figures.connectivity import plot_edge_course, plot_edge_distribution
from fcdash.figures.regions import get_region_labels
from fcdash.figures.theme import Figure
from fcdash.methods.connectivity.dynamic import compute_edge_course
from fcdash.methods.connectivity.static import compute_pearson, from_fisher_z, get_edge_regions
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

type FigureFactories = dict[str, Callable[[], Figure]]

OneScan = Annotated[
    str | None, Field(title="Scan", description="The scan shown alone; by default the first.")
]
Edge = Annotated[
    str | None, Field(title="Edge", description="Shown in detail; by default the strongest.")
]
EdgeCount = Annotated[
    int, Field(ge=1, le=500, title="Edges drawn", description="How many of the strongest to draw.")
]


@dataclass(frozen=True)
class FeatureView:
    """Prepared features with their names, unit and regions."""

    study: Study
    parameters: FeatureParameters
    features: Features  # correlations are Fisher z

    @cached_property
    def measure(self) -> str:
        return resolve_measure_name(self.study, self.parameters.measure)

    @property
    def has_edges(self) -> bool:
        return has_edges(self.study, self.measure, self.parameters.level)

    @property
    def has_network_pairs(self) -> bool:
        return self.parameters.level == "network" and has_edges(self.study, self.measure)

    @property
    def noun(self) -> str:
        if self.has_edges:
            return "edge"
        if self.has_network_pairs:
            return "network pair"
        return "graph measure" if self.parameters.level == "graph" else "feature"

    @property
    def is_fisher_z(self) -> bool:
        level = self.parameters.level
        return is_correlation(self.study, self.measure, level) and not self.parameters.standardise

    @property
    def unit(self) -> str:
        if self.parameters.standardise:
            return "Standard score"
        if self.parameters.level == "graph":
            return "Value"
        if self.measure in self.study.tables or not has_edges(self.study, self.measure):
            return "r" if self.is_fisher_z else self.measure
        return MEASURES[self.measure].unit or f"{MEASURES[self.measure].title} r"

    @cached_property
    def names(self) -> pd.Index:
        return _get_name_index(
            self.study, self.measure, self.features.columns, self.parameters.level
        )

    @cached_property
    def endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's two row indices in the study's region table."""
        first, second = get_edge_regions(len(self.study.regions))
        return first[self.features.columns], second[self.features.columns]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The regions of the selected edges, which form the upper triangle of their matrix."""
        return self.study.regions.iloc[np.unique(np.concatenate(self.endpoints))]

    @cached_property
    def region_labels(self) -> np.ndarray:
        return np.array(get_region_labels(self.study.regions), object)

    @cached_property
    def pair_codes(self) -> np.ndarray:
        """Each feature's index in `network_pairs`; -1 for an edge outside any network."""
        if self.has_network_pairs:
            return self.features.columns
        return encode_network_pairs(self.study.regions)[0][self.features.columns]

    @cached_property
    def network_pairs(self) -> pd.MultiIndex:
        names = np.array(encode_networks(self.study.regions)[1], object)
        return pd.MultiIndex.from_arrays([names[end] for end in np.triu_indices(len(names))])

    def get_title(self, feature: int) -> str:
        """Return a feature's name for a figure; an edge's has hemispheres and atlas numbers."""
        if not self.has_edges:
            return self.names[feature]
        return " ~ ".join(self.region_labels[end[feature]] for end in self.endpoints)

    def to_display_units(self, values: np.ndarray) -> np.ndarray:
        return from_fisher_z(values) if self.is_fisher_z else values

    def compute_mean(self, mask: np.ndarray) -> np.ndarray:
        """Average the scans in `mask`; correlations are averaged as Fisher z and returned as r."""
        return self.to_display_units(mask / mask.sum() @ self.features.values)

    def find_feature(self, name: str | None, default: int) -> int:
        """Return the index of the feature `name`; an edge's regions may come in either order."""
        if name is None:
            return default
        matches = self.names.isin([name, " ~ ".join(reversed(name.split(" ~ ")))])
        if not matches.any():
            raise make_choice_error("edge", name, self.names)
        return int(matches.argmax())

    def list_options(self, selected: str | None, ranking: np.ndarray) -> tuple[dict[str, str], ...]:
        """List a menu's options: `selected` as it was spelled, then the features in `ranking`."""
        features = {selected: self.find_feature(selected, 0)} if selected else {}
        features |= dict(zip(self.names[ranking], ranking, strict=True))
        return tuple({"value": name, "label": self.get_title(i)} for name, i in features.items())

    def build_table(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """Return one row per feature, with region labels and networks where they are known."""
        table = pd.DataFrame(columns, self.names.rename("edge" if self.has_edges else "feature"))
        if self.has_edges and (self.region_labels != self.study.regions["name"].to_numpy()).any():
            table["region_1"], table["region_2"] = (
                self.region_labels[end] for end in self.endpoints
            )
        if self.has_edges and "network" in self.study.regions:
            networks = self.study.regions["network"].to_numpy()
            table["network_1"], table["network_2"] = (networks[end] for end in self.endpoints)
        return table


def resolve_scan(study: Study, scans: pd.Index, name: str | None) -> tuple[str, list[str]]:
    """Return `one_scan`, by default the first of `scans`, with a note if it was excluded."""
    if name is None or name in scans:
        return name or scans[0], []
    if name not in study.scans.index:
        raise make_choice_error("one_scan", name, scans)
    return scans[0], [f"{name} is excluded, so {scans[0]} is shown instead."]


def make_brain_factories(
    view: FeatureView, edges: np.ndarray, weights: np.ndarray, title: str, caption: str
) -> FigureFactories:
    """Return figures of the feature indices `edges`; `weights` has one value per feature.

    `caption` says which edges these are or, if there are none, why.
    """

    def plot_edges(plot: Callable[..., Figure]) -> Figure:
        if not len(edges):
            raise NotApplicableError(caption)
        first, second = (end[edges] for end in view.endpoints)
        return add_caption(plot(view.study.regions, first, second, weights[edges], title), caption)

    return {
        "glass_brain": partial(plot_edges, plot_glass_brain),
        "connectogram": partial(plot_edges, plot_connectogram),
    }


def make_detail_factories(view: FeatureView, feature: int, scan: str) -> FigureFactories:
    """Return figures of one feature: its value in every scan, and its course in `scan`."""
    factories: FigureFactories = {"distribution": partial(_plot_distribution, view, feature)}
    if view.has_edges and scan in view.study.series:
        factories["course"] = partial(_plot_course, view, feature, scan)
    return factories


def _plot_distribution(view: FeatureView, feature: int) -> Figure:
    sample, values = view.features.sample, view.to_display_units(view.features.values[:, feature])
    colours = colour_by_label(sample.label, sample.scans)
    return plot_edge_distribution(values, sample.scans, colours, view.get_title(feature), view.unit)


def _plot_course(view: FeatureView, edge: int, scan: str) -> Figure:
    series, (first, second) = view.study.series[scan].read(), (end[edge] for end in view.endpoints)
    windows = find_scan_windows(series, view.parameters)
    if len(windows) < 2:
        raise NotApplicableError(f"{scan} is too short for two windows.")
    course = np.full(len(series) + 1, np.nan)  # skipped windows leave gaps
    course[windows.ends] = compute_edge_course(series, windows, first, second)
    static_r = compute_pearson(series[:, [first, second]])[0]
    return plot_edge_course(course, static_r, f"{view.get_title(edge)} in {scan}")


@cache_result()
def _get_name_index(study: Study, measure: str, columns: np.ndarray, level: Level) -> pd.Index:
    return pd.Index(get_feature_names(study, measure, columns, level))
