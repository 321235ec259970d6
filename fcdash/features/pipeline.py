"""Every step that is fitted across scans, as scikit-learn transformers in one pipeline.

Steps that depend on the design receive the rows' `Sample` through metadata routing.
"""

from functools import partial
from math import comb
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fcdash.features.levels import aggregate_features
from fcdash.features.measures import (
    get_region_table,
    has_edges,
    is_tangent,
    map_tangent_scans,
    resolve_measure_name,
)
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.features.sample import Sample
from fcdash.features.transformers import CovariateRemoval, SampleTransformer, SiteHarmoniser
from fcdash.features.volume_count import load_tangent_inputs
from fcdash.methods.connectivity.static import to_fisher_z
from fcdash.methods.connectivity.tangent import fit_whitening, project_to_tangent
from fcdash.study.model import Study

type Step = tuple[str, BaseEstimator]


class TangentProjection(TransformerMixin, BaseEstimator):
    """Maps packed covariances to the edges `columns` of the tangent space at their mean.

    A row holds one or two segments of a scan, each of which has a mean of its own. A single
    segment, in the input or in the training data, stands for both.
    """

    def __init__(self, columns: np.ndarray, region_count: int) -> None:
        self.columns, self.region_count = columns, region_count

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        segments = _split_segments(X, self.region_count)
        self.whitening_ = np.vstack([fit_whitening(each, map_tangent_scans) for each in segments])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return scans x edges or, with two segments, scans x segments x edges."""
        size = self.whitening_.shape[1]
        segments, whitenings = _split_segments(X, size), self.whitening_.reshape(-1, size, size)
        edges = [
            project_to_tangent(segments[index], whitenings[index], map_tangent_scans)
            for index in (0, -1)[: max(len(segments), len(whitenings))]
        ]
        return (edges[0] if len(edges) == 1 else np.stack(edges, axis=1))[..., self.columns]


def build_adjustment_steps(parameters: FeatureParameters, sample: Sample) -> list[Step]:
    """Return the unfitted steps for `parameters` and for the covariates of `sample`, in order."""
    steps: list[Step] = []
    if parameters.harmonise != "none":
        steps.append(("harmonise", SiteHarmoniser(parameters.harmonise)))
    if sample.covariates or sample.is_reference is not None:
        steps.append(("covariates", CovariateRemoval()))
    if parameters.standardise:
        steps.append(("standardise", StandardScaler()))
    return steps


def build_pipeline(
    study: Study, parameters: FeatureParameters, features: Features
) -> tuple[np.ndarray, Pipeline]:
    """Return values that no other scan has influenced, and the unfitted pipeline for them.

    `features` come from `select_features`, whose imputed cells and tangent reference depend on
    all scans; both become steps here. With nothing to fit, the pipeline has no steps.
    """
    measure = resolve_measure_name(study, parameters.measure)
    columns = features.columns if features.source_columns is None else features.source_columns
    values, table = features.values, study.tables.get(measure)
    steps: list[Step] = []
    if table and table.filled is not None and table.filled.any():
        cells = np.ix_(table.values.index.get_indexer(features.scans), columns)
        values = table.values.to_numpy(float)[cells]
        values = np.where(
            table.filled[cells], np.nan, to_fisher_z(values) if table.correlations else values
        )
        steps.append(("impute", SimpleImputer(strategy="median", keep_empty_features=True)))
    elif is_tangent(study, measure):
        values = load_tangent_inputs(study, parameters, features)
        steps.append(("tangent", TangentProjection(columns, len(study.regions))))
    if steps and parameters.level != "edge":
        space = (
            columns,
            get_region_table(study, measure),
            parameters.level,
            has_edges(study, measure),
        )
        steps.append(("level", FunctionTransformer(partial(_aggregate_values, space))))
    return values, Pipeline(steps + build_adjustment_steps(parameters, features.sample))


def fit_pipeline(pipeline: Pipeline, values: np.ndarray, sample: Sample) -> np.ndarray:
    """Fit `pipeline` in place on the rows of `sample`, and return them transformed."""
    if not pipeline.steps:
        return values
    with config_context(enable_metadata_routing=True, assume_finite=True):
        return pipeline.fit_transform(values, **_get_metadata(pipeline, sample))


def apply_pipeline(pipeline: Pipeline, values: np.ndarray, sample: Sample) -> np.ndarray:
    """Transform the rows of `sample` with a fitted `pipeline`."""
    if not pipeline.steps:
        return values
    with config_context(enable_metadata_routing=True, assume_finite=True):
        return pipeline.transform(values, **_get_metadata(pipeline, sample))


def _split_segments(covariances: np.ndarray, region_count: int) -> list[np.ndarray]:
    return np.hsplit(covariances, covariances.shape[1] // comb(region_count + 1, 2))


def _aggregate_values(space: tuple, values: np.ndarray) -> np.ndarray:
    return aggregate_features(values, *space)[0]


def _get_metadata(pipeline: Pipeline, sample: Sample) -> dict[str, Sample]:
    """Routing rejects metadata that no step requests."""
    is_requested = any(isinstance(step, SampleTransformer) for _, step in pipeline.steps)
    return {"sample": sample} if is_requested else {}
