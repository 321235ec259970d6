"""One split: every step fitted on the discovery scans, and tested on the held-out ones."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.clustering.compute import build_requested_clusterer, list_searched_clusterers
from fcdash.analyses.clustering.evidence import (
    NULL_SET_COUNT,
    compute_noise_strata,
    compute_structure,
)
from fcdash.analyses.profiles.maps import compute_feature_maps
from fcdash.analyses.subtypes.parameters import SubtypeParameters
from fcdash.features.description import describe_adjustments
from fcdash.features.measures import get_feature_names, resolve_measure_name
from fcdash.features.model import Features
from fcdash.features.preparation import resolve_covariates, select_features
from fcdash.features.sample import Sample, add_covariates, add_reference
from fcdash.methods.clustering.base import Clusterer, cluster_points, renumber_labels, split_batches
from fcdash.methods.clustering.distances import assign_to_centroids, compute_group_means
from fcdash.methods.clustering.scores import align_labels
from fcdash.methods.statistics.effect_sizes import compute_cohens_d
from fcdash.methods.validation import replication
from fcdash.methods.validation.outliers import (
    MIN_CLUSTER_UNITS,
    drop_small_clusters,
    find_extreme_rows,
)
from fcdash.runtime.parallel import map_parallel
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

MIN_ANCHOR_SCANS = 5


@dataclass(frozen=True)
class Cohort:
    """The clustered scans on one side of a split."""

    sample: Sample
    points: np.ndarray  # in the discovery space
    labels: np.ndarray  # clustered within this cohort; -1 for an outlier
    profiles: pd.DataFrame  # Cohen's d: network pairs (or else features) x clusters


@dataclass(frozen=True)
class Split:
    discovery: Cohort
    held_out: Cohort
    assigned: np.ndarray  # each held-out scan's nearest discovery centroid
    structure_p: float | None  # of the discovery clusters
    scores: replication.Scores | None  # None if discovery gave fewer than two clusters
    profile_correlations: np.ndarray  # per cluster, over all features
    method: str  # completes "The scans were clustered ..."
    adjustments: list[str]
    n_extreme: int
    n_related: int  # held-out scans that were not used, having relatives in discovery


def select_sample_features(study: Study, parameters: SubtypeParameters) -> Features:
    """Return the unadjusted features, with the covariates and reference group in their sample."""
    covariates = resolve_covariates(study, parameters)
    features = select_features(study, parameters.replace_fields(covariates=covariates))
    sample = add_reference(study, features.sample, parameters.reference)
    return features.take(add_covariates(study, sample, covariates))


@cache_result("Replicating clusters")
def fit_split(
    study: Study, parameters: SubtypeParameters, is_held_out: np.ndarray, numbering: pd.Series
) -> Split:
    """`numbering` holds clusters by scan, whose numbers the discovery clusters take."""
    features = select_sample_features(study, parameters)
    units = features.sample.units
    is_new = ~np.isin(units, units[~is_held_out])
    masks = [~is_held_out, is_new]
    sides, points, shrinkage, adjustments = _embed_split(study, parameters, features, masks)
    samples = [side.sample.take(~side.sample.reference_mask) for side in sides]
    extreme = [
        scan
        for sample, rows in zip(samples, points, strict=True)
        for scan in sample.scans[find_extreme_rows(rows, sample.units)]
    ]
    if n_extreme := len(extreme):
        masks = [mask & ~features.scans.isin(extreme) for mask in masks]
        sides, points, shrinkage, adjustments = _embed_split(study, parameters, features, masks)
        samples = [side.sample.take(~side.sample.reference_mask) for side in sides]

    clusterer, structure_p = _select_clusterer(parameters, points[0], samples[0])
    clustering = cluster_points(points[0], clusterer)
    labels = drop_small_clusters(clustering.labels, samples[0].units)
    method = clusterer.describe_method(clustering)
    if (labels != clustering.labels).any():
        method += f" Clusters of under {MIN_CLUSTER_UNITS} people were treated as outliers."
    labels = _match_cluster_numbers(
        labels, numbering.reindex(samples[0].scans, fill_value=-1).to_numpy()
    )
    discovery_points = points[0] * shrinkage
    assigned = fresh = np.zeros(len(points[1]), int)
    scores, n_clusters = None, max(1, int(labels.max()) + 1)
    if n_clusters > 1:
        centroids = compute_group_means(discovery_points, labels)[0]
        assigned = assign_to_centroids(points[1], centroids)
        held_out_clusterer = clusterer.to_automatic().scale_min_samples(
            len(points[1]) / len(points[0])
        )
        fresh = _align_fresh_labels(
            assigned, cluster_points(points[1], held_out_clusterer).labels, n_clusters
        )
        scores = _score_split(points[1], samples[1], centroids, held_out_clusterer, parameters.seed)
    profile = partial(_compute_profiles, study, parameters, n_clusters)
    first, first_summary = profile(sides[0], labels)
    second, second_summary = profile(sides[1], fresh)
    return Split(
        discovery=Cohort(samples[0], discovery_points, labels, first_summary),
        held_out=Cohort(samples[1], points[1], fresh, second_summary),
        assigned=assigned,
        structure_p=structure_p,
        scores=scores,
        profile_correlations=first.corrwith(second).to_numpy(),
        method=method,
        adjustments=adjustments,
        n_extreme=n_extreme,
        n_related=int((is_held_out & ~is_new).sum()),
    )


def _embed_split(
    study: Study, parameters: SubtypeParameters, features: Features, masks: list[np.ndarray]
) -> tuple[list[Features], list[np.ndarray], np.ndarray, list[str]]:
    """Return each side's adjusted features and points, the shrinkage, and methods sentences."""
    # Importing scikit-learn takes a second.
    from fcdash.features.pipeline import apply_pipeline, build_pipeline, fit_pipeline

    inputs, pipeline = build_pipeline(study, parameters, features)
    samples = [features.sample.take(mask) for mask in masks]
    values = [fit_pipeline(pipeline, inputs[masks[0]], samples[0])]
    values.append(apply_pipeline(pipeline, inputs[masks[1]], samples[1]))
    sentences = describe_adjustments(pipeline, samples[0])[1]
    # With one discovery site, no step has modelled site, so none adapts to a new one.
    models_site = any(getattr(step, "site_names_", None) for _, step in pipeline.steps)
    if not models_site and _centre_new_sites(values, samples):
        sentences.append("The mean of each new site or study was shifted to that of discovery.")
    sides = [replace(features, values=v, sample=s) for v, s in zip(values, samples, strict=True)]
    training, held_out = (side.values[~side.sample.reference_mask] for side in sides)
    if parameters.features == "variance":
        columns = np.argsort(-training.var(axis=0), kind="stable")[: parameters.feature_count]
        sentences.append(f"The {len(columns)} features with the most variance were kept.")
        return sides, [training[:, columns], held_out[:, columns]], np.ones(1), sentences
    count = parameters.feature_count if parameters.features == "pca" else len(training)
    *points, shrinkage = replication.project_on_components(training, held_out, count)
    sentences.append(f"Scans were described by {len(shrinkage)} principal components.")
    return sides, points, shrinkage, sentences


def _centre_new_sites(values: list[np.ndarray], samples: list[Sample]) -> bool:
    """Shift the held-out `values` in place; return whether any site was shifted."""
    discovery, held_out = samples
    if not (discovery.removes_site and discovery.site and held_out.site):
        return False
    new_sites = np.setdiff1d(held_out.site.codes, discovery.site.codes)
    for code in new_sites:
        rows = held_out.site.codes == code
        uses_reference = (rows & held_out.reference_mask).sum() >= MIN_ANCHOR_SCANS
        if (anchors := rows & (held_out.reference_mask == uses_reference)).any():
            target = values[0][discovery.reference_mask == uses_reference].mean(axis=0)
            values[1][rows] += target - values[1][anchors].mean(axis=0)
    return bool(len(new_sites))


def _select_clusterer(
    parameters: SubtypeParameters, points: np.ndarray, sample: Sample
) -> tuple[Clusterer, float | None]:
    """Return the requested clusterer, or the one with the best k, and its structure p."""
    candidates = [clusterer := build_requested_clusterer(parameters)]
    if not parameters.requested_k:
        candidates = list_searched_clusterers(clusterer, sample.units)
    strata = compute_noise_strata(sample)
    structure = compute_structure(points, sample.units, candidates, parameters.seed, strata)
    if structure is None:
        return clusterer, None
    return candidates[structure.best_index], structure.p


def _score_split(
    points: np.ndarray, sample: Sample, centroids: np.ndarray, clusterer: Clusterer, seed: int
) -> replication.Scores:
    units, strata = sample.units, compute_noise_strata(sample)
    if strata is not None:
        strata = strata[np.unique(units, return_index=True)[1]]
    rows = compute_group_means(points, units)[0]
    clusterer = clusterer.scale_min_samples(len(rows) / len(points))
    null_sets = replication.draw_null_sets(
        rows, NULL_SET_COUNT, np.random.default_rng(seed), strata
    )
    sets = np.concatenate([rows[None], null_sets])
    batches = [sets[indices] for indices in split_batches(len(sets), rows.shape)]
    score = partial(replication.score_replication, centroids=centroids, clusterer=clusterer)
    table = np.vstack(list(map_parallel(score, batches, "Replicating in null data")))
    return replication.Scores(ari=table[:, 0], silhouette=table[:, 1], jaccard=table[:, 2:])


def _match_cluster_numbers(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return `labels` numbered from 0 without gaps, in the order of their `reference` matches."""
    is_known = reference >= 0
    if labels.max() >= 0 and is_known.any():
        labels = align_labels(np.where(is_known, reference, reference.max() + 1), labels)
    return renumber_labels(labels)


def _align_fresh_labels(assigned: np.ndarray, fresh: np.ndarray, n_clusters: int) -> np.ndarray:
    """Give each fresh cluster its assigned match's number; the rest follow `n_clusters`."""
    if fresh.max() < 0:
        return fresh
    aligned = align_labels(assigned, fresh)
    return np.where(aligned > assigned.max(), aligned + n_clusters - assigned.max() - 1, aligned)


def _compute_profiles(
    study: Study, parameters: SubtypeParameters, n_clusters: int, side: Features, labels: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return Cohen's d of each cluster by feature, and by network pair where those are known."""
    present = np.unique(labels[labels >= 0])
    codes = np.full(len(side.scans), -1)
    codes[~side.sample.reference_mask] = renumber_labels(labels)
    if len(present) < 2:
        return pd.DataFrame(columns=range(n_clusters), dtype=float), pd.DataFrame()
    is_reference = side.sample.reference_mask if side.sample.reference_mask.sum() > 1 else None
    compute = partial(compute_cohens_d, labels=codes, is_reference=is_reference)
    measure = resolve_measure_name(study, parameters.measure)
    if parameters.level == "edge":
        maps = compute_feature_maps(study, measure, side, compute)
        tables = maps.feature, maps.coarsest
    else:
        names = get_feature_names(study, measure, side.columns, parameters.level)
        tables = (pd.DataFrame(compute(side.values).T, names),) * 2
    first, second = (
        table.set_axis(present, axis=1).reindex(columns=range(n_clusters)) for table in tables
    )
    return first, second
