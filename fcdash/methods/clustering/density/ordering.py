"""The OPTICS ordering (Ankerst et al. 1999) of one data set, or of many at once."""

import math
from dataclasses import dataclass

import numpy as np

from fcdash.errors import ParameterError
from fcdash.methods.clustering.pairwise import (
    FactoredDistances,
    PairwiseDistances,
    build_pairwise_distances,
)

STAGE_COUNT, MIN_STAGE_LENGTH = 12, 80  # visited scans are dropped from the search after each stage
MAX_RELATIVE_ERROR = 3e-4  # of a core key; beyond it, distances are computed at full precision


@dataclass(frozen=True)
class Ordering:
    """Arrays are indexed by scan, as in scikit-learn, except `order` and `heights`."""

    min_samples: int
    order: np.ndarray  # the scan at each position of the reachability plot
    reachability: np.ndarray  # infinite for the first scan
    core: np.ndarray  # the radius that holds min_samples scans, the scan itself included
    predecessor: np.ndarray  # the scan that each was reached from; -1 for the first
    neighbour_counts: np.ndarray  # how many scans are closer than the core distance
    neighbours: np.ndarray  # those scans, concatenated
    neighbour_distances: np.ndarray  # per entry of `neighbours`

    @property
    def heights(self) -> np.ndarray:
        """The reachability at each position of the plot."""
        return self.reachability[self.order]

    @property
    def merge_distances(self) -> np.ndarray:
        """The epsilon at which each scan joins an earlier scan's cluster as a core scan."""
        return np.maximum(self.core, self.reachability)


def get_default_min_samples(scan_count: int) -> int:
    """Return ceil(`scan_count` / 25) + 1, limited to the range 3 to 20."""
    return min(max(math.ceil(scan_count / 25) + 1, 3), 20)


def compute_ordering(distances: PairwiseDistances, min_samples: int) -> Ordering:
    """Return the ordering of one data set; see `compute_orderings`."""
    return compute_orderings(distances, min_samples)[0]


def compute_orderings(
    distances: PairwiseDistances, min_samples: int, with_links: bool = True
) -> list[Ordering]:
    """Order the scans of several data sets in one pass. Ties go to the lowest index.

    Parameters
    ----------
    distances : PairwiseDistances
    min_samples : int
        The size of a core neighbourhood, its centre included.
    with_links : bool
        Whether to record neighbours and predecessors, which a cut of the plot does not need.

    Returns
    -------
    list of Ordering
    """
    set_count, scan_count = distances.shape
    if not 2 <= min_samples <= scan_count:
        reason = f"it must be from 2 to the number of scans, and there are only {scan_count} scans."
        raise ParameterError("min_samples", min_samples, reason)
    blocks = [
        _find_neighbourhoods(keys, columns, min_samples, with_links)
        for keys, columns in distances.iterate_nearest(min_samples)
    ]
    core, counts, neighbours, keys = map(np.concatenate, zip(*blocks, strict=True))
    core, counts = core.reshape(set_count, scan_count), counts.reshape(set_count, scan_count)
    errors = distances.estimate_errors(core)
    if isinstance(distances, FactoredDistances) and (errors > MAX_RELATIVE_ERROR * core).any():
        exact = (build_pairwise_distances(points[None]) for points in distances.points)
        return [compute_ordering(each, min_samples) for each in exact]
    # A core distance recurs as a reachability or as another scan's core, and these ties must hold.
    lower, core = core - errors, _merge_ties(core, core + errors)
    order, reachability, predecessor = _run_prim(distances, core.ravel(), with_links)
    reachability = np.where(reachability < lower, reachability, np.maximum(reachability, core))
    boundaries = counts.sum(axis=1).cumsum()[:-1]
    neighbourhoods = zip(np.split(neighbours, boundaries), np.split(keys, boundaries), strict=True)
    return [
        Ordering(
            min_samples=min_samples,
            order=order[index],
            reachability=distances.convert_keys(reachability[index].astype(float), index),
            core=distances.convert_keys(core[index].astype(float), index),
            predecessor=predecessor[index],
            neighbour_counts=counts[index],
            neighbours=set_neighbours,
            neighbour_distances=distances.convert_keys(set_keys.astype(float), index),
        )
        for index, (set_neighbours, set_keys) in enumerate(neighbourhoods)
    ]


def _find_neighbourhoods(
    keys: np.ndarray, columns: np.ndarray, min_samples: int, with_links: bool
) -> tuple[np.ndarray, ...]:
    """Return each row's core key and neighbour count, and the neighbours' columns and keys."""
    sort_keys = keys.view(f"i{keys.itemsize}")  # ordered like the keys, and faster to compare
    core = np.partition(sort_keys, min_samples - 1)[:, min_samples - 1].copy().view(keys.dtype)
    cells = np.flatnonzero(keys < core[:, None]) if with_links else np.empty(0, np.intp)
    rows, indices = np.divmod(cells, keys.shape[1])
    return core, np.bincount(rows, minlength=len(keys)), columns[rows, indices], keys.take(cells)


def _merge_ties(keys: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return `upper` or, where that reaches its data set's next key, that key's `upper`."""
    cells = np.arange(len(keys))[:, None], keys.argsort(axis=1)
    keys, bounds, merged = keys[cells], upper[cells], np.empty_like(upper)
    bounds[:, :-1] = np.where(bounds[:, :-1] < keys[:, 1:], bounds[:, :-1], bounds[:, 1:])
    merged[cells] = bounds
    return merged


def _run_prim(
    distances: PairwiseDistances, core: np.ndarray, with_links: bool
) -> tuple[np.ndarray, ...]:
    """Run Prim's algorithm on all data sets at once; return order, reachability, predecessor."""
    set_count, scan_count = shape = distances.shape
    sets = np.arange(set_count).squeeze()  # with one data set, each step indexes by scalars
    order = np.empty((scan_count, *sets.shape), np.intp)  # row numbers, as are the predecessors
    reachability, predecessor = np.empty_like(core), np.empty(len(core), np.intp)
    unvisited = np.arange(len(core)).reshape(*sets.shape, scan_count)
    costs, sources = np.full(unvisited.shape, np.inf, core.dtype), np.full(unvisited.shape, -1)
    core, stage_length = core[:, None], max(scan_count // STAGE_COUNT, MIN_STAGE_LENGTH)
    for start in range(0, scan_count, stage_length):
        get_keys, offsets = distances.select_targets(unvisited), sets * unvisited.shape[-1]
        # A visited scan costs -1, which no candidate undercuts. As unsigned integers, costs keep
        # their order and -1 sorts after infinity, so one array serves the search and the update.
        sort_keys, flat_costs = costs.view(f"u{costs.itemsize}"), costs.ravel()
        flat_numbers = unvisited.ravel()
        for step in range(start, min(start + stage_length, scan_count)):
            cells = sort_keys.argmin(axis=-1) + offsets
            order[step] = numbers = flat_numbers[cells]
            reachability[numbers] = flat_costs[cells]
            flat_costs[cells] = -1
            candidates = get_keys(numbers)
            np.maximum(candidates, core[numbers], out=candidates)
            if with_links:
                np.copyto(sources.T, numbers, where=(candidates < costs).T)
            np.minimum(candidates, costs, out=costs)
        is_visited = costs < 0
        predecessor[unvisited[is_visited]] = sources[is_visited]
        unvisited, costs, sources = (
            array[~is_visited].reshape(*sets.shape, -1) for array in (unvisited, costs, sources)
        )
    predecessor = np.where(predecessor < 0, -1, predecessor % scan_count)
    return tuple(x.reshape(shape) for x in (order.T % scan_count, reachability, predecessor))
