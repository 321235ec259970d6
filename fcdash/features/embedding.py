"""The space in which scans are clustered: principal components, or selected features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fcdash.errors import Keyword, ParameterError
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters, Label
from fcdash.features.preparation import prepare_features
from fcdash.features.sample import Sample, add_covariates, add_label, require_label
from fcdash.formatting import format_list
from fcdash.methods.clustering.distances import compute_principal_components
from fcdash.methods.statistics.linear_model import EdgeModel
from fcdash.runtime.hashing import compute_hash
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study

DEFAULT_COMPONENT_COUNT = 5
DEFAULT_EDGE_COUNT = 100
CACHED_COMPONENT_COUNT = 30  # computed together, so that moving the slider only slices
REFERENCE_REASON = "from clustering, as the reference group"

type Conditions = Mapping[str, Sequence[str]]
FeatureKind = Literal["pca", "all", "variance", "label"]


class EmbeddingParameters(FeatureParameters):
    label: Label = None
    features: FeatureKind = Field(
        "pca", title="Features", description="What distances between scans are based on."
    )
    n_features: int | None = Field(
        None, ge=1, title="Number of features", description="By default 5 components, or 100 edges."
    )

    @property
    def feature_count(self) -> int:
        default = DEFAULT_COMPONENT_COUNT if self.features == "pca" else DEFAULT_EDGE_COUNT
        return self.n_features or default


@dataclass(frozen=True, eq=False)
class Embedding:
    """The scans as points. Cached functions take it as an argument, and hash only its `key`."""

    study: Study
    parameters: EmbeddingParameters
    features: Features  # with the distances of the clustered features, in the fewest columns
    reference: Conditions  # selects the controls, which are not among the points

    @cached_property
    def key(self) -> str:
        return compute_hash(self.study, self.parameters, self.reference)

    @property
    def points(self) -> np.ndarray:
        return self.features.values

    @property
    def sample(self) -> Sample:
        return self.features.sample

    @property
    def uses_label_selection(self) -> bool:
        return self.parameters.features == "label"

    @cached_property
    def map_coordinates(self) -> np.ndarray:
        """The first two principal components, scans x 2."""
        if self.parameters.features in ("pca", "all"):
            return take_map_columns(self.points)
        return take_map_columns(_compute_map_components(self))

    def get_original_features(self) -> np.ndarray:
        """Return the clustered features before any rotation that preserves their distances."""
        if self.parameters.features == "all":
            return self.get_prepared_features().values
        return self.points

    def get_prepared_features(self) -> Features:
        """Return these scans' adjusted features, before components or a selection are taken."""
        return _prepare_clustered_scans(self.study, self.parameters, self.reference)

    def exclude_scans(self, scans: pd.Index, reason: str) -> Embedding:
        """Return the embedding with every step fitted again without `scans`."""
        parameters = self.parameters.replace_fields(leave_out=(*self.parameters.leave_out, *scans))
        embedding = compute_embedding(self.study, parameters, self.reference)
        exclusions = embedding.sample.exclusions | dict.fromkeys(scans, reason)
        sample = replace(
            embedding.sample,
            exclusions=exclusions,
            incomplete_count=self.sample.incomplete_count,
            complete_count=self.sample.complete_count,
        )
        return replace(embedding, features=embedding.features.take(sample))


def compute_embedding(
    study: Study, parameters: EmbeddingParameters, reference: Conditions | None = None
) -> Embedding:
    """Return the points that `parameters` describe, as deviations from any `reference` group."""
    label = parameters.label if parameters.features == "label" else None
    parameters = parameters.select_fields(EmbeddingParameters, label=label)
    feature_parameters, reference = parameters.select_fields(FeatureParameters), reference or {}
    if parameters.features == "all":
        features = _compute_components(study, feature_parameters, reference, None)
    elif parameters.features == "pca":
        count = max(parameters.feature_count, CACHED_COMPONENT_COUNT)
        components = _compute_components(study, feature_parameters, reference, count)
        columns = components.columns[: parameters.feature_count]
        sentence = f"Scans were described by the first {len(columns)} principal components."
        features = _take_columns(components, columns, sentence)
    else:
        features = _select_top_features(study, parameters, reference)
    return Embedding(study, parameters, features, reference)


def compute_map_coordinates(study: Study, parameters: EmbeddingParameters) -> np.ndarray:
    return compute_embedding(study, parameters).map_coordinates


def take_map_columns(points: np.ndarray) -> np.ndarray:
    """Return the first two columns of `points`; a missing second column is zero."""
    return np.column_stack([points[:, :2], np.zeros(len(points))])[:, :2]


@cache_result("Selecting edges on permuted labels")
def select_permuted_features(
    embedding: Embedding, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` permuted labels, and the columns of `prepare_features` that each selects."""
    study, parameters = embedding.study, embedding.parameters
    features = prepare_features(study, parameters)
    codes, is_modelled, model, _ = _build_label_model(study, features, parameters.label)
    labellings = features.sample.permute(codes, count, np.random.default_rng(seed))
    return labellings, model.select_best_edges(labellings[:, is_modelled], parameters.feature_count)


@cache_result()
def _compute_map_components(embedding: Embedding) -> np.ndarray:
    return compute_principal_components(embedding.points, 2)


def _prepare_clustered_scans(
    study: Study, parameters: FeatureParameters, reference: Conditions
) -> Features:
    features = prepare_features(study, parameters, reference)
    sample = features.sample.exclude(features.sample.reference_mask, REFERENCE_REASON)
    return features.take(replace(sample, is_reference=None))


@cache_result("Finding principal components")
def _compute_components(
    study: Study, parameters: FeatureParameters, reference: Conditions, count: int | None
) -> Features:
    features = _prepare_clustered_scans(study, parameters, reference)
    scores = compute_principal_components(features.values, count or len(features.scans))
    return replace(features, values=scores, columns=np.arange(scores.shape[1]))


@cache_result()
def _select_top_features(
    study: Study, parameters: EmbeddingParameters, reference: Conditions
) -> Features:
    ranking, criterion = _rank_features(
        study, parameters.replace_fields(n_features=None), reference
    )
    indices = np.sort(ranking[: parameters.feature_count])
    sentence = f"The {len(indices)} features with {criterion} were kept."
    return _take_columns(_prepare_clustered_scans(study, parameters, reference), indices, sentence)


@cache_result("Ranking features")
def _rank_features(
    study: Study, parameters: EmbeddingParameters, reference: Conditions
) -> tuple[np.ndarray, str]:
    """Return the column indices, best first, and the criterion in words."""
    features = _prepare_clustered_scans(study, parameters, reference)
    if parameters.features == "variance":
        scores, criterion = features.values.var(axis=0), "the most variance across scans"
    else:
        codes, is_modelled, model, criterion = _build_label_model(study, features, parameters.label)
        scores = model.compute_effects(codes[is_modelled])
    return np.argsort(-scores, kind="stable"), criterion


def _build_label_model(
    study: Study, features: Features, label_name: str | None
) -> tuple[np.ndarray, np.ndarray, EdgeModel, str]:
    """Return the label's codes, the mask of modelled scans, their model, and its test in words."""
    sample = add_label(study, features.sample, label_name)
    if (label := sample.label) is None or label.n_levels < 2:
        reason = t"it needs a {Keyword('label')} with at least two groups."
        raise ParameterError("features", "label", reason)
    labelled = features.take(add_covariates(study, require_label(sample), None))
    is_modelled = features.scans.isin(labelled.scans)
    criterion = f"the lowest p in an F test of {label.column}"
    if names := labelled.sample.covariate_names:
        criterion += f", adjusted for {format_list(names)},"
    return (
        label.codes,
        is_modelled,
        EdgeModel(labelled.values, labelled.sample.covariate_matrix),
        criterion,
    )


def _take_columns(features: Features, indices: np.ndarray, sentence: str) -> Features:
    return replace(
        features,
        values=features.values[:, indices],
        columns=features.columns[indices],
        methods=(*features.methods, sentence),
    )
