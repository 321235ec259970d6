"""Clustering an embedding, and scoring the clusters against a label."""

from dataclasses import dataclass, replace

import numpy as np

from fcdash.analyses.clustering.evidence import (
    check_distance_memory,
    compute_noise_strata,
    compute_structure,
    get_tested_values,
    measure_association,
)
from fcdash.analyses.hierarchy.compute import choose_k
from fcdash.analyses.hierarchy.parameters import TreeParameters
from fcdash.errors import InputError, ParameterError
from fcdash.features.embedding import Embedding, compute_embedding, select_permuted_features
from fcdash.features.parameters import Parameters
from fcdash.features.sample import Sample, add_label
from fcdash.features.variables import Variable, get_variable
from fcdash.methods.clustering.base import Clusterer, Clustering, cluster_points
from fcdash.methods.clustering.density import (
    DensityClusterer,
    OpticsClusterer,
    Ordering,
    compute_ordering,
    get_default_min_samples,
)
from fcdash.methods.clustering.pairwise import PairwiseDistances, build_pairwise_distances
from fcdash.methods.clustering.registry import (
    MAX_SEARCHED_K,
    build_clusterer,
    list_candidates,
    list_keywords,
)
from fcdash.methods.clustering.scores import Purity, compute_ari, compute_purities, compute_purity
from fcdash.methods.statistics.permutations import compute_permutation_p
from fcdash.methods.validation.confounds import Association
from fcdash.methods.validation.outliers import MIN_CLUSTER_UNITS, find_extreme_rows
from fcdash.runtime.progress import track_progress
from fcdash.runtime.stages import cache_result

MIN_SCANS = 3
MAX_INTERACTIVE_SCANS = 2500  # up to this many, clustering is fast enough to follow a slider
MAX_INTERACTIVE_PERMUTED_ROWS = 6000
PERMUTATION_COUNT = 199
SELECTION_PERMUTATION_COUNT = 19  # each repeats the feature selection and the clustering


@dataclass(frozen=True)
class Agreement:
    """How well clusters match a label."""

    label: Variable
    purity: Purity
    ari: float
    null_purities: np.ndarray  # one per permutation of the label
    repeats_selection: bool  # whether each permutation selected its own features

    @property
    def chance_purity(self) -> float:
        return float(self.null_purities.mean())

    @property
    def p(self) -> float:
        return compute_permutation_p(self.purity.overall, self.null_purities)


@dataclass(frozen=True)
class ScoredClustering:
    embedding: Embedding
    sample: Sample  # the embedding's, with the label
    clusterer: Clusterer
    clustering: Clustering
    agreement: Agreement | None  # None without a categorical label that varies
    label_free_agreement: Agreement | None  # on principal components, if the label chose features
    association: Association | None  # with a continuous label
    reference: Clustering  # a density method's defaults, which fix colours and axes across sliders


def label_sample(embedding: Embedding, label_name: str | None) -> Sample:
    """Return the embedding's sample with the label, unless that is constant among its scans."""
    sample = add_label(embedding.study, embedding.sample, label_name, allow_continuous=True)
    return sample if sample.label and sample.label.n_levels > 1 else replace(sample, label=None)


def check_scan_count(scan_count: int) -> None:
    if scan_count < MIN_SCANS:
        raise InputError(f"Clustering needs at least {MIN_SCANS} scans; there are {scan_count}.")


def check_cluster_count(k: int | None, scan_count: int) -> None:
    if k and k > scan_count:
        raise ParameterError("k", k, f"there are only {scan_count} scans.")


def build_requested_clusterer(parameters: Parameters, default_k: int = 2) -> Clusterer:
    """Return the algorithm that `parameters` configure, with `default_k` if they give no k."""
    keywords = dict(parameters)
    keywords["k"] = keywords["k"] or default_k
    return build_clusterer(**keywords)


def list_searched_clusterers(clusterer: Clusterer, units: np.ndarray) -> list[Clusterer]:
    """List `clusterer` with each k that the number of `units` allows, its own included."""
    max_k = min(MAX_SEARCHED_K, (units.max() + 1) // MIN_CLUSTER_UNITS)
    return list_candidates(clusterer, max(max_k, getattr(clusterer, "k", 2)))


def resolve_clusterer(embedding: Embedding, parameters: Parameters) -> Clusterer:
    """Return the algorithm that `parameters.method` names, with `k` resolved if it takes one."""
    keywords, sample = dict(parameters), embedding.sample
    if "k" not in list_keywords(keywords["method"]) or keywords["k"]:
        clusterer = build_clusterer(**keywords)
        check_cluster_count(getattr(clusterer, "k", None), len(sample.scans))
        return clusterer
    if keywords["method"] == "ward":
        tree = parameters.select_fields(TreeParameters)
        k = choose_k(embedding.study, tree, sample.scans, keywords["label"])
        return build_requested_clusterer(parameters, k)
    is_kept = ~find_extreme_rows(embedding.points, sample.units)
    points, sample = embedding.points[is_kept], sample.take(is_kept)
    candidates = list_searched_clusterers(build_requested_clusterer(parameters), sample.units)
    structure = compute_structure(
        points, sample.units, candidates, keywords["seed"], compute_noise_strata(sample)
    )
    return candidates[structure.best_index if structure else 0]


def cluster_embedding(embedding: Embedding, clusterer: Clusterer) -> Clustering:
    """Return the clusters of `embedding`; density methods share one cached ordering."""
    check_scan_count(len(embedding.points))
    if isinstance(clusterer, DensityClusterer):
        return _extract_clusters(embedding, clusterer)
    return _cluster_points(embedding, clusterer)


def compute_default_clustering(embedding: Embedding, clusterer: Clusterer) -> Clustering:
    """Return the clusters whose colours hold while a density method's sliders move."""
    is_density = isinstance(clusterer, DensityClusterer)
    return cluster_embedding(embedding, OpticsClusterer() if is_density else clusterer)


def compute_scored_clustering(
    embedding: Embedding, parameters: Parameters, label_name: str | None, seed: int
) -> ScoredClustering:
    """Cluster `embedding` as `parameters` say, and score the clusters against `label_name`."""
    sample = label_sample(embedding, label_name)
    clusterer = resolve_clusterer(embedding, parameters)
    clustering = cluster_embedding(embedding, clusterer)
    label_free_agreement = association = None
    if embedding.uses_label_selection:
        label_free = embedding.parameters.replace_fields(features="pca", n_features=None)
        components = compute_embedding(embedding.study, label_free)
        automatic = clusterer.to_automatic()
        labels = cluster_embedding(components, automatic).labels
        label_free_agreement = compute_agreement(components, sample, automatic, labels, seed)
    if sample.label and sample.label.is_continuous:
        values = get_tested_values(sample.label, "label")
        association = measure_association(sample, values, clustering.labels, seed)
    return ScoredClustering(
        embedding=embedding,
        sample=sample,
        clusterer=clusterer,
        clustering=clustering,
        agreement=compute_agreement(embedding, sample, clusterer, clustering.labels, seed),
        label_free_agreement=label_free_agreement,
        association=association,
        reference=compute_default_clustering(embedding, clusterer),
    )


def compute_agreement(
    embedding: Embedding,
    sample: Sample,
    clusterer: Clusterer,
    labels: np.ndarray,
    seed: int,
    selection_permutation_count: int = SELECTION_PERMUTATION_COUNT,
) -> Agreement | None:
    """Score the clusters `labels` against the sample's label, if that is categorical."""
    if (label := sample.label) is None or label.is_continuous:
        return None
    if embedding.uses_label_selection:
        null = _compute_selection_purities(embedding, clusterer, selection_permutation_count, seed)
    else:
        null = _compute_null_purities(embedding, label.column, labels, seed)
    purity, ari = compute_purity(label.codes, labels), compute_ari(label.codes, labels)
    return Agreement(label, purity, ari, null, embedding.uses_label_selection)


@cache_result()  # most steps of a slider leave the labels unchanged
def _compute_null_purities(
    embedding: Embedding, label_name: str, labels: np.ndarray, seed: int
) -> np.ndarray:
    return compute_purities(_permute_label(embedding, label_name, seed), labels)


@cache_result()
def compute_scan_distances(embedding: Embedding) -> PairwiseDistances:
    check_distance_memory(embedding.points)
    return build_pairwise_distances(embedding.points[None])


def is_large(embedding: Embedding, *_: object) -> bool:
    """Return whether clustering `embedding` is too slow to follow a slider."""
    return len(embedding.points) > MAX_INTERACTIVE_SCANS


@cache_result("Ordering scans", slow=is_large)
def _order_scans(embedding: Embedding, min_samples: int) -> Ordering:
    return compute_ordering(compute_scan_distances(embedding), min_samples)


@cache_result()
def _extract_clusters(embedding: Embedding, clusterer: DensityClusterer) -> Clustering:
    min_samples = clusterer.min_samples or get_default_min_samples(len(embedding.points))
    return clusterer.extract_clusters(embedding.points, _order_scans(embedding, min_samples))


@cache_result("Clustering scans", slow=is_large)
def _cluster_points(embedding: Embedding, clusterer: Clusterer) -> Clustering:
    check_distance_memory(embedding.points, clusterer)
    return cluster_points(embedding.points, clusterer)


@cache_result()
def _permute_label(embedding: Embedding, column: str, seed: int) -> np.ndarray:
    codes = get_variable(embedding.study, column, embedding.sample.scans).codes
    return embedding.sample.permute(codes, PERMUTATION_COUNT, np.random.default_rng(seed))


@cache_result(
    "Clustering on permuted labels",
    slow=lambda embedding, _, count, seed: (
        count * len(embedding.points) > MAX_INTERACTIVE_PERMUTED_ROWS
    ),
)
def _compute_selection_purities(
    embedding: Embedding, clusterer: Clusterer, count: int, seed: int
) -> np.ndarray:
    """Return the purity of `count` permuted labels, each on the features that it selects."""
    values = embedding.get_prepared_features().values
    clusterers = clusterer.adapt_to_null_data(embedding.points)
    permutations = zip(*select_permuted_features(embedding, count, seed), strict=True)
    purities = []
    for codes, columns in track_progress(permutations, "Permuting labels", count):
        labels = [cluster_points(values[:, columns], adapted).labels for adapted in clusterers]
        purities.append(compute_purities(codes, np.array(labels)).max())
    return np.array(purities)
