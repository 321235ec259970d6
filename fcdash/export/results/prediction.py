"""The results of classifiers, regressions and saved models."""

from collections.abc import Iterator
from typing import Any

from fcdash.analyses.prediction.text import CLASSIFIER_TITLES, REGRESSOR_TITLES
from fcdash.analyses.result import Result
from fcdash.export.results.notation import Tables, format_estimate, format_interval
from fcdash.features.measures import get_measure_titles
from fcdash.features.sample import Sample
from fcdash.formatting import format_count, format_list, format_number, format_p_value

CHANCE = {"auc": 0.5, "r": 0}
SYMBOLS = {"auc": "AUC", "r": "r"}


def describe_evaluation(result: Result, tables: Tables) -> Iterator[str]:
    summary, sample = result.summary, result.sample
    metric = _get_metric(summary)
    assert sample is not None
    adjusted, confounds = summary[f"adjusted_{metric}"], summary["adjusted_for"]
    if _is_explained_away(summary, metric):
        return
    verb = "discriminated" if metric == "auc" else "predicted"
    if not summary["above_chance"]:
        verb = f"did not clearly {'discriminate' if metric == 'auc' else 'predict'}"
    scope = "In cross-validation"
    if "n_test" in summary:
        scope = f"In {format_count(summary['n_test'], 'held-out scan')}"
    target = _format_target(summary, sample)
    if sample.covariates:
        target += f", adjusted for {_format_all(confounds)}"
    score = f"{SYMBOLS[metric]} = {format_estimate(summary, metric)}"
    if (p := summary["permutation_p"]) is not None:
        score += f"; permutation {format_p_value(p)}"
    yield f"{scope}, the model {verb} {target} ({score})."
    yield _describe_other_metrics(summary)
    if sample.covariates:
        unadjusted = format_number(summary[f"unadjusted_{metric}"])
        yield f"Without adjustment, {SYMBOLS[metric]} was {unadjusted}."
    elif adjusted is not None:
        yield (
            f"After adjustment for {_format_all(confounds)}, {SYMBOLS[metric]} was "
            f"{format_number(adjusted)}."
        )
    if (baseline := summary.get("demographics_auc")) is not None:
        yield f"Demographic variables alone gave AUC = {baseline:.2f}."
    if (baseline := summary.get("baseline_r2")) is not None:
        subject = "For the unadjusted score, the" if sample.covariates else "The"
        yield f"{subject} covariates alone gave R² = {format_number(baseline)}."


def describe_comparison(result: Result, tables: Tables) -> Iterator[str]:
    summary, titles = result.summary, get_measure_titles(result.study)
    if not summary["above_chance"]:
        return
    metric = _get_metric(summary)
    table = tables["comparison"]
    learners = table["classifier" if metric == "auc" else "model"]
    for learner, rows in table.groupby(learners, sort=False):
        scores = [
            f"{_format_column(row, metric)} for {titles[measure]}"
            for measure, row in rows.to_dict("index").items()
        ]
        title = (CLASSIFIER_TITLES | REGRESSOR_TITLES)[str(learner)]
        yield f"{title} gave a cross-validated {SYMBOLS[metric]} of {_format_all(scores)}."
        if learner == learners.iloc[0] and len(rows) > 1:
            leads = [
                f"{_format_column(row, 'lead')} for {titles[measure]}"
                for measure, row in rows.iloc[1:].to_dict("index").items()
            ]
            yield f"The difference from {titles[rows.index[0]]} was {_format_all(leads)}."
    if site_scores := summary[f"{metric}_site_left_out"]:
        scores = [f"{format_number(score)} for {titles[m]}" for m, score in site_scores.items()]
        yield f"On held-out sites, the first model gave {_format_all(scores)}."


def describe_application(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    if (metric := _get_metric(summary)) not in summary:
        return
    yield (
        f"In {format_count(summary['n_scored'], 'new scan')} with known labels, the saved model "
        f"reached {SYMBOLS[metric]} = {format_estimate(summary, metric)}."
    )
    yield _describe_other_metrics(summary)
    if count := summary["n_far"]:
        scans = format_count(summary["n_scans"], "scan")
        yield f"Of {scans}, {count:,} lay far from the training data."


def _format_all(items: list[str]) -> str:
    return format_list(items, len(items))


def _format_column(row: dict[Any, Any], key: str) -> str:
    return f"{format_number(row[key])} ({format_interval(row[f'{key}_low'], row[f'{key}_high'])})"


def _get_metric(summary: dict[str, Any]) -> str:
    return "auc" if "auc" in summary else "r"


def _is_explained_away(summary: dict[str, Any], metric: str) -> bool:
    """Return whether a confound or a circular label accounts for a score above chance."""
    return not summary["above_chance"] and (summary["intervals"][metric][0] or 0) > CHANCE[metric]


def _format_target(summary: dict[str, Any], sample: Sample) -> str:
    assert sample.label is not None
    label, classes = sample.label, summary.get("classes", [])
    if positive := summary.get("positive"):
        (negative,) = set(classes) - {positive}
        return f"{label.format_level(positive)} from {label.format_level(negative)}"
    return f"the {len(classes)} classes of {label.column}" if classes else label.column


def _describe_other_metrics(summary: dict[str, Any]) -> str:
    if "auc" not in summary:
        return (
            f"R² was {format_estimate(summary, 'r2')}, and the mean absolute error was "
            f"{format_estimate(summary, 'mae', '.3g')}."
        )
    rates = [f"{key} {summary[key]:.0%}" for key in ("sensitivity", "specificity")]
    accuracy = format_estimate(summary, "balanced_accuracy", ".0%")
    text = f"Balanced accuracy was {accuracy}, with {format_list(rates)}."
    if len(summary["classes"]) > 2:
        text += " AUC, sensitivity and specificity are means over each class against the rest."
    return text
