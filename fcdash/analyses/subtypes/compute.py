"""The search for subtypes: adjusted features, every k against the null, and the checks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import (
    build_requested_clusterer,
    check_cluster_count,
    check_scan_count,
    cluster_embedding,
    is_large,
    label_sample,
    list_searched_clusterers,
)
from fcdash.analyses.clustering.evidence import (
    check_distance_memory,
    cluster_subsamples,
    compute_associations,
    compute_noise_strata,
    compute_structure,
    list_tested_variables,
    select_confounds,
)
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.features.embedding import Embedding, compute_embedding
from fcdash.features.preparation import resolve_covariates, select_features
from fcdash.features.sample import Sample
from fcdash.methods.clustering.base import (
    Batch,
    Clusterer,
    Clustering,
    PartitionClusterer,
    renumber_labels,
)
from fcdash.methods.clustering.registry import CLUSTERERS, build_clusterer
from fcdash.methods.clustering.scores import align_labels, compute_ari
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.confounds import compute_explained_variance
from fcdash.methods.validation.outliers import drop_small_clusters, find_extreme_rows
from fcdash.methods.validation.stability import compute_confidence, compute_jaccard
from fcdash.methods.validation.structure import Structure
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

EXTREME_REASON = "as extreme, far from all other scans"


@dataclass(frozen=True)
class Subtypes:
    embedding: Embedding  # without reference scans and extreme scans
    sample: Sample  # the embedding's, with the label
    candidates: Sequence[Clusterer]  # one for each k from 2, or a density method alone
    clusterings: Sequence[Clustering]  # per candidate; a cluster keeps its number as k grows
    requested_index: int | None  # the candidate with the requested k
    seed: int
    structure: Structure | None = None  # None with too few units

    @property
    def is_k_requested(self) -> bool:
        return self.requested_index is not None

    @property
    def index(self) -> int:
        """The requested candidate, or else the best."""
        if self.requested_index is not None:
            return self.requested_index
        return self.structure.best_index if self.structure else 0

    @property
    def clusterer(self) -> Clusterer:
        return self.candidates[self.index]

    @property
    def structure_p(self) -> float | None:
        if self.structure is None:
            return None
        if self.best_labels.max() < 1:
            return 1.0
        return (
            float(self.structure.p_values[self.index]) if self.is_k_requested else self.structure.p
        )

    @property
    def has_evidence(self) -> bool:
        return self.structure_p is not None and self.structure_p <= ALPHA

    @cached_property
    def best_labels(self) -> np.ndarray:
        """The split of `clusterer`, with or without evidence; small clusters are outliers."""
        return renumber_labels(
            drop_small_clusters(self.clusterings[self.index].labels, self.sample.units)
        )

    @cached_property
    def labels(self) -> np.ndarray:
        """The answer: one cluster, unless there is evidence or `k` was requested."""
        is_split = (self.has_evidence or self.is_k_requested) and self.best_labels.max() >= 1
        return self.best_labels if is_split else np.zeros(len(self.sample.scans), int)

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def k(self) -> int | None:
        """The k behind the answer; None with one cluster, or with a density method."""
        return getattr(self.clusterer, "k", None) if self.n_clusters > 1 else None

    @property
    def extreme_scans(self) -> list[str]:
        return [scan for scan, reason in self.sample.exclusions.items() if reason == EXTREME_REASON]

    @cached_property
    def associations(self) -> pd.DataFrame:
        return self.test_associations(self.labels)

    def test_associations(self, labels: np.ndarray) -> pd.DataFrame:
        label_name = self.sample.label.column if self.sample.label else None
        return _test_associations(self.embedding, label_name, labels, self.seed)

    @property
    def strongest_confound(self) -> str | None:
        return next(iter(select_confounds(self.associations).index), None)

    @property
    def removable_confound(self) -> str | None:
        """The strongest confound, if it could be a covariate and is not one."""
        name = self.strongest_confound
        is_person = self.sample.person and name == self.sample.person.column
        return None if is_person or name in self.sample.covariate_names else name

    @cached_property
    def subsamples(self) -> np.ndarray:
        return cluster_subsamples(
            self.embedding.points, self.sample.units, self.clusterer, self.seed
        )

    @cached_property
    def confidence(self) -> np.ndarray:
        """Per scan; 1 if all scans are one cluster."""
        if self.n_clusters == 1:
            return np.ones(len(self.labels))
        return compute_confidence(self.labels, self.subsamples)

    @cached_property
    def jaccard(self) -> np.ndarray:
        return compute_jaccard(self.labels, self.subsamples)

    @cached_property
    def method_agreement(self) -> pd.DataFrame:
        """Methods x methods of the ARI, with this k for the methods that take one."""
        keywords = vars(self.clusterer) | {"seed": self.seed}
        keywords.setdefault("k", max(2, int(self.best_labels.max()) + 1))
        labels = {}
        for method in CLUSTERERS:
            clusterer = build_clusterer(method, **keywords)
            if type(clusterer) is not type(self.clusterer):
                clusterer = clusterer.to_automatic()
            labels[clusterer.title] = cluster_embedding(self.embedding, clusterer).labels
        rows = [[compute_ari(a + 1, b) for b in labels.values()] for a in labels.values()]
        table = pd.DataFrame(rows, pd.Index(labels, name="method"), list(labels))
        return table.assign(
            n_clusters=[row.max() + 1 for row in labels.values()],
            n_outliers=[(row < 0).sum() for row in labels.values()],
        )

    @cached_property
    def covariate_effects(self) -> pd.DataFrame:
        return _measure_covariate_effects(self.embedding)


def compute_subtypes(study: Study, parameters: SubtypeParameters) -> Subtypes:
    subtypes = cluster_candidates(study, parameters)
    points, sample = subtypes.embedding.points, subtypes.sample
    structure = compute_structure(
        points, sample.units, subtypes.candidates, parameters.seed, compute_noise_strata(sample)
    )
    return replace(subtypes, structure=structure)


def cluster_candidates(study: Study, parameters: SubtypeParameters) -> Subtypes:
    """Return every candidate's clusters, before the test of structure."""
    embedding = compute_subtype_embedding(study, parameters)
    sample = label_sample(embedding, parameters.label)
    k = parameters.requested_k
    check_cluster_count(k, len(sample.scans))
    clusterer = build_requested_clusterer(parameters)
    candidates = list_searched_clusterers(clusterer, sample.units)
    clusterings = _cluster_each(embedding, candidates)
    requested_index = candidates.index(clusterer) if k else None
    return Subtypes(embedding, sample, candidates, clusterings, requested_index, parameters.seed)


def compute_subtype_embedding(study: Study, parameters: SubtypeParameters) -> Embedding:
    """Return the adjusted points; extreme scans take no part in any fitted step."""
    parameters = parameters.replace_fields(covariates=resolve_covariates(study, parameters))
    embedding = compute_embedding(study, parameters, parameters.reference)
    check_scan_count(len(embedding.points))
    is_extreme = find_extreme_rows(embedding.points, embedding.sample.units)
    if is_extreme.any():
        return embedding.exclude_scans(embedding.sample.scans[is_extreme], EXTREME_REASON)
    return embedding


@cache_result("Clustering scans", slow=is_large)
def _cluster_each(embedding: Embedding, candidates: Sequence[Clusterer]) -> list[Clustering]:
    if not isinstance(candidates[0], PartitionClusterer):
        return [cluster_embedding(embedding, candidates[0])]
    check_distance_memory(embedding.points, candidates[0])
    batch = Batch(embedding.points[None])
    clusterings: list[Clustering] = []
    for candidate in candidates:
        (clustering,) = candidate.cluster_batch(batch)
        if clusterings:
            labels = align_labels(clusterings[-1].labels, clustering.labels)
            clustering = replace(clustering, labels=renumber_labels(labels))
        clusterings.append(clustering)
    return clusterings


@cache_result()
def _test_associations(
    embedding: Embedding, label_name: str | None, labels: np.ndarray, seed: int
) -> pd.DataFrame:
    sample = label_sample(embedding, label_name)
    return compute_associations(embedding, sample, list_tested_variables(sample), labels, seed)


@cache_result("Checking the covariates")
def _measure_covariate_effects(embedding: Embedding) -> pd.DataFrame:
    """Return the fraction of feature variance that each covariate explains, before and after."""
    sample = embedding.sample
    before = select_features(embedding.study, embedding.parameters).take(sample).values
    after = embedding.get_prepared_features().values
    with_roles = [v for v in sample.variables if v.role and v.n_levels > 1]
    rows = {}
    for variable in {v.column: v for v in [*sample.covariates, *with_roles]}.values():
        design = variable.to_matrix()
        explained_before, chance = compute_explained_variance(before, design)
        rows[variable.column] = {
            "removed": variable.column in sample.covariate_names,
            "before": explained_before,
            "after": compute_explained_variance(after, design)[0],
            "chance": chance,
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("covariate")
