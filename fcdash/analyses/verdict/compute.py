"""The tests behind a verdict: structure, stability, confounds and agreement with the label."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import (
    MIN_SCANS,
    PERMUTATION_COUNT,
    Agreement,
    cluster_embedding,
    compute_agreement,
    label_sample,
    list_searched_clusterers,
    resolve_clusterer,
)
from fcdash.analyses.clustering.evidence import (
    cluster_subsamples,
    compute_associations,
    compute_noise_strata,
    compute_structure,
    list_tested_variables,
)
from fcdash.analyses.clustering.parameters import ClusteringParameters
from fcdash.analyses.hierarchy.labels import get_default_label
from fcdash.features.embedding import Embedding, compute_embedding
from fcdash.features.sample import Sample
from fcdash.methods.clustering.base import Clusterer, Clustering, PartitionClusterer, cluster_points
from fcdash.methods.clustering.scores import align_labels
from fcdash.methods.validation.outliers import drop_small_clusters, find_extreme_rows
from fcdash.methods.validation.stability import compute_jaccard
from fcdash.methods.validation.structure import Structure
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

MAX_SMALL_CLUSTER_FRACTION = 0.2  # past it, small clusters are what a confound may explain


@dataclass(frozen=True)
class Evidence:
    """Structure and stability are not tested if the label selected the features."""

    labels: np.ndarray  # numbered as in the clustering; extreme scans and small clusters are -1
    is_extreme: np.ndarray
    is_in_small_cluster: np.ndarray
    is_split: bool  # whether the algorithm gave two clusters or more, of any size
    structure: Structure | None  # None also with too few units, or without a split
    candidate_index: int  # of the judged clustering in `structure`
    jaccard: np.ndarray  # by cluster number; NaN or absent if not tested
    associations: pd.DataFrame  # one row for each variable that could be tested
    agreement: Agreement | None

    @property
    def n_clusters(self) -> int:
        return len(np.unique(self.labels[self.labels >= 0]))


@dataclass(frozen=True)
class Verdict:
    embedding: Embedding
    sample: Sample  # with the label
    clusterer: Clusterer
    clustering: Clustering
    evidence: Evidence


def compute_verdict(study: Study, parameters: ClusteringParameters) -> Verdict:
    embedding = compute_embedding(study, parameters)
    clusterer = resolve_clusterer(embedding, parameters)
    if len(embedding.points) < MIN_SCANS:
        clustering = Clustering(np.zeros(len(embedding.points), int))
    else:
        clustering = cluster_embedding(embedding, clusterer)
    label_name = parameters.label
    if label_name is None and parameters.method == "ward":
        label_name = get_default_label(study)
    sample = label_sample(embedding, label_name)
    evidence = _test_clusters(
        embedding, sample, clusterer, clustering.labels, parameters.k is None, parameters.seed
    )
    return Verdict(embedding, sample, clusterer, clustering, evidence)


@cache_result("Checking the clusters")
def _test_clusters(
    embedding: Embedding,
    sample: Sample,
    clusterer: Clusterer,
    labels: np.ndarray,
    is_k_automatic: bool,
    seed: int,
) -> Evidence:
    agreement = compute_agreement(embedding, sample, clusterer, labels, seed, PERMUTATION_COUNT)
    is_extreme = find_extreme_rows(embedding.points, sample.units)
    points, units = embedding.points[~is_extreme], sample.take(~is_extreme).units
    if is_extreme.any():
        clusterer, labels = _exclude_extreme_scans(clusterer, labels, is_extreme, points)
    is_split = len(np.unique(labels[labels >= 0])) > 1
    large_labels = drop_small_clusters(labels, sample.units) if is_split else labels
    is_small = large_labels != labels
    candidates = list_searched_clusterers(clusterer, units) if is_k_automatic else [clusterer]
    structure, jaccard = None, np.empty(0)
    if is_split and not embedding.uses_label_selection:
        strata = compute_noise_strata(sample.take(~is_extreme))
        structure = compute_structure(points, units, candidates, seed, strata)
        subsamples = cluster_subsamples(points, units, clusterer, seed)
        jaccard = compute_jaccard(large_labels[~is_extreme], subsamples)
    variables = list_tested_variables(sample)
    if sample.label and embedding.uses_label_selection:  # only `agreement` repeats the selection
        variables.pop(sample.label.column, None)
    are_mostly_large = is_small.sum() <= MAX_SMALL_CLUSTER_FRACTION * (labels >= 0).sum()
    tested_labels = large_labels if are_mostly_large else labels
    return Evidence(
        labels=large_labels,
        is_extreme=is_extreme,
        is_in_small_cluster=is_small,
        is_split=is_split,
        structure=structure,
        candidate_index=candidates.index(clusterer),
        jaccard=jaccard,
        associations=compute_associations(embedding, sample, variables, tested_labels, seed),
        agreement=agreement,
    )


def _exclude_extreme_scans(
    clusterer: Clusterer, labels: np.ndarray, is_extreme: np.ndarray, other_points: np.ndarray
) -> tuple[Clusterer, np.ndarray]:
    """Mark extreme scans as outliers; k no longer counts the clusters that held only them."""
    labels = np.where(is_extreme, -1, labels)
    if isinstance(clusterer, PartitionClusterer):
        other_labels = labels[~is_extreme]
        clusterer = replace(clusterer, k=max(2, len(np.unique(other_labels))))
        new_labels = cluster_points(other_points, clusterer).labels
        labels[~is_extreme] = align_labels(other_labels, new_labels)
    return clusterer, labels
