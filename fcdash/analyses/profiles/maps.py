"""A statistic of each feature, and of the features' means by region and by network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcdash.features.levels import aggregate_features, encode_networks, list_level_names
from fcdash.features.measures import get_feature_names, get_region_table, has_edges
from fcdash.features.model import Features
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.study.model import Study


@dataclass(frozen=True)
class FeatureMaps:
    """Tables with a row per named feature, and a column per cluster or component."""

    feature: pd.DataFrame  # edges, or the columns of a feature table
    region: pd.DataFrame | None  # each region's mean edge; None without edges
    network: pd.DataFrame | None  # network pairs, or networks without edges; None if unknown
    edge_regions: np.ndarray | None  # (2, n_edges): the regions that each row of `feature` joins

    @property
    def coarsest(self) -> pd.DataFrame:
        return next(
            table for table in (self.network, self.region, self.feature) if table is not None
        )


def compute_feature_maps(
    study: Study, measure: str, features: Features, compute: Callable[[np.ndarray], np.ndarray]
) -> FeatureMaps:
    """Apply `compute`, which maps scans x features to groups x features, at every level."""
    from scipy.sparse import coo_array

    regions, are_edges = get_region_table(study, measure), has_edges(study, measure)
    values, columns = features.values, features.columns
    names = get_feature_names(study, measure, columns)
    feature = pd.DataFrame(compute(values).T, pd.Index(names, name="feature"))
    region = network = edge_regions = None
    has_network = encode_networks(regions)[0] >= 0
    if are_edges:
        edge_regions = np.array(get_edge_regions(len(regions)))[:, columns]
        has_network = has_network[edge_regions].all(axis=0)
        indices, rows = np.unique(edge_regions.ravel(), return_inverse=True)
        weights = 1 / np.bincount(rows)[rows]
        averaging = coo_array((weights, (np.tile(np.arange(len(columns)), 2), rows)))
        names = regions["name"].astype(str).iloc[indices].tolist()
        region = pd.DataFrame(compute(values @ averaging.tocsc()).T, pd.Index(names, name="region"))
    elif has_network.any():
        has_network = has_network[columns]
    if has_network.any():
        means, indices = aggregate_features(values, columns, regions, "network", are_edges)
        names = np.array(list_level_names(regions, "network", are_edges))[indices].tolist()
        network = pd.DataFrame(compute(means).T, pd.Index(names, name="network"))
    return FeatureMaps(feature, region, network, edge_regions)
