"""The structure test: the observed clusters against the same clustering of unimodal data.

The statistic is the Calinski-Harabasz index for an algorithm that assigns every row, and the
silhouette for one that leaves outliers. With several candidates, such as each k, the test repeats
the choice among them on each null data set. The observed clusters must also show a density gap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcdash.methods.clustering.base import (
    Batch,
    Clusterer,
    Clustering,
    PartitionClusterer,
    split_batches,
)
from fcdash.methods.clustering.distances import compute_group_means
from fcdash.methods.clustering.indices import compute_calinski_harabasz, compute_silhouettes
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.statistics.permutations import compute_permutation_p
from fcdash.methods.validation.density_gap import compute_gap_p
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS
from fcdash.methods.validation.unimodal_null import UnimodalNull, fit_unimodal_null

STOP_EXCEEDANCES = 15  # with 199 null data sets, 10 already put p above ALPHA
# Null data keep their small clusters: scoring those 0 would inflate the null SD and cost power.
MIN_NULL_CLUSTER_SIZE = 2
SCORE_TYPE = np.dtype([("statistic", float), ("separation", float), ("gap_p", float)])


@dataclass(frozen=True)
class Structure:
    """The outcome of the test."""

    statistics: np.ndarray  # per candidate
    null_statistics: np.ndarray  # null data sets x candidates
    separations: np.ndarray  # NaN without a separation index
    null_separations: np.ndarray
    gap_p_values: np.ndarray  # per candidate
    silhouettes: np.ndarray | None = None  # per candidate, unless they are the statistics

    @property
    def statistic_name(self) -> str:
        return "silhouette" if self.silhouettes is None else "Calinski-Harabasz index"

    @cached_property
    def z_scores(self) -> np.ndarray:
        """The observed row and then the null rows, standardised together for each candidate."""
        scores = np.vstack([self.statistics, self.null_statistics])
        deviations = scores.std(axis=0)
        return (scores - scores.mean(axis=0)) / np.where(deviations > 0, deviations, 1)

    @property
    def best_index(self) -> int:
        """The significant candidate with the highest silhouette, or else the lowest p.

        The largest z score would add clusters, since the null's SD falls as k grows.
        """
        if self.silhouettes is None or not (is_significant := self.p_values <= ALPHA).any():
            return int(np.lexsort([-self.z_scores[0], self.p_values])[0])
        return int(np.where(is_significant, self.silhouettes, -np.inf).argmax())

    @cached_property
    def null_p_values(self) -> np.ndarray:
        """Each candidate's p, against the best candidate of each null data set."""
        null_maxima = self.z_scores[1:].max(axis=1)
        p_values = [compute_permutation_p(z, null_maxima) for z in self.z_scores[0]]
        return np.where(self.statistics > 0, p_values, 1)

    @property
    def p_values(self) -> np.ndarray:
        """Each candidate's p of both tests, which is the larger."""
        return np.maximum(self.null_p_values, self.gap_p_values)

    def is_continuum(self, index: int) -> bool:
        """Return whether candidate `index` exceeds the null, but has no density gap."""
        return bool(self.null_p_values[index] <= ALPHA < self.gap_p_values[index])

    @property
    def p(self) -> float:
        return float(self.p_values.min())


@dataclass(frozen=True)
class StructureTest:
    observed: np.ndarray  # of SCORE_TYPE, per candidate
    silhouettes: np.ndarray | None  # as in `Structure`
    null: UnimodalNull
    candidates: list[tuple[Clusterer, ...]]  # a candidate scores the best of its variants

    def score_null(self, indices: range, seed: int) -> np.ndarray:
        """Return the scores of the null data sets numbered `indices`, data sets x candidates."""
        points = [self.null.draw(np.random.default_rng([seed, index])) for index in indices]
        return score_candidates(Batch(np.array(points)), self.candidates, is_null=True)

    def compare_scores(self, null_scores: np.ndarray) -> Structure:
        """Return the outcome, given the stacked results of `score_null`."""
        return Structure(
            statistics=self.observed["statistic"],
            null_statistics=null_scores["statistic"],
            separations=self.observed["separation"],
            null_separations=null_scores["separation"],
            gap_p_values=self.observed["gap_p"],
            silhouettes=self.silhouettes,
        )


def build_structure_test(
    points: np.ndarray,
    units: np.ndarray,
    clusterers: Sequence[Clusterer],
    strata: np.ndarray | None = None,
) -> StructureTest | None:
    """Score the observed clusterings and fit their null, on one mean row per unit.

    Averaging keeps the similarity of one person's scans from counting as cluster structure.

    Parameters
    ----------
    points : ndarray of shape (scans, features)
    units : ndarray of shape (scans,)
        Codes of the independent units, from 0.
    clusterers : sequence of Clusterer
        The candidates.
    strata : ndarray of shape (scans,), optional
        See `fit_unimodal_null`. A unit takes the stratum of its first scan.

    Returns
    -------
    StructureTest or None
        None if there are too few units for a candidate's clusters, or if the units are identical.
    """
    unit_count = units.max() + 1
    fraction, has_repeats = unit_count / len(points), unit_count < len(points)
    rows = compute_group_means(points, units)[0] if has_repeats else points
    can_split = all(c.scale_min_samples(fraction).can_split(unit_count) for c in clusterers)
    if not can_split or unit_count < 2 * MIN_CLUSTER_UNITS or not np.ptp(rows, axis=0).any():
        return None
    null_candidates = [
        tuple(variant.scale_min_samples(fraction) for variant in c.adapt_to_null_data(points))
        for c in clusterers
    ]
    candidates = null_candidates if has_repeats else [(clusterer,) for clusterer in clusterers]
    batch, silhouettes = Batch(rows[None]), None
    results = _cluster_variants(batch, candidates)
    observed = _score_variants(batch, candidates, results, is_null=False)[0]
    if isinstance(clusterers[0], PartitionClusterer):
        labellings = [clustering.labels for (clustering,) in results]
        silhouettes = np.array(compute_silhouettes(batch, 0, labellings, MIN_CLUSTER_UNITS))
    if strata is not None:
        strata = strata[np.unique(units, return_index=True)[1]]
    return StructureTest(observed, silhouettes, fit_unimodal_null(rows, strata), null_candidates)


def run_structure_test(
    points: np.ndarray,
    units: np.ndarray,
    clusterers: Sequence[Clusterer],
    max_null_count: int,
    seed: int,
    strata: np.ndarray | None = None,
) -> Structure | None:
    """Run the test of `build_structure_test` serially, on up to `max_null_count` null data sets.

    It stops once each candidate has no density gap, or has been exceeded by `STOP_EXCEEDANCES` of
    them (Besag and Clifford 1991).
    """
    if (test := build_structure_test(points, units, clusterers, strata)) is None:
        return None
    null_scores: list[np.ndarray] = []
    for indices in split_batches(max_null_count, test.null.shape):
        null_scores += list(test.score_null(indices, seed))
        structure = test.compare_scores(np.array(null_scores))
        is_exceeded = structure.null_p_values * (len(null_scores) + 1) > STOP_EXCEEDANCES
        if (is_exceeded | (structure.gap_p_values > ALPHA)).all():
            break
    return structure


def score_candidates(
    batch: Batch, candidates: Sequence[tuple[Clusterer, ...]], is_null: bool = False
) -> np.ndarray:
    """Return data sets x candidates of `SCORE_TYPE`: the scores of each one's best variant."""
    return _score_variants(batch, candidates, _cluster_variants(batch, candidates), is_null)


def _cluster_variants(
    batch: Batch, candidates: Sequence[tuple[Clusterer, ...]]
) -> list[Sequence[Clustering]]:
    return [variant.cluster_batch(batch) for variants in candidates for variant in variants]


def _score_variants(
    batch: Batch,
    candidates: Sequence[tuple[Clusterer, ...]],
    results: list[Sequence[Clustering]],
    is_null: bool,
) -> np.ndarray:
    min_size = MIN_NULL_CLUSTER_SIZE if is_null else MIN_CLUSTER_UNITS
    scores = np.zeros((len(batch.points), len(results)), SCORE_TYPE)
    for index, clusterings in enumerate(zip(*results, strict=True)):
        labellings = [clustering.labels for clustering in clusterings]
        centred = batch.points[index] - batch.points[index].mean(axis=0)
        if isinstance(candidates[0][0], PartitionClusterer):
            statistics = [compute_calinski_harabasz(centred, row, min_size) for row in labellings]
        else:
            statistics = compute_silhouettes(batch, index, labellings, min_size)
        scores["statistic"][index] = statistics
        if not is_null:
            scores["gap_p"][index] = [compute_gap_p(centred, row, min_size) for row in labellings]
        scores["separation"][index] = [c.separation_index or np.nan for c in clusterings]
    groups = np.split(scores, np.cumsum([len(variants) for variants in candidates])[:-1], axis=1)
    sets = np.arange(len(scores))
    return np.column_stack([group[sets, group["statistic"].argmax(axis=1)] for group in groups])
