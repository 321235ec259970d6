"""The summary, findings and methods text that every evaluation has."""

from collections.abc import Iterator
from functools import partial

from fcdash.analyses.prediction import text, views
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.final_model import encode_final_model
from fcdash.analyses.prediction.validation import PermutationTest
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.features.description import describe_site_confounding
from fcdash.formatting import format_count, format_p_value
from fcdash.methods.prediction.metrics import Estimate
from fcdash.methods.statistics.corrections import ALPHA


def report_evaluation(
    evaluation: Evaluation, claim: str, requested_folds: object, has_checks: bool
) -> Result:
    """Return a Result with the shared parts, for the analysis to extend."""
    problem, design, test = evaluation.problem, evaluation.design, evaluation.permutation_test
    summary = {"n_scans": len(design.sample.scans), "n_people": design.n_people}
    if design.split == "holdout":
        summary |= {"n_train": len(design.training_rows), "n_test": len(design.test_rows)}
    adjusted, unadjusted = _get_adjustment_pair(evaluation)
    return Result(
        headline=text.write_headline(evaluation, claim),
        summary=summary
        | {name: metric.value for name, metric in evaluation.metrics.items()}
        | {
            "intervals": {name: metric.interval for name, metric in evaluation.metrics.items()},
            "n_folds": design.n_folds,
            "permutation_p": test.p if test else None,
            f"unadjusted_{design.metric}": unadjusted.score.value,
            f"adjusted_{design.metric}": adjusted.score.value if adjusted else None,
            "adjusted_for": adjusted.design.sample.covariate_names if adjusted else [],
            "above_chance": evaluation.is_finding,
        },
        highlights=list(_list_highlights(evaluation)),
        findings=list(_list_findings(evaluation, has_checks)),
        figure_factories=views.build_figure_factories(evaluation),
        table_factories=views.build_table_factories(evaluation),
        model_factory=partial(encode_final_model, problem, evaluation.learner, evaluation.positive),
        notes=[*text.list_design_notes(design, requested_folds), *_list_notes(evaluation)],
        methods=list(_list_methods(evaluation)),
        chosen={"measure": problem.measure, "label": design.label.column},
        sample=design.sample,
    )


def _get_adjustment_pair(evaluation: Evaluation) -> tuple[Evaluation | None, Evaluation]:
    if evaluation.unadjusted:
        return evaluation, evaluation.unadjusted
    return evaluation.adjusted, evaluation


def _list_highlights(evaluation: Evaluation) -> Iterator[Highlight]:
    title = text.METRIC_TITLES[evaluation.design.metric]
    scores = {
        title: evaluation,
        f"Adjusted {title}": evaluation.adjusted,
        f"Unadjusted {title}": evaluation.unadjusted,
    }
    for name, variant in scores.items():
        if variant:
            yield Highlight(name, f"{variant.score.value:.2f}", text.format_interval(variant.score))


def _list_findings(evaluation: Evaluation, has_checks: bool) -> Iterator[Finding]:
    if evaluation.problem.is_circular:
        return
    if test := evaluation.permutation_test:
        yield _report_permutations(test)
    adjusted, unadjusted = _get_adjustment_pair(evaluation)
    if evaluation.baseline_metrics and adjusted is not evaluation:
        yield _report_baseline(evaluation, evaluation.baseline_metrics[evaluation.design.metric])
    if adjusted:
        yield _report_adjustment(adjusted, unadjusted)
    if has_checks:
        yield _report_sites(evaluation)


def _report_permutations(test: PermutationTest) -> Finding:
    question = "Is it better than permuted labels?"
    n_exceeding = round(test.p * (len(test.null) + 1)) - 1
    answer = (
        f"{n_exceeding} of {format_count(len(test.null), 'permutation')} scored as high: "
        f"{format_p_value(test.p)}."
    )
    if test.p <= ALPHA:
        return Finding(question, f"Yes. {answer}", "good")
    return Finding(question, f"Not shown. {answer}", "warning")


def _report_baseline(evaluation: Evaluation, baseline: Estimate) -> Finding:
    question, score, design = "Is it better than demographics?", evaluation.score, evaluation.design
    columns = text.format_variables(evaluation.baseline_variables)
    answer = (
        f"{text.format_score(design, score)}, against {baseline.value:.2f} from {columns} alone"
    )
    gain = score - baseline
    if baseline.value < design.chance:  # cross-validation of matched groups scores below chance
        gain = Estimate(score.value - design.chance, score.draws - design.chance)
        answer += ", which counts as chance"
    if gain.interval[0] > 0 and evaluation.is_above_chance:
        return Finding(question, f"Yes: {answer}.", "good")
    return Finding(question, f"Not clearly: {answer}.", "warning")


def _report_adjustment(adjusted: Evaluation, unadjusted: Evaluation) -> Finding:
    design = adjusted.design
    question = f"Is there an effect beyond {text.format_variables(design.sample.covariates)}?"
    answer = (
        f"{text.METRIC_TITLES[design.metric]} {text.format_estimate(adjusted.score)} after "
        f"adjustment, and {unadjusted.score.value:.2f} without."
    )
    if (count := len(design.targets)) < (total := len(unadjusted.design.targets)):
        answer += f" The adjustment uses the {count:,} of {total:,} scans with complete values."
    if adjusted.is_above_chance:
        return Finding(question, f"Yes: {answer}", "good")
    return Finding(question, f"Not clearly: {answer}", "warning")


def _report_sites(evaluation: Evaluation) -> Finding:
    question = "Does it hold on a site left out?"
    if evaluation.site_obstacle:
        return Finding(question, f"Cannot tell. {evaluation.site_obstacle}")
    transfer = text.describe_transfer(evaluation)
    answer = (
        f"It {transfer}: {text.METRIC_TITLES[evaluation.design.metric]} "
        f"{text.format_estimate(evaluation.across_sites.score)} at new sites, and "
        f"{evaluation.within_sites.score.value:.2f} in new people of the training sites."
    )
    return Finding(question, answer, "good" if transfer == "holds" else "warning")


def _list_notes(evaluation: Evaluation) -> Iterator[str]:
    problem, design = evaluation.problem, evaluation.design
    scans = design.sample.scans
    if not design.is_regression:
        yield from describe_site_confounding(design.sample, design.label)
    yield from problem.assumptions
    yield from text.describe_new_sites(problem)
    is_harmonised = all(text.is_harmonised(problem, fold) for fold in design.folds)
    if problem.parameters.harmonise != "none" and not is_harmonised:
        yield "Nothing was harmonised where under two sites had at least two training scans."
    if design.sample.n_units < len(scans):
        yield (
            f"The {len(scans):,} scans are of {design.sample.n_units:,} unrelated people or "
            "families, none of which is in both training and test."
        )


def _list_methods(evaluation: Evaluation) -> Iterator[str]:
    problem, design = evaluation.problem, evaluation.design
    yield from problem.methods
    yield text.describe_learner(evaluation.learner)
    yield from text.describe_protocol(problem)
    if adjusted := evaluation.adjusted:
        confounds = text.format_variables(adjusted.design.sample.covariates)
        yield (
            f"Because {confounds} differed between the classes, the procedure was repeated after "
            "removing those linear effects from the features."
        )
        if (count := len(adjusted.design.targets)) < len(design.targets):
            yield f"That repetition used the {count:,} scans with complete covariates."
    if evaluation.baseline_variables:
        model = "A least-squares model" if design.is_regression else "A linear SVM"
        columns = text.format_variables(evaluation.baseline_variables)
        yield f"{model} on {columns} alone was tested on the same scans."
    if test := evaluation.permutation_test:
        subject = design.label.column
        ending = "the procedure repeated with one set of folds for the real and permuted labels"
        if design.split == "holdout":
            subject, ending = f"held-out {subject}", "compared with the unchanged predictions"
        elif design.is_regression and design.sample.covariates:
            subject = f"the residual of {subject} on the covariates"
        yield (
            f"For the p value, {subject} was permuted {len(test.null):,} times, {test.scheme}, "
            f"and {ending}."
        )
    yield "Activation patterns are the features' covariance with the model's output [haufe]."
