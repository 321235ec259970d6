"""One fold's features: whatever is fitted across scans comes from its training scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fcdash.features.sample import Sample
from fcdash.methods.prediction.folds import Fold
from fcdash.methods.prediction.space import FeatureSpace, ResidualSpace, is_tall

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class FoldPreprocessor:
    """Values that no other scan has influenced, and the pipeline that each fold fits to them."""

    values: np.ndarray
    sample: Sample
    pipeline: Pipeline | None = None
    dtype: str = "float64"  # of the spaces
    cached_space: FeatureSpace | None = None  # of `values`, if `has_shared_space`

    @property
    def step_names(self) -> list[str]:
        return [name for name, _ in self.pipeline.steps] if self.pipeline is not None else []

    @property
    def has_shared_space(self) -> bool:
        """Whether every fold's space can be derived from `shared_space`."""
        names = self.step_names
        return not names or (names == ["covariates"] and not is_tall(*self.values.shape))

    @cached_property
    def shared_space(self) -> FeatureSpace:
        """The space of the unadjusted `values`."""
        return self.cached_space or FeatureSpace(self.values, self.dtype)

    def transform(self, train: np.ndarray) -> np.ndarray:
        """Return the features of all scans from a pipeline fitted on the rows `train`."""
        if not self.step_names:
            return self.values
        from sklearn import clone  # importing scikit-learn takes a second

        from fcdash.features.pipeline import apply_pipeline, fit_pipeline

        pipeline = clone(self.pipeline)
        train_features = fit_pipeline(pipeline, self.values[train], self.sample.take(train))
        features = np.empty((len(self.values), train_features.shape[1]))
        features[train] = train_features
        if len(test := np.setdiff1d(np.arange(len(features)), train)):
            features[test] = apply_pipeline(pipeline, self.values[test], self.sample.take(test))
        return features

    def select_space(self, folds: Sequence[Fold]) -> FeatureSpace:
        """Return the space of one fold, or the shared one for a group from `batch_folds`."""
        return self.shared_space if len(folds) > 1 else self.build_space(folds[0].train)

    def build_space(self, train: np.ndarray) -> FeatureSpace:
        """Return the space of `transform`, without copying the features where possible."""
        if not self.has_shared_space:
            return FeatureSpace(self.transform(train), self.dtype)
        if not self.step_names:
            return self.shared_space
        # Covariate removal is one linear map of the scans, which it reveals on the identity.
        identity = np.eye(len(self.values))
        removal = identity - remove_covariates(identity, self.sample, train)
        max_rank = self.sample.covariate_matrix.shape[1] + len(self.sample.covariates) + 2
        return ResidualSpace(self.shared_space, removal, max_rank)


def build_covariate_pipeline(sample: Sample) -> Pipeline | None:
    if not sample.covariates:
        return None
    from fcdash.features.pipeline import CovariateRemoval, Pipeline

    return Pipeline([("covariates", CovariateRemoval())])


def remove_covariates(values: np.ndarray, sample: Sample, train: np.ndarray) -> np.ndarray:
    """Return the residuals of `values` (scans x columns) from a model of the rows `train`."""
    residuals = FoldPreprocessor(values, sample, build_covariate_pipeline(sample)).transform(train)
    return residuals - residuals[train].mean(axis=0)
