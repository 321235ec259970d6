"""From a fitted pipeline and estimator to the content of a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fcdash.analyses.models.file import encode_model
from fcdash.analyses.models.model import SavedModel, Target, compute_checksums, fit_training_range
from fcdash.errors import InputError
from fcdash.features.embedding import Embedding
from fcdash.features.measures import (
    get_measure_titles,
    get_region_table,
    has_edges,
    is_state_metrics,
    resolve_measure_name,
)
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters, MeasureParameters
from fcdash.features.preparation import prepare_features, select_features
from fcdash.features.sample import Sample
from fcdash.methods.prediction.estimators import Estimator, LinearEstimator
from fcdash.study.model import Study

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

STORED_PARAMETERS = {*MeasureParameters.model_fields, "networks", "only_regions", "level"}
REGION_COLUMNS = "name", "number", "network", "x", "y", "z"


@dataclass(frozen=True)
class FittedFeatures:
    study: Study
    parameters: FeatureParameters
    features: Features  # before the pipeline
    inputs: np.ndarray  # what the pipeline received
    pipeline: Pipeline
    values: np.ndarray  # what it returned

    def encode_model(
        self,
        algorithm: str,
        estimator: Estimator,
        target: Target,
        reference: Mapping[str, Sequence[str]],
    ) -> bytes:
        study, measure = self.study, resolve_measure_name(self.study, self.parameters.measure)
        regions = get_region_table(study, measure).filter(REGION_COLUMNS)
        regions = regions.astype(object).where(regions.notna(), None)
        parameters = self.parameters.model_dump(include=STORED_PARAMETERS)
        options = study.options
        columns = {variable.key: variable.column for variable in self.features.sample.variables}
        columns[target.column] = target.column
        model = SavedModel(
            description=f"{algorithm} on {get_measure_titles(study)[measure]}",
            n_training_scans=len(self.values),
            parameters=parameters | {"measure": measure, "n_volumes": self.features.n_volumes},
            regions={str(column): regions[column].tolist() for column in regions},
            has_edges=has_edges(study, measure),
            reference={column: list(values) for column, values in reference.items()},
            steps={name: _extract_step(name, step) for name, step in self.pipeline.steps},
            estimator=estimator,
            target=target,
            training_range=fit_training_range(self.values),
            training_checksums=sorted(compute_checksums(self.features.scans, self.inputs)),
            source_columns={
                column: source
                for column in columns.values()
                if (source := options.get_source_name(column)) != column
            },
            group_names={
                key: names
                for key, column in columns.items()
                if (names := options.get_group_names(column))
            },
        )
        return encode_model(model)


def fit_features(study: Study, parameters: FeatureParameters, sample: Sample) -> FittedFeatures:
    """Fit the pipeline of `parameters` on the scans of `sample`."""
    from fcdash.features.pipeline import build_pipeline, fit_pipeline

    features = select_features(study, parameters).take(sample)
    inputs, pipeline = build_pipeline(study, parameters, features)
    values = np.asarray(fit_pipeline(pipeline, inputs, sample), float)
    return FittedFeatures(study, parameters, features, inputs, pipeline, values)


def encode_cluster_model(embedding: Embedding, labels: np.ndarray) -> bytes:
    """Return a model that assigns scans to the nearest centroid of `labels` in `embedding`.

    `embedding.parameters` must list the covariates that were removed. Outliers are labelled -1.
    """
    study, parameters, reference = embedding.study, embedding.parameters, embedding.reference
    if len(clusters := np.unique(labels[labels >= 0])) < 2:
        raise InputError("There are fewer than two clusters, so there is no model to save.")
    if is_state_metrics(study, parameters.measure):
        raise InputError("A clustering of state metrics cannot be saved; choose another measure.")
    fitted = fit_features(study, parameters, prepare_features(study, parameters, reference).sample)
    values = fitted.values[fitted.features.scans.get_indexer(embedding.sample.scans)]
    mean, points = values.mean(axis=0), embedding.points - embedding.points.mean(axis=0)
    if parameters.features in ("variance", "label"):
        components = (embedding.features.columns[:, None] == fitted.features.columns).astype(float)
    else:  # principal axes are the minimum-norm map from the features to the points
        components = np.linalg.lstsq(values - mean, points, rcond=1e-5)[0].T
    centroids = np.array([points[labels == cluster].mean(axis=0) for cluster in clusters])
    estimator = LinearEstimator.from_centroids(mean, components, centroids)
    target = Target("clustering", "", [str(cluster) for cluster in clusters])
    return fitted.encode_model("nearest cluster centroid", estimator, target, reference)


def _extract_step(name: str, step: Any) -> Any:
    """Reduce scikit-learn's transformers to arrays, since their attributes vary by version."""
    match name:
        case "impute":
            return {"medians": step.statistics_}
        case "standardise":
            return {"means": step.mean_, "scales": step.scale_}
        case "level":
            return None
    return step
