"""The report of `apply_model`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.apply_model.compute import Application
from fcdash.analyses.prediction import text
from fcdash.analyses.prediction.views import build_metric_rows, build_scan_table
from fcdash.analyses.presentation import colour_by_label
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.features.variables import qualify_code
from fcdash.figures.classification import plot_confusion_matrix
from fcdash.figures.prediction import plot_applied_scores, plot_predicted_against_true
from fcdash.figures.theme import Figure
from fcdash.formatting import format_count, format_list
from fcdash.methods.prediction.metrics import compute_confusion_matrix

SITE_SOURCES = {
    "training": "from training",
    "reference": "from its reference group",
    "unlabelled": "from its scans, without labels",
    "none": "not estimated, for too few scans",
}
MAX_TOLERATED_FAR_FRACTION = 0.1  # of the scans, for the study to resemble the training data
HIGHLIGHT_FORMATS = {
    "auc": ".2f",
    "balanced_accuracy": ".0%",
    "r": ".2f",
    "r2": ".2f",
    "mae": ".2f",
}


def report_application(applied: Application) -> Result:
    model, metrics, scans = applied.model, applied.metrics, applied.sample.scans
    figures: dict[str, Callable[[], Figure]] = {"scores": partial(_plot_scores, applied)}
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "predictions": partial(_build_prediction_table, applied)
    }
    if metrics:
        figures["accuracy"] = partial(_plot_accuracy, applied)
        tables["metrics"] = partial(build_metric_rows, metrics, {})
    if applied.site_sources:
        sources = {site: SITE_SOURCES[source] for site, source in applied.site_sources.items()}
        tables["sites"] = lambda: pd.DataFrame({"offset": sources}).rename_axis("site")
    return Result(
        headline=_write_headline(applied),
        summary={
            "n_scans": len(scans),
            "kind": model.target.kind,
            "classes": model.target.class_names,
            "n_trained": applied.is_trained.sum(),
            "n_far": applied.is_far.sum(),
            "n_scored": applied.is_labelled.sum() if metrics else 0,
            "site_offsets": applied.site_sources,
            **{name: metric.value for name, metric in metrics.items()},
            "intervals": {name: metric.interval for name, metric in metrics.items()},
        },
        highlights=[
            Highlight(
                text.METRIC_TITLES[name],
                f"{metric.value:{spec}}",
                text.format_interval(metric, spec),
            )
            for name, spec in HIGHLIGHT_FORMATS.items()
            if (metric := metrics.get(name))
        ],
        findings=[_report_distances(applied), _report_sites(applied)],
        figure_factories=figures,
        table_factories=tables,
        notes=[*applied.assumptions, *applied.sample.notes, *_list_notes(applied)],
        methods=[
            *applied.methods,
            f"A saved model ({model.description}), fitted on "
            f"{format_count(model.n_training_scans, 'scan')}, was applied without refitting.",
            _describe_sites(applied),
        ],
        sample=applied.sample,
    )


def _write_headline(applied: Application) -> str:
    model, metrics, n_scans = applied.model, applied.metrics, len(applied.scores)
    opening = f"The saved model ({model.description})"
    if score := metrics.get("auc") or metrics.get("r"):
        name, chance = ("AUC", 0.5) if "auc" in metrics else ("r =", 0)
        headline = (
            f"{opening} predicts {model.target.column} in "
            f"{format_count(applied.is_labelled.sum(), 'labelled scan')} with {name} "
            f"{text.format_estimate(score)}, where chance gives {chance:.2f}."
        )
    elif model.target.kind == "regression":
        headline = (
            f"{opening} predicts {model.target.column} from {applied.scores.min():.3g} to "
            f"{applied.scores.max():.3g} in {format_count(n_scans, 'scan')}."
        )
    else:
        names = model.target.class_names
        counts = np.bincount(applied.scores.argmax(axis=1), minlength=len(names))
        names = [qualify_code(name, model.target.column or "cluster") for name in names]
        parts = [f"{count:,} to {name}" for name, count in zip(names, counts, strict=True)]
        headline = f"{opening} assigns {format_count(n_scans, 'scan')}: {format_list(parts)}."
    if applied.is_trained.any() and model.target.kind != "clustering":
        count = format_count(applied.is_trained.sum(), "scan")
        headline += f" Not scored, as trained on or related: {count}."
    if applied.is_far.mean() > 0.5:
        headline += " But most scans are far from its training data: check the atlas and cleaning."
    if set(applied.site_sources.values()) - {"training"}:
        headline += f" {_describe_sites(applied)}"
    return headline


def _describe_sites(applied: Application) -> str:
    if not applied.site_sources:
        return "The model has no site adjustment, so none was made."
    clauses = [
        f"the offset of {format_list(sites)} was {'' if source == 'none' else 'taken '}{words}"
        for source, words in SITE_SOURCES.items()
        if (sites := [site for site, used in applied.site_sources.items() if used == source])
    ]
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _report_sites(applied: Application) -> Finding:
    has_gaps = "none" in applied.site_sources.values()
    answer = _describe_sites(applied)
    return Finding("How were sites adjusted?", answer, "warning" if has_gaps else "neutral")


def _report_distances(applied: Application) -> Finding:
    question, far = "Are the scans like the training data?", applied.sample.scans[applied.is_far]
    if far.empty:
        return Finding(question, "Yes: no scan is far from the training data.", "good")
    verdict = "Mostly" if applied.is_far.mean() <= MAX_TOLERATED_FAR_FRACTION else "No"
    answer = (
        f"{verdict}: {len(far):,} of {format_count(len(applied.scores), 'scan')} lie far from the "
        f"training data, so their predictions are extrapolations: {format_list(far)}."
    )
    return Finding(question, answer, "warning")


def _list_notes(applied: Application) -> Iterator[str]:
    target = applied.model.target
    if applied.metrics:
        yield "The scores assume that no earlier scan of these people, absent here, was trained on."
    elif target.kind != "clustering":
        values = format_list(target.class_names) if target.class_names else "a number"
        yield (
            f"Nothing was scored: that takes a column {target.column} with {values}, for at least "
            "five new people."
        )
    if target.adjustment and (keys := list(target.adjustment.encoder_.levels_)):
        yield f"Values are {target.column} at the training scans' mean {format_list(keys)}."


def _compute_displayed_scores(applied: Application) -> np.ndarray:
    """Return the outcome, or half the lead of the positive (else the predicted) class."""
    scores, target = applied.scores, applied.model.target
    if target.kind == "regression":
        return scores[:, 0]
    if target.kind == "classifier" and scores.shape[1] == 2:
        return (scores[:, target.positive] - scores[:, 1 - target.positive]) / 2
    return np.diff(np.sort(scores)[:, -2:])[:, 0] / 2


def _build_prediction_table(applied: Application) -> pd.DataFrame:
    target, label, true = applied.model.target, applied.sample.label, applied.true
    columns = {"predicted": applied.scores[:, 0]}
    if target.kind != "regression":
        names = np.array([*target.class_names, None])
        predicted = names[applied.scores.argmax(axis=1)]
        if target.kind == "clustering":
            predicted = predicted.astype(int)
        columns = {"predicted": predicted, "score": _compute_displayed_scores(applied)}
        true = None if true is None else names[true]
    if true is not None:
        columns["true"] = true
    if (
        label
        and label.values is not None
        and target.adjustment
        and target.adjustment.encoder_.levels_
    ):
        columns["true_unadjusted"] = label.values
    columns |= {"distance": applied.distances, "far_from_training": applied.is_far}
    if applied.is_trained.any():
        columns["trained_on"] = applied.is_trained
    return build_scan_table(applied.sample, columns)


def _plot_scores(applied: Application) -> Figure:
    target, sample, title = applied.model.target, applied.sample, "Lead of the predicted group"
    if target.kind == "regression":
        title = f"Predicted {target.column}"
    elif target.kind == "classifier" and len(target.class_names) == 2:
        title = f"Score towards {target.column} {target.class_names[target.positive]}"
    return plot_applied_scores(
        _compute_displayed_scores(applied),
        applied.distances,
        applied.model.training_range.max_distance,
        sample.scans,
        colour_by_label(sample.site, sample.scans),
        title,
    )


def _plot_accuracy(applied: Application) -> Figure:
    target, is_labelled = applied.model.target, applied.is_labelled
    assert applied.true is not None
    true, scores = applied.true[is_labelled], applied.scores[is_labelled]
    if target.kind == "classifier":
        counts = compute_confusion_matrix(true, scores[np.newaxis])
        return plot_confusion_matrix(counts, target.class_names, target.column)
    sample = applied.sample.take(is_labelled)
    sites = colour_by_label(sample.site, sample.scans)
    return plot_predicted_against_true(true, scores[:, 0], sample.scans, sites, target.column)
