"""The model to save: the pipeline and the learner, fitted once on all training scans."""

import numpy as np

from fcdash.analyses.models.fitting import FittedFeatures, fit_features
from fcdash.analyses.models.model import Target
from fcdash.analyses.prediction import text
from fcdash.analyses.prediction.problem import Problem
from fcdash.analyses.prediction.training import Learner, build_nuisance_matrix
from fcdash.errors import ParameterError
from fcdash.methods.prediction.estimators import Estimator, LinearEstimator
from fcdash.methods.prediction.nested import Classifier, fit_classifier
from fcdash.methods.prediction.regression import fit_weights
from fcdash.methods.prediction.space import FeatureSpace, select_dtype


def encode_final_model(problem: Problem, learner: Learner, positive: int) -> bytes:
    """Return the content of the model file. Under a hold-out it is the model that was tested."""
    from fcdash.features.transformers import CovariateRemoval  # imports scikit-learn

    if learner.name == "knn":
        reason = (
            "a saved model holds no participant's data, and this one needs every training scan."
        )
        raise ParameterError("classifier", learner.name, reason)
    design, rows = problem.design, problem.design.training_rows
    sample, targets = design.sample.take(rows), design.targets[rows]
    fitted = fit_features(problem.study, problem.parameters, sample)
    estimator: Estimator
    if isinstance(learner, Classifier):
        space = FeatureSpace(fitted.values, select_dtype(fitted.values))
        estimator = fit_classifier(space, targets, sample.units, learner)
        target = Target("classifier", design.label.column, design.class_names, positive)
        if design.n_classes == 2:
            _anchor_reference(fitted, targets != positive)
    else:
        adjustment = CovariateRemoval()
        outcome = adjustment.fit_transform(targets[:, None], sample=sample)
        nuisance = build_nuisance_matrix(sample, list(fitted.pipeline.named_steps))
        weights, _ = fit_weights(fitted.values, outcome, nuisance, sample.units, learner)
        estimator = LinearEstimator(weights, targets.mean() - fitted.values.mean(axis=0) @ weights)
        target = Target("regression", design.label.column, [], adjustment=adjustment)
    return fitted.encode_model(text.format_learner(learner), estimator, target, {})


def _anchor_reference(fitted: FittedFeatures, is_control: np.ndarray) -> None:
    """Make the training controls the mean to which a new site's reference group is shifted."""
    from fcdash.features.pipeline import apply_pipeline

    sample = fitted.features.sample
    for index, (_, step) in enumerate(fitted.pipeline.steps):
        if getattr(step, "site_names_", None):
            adjusted = apply_pipeline(fitted.pipeline[: index + 1], fitted.inputs, sample)
            step.means_[1] = step.compute_site_mean(adjusted, sample, is_control)
