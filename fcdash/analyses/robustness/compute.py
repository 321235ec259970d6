"""R-CLAN's repeated noise sweeps, and one level of the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import ScoredClustering, compute_scored_clustering, is_large
from fcdash.analyses.density.compute import compute_density, list_combinations
from fcdash.analyses.robustness.parameters import (
    NoiseParameters,
    RobustnessComparisonParameters,
    RobustnessParameters,
)
from fcdash.features.embedding import Embedding, compute_embedding, take_map_columns
from fcdash.methods.clustering.base import (
    Clusterer,
    Clustering,
    cluster_points,
    estimate_batch_bytes,
)
from fcdash.methods.clustering.scores import align_labels
from fcdash.methods.validation import noise
from fcdash.methods.validation.noise import SNR_LEVELS_DB, NoiseSweep, Signal
from fcdash.methods.validation.unimodal_null import fit_unimodal_null
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_partial_results, cache_result
from fcdash.study.model import Study

MAX_NULL_SWEEPS = 10


@dataclass(frozen=True)
class SweepRequest:
    embedding: Embedding
    clusterer: Clusterer
    groups: np.ndarray  # the label's code for each scan, or -1
    repeats: int
    seed: int


@dataclass(frozen=True)
class Sweeps:
    """Repeated sweeps. An SNR is in dB: -inf if never reached, and NaN without clusters."""

    runs: list[NoiseSweep]
    null_aris: list[np.ndarray]  # the ARI by level, for each unimodal data set that split

    @property
    def has_clusters(self) -> bool:
        """Whether the first level, which the rest are compared with, has two clusters or more."""
        return bool(np.median(self.stack_field("n_clusters")[:, 0]) >= 2)

    @property
    def tolerance_snr(self) -> float:
        return noise.find_tolerance_snr(self.stack_field("ari")) if self.has_clusters else np.nan

    @property
    def null_tolerance_snr(self) -> float:
        return noise.find_tolerance_snr(np.array(self.null_aris)) if self.null_aris else np.nan

    @property
    def breaking_snrs(self) -> np.ndarray:
        """One for each run."""
        return self.stack_field("breaking_snr") if self.has_clusters else np.array([np.nan])

    @property
    def breaking_snr(self) -> float:
        return float(np.median(self.breaking_snrs))

    @property
    def switching_snrs(self) -> np.ndarray:
        """The median level at which each scan first changes cluster."""
        return np.median(self.stack_field("switching_snr"), axis=0)

    def stack_field(self, name: str) -> np.ndarray:
        return np.array([getattr(run, name) for run in self.runs])

    def summarise_levels(self) -> pd.DataFrame:
        """Return the median and range over the runs, by level."""
        columns: dict[str, np.ndarray] = {}
        for name in "ari", "purity", "n_clusters":
            minimum, median, maximum = np.quantile(self.stack_field(name), [0, 0.5, 1], axis=0)
            columns |= {name: median, f"{name}_min": minimum, f"{name}_max": maximum}
        if self.null_aris:
            columns["one_group_ari"] = np.median(self.null_aris, axis=0)
        table = pd.DataFrame(columns, pd.Index(SNR_LEVELS_DB, name="snr_db"))
        return table.dropna(axis=1, how="all")


@dataclass(frozen=True)
class RobustnessResult:
    noiseless: ScoredClustering
    sweeps: Sweeps


@dataclass(frozen=True)
class NoiseLevel:
    noiseless: ScoredClustering
    snr_db: int
    clustering: Clustering
    labels: np.ndarray  # the clustering's, numbered to match the noiseless clusters
    map_coordinates: np.ndarray  # scans x 2, on the axes of the noiseless map

    @property
    def is_switched(self) -> np.ndarray:
        return self.labels != self.noiseless.clustering.labels


def compute_robustness(embedding: Embedding, parameters: RobustnessParameters) -> RobustnessResult:
    noiseless = compute_scored_clustering(embedding, parameters, parameters.label, parameters.seed)
    request = _build_request(noiseless, parameters.repeats, parameters.seed)
    return RobustnessResult(noiseless, _run_sweeps(request))


def compute_robustness_comparison(
    study: Study, parameters: RobustnessComparisonParameters
) -> dict[tuple[str, str], RobustnessResult]:
    """Return the results by (measure, method); while a job runs, those that have finished."""
    combinations = list_combinations(study, parameters, parameters.against)
    densities = [compute_density(study, settings) for settings in combinations.values()]
    requests = tuple(
        _build_request(density.scored, parameters.repeats, parameters.seed) for density in densities
    )
    finished = zip(combinations, densities, _run_requests(requests), strict=False)
    return {key: RobustnessResult(density.scored, sweeps) for key, density, sweeps in finished}


def compute_noise_level(study: Study, parameters: NoiseParameters) -> NoiseLevel:
    embedding, snr_db, seed = compute_embedding(study, parameters), parameters.snr, parameters.seed
    noiseless = compute_scored_clustering(embedding, parameters, parameters.label, seed)
    clustering, coordinates = _cluster_with_noise(embedding, noiseless.clusterer, snr_db, seed)
    labels = align_labels(noiseless.clustering.labels, clustering.labels)
    return NoiseLevel(noiseless, snr_db, clustering, labels, coordinates)


def _build_request(noiseless: ScoredClustering, repeats: int, seed: int) -> SweepRequest:
    agreement = noiseless.agreement
    groups = agreement.label.codes if agreement else np.full(len(noiseless.clustering.labels), -1)
    return SweepRequest(noiseless.embedding, noiseless.clusterer, groups, repeats, seed)


@cache_result(
    "Preparing the features",
    slow=lambda embedding: embedding.parameters.features == "all" or is_large(embedding),
)
def _build_signal(embedding: Embedding) -> Signal:
    return noise.build_signal(embedding.get_original_features())


@cache_partial_results("Adding noise")
def _run_sweeps(request: SweepRequest) -> Iterator[Sweeps]:
    signal, clusterer = _build_signal(request.embedding), request.clusterer
    seeds = [(request.seed, run) for run in range(request.repeats)]
    sweeps, batch_bytes = Sweeps([], []), estimate_batch_bytes(signal.shape, clusterer)
    map_seeds = partial(map_parallel, unit_bytes=batch_bytes, backend="processes")
    run_sweep = partial(noise.run_noise_sweep, signal, clusterer, request.groups)
    for run in map_seeds(run_sweep, seeds, "Adding noise"):
        sweeps.runs.append(run)
        yield sweeps
    if not sweeps.has_clusters:
        return
    run_null = partial(noise.run_null_sweep, signal, fit_unimodal_null(signal.scores), clusterer)
    for aris in map_seeds(run_null, seeds[:MAX_NULL_SWEEPS], "Adding noise to null data"):
        if aris is not None:
            sweeps.null_aris.append(aris)
            yield sweeps


@cache_partial_results("Adding noise")
def _run_requests(requests: tuple[SweepRequest, ...]) -> Iterator[list[Sweeps]]:
    finished = []
    for request in requests:
        finished.append(_run_sweeps(request))
        yield finished


@cache_result("Adding noise", slow=is_large)
def _cluster_with_noise(
    embedding: Embedding, clusterer: Clusterer, snr_db: int, seed: int
) -> tuple[Clustering, np.ndarray]:
    points = _build_signal(embedding).add_noise(snr_db, (seed, 0))
    return cluster_points(points, clusterer), take_map_columns(points)
