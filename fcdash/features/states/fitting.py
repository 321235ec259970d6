"""A study's states, fitted for every k at once so that changing k needs no refit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import gcd

import numpy as np

from fcdash.features.sample import Sample
from fcdash.features.states.windows import MAX_STATES, WindowedScans
from fcdash.methods.states.assignment import WindowAssigner
from fcdash.methods.states.kmeans import SPAN_ROUNDS, Distance
from fcdash.methods.states.solutions import (
    align_across_k,
    fit_states,
    is_fitted_in_span,
    match_centroids,
)
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_result

MAX_COST_STEP = 8  # windows; those in between overlap too much to add information
KS = range(1, MAX_STATES + 1)
EUCLIDEAN_K_BATCHES = KS[::2], KS[1::2]  # the runs of a batch share passes over the windows


@dataclass(frozen=True)
class StateSolution:
    """The states of the scans, or of their surrogates, at one k.

    For surrogates, `sequences` are the null for overall levels, since windows dwell longer at
    centroids that were fitted on them. `paired_sequences` are the null for group differences,
    which depend on each state's identity.
    """

    centroids: np.ndarray  # (k, n_edges), in Fisher z
    grand_centroid: np.ndarray  # (n_edges,): the centroid at k = 1
    sequences: np.ndarray  # (n_scans, n_windows)
    paired_sequences: np.ndarray  # among the observed centroids
    relative_costs: np.ndarray  # window-to-centroid distance at each k, relative to that at k = 1

    @property
    def explained(self) -> float:
        """The fraction of the windows' dispersion that the states explain."""
        return 1 - self.relative_costs[len(self.centroids) - 1]


@dataclass(frozen=True)
class _Request:
    """The values of k to assign. Only `key` enters the cache key."""

    ks: Sequence[int]
    key: str


def fit_solution(
    scans: WindowedScans, distance: Distance, seed: int, k: int, sample: Sample
) -> StateSolution:
    """Return the solution with `k` states of all `scans`, and the sequences of those in `sample`.

    Assigning a large study's windows for every k takes twice as long as for one. So the first
    request gets its `k` alone, and a request for another k gets all of them.
    """
    assign = partial(_assign_windows, scans, scans.take(sample), distance, seed)
    sequences, costs = assign(_Request([k] if choose_cost_step(scans) > 1 else KS, "first"))
    if k not in sequences:
        sequences = assign(_Request(KS, "every k"))[0]
    centroid_sets = _fit_centroids(scans, distance, seed)
    fitted, paired = sequences[k][[0, -1]]
    return StateSolution(
        centroid_sets[k - 1], centroid_sets[0][0], fitted, paired, costs / costs[0]
    )


def choose_cost_step(scans: WindowedScans) -> int:
    """Return n such that the elbow curve uses every n-th window.

    It is coprime to the step of the fitted windows, which lie closer to the centroids than others.
    """
    return max(n for n in range(1, min(scans.step, MAX_COST_STEP) + 1) if gcd(n, scans.step) == 1)


def describe_span_fit(scans: WindowedScans, distance: Distance) -> list[str]:
    """Return a methods sentence if the fitted windows are too many for exact k-means."""
    if not is_fitted_in_span(scans.sample_counts.sum() * scans.n_edges, distance):
        return []
    return [
        f"k-means stopped short of a fixed point, after {SPAN_ROUNDS} rounds that each converged "
        "on the windows' projections onto the span of the centroids and then averaged each "
        "state's full windows."
    ]


@cache_result("Finding states")
def _assign_windows(
    scans: WindowedScans, assigned: WindowedScans, distance: Distance, seed: int, request: _Request
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Return models x scans x windows for each requested k, and the cost of every k."""
    models = [_fit_centroids(scans, distance, seed)]
    if scans.surrogate_seed is not None:
        models.append(_fit_centroids(scans.with_surrogate_seed(None), distance, seed))
    other_ks, step = [k for k in KS if k not in request.ks], choose_cost_step(scans)
    assigner = WindowAssigner(
        [model[k - 1] for k in request.ks for model in models],
        distance,
        cost_only_sets=[models[0][k - 1] for k in other_ks],
        cost_step=step,
    )
    sequences, costs = assigned.assign_states(assigner)
    fitted_costs = np.r_[costs[: len(sequences) : len(models)], costs[len(sequences) :]]
    sequences_by_k = dict(zip(request.ks, np.split(sequences, len(request.ks)), strict=True))
    return sequences_by_k, fitted_costs[np.argsort([*request.ks, *other_ks])]


@cache_result("Clustering windows")
def _fit_centroids(scans: WindowedScans, distance: Distance, seed: int) -> list[np.ndarray]:
    """Return each k's centroids. Those of surrogates are numbered after the observed ones."""
    batches = EUCLIDEAN_K_BATCHES if distance == "euclidean" else [range(k, k + 1) for k in KS]
    fit = partial(fit_states, scans.sample_windows(), distance=distance, seed=seed)
    fits = sorted(chain.from_iterable(map_parallel(fit, batches, "Clustering windows")), key=len)
    if scans.surrogate_seed is None:
        return align_across_k(fits)
    observed = _fit_centroids(scans.with_surrogate_seed(None), distance, seed)
    return [fit[match_centroids(old, fit)] for old, fit in zip(observed, fits, strict=True)]
