"""Summaries of a scan's edges: by network pair, or as graph measures."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from fcdash.errors import ParameterError
from fcdash.methods.connectivity import graph
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.runtime.parallel import map_parallel

type Level = Literal["edge", "network", "graph"]

SCANS_PER_TASK = 16


def encode_networks(regions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Return each region's network code (-1 for none), and the networks' names."""
    networks = regions.get("network", pd.Series(index=regions.index, dtype=str))
    codes, names = pd.factorize(networks, sort=True)
    return codes, [*map(str, names)]


def encode_network_pairs(regions: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Return each edge's network-pair code (-1 outside any network), and the pairs' names."""
    codes, names = encode_networks(regions)
    first, second = np.triu_indices(len(names))
    pair_codes = np.full((len(names) + 1,) * 2, -1)  # the last row and column serve code -1
    pair_codes[first, second] = pair_codes[second, first] = np.arange(len(first))
    start, end = get_edge_regions(len(regions))
    pair_names = [f"{names[i]} ~ {names[j]}" for i, j in zip(first, second, strict=True)]
    return pair_codes[codes[start], codes[end]], pair_names


def list_level_names(regions: pd.DataFrame, level: Level, has_edges: bool) -> list[str]:
    """List every feature of `level`, in the order that `aggregate_features` indexes."""
    if level == "network":
        return (encode_network_pairs if has_edges else encode_networks)(regions)[1]
    by_region = [
        f"{measure}: {name}" for measure in graph.NODE_MEASURES for name in regions["name"]
    ]
    return [*by_region, *graph.GLOBAL_MEASURES]


def aggregate_features(
    values: np.ndarray, columns: np.ndarray, regions: pd.DataFrame, level: Level, has_edges: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return `values` summarised at `level`, and the summaries' indices in `list_level_names`.

    `columns` index the edges among `regions` or, without edges, the regions themselves. `values`
    are scans x columns, or scans x segments x columns, whose summaries are averaged.
    """
    if values.ndim == 3:
        segments = values.swapaxes(0, 1)
        summaries = [aggregate_features(x, columns, regions, level, has_edges) for x in segments]
        return np.mean([summary for summary, _ in summaries], axis=0), summaries[0][1]
    if level == "graph":
        if not has_edges:
            raise ParameterError("level", level, "graph measures need a connectivity measure.")
        return _compute_graph_features(values, columns, regions)
    codes = (encode_network_pairs if has_edges else encode_networks)(regions)[0][columns]
    present = np.unique(codes[codes >= 0])
    if not len(present):
        reason = "no region has a network. Add a region table with a network column."
        raise ParameterError("level", level, reason)
    membership = codes[:, None] == present
    return values @ (membership / membership.sum(axis=0)), present


def describe_level(level: Level, has_edges: bool) -> str:
    if level == "graph":
        low, high = min(graph.DENSITIES), max(graph.DENSITIES)
        return (
            "Each matrix was summarised by graph measures [graph], those that need a threshold "
            f"averaged over proportional densities from {low:.0%} to {high:.0%}."
        )
    if has_edges:
        return "Edges were averaged within and between networks."
    return "Regions were averaged within networks."


def _compute_graph_features(
    values: np.ndarray, columns: np.ndarray, regions: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    nodes = np.unique([ends[columns] for ends in get_edge_regions(len(regions))])
    codes = encode_networks(regions.iloc[nodes])[0]
    compute = partial(graph.compute_graph_measures, networks=codes if codes.max() > 0 else None)
    chunks = np.split(values, range(SCANS_PER_TASK, len(values), SCANS_PER_TASK))
    results = list(map_parallel(compute, chunks, "Computing graph measures"))
    indices = {name: i * len(regions) + nodes for i, name in enumerate(graph.NODE_MEASURES)}
    offset = len(graph.NODE_MEASURES) * len(regions)
    indices |= {name: np.array([offset + i]) for i, name in enumerate(graph.GLOBAL_MEASURES)}
    names = [name for name in indices if name in results[0]]
    features = np.vstack([np.column_stack([result[name] for name in names]) for result in results])
    return features, np.concatenate([indices[name] for name in names])
