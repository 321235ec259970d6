"""The report of a comparison between measures and learners."""

from functools import partial

import pandas as pd

from fcdash.analyses.prediction import text
from fcdash.analyses.prediction.comparison import Comparison
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.views import build_interval_columns
from fcdash.analyses.result import Highlight, Result
from fcdash.features.measures import get_measure_titles
from fcdash.figures.classification import (
    RocCurve,
    ScoreInterval,
    plot_grouped_intervals,
    plot_roc_curves,
)
from fcdash.figures.colours import CLUSTER_COLOURS
from fcdash.figures.theme import Figure
from fcdash.formatting import format_list
from fcdash.methods.prediction.metrics import compute_roc_curve
from fcdash.study.model import Study


def report_comparison(study: Study, comparison: Comparison, requested_folds: object) -> Result:
    titles, primary = get_measure_titles(study), comparison.primary
    evaluations = next(iter(comparison.evaluations.values()))
    first, problems = evaluations[0], [evaluation.problem for evaluation in primary.values()]
    design, metric_title = first.design, text.METRIC_TITLES[first.design.metric]
    by_learner = {
        text.get_learner_title(evaluation.learner): {
            measure: row[index] for measure, row in comparison.evaluations.items()
        }
        for index, evaluation in enumerate(evaluations)
    }
    figures = {"comparison": partial(_plot_scores, titles, by_learner, metric_title)}
    tables = {"comparison": partial(_build_metric_table, comparison)}
    if not design.is_regression:
        figures["roc"] = partial(_plot_roc, titles, primary)
        tables["accuracy"] = partial(_build_accuracy_table, titles, by_learner)
    methods = [
        *dict.fromkeys(sentence for problem in problems for sentence in problem.methods),
        *(text.describe_learner(evaluation.learner) for evaluation in evaluations),
        *text.describe_protocol(first.problem),
        "All measures and models were scored on the same scans and folds.",
    ]
    across_sites = {m: e.across_sites for m, e in primary.items() if not e.site_obstacle}
    if across_sites:
        within_sites = {measure: e.within_sites for measure, e in primary.items()}
        rows = {"New people": within_sites, "New site": across_sites}
        axis_title = f"{metric_title} ({text.format_learner(first.learner)})"
        figures["sites"] = partial(_plot_scores, titles, rows, axis_title)
        protocol = "on random folds" if design.split == "site" else "leaving out one site at a time"
        methods.append(f"The first model was also scored {protocol}.")
    best = max(primary.values(), key=lambda evaluation: evaluation.score.value)
    return Result(
        headline=_write_headline(titles, primary, best),
        summary={
            "n_scans": len(design.targets),
            design.metric: {
                measure: {evaluation.learner.name: evaluation.score.value for evaluation in row}
                for measure, row in comparison.evaluations.items()
            },
            f"{design.metric}_site_left_out": {m: e.score.value for m, e in across_sites.items()},
            "above_chance": best.is_finding,
        },
        highlights=[
            Highlight(
                f"{titles[measure]} {metric_title}",
                f"{evaluation.score.value:.2f}",
                text.format_interval(evaluation.score),
            )
            for measure, evaluation in primary.items()
        ],
        figure_factories=figures,
        table_factories=tables,
        notes=[
            *text.list_design_notes(design, requested_folds),
            *(note for problem in problems for note in problem.assumptions),
        ],
        methods=methods,
        sample=design.sample,
    )


def _write_headline(
    titles: dict[str, str], primary: dict[str, Evaluation], best: Evaluation
) -> str:
    design = best.design
    score = f"{text.format_score(design, best.score)}, {text.format_learner(best.learner)}"
    if best.problem.is_circular:
        return text.describe_circularity(best)
    if not best.is_above_chance:
        return f"No measure is clearly above chance (at best {score})."
    if (adjusted := best.adjusted) and not adjusted.is_above_chance:
        confounds = text.format_variables(adjusted.design.sample.covariates)
        return (
            f"{confounds} may explain the best score ({titles[best.problem.measure]}, {score}), "
            f"which is {text.format_estimate(adjusted.score)} after adjustment."
        )
    others = {titles[m]: e.score for m, e in primary.items() if e is not best}
    claim = f"predicts {design.label.column}" if design.is_regression else "separates the groups"
    headline = f"{titles[best.problem.measure]} {claim}{' best' if others else ''} ({score})"
    tied = [title for title, other in others.items() if (best.score - other).interval[0] <= 0]
    if worse := [title for title in others if title not in tied]:
        headline += f", clearly ahead of {format_list(worse)}"
    if tied:
        headline += f" but not {'' if worse else 'clearly ahead '}of {format_list(tied)}"
    if not best.site_obstacle:
        site_score = best.across_sites.score.value
        headline += f". It {text.describe_transfer(best)} on a site left out ({site_score:.2f})"
    return f"{headline}.{text.SITE_CAVEAT if design.is_determined_by_site else ''}"


def _get_measure_colour(titles: dict[str, str], measure: str) -> str:
    return CLUSTER_COLOURS[list(titles).index(measure) % len(CLUSTER_COLOURS)]


def _plot_scores(
    titles: dict[str, str], rows: dict[str, dict[str, Evaluation]], axis_title: str
) -> Figure:
    series: dict[str, list[ScoreInterval]] = {}
    for name, evaluations in rows.items():
        for measure, evaluation in evaluations.items():
            score, colour = evaluation.score, _get_measure_colour(titles, measure)
            interval = ScoreInterval(name, score.value, *score.interval, colour)
            series.setdefault(titles[measure], []).append(interval)
    return plot_grouped_intervals(series, axis_title, evaluation.design.chance)


def _plot_roc(titles: dict[str, str], evaluations: dict[str, Evaluation]) -> Figure:
    curves = []
    for measure, evaluation in evaluations.items():
        targets, scores = evaluation.design.test_targets, evaluation.result.scores
        fpr, tpr = compute_roc_curve(targets, scores, evaluation.positive)
        name = f"{titles[measure]}, {evaluation.score.value:.2f}"
        curves.append(RocCurve(name, _get_measure_colour(titles, measure), fpr, tpr))
    return plot_roc_curves(curves)


def _build_accuracy_table(
    titles: dict[str, str], rows: dict[str, dict[str, Evaluation]]
) -> pd.DataFrame:
    cells = {
        name: {
            titles[m]: text.format_estimate(e.metrics["accuracy"], ".0%") for m, e in row.items()
        }
        for name, row in rows.items()
    }
    return pd.DataFrame.from_dict(cells, "index").rename_axis("Classifier")


def _build_metric_table(comparison: Comparison) -> pd.DataFrame:
    """Return every metric, and each measure's lead over the first measure."""
    references, rows = next(iter(comparison.evaluations.values())), []
    for measure, evaluations in comparison.evaluations.items():
        for evaluation, reference in zip(evaluations, references, strict=True):
            design, lead = evaluation.design, evaluation.score - reference.score
            metrics = {design.metric: evaluation.score, "lead": lead} | evaluation.metrics
            kind = "model" if design.is_regression else "classifier"
            row = {"measure": measure, kind: evaluation.learner.name}
            rows.append(row | build_interval_columns(metrics, metrics))
    return pd.DataFrame(rows).set_index("measure")
