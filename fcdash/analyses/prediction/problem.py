"""A design together with the features that predict its targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.parameters import SplitParameters
from fcdash.analyses.prediction.preprocessing import FoldPreprocessor
from fcdash.analyses.prediction.splitting import build_design
from fcdash.errors import Keyword, ParameterError
from fcdash.features.measures import is_state_metrics, resolve_measure_name
from fcdash.features.model import Features
from fcdash.features.parameters import FeatureParameters
from fcdash.features.preparation import select_features
from fcdash.methods.prediction.space import FeatureSpace, select_dtype
from fcdash.runtime.stages import cache_result
from fcdash.study.model import Study


@dataclass(frozen=True)
class Problem:
    """What a cross-validation depends on. It holds no feature values, so it is a cheap key."""

    study: Study
    parameters: FeatureParameters  # without covariates, which the design's sample holds
    design: Design
    columns: np.ndarray  # each feature's index in the measure
    assumptions: tuple[str, ...]
    methods: tuple[str, ...]  # how the features were computed

    @property
    def measure(self) -> str:
        return str(self.parameters.measure)

    @property
    def is_circular(self) -> bool:
        """Whether the label holds clusters that were derived from this measure."""
        derived = self.study.options.derived_columns.get(self.design.label.column)
        return derived is not None and derived.measure == self.measure

    def load_features(self) -> FoldPreprocessor:
        from fcdash.features.pipeline import build_pipeline  # imports scikit-learn

        sample = self.design.sample
        features = select_features(self.study, self.parameters).take(sample)
        values, pipeline = build_pipeline(self.study, self.parameters, features)
        dtype = "float64" if self.design.is_regression else select_dtype(values)
        preprocessor = FoldPreprocessor(values, sample, pipeline, dtype)
        if not preprocessor.has_shared_space:
            return preprocessor
        space = _build_space(self.study, self.parameters, sample.scans, dtype)
        return replace(preprocessor, cached_space=space)


def build_problem(
    study: Study, parameters: FeatureParameters, measure: str | None, is_regression: bool = False
) -> Problem:
    """Return the problem for `measure`, from the feature and split fields of `parameters`."""
    measure = resolve_measure_name(study, measure)
    if is_state_metrics(study, measure):
        raise ParameterError(
            "measure",
            measure,
            t"its centroids are fitted on the test scans too. The search over subsets of states "
            t"(classify_states) with {Keyword('state_metrics')} fits them in each training fold.",
        )
    selection = parameters.select_fields(FeatureParameters, measure=measure, covariates=None)
    split = parameters.select_fields(SplitParameters)
    covariates = resolve_covariates(parameters.covariates, is_regression)
    design, features = _prepare_design(study, selection, split, covariates, is_regression)
    return Problem(
        study, selection, design, features.columns, features.assumptions, features.methods
    )


def resolve_covariates(names: Sequence[str] | None, is_regression: bool) -> Sequence[str] | None:
    """Return `names`; by default a regression removes the usual covariates, a classifier none."""
    return ("none",) if names is None and not is_regression else names


@cache_result()
def _build_space(
    study: Study, parameters: FeatureParameters, scans: pd.Index, dtype: str
) -> FeatureSpace:
    """Return the space whose products the cross-validations of one result share."""
    features = select_features(study, parameters)
    rows = slice(None) if scans.equals(features.scans) else features.scans.get_indexer(scans)
    return FeatureSpace(features.values[rows], dtype)


@cache_result()
def _prepare_design(
    study: Study,
    parameters: FeatureParameters,
    split: SplitParameters,
    covariates: Sequence[str] | None,
    is_regression: bool,
) -> tuple[Design, Features]:
    """Return the design, and the features without their values."""
    features = select_features(study, parameters)
    design = build_design(study, features.sample, split, covariates, is_regression)
    return design, replace(features, values=np.empty(0))
