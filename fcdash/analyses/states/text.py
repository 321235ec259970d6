"""The headline, findings and methods text of the state analysis."""

import re

from fcdash.analyses.result import Finding, Highlight
from fcdash.analyses.states.comparison import (
    EFFECTS,
    MIN_NONZERO_SCANS,
    MIN_RARE_STATE_SCANS,
    N_PERMUTATIONS,
    TRANSITION_RATE,
    GroupComparison,
)
from fcdash.analyses.states.compute import StatesResult
from fcdash.features.states.fitting import describe_span_fit
from fcdash.features.states.windows import describe_window_method
from fcdash.formatting import format_count, format_list, format_percent

MIN_EXPLAINED_RATIO = 1.2  # over the surrogates; stationary noise stays within 1.1
METRIC_DESCRIPTIONS = {
    r"share (\d+)": r"time in state \1",
    r"dwell (\d+)": r"dwell time in state \1",
    r"from (\d+) to (\d+)": r"transitions from state \1 to \2",
    TRANSITION_RATE: "the transition rate",
}
CLUSTERING_DESCRIPTIONS = {
    "euclidean": "Euclidean k-means",
    "cityblock": "city-block k-means with median centroids, initialised on each scan's "
    "high-variance windows",
}


def write_headline(computed: StatesResult) -> str:
    caveats = computed.comparison.sample.caveats if computed.comparison else []
    return " ".join([_write_answer(computed), *caveats])


def _write_answer(computed: StatesResult) -> str:
    prefix, comparison = f"With {computed.parameters.k} states,", computed.comparison
    if comparison is None:
        rate, surrogate_rate = get_transition_rates(computed)
        return (
            f"{prefix} a scan changes state {rate:.1f} times in 100 windows, and a surrogate "
            f"with no real switching {surrogate_rate:.1f} times."
        )
    column, n_significant = comparison.label.column, len(comparison.significant)
    if not comparison.n_tested:
        reason = "too few scans"
        if comparison.covariates:
            reason += f", or its groups coincide with {format_list(comparison.covariates)}"
        return f"{prefix} {column} cannot be tested: {reason}."
    if not n_significant:
        return f"{prefix} none of {comparison.n_tested} metrics differs by {column}."
    verb, n_beyond = "differ" if n_significant > 1 else "differs", len(comparison.beyond_surrogates)
    beyond = f"{n_beyond} of them beyond" if n_beyond else "but none clearly beyond"
    return (
        f"{prefix} {n_significant} of {comparison.n_tested} metrics {verb} by {column}, {beyond} "
        "what surrogates show."
    )


def get_transition_rates(computed: StatesResult) -> list[float]:
    """Return the mean transition rate of the scans and of their surrogates."""
    models = computed.observed, computed.surrogate
    return [model.metrics[TRANSITION_RATE].mean() for model in models]


def build_highlights(computed: StatesResult) -> list[Highlight]:
    rate, surrogate_rate = get_transition_rates(computed)
    explained, surrogate_explained = computed.observed.explained, computed.surrogate.explained
    windows = f"in {format_count(len(computed.sample.scans), 'scan')}"
    if computed.window_step > 1:
        windows += f", 1 in {computed.window_step} fitted"
    highlights = [
        Highlight("States", str(computed.parameters.k), f"elbow at {computed.elbow}"),
        Highlight("Windows", f"{computed.windowed.window_counts.sum():,}", windows),
        Highlight(
            "Dispersion explained", f"{explained:.1%}", f"surrogates {surrogate_explained:.1%}"
        ),
        Highlight("Transitions per 100 windows", f"{rate:.1f}", f"surrogates {surrogate_rate:.1f}"),
    ]
    if (comparison := computed.comparison) and comparison.n_tested:
        value = f"{len(comparison.significant)} of {comparison.n_tested}"
        beyond = f"{len(comparison.beyond_surrogates) or 'none'} beyond surrogates"
        highlights.append(Highlight(f"Differ at q ≤ {comparison.fdr:g}", value, beyond))
    return highlights


def build_findings(computed: StatesResult) -> list[Finding]:
    findings = [_assess_structure(computed.observed.explained, computed.surrogate.explained)]
    if (comparison := computed.comparison) and comparison.n_tested:
        findings.append(_describe_differences(comparison))
        if not comparison.significant.empty:
            findings.append(_assess_dynamics(comparison))
    return findings


def _assess_structure(explained: float, surrogate_explained: float) -> Finding:
    question = "Are the states more than sampling noise?"
    evidence = (
        f"they explain {explained:.1%} of the dispersion between windows, against "
        f"{surrogate_explained:.1%} in phase-randomised surrogates, which have no switching."
    )
    if explained > MIN_EXPLAINED_RATIO * surrogate_explained:
        return Finding(question, f"They look so: {evidence}", "good")
    return Finding(question, f"Perhaps not: {evidence}", "warning")


def _describe_differences(comparison: GroupComparison) -> Finding:
    question, covariates = f"What differs by {comparison.label.column}?", comparison.covariates
    adjustment = f", adjusted for {format_list(covariates)}" if covariates else ""
    if comparison.significant.empty:
        return Finding(question, f"No metric differs at q ≤ {comparison.fdr:g}{adjustment}.")
    strongest, *others = comparison.significant
    descriptions = [f"{_describe_metric(strongest)} ({_describe_effect(comparison, strongest)})"]
    if len(others) > 2:
        descriptions.append(format_count(len(others), "other metric"))
    else:
        descriptions += map(_describe_metric, others)
    return Finding(question, f"The scans differ in {format_list(descriptions)}{adjustment}.")


def _describe_effect(comparison: GroupComparison, metric: str) -> str:
    effects, label = comparison.table.filter(regex=EFFECTS).loc[metric], comparison.label
    if label.is_continuous:
        return f"Spearman's r = {effects.iloc[0]:.2f}"
    format_mean = format_percent if metric.startswith("share") else "{:.3g}".format
    return format_list(
        f"{format_mean(mean)} in {label.format_level(str(column).removeprefix('mean '))}"
        for column, mean in effects.items()
    )


def _assess_dynamics(comparison: GroupComparison) -> Finding:
    question = "Is that about dynamics?"
    if comparison.beyond_surrogates.empty:
        answer = (
            "Not shown: no difference is clearly larger than in the surrogates, so the groups' "
            "static connectivity may explain it."
        )
        return Finding(question, answer, "warning")
    metrics = format_list(map(_describe_metric, comparison.beyond_surrogates), max_items=3)
    return Finding(question, f"Yes: they differ more than their surrogates in {metrics}.", "good")


def _describe_metric(metric: str) -> str:
    for pattern, description in METRIC_DESCRIPTIONS.items():
        metric = re.sub(f"^{pattern}$", description, metric)
    return metric


def describe_equal_counts(comparison: GroupComparison) -> list[str]:
    """Return a sentence if longer scans were cut for the tests."""
    if not (counts := comparison.equal_counts):
        return []
    length = f"{counts[0]:,} steps"
    if len(counts) > 1:
        length = f"{counts[0]:,} to {counts[-1]:,} steps, one count per site,"
    return [
        f"The tests used each scan's first {length} between adjacent usable windows, because "
        "state metrics depend on scan length."
    ]


def _describe_rare_states(comparison: GroupComparison) -> list[str]:
    if not comparison.n_permuted:
        return []
    return [
        f"The time in a state that only {MIN_RARE_STATE_SCANS} to {MIN_NONZERO_SCANS - 1} scans "
        f"entered was also tested by {N_PERMUTATIONS:,} permutations of the label, without "
        "covariates, and the larger of its two p values entered that correction."
    ]


def write_methods(computed: StatesResult) -> list[str]:
    clustering = CLUSTERING_DESCRIPTIONS[computed.parameters.distance]
    sentences = [
        describe_window_method(computed.windowed.window),
        f"Windows were grouped into {computed.parameters.k} states by {clustering} [states].",
        *computed.subsampling,
        *describe_span_fit(computed.windowed, computed.parameters.distance),
        "The analysis was repeated on one surrogate of each scan, made by giving each frequency a "
        "random phase shared by all regions.",
    ]
    if computed.comparison and computed.comparison.model:
        sentences += [
            *describe_equal_counts(computed.comparison),
            "The state metrics and any numeric covariates were converted to ranks.",
            computed.comparison.model.method,
            *_describe_rare_states(computed.comparison),
            "The test was repeated on each scan's metrics minus its surrogate's in those states.",
        ]
    return sentences
