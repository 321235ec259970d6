"""The report of `classify`."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.classify.compute import Classification
from fcdash.analyses.prediction import text, views
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.report import report_evaluation
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.features.measures import get_feature_names, get_measure_titles, has_edges
from fcdash.figures import classification as figures
from fcdash.figures.brain import plot_connectogram, plot_glass_brain
from fcdash.figures.colours import GREY, Colouring, get_group_colour
from fcdash.figures.theme import Figure
from fcdash.formatting import format_percent
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.methods.prediction.metrics import compute_confusion_matrix, compute_roc_curve
from fcdash.study.model import Study

BRAIN_VIEWS = {"brain": plot_glass_brain, "connectogram": plot_connectogram}
# Each protocol's row in the table, with its name and colour in the figure.
PROTOCOLS = {
    "Honest": ("Nested", figures.NESTED_COLOUR),
    "As published": ("Non-nested", figures.NON_NESTED_COLOUR),
    "As published, shuffled labels": ("Non-nested, permuted labels", GREY),
}


def report_classification(study: Study, computed: Classification) -> Result:
    evaluation, parameters = computed.evaluation, computed.parameters
    design, baseline = evaluation.design, evaluation.baseline_metrics
    claim = f"tells the {design.n_classes} classes of {design.label.column} apart"
    if design.n_classes == 2:
        negative = design.class_names[1 - evaluation.positive]
        claim = f"tells {design.format_class(evaluation.positive)} from {negative}"
    result = report_evaluation(evaluation, claim, parameters.folds, parameters.checks)
    if result.summary["above_chance"] and baseline and not design.sample.covariates:
        auc = baseline["auc"]
        if auc.interval[0] > 0.5 and (evaluation.score - auc).interval[0] <= 0:
            columns = text.format_variables(evaluation.baseline_variables)
            result.headline += f" But {columns} alone can reach {auc.value:.2f}."
    positive = design.class_names[evaluation.positive] if design.n_classes == 2 else None
    result.summary |= {
        "classes": design.class_names,
        "positive": positive,
        "majority_accuracy": computed.majority_metrics["accuracy"].value,
        "demographics_auc": baseline["auc"].value if baseline else None,
    }
    result.highlights += _list_highlights(computed)
    is_cross_validated = design.split != "holdout"
    if parameters.checks and is_cross_validated:
        result.findings.append(_report_protocols(computed))
    result.ranges = {"positive": tuple(design.class_names) if positive else ()}
    if positive:
        result.chosen["positive"] = positive
    else:
        result.notes.append("Each class is scored against the rest, and the metrics are averaged.")
    figure_factories = {
        "roc": partial(_plot_roc, evaluation),
        "confusion": partial(_plot_confusion, evaluation),
        "scores": partial(_plot_margins, computed),
    }
    baselines = {"Largest class": computed.majority_metrics, "Demographics": baseline}
    table_factories = {
        "predictions": partial(_build_prediction_table, computed),
        "metrics": partial(views.build_metric_table, evaluation, baselines),
        "roc": partial(_build_roc_table, evaluation),
    }
    if is_cross_validated:
        figure_factories["protocols"] = partial(_plot_protocols, computed)
        figure_factories["steadiness"] = partial(_plot_selection_frequency, computed)
        if has_edges(study, evaluation.problem.measure, parameters.level):
            figure_factories |= {v: partial(_plot_selected_edges, computed, v) for v in BRAIN_VIEWS}
        table_factories["edges"] = partial(_build_feature_table, computed)
        table_factories["protocols"] = partial(_build_protocol_table, computed)
    result.figure_factories = {**figure_factories, **result.figure_factories}
    result.table_factories = {**table_factories, **result.table_factories}
    return result


def _list_highlights(computed: Classification) -> list[Highlight]:
    metrics = computed.evaluation.metrics
    highlights = []
    for name in "balanced_accuracy", "sensitivity", "specificity":
        value, interval = metrics[name].value, text.format_interval(metrics[name], ".0%")
        highlights.append(Highlight(text.METRIC_TITLES[name], format_percent(value), interval))
    if baseline := computed.evaluation.baseline_metrics:
        auc = f"{baseline['auc'].value:.2f}"
        highlights.append(Highlight("Demographics alone", auc, "AUC; chance 0.50"))
    return highlights


def _report_protocols(computed: Classification) -> Finding:
    nested, non_nested, permuted = (
        format_percent(metrics["balanced_accuracy"].value) for metrics in computed.protocols
    )
    return Finding(
        "What if edges were selected before cross-validation?",
        f"That non-nested protocol (Sadiq et al., 2022) gives {non_nested} in place of {nested}, "
        f"and {permuted} even on permuted labels: the test scans take part in the selection.",
    )


def _build_prediction_table(computed: Classification) -> pd.DataFrame:
    """Return each scan's prediction from its mean score, and the share of correct repeats."""
    design, scores = computed.evaluation.design, computed.evaluation.result.scores
    names, mean_scores = np.array(design.class_names), scores.mean(axis=0)
    columns = {"true": names[design.test_targets], "predicted": names[mean_scores.argmax(axis=1)]}
    if design.n_classes == 2:
        columns["score"] = computed.margins
    else:
        columns |= {f"score_{name}": mean_scores[:, code] for code, name in enumerate(names)}
    columns["share_correct"] = (scores.argmax(axis=2) == design.test_targets).mean(axis=0)
    return views.build_prediction_table(design, columns)


def _build_roc_table(evaluation: Evaluation) -> pd.DataFrame:
    targets, scores = evaluation.design.test_targets, evaluation.result.scores
    fpr, tpr = compute_roc_curve(targets, scores, evaluation.positive)
    return pd.DataFrame({"fpr": fpr, "sensitivity": tpr})


def _build_feature_table(computed: Classification) -> pd.DataFrame:
    problem, table = computed.evaluation.problem, computed.selected_features
    names = get_feature_names(
        problem.study, problem.measure, table.index.to_numpy(), problem.parameters.level
    )
    table = table.assign(highest_in=np.array(problem.design.class_names)[table["highest_in"]])
    return table.set_axis(pd.Index(names, name="feature"))


def _build_protocol_table(computed: Classification) -> pd.DataFrame:
    rows = [
        views.build_interval_columns(metrics, views.MAIN_METRICS) for metrics in computed.protocols
    ]
    return pd.DataFrame(rows, pd.Index(list(PROTOCOLS), name="protocol"))


def _colour_classes(design: Design, codes: np.ndarray) -> Colouring:
    colours = [get_group_colour(level) for level in design.levels]
    return Colouring(design.label.column, design.class_names, colours, codes)


def _plot_roc(evaluation: Evaluation) -> Figure:
    title = get_measure_titles(evaluation.problem.study)[evaluation.problem.measure]
    models = [(title, figures.NESTED_COLOUR, evaluation.result.scores, evaluation.metrics)]
    if baseline := evaluation.baseline_metrics:
        models.append(("Demographics", GREY, evaluation.baseline_scores, baseline))
    curves = []
    for name, colour, scores, metrics in models:
        fpr, tpr = compute_roc_curve(evaluation.design.test_targets, scores, evaluation.positive)
        curves.append(figures.RocCurve(f"{name}, {metrics['auc'].value:.2f}", colour, fpr, tpr))
    return figures.plot_roc_curves(curves)


def _plot_confusion(evaluation: Evaluation) -> Figure:
    design = evaluation.design
    counts = compute_confusion_matrix(design.test_targets, evaluation.result.scores)
    return figures.plot_confusion_matrix(counts, design.class_names, design.label.column)


def _plot_margins(computed: Classification) -> Figure:
    design, direction = computed.evaluation.design, "the true class"
    if design.n_classes == 2:
        direction = design.format_class(computed.evaluation.positive)
    classes, title = _colour_classes(design, design.test_targets), f"Score towards {direction}"
    return figures.plot_scan_scores(computed.margins, design.test_sample.scans, classes, title)


def _plot_protocols(computed: Classification) -> Figure:
    estimates = [metrics["balanced_accuracy"] for metrics in computed.protocols]
    scores = [
        figures.ScoreInterval(name, estimate.value, *estimate.interval, colour)
        for (name, colour), estimate in zip(PROTOCOLS.values(), estimates, strict=True)
    ]
    chance = 1 / computed.evaluation.design.n_classes
    return figures.plot_score_intervals(scores, "Balanced accuracy of a linear SVM", chance)


def _plot_selection_frequency(computed: Classification) -> Figure:
    problem, null = computed.evaluation.problem, computed.null_selection_frequencies
    design, table = problem.design, computed.selected_features.head(len(null))
    names = get_feature_names(
        problem.study, problem.measure, table.index.to_numpy(), problem.parameters.level
    )
    titles = [design.format_class(code) for code in range(design.n_classes)]
    colouring = replace(_colour_classes(design, table["highest_in"].to_numpy()), names=titles)
    frequencies = table["share_strongest"].to_numpy()
    return figures.plot_selection_frequency(names, frequencies, colouring, null)


def _plot_selected_edges(computed: Classification, view: str) -> Figure:
    """Draw the selection frequency as width and, for two classes, the direction as colour."""
    evaluation, table = computed.evaluation, computed.selected_features.head(views.MAX_DRAWN_EDGES)
    design, regions = evaluation.design, evaluation.problem.study.regions
    first, second = (ends[table.index] for ends in get_edge_regions(len(regions)))
    weights, title = table["share_strongest"].to_numpy(), "Share of folds"
    if design.n_classes == 2:
        weights = np.where(table["highest_in"] == evaluation.positive, weights, -weights)
        title += f" (+ higher in {design.format_class(evaluation.positive)})"
    return BRAIN_VIEWS[view](regions, first, second, weights, title)
