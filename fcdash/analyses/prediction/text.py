"""Metrics, learners and protocols in sentences, written from what an evaluation did."""

from collections.abc import Iterable

import numpy as np

from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.problem import Problem
from fcdash.analyses.prediction.training import Learner
from fcdash.features.description import HARMONISATION_DESCRIPTIONS
from fcdash.features.measures import get_measure_titles
from fcdash.features.variables import Variable
from fcdash.formatting import format_count, format_list, format_p_value
from fcdash.methods.prediction import cpm
from fcdash.methods.prediction.folds import N_INNER_FOLDS, Fold
from fcdash.methods.prediction.learners import N_BAGGED_TREES, N_NEIGHBOURS
from fcdash.methods.prediction.metrics import Estimate
from fcdash.methods.prediction.regression import Regressor

METRIC_TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "fpr": "False positive rate",
    "r": "r",
    "r2": "R²",
    "mae": "Mean absolute error",
}
CLASSIFIER_TITLES = {
    "svm": "Linear SVM",
    "knn": "Nearest neighbours",
    "tree": "Decision tree",
    "bagged": "Bagged trees",
    "ridge": "Ridge",
}
COLUMN_TITLES = {"volume_count": "the number of volumes"}
REGRESSOR_TITLES = {"ridge": "Ridge", "cpm": "CPM"}
THRESHOLD_DESCRIPTION = (
    "its threshold set midway between the classes' mean training scores, corrected for each "
    "scan's similarity to itself"
)
CLASSIFIER_DESCRIPTIONS = {
    "svm": "a linear support vector machine, its cost chosen from 0.1, 1, 10 and 100 and "
    + THRESHOLD_DESCRIPTION,
    "knn": f"up to {N_NEIGHBOURS} nearest neighbours by cosine",
    "tree": "a decision tree",
    "bagged": f"{N_BAGGED_TREES} bagged trees",
    "ridge": "a ridge classifier, its penalty chosen from 10, 1, 0.1 and 0.01 and "
    + THRESHOLD_DESCRIPTION,
}
REGRESSOR_DESCRIPTIONS = {
    "ridge": "The model was ridge regression on all features, its penalty chosen from 13 values "
    "by leaving out one unrelated person or family at a time within the training scans.",
    "cpm": "Connectome-based predictive modelling [cpm] summed the features that correlated "
    f"positively, and negatively, with the outcome at p < {cpm.SELECTION_ALPHA}, and regressed the "
    "outcome on both sums.",
}
SITE_CAVEAT = " But each site scanned one group, so this may be the scanner."


def format_interval(estimate: Estimate, spec: str = ".2f") -> str:
    low, high = estimate.interval
    return f"{low:{spec}} to {high:{spec}}"


def format_estimate(estimate: Estimate, spec: str = ".2f") -> str:
    return f"{estimate.value:{spec}} ({format_interval(estimate, spec)})"


def format_score(design: Design, estimate: Estimate) -> str:
    return f"r = {estimate.value:.2f}" if design.is_regression else f"AUC {estimate.value:.2f}"


def format_variables(variables: Iterable[Variable]) -> str:
    return format_list((COLUMN_TITLES.get(v.column, v.column) for v in variables), max_items=8)


def format_measure(problem: Problem) -> str:
    """Return the measure's name as it reads inside a sentence."""
    if problem.measure in problem.study.tables:
        return problem.measure
    title = get_measure_titles(problem.study)[problem.measure]
    if problem.measure != "pearson":
        title = title[0].lower() + title[1:]
    return f"{title} connectivity"


def get_learner_title(learner: Learner) -> str:
    return (REGRESSOR_TITLES if isinstance(learner, Regressor) else CLASSIFIER_TITLES)[learner.name]


def format_learner(learner: Learner) -> str:
    """Return the learner's name as it reads inside a sentence."""
    title = get_learner_title(learner)
    return title if title.isupper() else title[0].lower() + title[1:]


def write_headline(evaluation: Evaluation, claim: str) -> str:
    """Return the answer, where `claim` completes "Pearson connectivity ..."."""
    design, measure = evaluation.design, format_measure(evaluation.problem)
    chance = f"{design.chance:.2f}"
    if design.is_regression and design.split != "holdout":
        chance = "0 or less"  # each fold's training mean moves away from its test scans
    score = f"{format_score(design, evaluation.score)}, where chance gives {chance}"
    if test := evaluation.permutation_test:
        score += f" ({format_p_value(test.p)})"
    if evaluation.problem.is_circular:
        return describe_circularity(evaluation)
    if design.is_determined_by_site:
        return f"Site determines {design.label.column}, so this may be the scanner: {score}."
    if design.sample.covariates:
        claim += f" beyond {format_variables(design.sample.covariates)}"
    if not evaluation.is_above_chance:
        return f"It is not clear that {measure} {claim}: {score}."
    if (adjusted := evaluation.adjusted) and not adjusted.is_above_chance:
        return (
            f"{format_variables(adjusted.design.sample.covariates)} may explain why {measure} "
            f"{claim}: {format_score(design, evaluation.score)} falls to "
            f"{format_estimate(adjusted.score)} after adjustment."
            if adjusted.score.value < evaluation.score.value
            else f"It is not clear that {measure} {claim} beyond "
            f"{format_variables(adjusted.design.sample.covariates)}: {score}."
        )
    scope = {
        "site": "At sites never trained on",
        "holdout": f"In {format_count(len(design.test_rows), 'held-out scan')}",
    }.get(design.split, "In people never trained on")
    return f"{scope}, {measure} {claim} with {score}."


def describe_circularity(evaluation: Evaluation) -> str:
    design = evaluation.design
    return (
        f"{design.label.column} was derived from {format_measure(evaluation.problem)}, so "
        f"{format_score(design, evaluation.score)} is no evidence and has no p value: clusters "
        "of pure noise are separable too."
    )


def describe_transfer(evaluation: Evaluation) -> str:
    """Return whether the score holds under leave-one-site-out, as a predicate for "It"."""
    across_sites = evaluation.across_sites
    if not across_sites.is_above_chance:
        return "does not clearly hold"
    loss = evaluation.within_sites.score - across_sites.score
    return "holds less well" if loss.interval[0] > 0 else "holds"


def describe_learner(learner: Learner) -> str:
    if isinstance(learner, Regressor):
        return REGRESSOR_DESCRIPTIONS[learner.name]
    selections = {
        "all": "all features",
        "significant": "the features with ANOVA p ≤ 0.05",
        "strongest": f"the {learner.n_strongest} features with the highest ANOVA F",
    }
    sentence = (
        f"The classifier was {CLASSIFIER_DESCRIPTIONS[learner.name]}, with classes weighted "
        f"equally, on {' or '.join(selections[name] for name in learner.selections)}."
    )
    if learner.is_tuned:
        sentence += f" Hyperparameters were chosen by AUC in an inner {N_INNER_FOLDS}-fold loop."
    return sentence


def describe_folds(design: Design) -> str:
    if design.split == "holdout":
        selection = f" ({format_list(design.holdout)})" if design.holdout else ""
        return (
            f"One model was trained on {format_count(len(design.training_rows), 'scan')} and "
            f"tested on {format_count(len(design.test_rows), 'held-out scan')}{selection}."
        )
    if design.split == "site" and design.sample.site:
        return f"Cross-validation left out one site ({design.sample.site.column}) at a time."
    if design.split == "predefined":
        return f"Cross-validation used {format_count(design.n_folds, 'predefined fold')}."
    kind = f"{design.n_folds}-fold" if design.is_regression else f"stratified {design.n_folds}-fold"
    unit = "family" if design.sample.n_units < design.n_people else "person"
    repeats = format_count(len(design.assignment), "repeat")
    return f"Cross-validation was {kind} by {unit}, with {repeats}."


def describe_covariates(design: Design) -> list[str]:
    if not design.sample.covariates:
        return []
    names = format_variables(design.sample.covariates)
    values = "the features and the outcome" if design.is_regression else "the features"
    return [f"Linear effects of {names} were removed from {values}."]


def describe_protocol(problem: Problem) -> list[str]:
    design, parameters = problem.design, problem.parameters
    sentences = [f"The outcome was {design.label.column}."]
    if not design.is_regression:
        classes = format_list(design.class_names, max_items=20)
        sentences = [f"The label was {design.label.column}, with the classes {classes}."]
    if any(is_harmonised(problem, fold) for fold in design.folds):
        method = HARMONISATION_DESCRIPTIONS[parameters.harmonise]
        sentences.append(f"Training sites were harmonised by {method}.")
    sentences += describe_covariates(design)
    if parameters.standardise:
        sentences.append("Each feature was standardised.")
    sentences += [describe_folds(design), "All of this was fitted on training scans alone."]
    units = "families" if design.sample.n_units < design.n_people else "participants"
    intervals = f"The 95% intervals are from 1,000 bootstrap samples of {units}"
    if design.split != "holdout":
        intervals += ", widened by √2 because each is also used in training"
    return [*sentences, *describe_new_sites(problem), f"{intervals}."]


def describe_new_sites(problem: Problem) -> list[str]:
    """Describe how test sites that are absent from training were adjusted, if sites were."""
    design, site = problem.design, problem.design.sample.site
    if site is None:
        return []
    is_covariate = site.column in design.sample.covariate_names
    folds = [
        fold
        for fold in design.folds
        if is_harmonised(problem, fold) or (is_covariate and site.take(fold.train).n_levels > 1)
    ]
    if not folds:
        return []
    from fcdash.features.transformers import MIN_ANCHOR_SCANS  # imports scikit-learn

    adapted: set[int] = set()
    unadjusted: set[int] = set()
    for fold in folds:
        codes, counts = np.unique(site.codes[fold.test], return_counts=True)
        is_new = (codes >= 0) & ((site.codes[fold.train, None] == codes).sum(axis=0) < 2)
        adapted.update(codes[is_new & (counts >= MIN_ANCHOR_SCANS)])
        unadjusted.update(codes[is_new & (counts < MIN_ANCHOR_SCANS)])
    sentences = []
    if names := format_list(site.names[code] for code in sorted(adapted)):
        sentences.append(
            f"For sites absent from training ({names}), the features' site effect was estimated "
            "from the test scans, without their labels."
        )
        if design.is_regression and is_covariate:
            sentences.append("For scoring alone, their outcome was centred in the same way.")
    if names := format_list(site.names[code] for code in sorted(unadjusted)):
        sentences.append(
            f"Sites absent from training with under {MIN_ANCHOR_SCANS} test scans ({names}) were "
            "not adjusted for site."
        )
    return sentences


def is_harmonised(problem: Problem, fold: Fold) -> bool:
    """Return whether `fold` is harmonised, which takes two sites with two training scans each."""
    site = problem.design.sample.site
    if site is None or problem.parameters.harmonise == "none":
        return False
    codes = site.codes[fold.train]
    return bool((np.bincount(codes[codes >= 0]) > 1).sum() > 1)


def list_design_notes(design: Design, requested_folds: object) -> list[str]:
    notes = list(design.sample.notes)
    if design.split == "holdout" and not isinstance(requested_folds, int):
        notes.append("The folds are named train and test, so this is a hold-out test.")
    elif design.split == "holdout":
        notes.append("A hold-out test trains once, so folds and repeats have no effect.")
    elif design.split == "random" and design.n_folds != requested_folds:
        group = "the sample" if design.is_regression else "the smallest class"
        notes.append(
            f"Used {design.n_folds} folds, not {requested_folds}: {group} has only "
            f"{design.n_folds} unrelated participants."
        )
    return notes
