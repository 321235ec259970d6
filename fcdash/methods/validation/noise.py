"""R-CLAN: add increasing white noise to the clustered features, and cluster at each level."""

from dataclasses import dataclass, replace

import numpy as np

from fcdash.methods.clustering.base import Batch, Clusterer, cluster_points, split_batches
from fcdash.methods.clustering.distances import compute_principal_components
from fcdash.methods.clustering.scores import (
    align_labels,
    compute_ari_from_tables,
    compute_contingency_table,
    compute_purities,
)
from fcdash.methods.validation.unimodal_null import UnimodalNull

SNR_LEVELS_DB = np.arange(100, -11, -1)
TOLERANCE_ARI = 0.9
MAX_NULL_DRAWS = 30

type Seed = tuple[int, ...]


@dataclass(frozen=True)
class Signal:
    """Features rotated to their principal axes; distances and white noise are invariant to that."""

    scores: np.ndarray  # scans x min(scans, features)
    feature_count: int
    power: float  # the mean square of the original features

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the result of `add_noise`."""
        scan_count, score_count = self.scores.shape
        return scan_count, min(self.feature_count, score_count + scan_count)

    def add_noise(self, snr_db: int, seed: Seed) -> np.ndarray:
        """Return scans x columns, with the distances that noise on every feature would give.

        The features beyond `scores` hold only noise, and only its inner products matter.
        Bartlett's decomposition draws those exactly, in no more columns than there are scans.
        """
        rng = np.random.default_rng([*seed, int(SNR_LEVELS_DB[0] - snr_db)])
        noise_sd = np.sqrt(self.power / 10 ** (snr_db / 10))
        scan_count, score_count = self.scores.shape
        points = self.scores + noise_sd * rng.standard_normal((scan_count, score_count))
        if not (extra_count := self.feature_count - score_count):
            return points
        width = min(extra_count, scan_count)
        factor = np.tril(rng.standard_normal((scan_count, width)))
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(extra_count - np.arange(width))))
        return np.hstack([points, noise_sd * factor])


@dataclass(frozen=True)
class NoiseSweep:
    """One run over `SNR_LEVELS_DB`, compared with its own partition at the first level."""

    ari: np.ndarray
    purity: np.ndarray  # NaN without a label
    n_clusters: np.ndarray
    switching_snr: np.ndarray  # per scan, the first level at which it changed cluster, or -inf

    @property
    def breaking_snr(self) -> float:
        """The first level with another partition, or -inf."""
        return float(self.switching_snr.max())


def build_signal(points: np.ndarray) -> Signal:
    """Return the `Signal` of `points` (scans x features)."""
    power = float(np.mean(np.square(points, dtype=float)))
    return Signal(compute_principal_components(points, len(points)), points.shape[1], power)


def run_noise_sweep(
    signal: Signal, clusterer: Clusterer, groups: np.ndarray, seed: Seed
) -> NoiseSweep:
    """Cluster the signal with independent noise at every level.

    Parameters
    ----------
    signal : Signal
    clusterer : Clusterer
    groups : ndarray of shape (scans,)
        The known groups that purity is scored against; -1 is unlabelled.
    seed : tuple of int

    Returns
    -------
    NoiseSweep
    """
    labels, level_count = [], len(SNR_LEVELS_DB)
    for indices in split_batches(level_count, signal.shape, max_size=level_count):
        batch = Batch(np.array([signal.add_noise(snr, seed) for snr in SNR_LEVELS_DB[indices]]))
        labels += [clustering.labels for clustering in clusterer.cluster_batch(batch)]
    return score_sweep(np.array(labels), groups)


def run_null_sweep(
    signal: Signal, null: UnimodalNull, clusterer: Clusterer, seed: Seed
) -> np.ndarray | None:
    """Sweep a unimodal data set that splits by chance; an unsplit one would look fully robust.

    Parameters
    ----------
    signal : Signal
        Gives the noise power and the number of features.
    null : UnimodalNull
    clusterer : Clusterer
    seed : tuple of int

    Returns
    -------
    ndarray of shape (levels,) or None
        The ARI at each level; None if none of `MAX_NULL_DRAWS` data sets splits.
    """
    rng, clusterer = np.random.default_rng([*seed, len(SNR_LEVELS_DB)]), clusterer.to_automatic()
    for _ in range(MAX_NULL_DRAWS):
        null_signal = replace(signal, scores=null.draw(rng))
        if cluster_points(null_signal.scores, clusterer).n_clusters > 1:
            return run_noise_sweep(null_signal, clusterer, np.full(null.row_count, -1), seed).ari
    return None


def score_sweep(labels: np.ndarray, groups: np.ndarray) -> NoiseSweep:
    """Score `labels` (levels x scans) against their first row, and against `groups`."""
    is_switched = np.array([find_switched_scans(labels[0], row) for row in labels])
    first_snrs = SNR_LEVELS_DB[is_switched.argmax(axis=0)]
    return NoiseSweep(
        ari=compute_ari_from_tables(compute_contingency_table(labels[0] + 1, labels)),
        purity=compute_purities(groups, labels),
        n_clusters=labels.max(axis=1) + 1,
        switching_snr=np.where(is_switched.any(axis=0), first_snrs, -np.inf),
    )


def find_switched_scans(reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a mask of the scans that changed cluster, or became or ceased to be outliers."""
    is_changed = reference != labels
    return reference != align_labels(reference, labels) if is_changed.any() else is_changed


def find_tolerance_snr(aris: np.ndarray) -> float:
    """Return the highest level, in dB, where the median of `aris` (runs x levels) is under 0.9.

    The result is -inf if there is no such level.
    """
    is_below = np.median(aris, axis=0) < TOLERANCE_ARI
    return float(SNR_LEVELS_DB[is_below.argmax()]) if is_below.any() else -np.inf
