"""The results of connectivity states."""

from collections.abc import Iterator

from fcdash.analyses.result import Result
from fcdash.export.results.notation import Tables, format_interval
from fcdash.formatting import format_list


def describe_states(result: Result, tables: Tables) -> Iterator[str]:
    summary, sample = result.summary, result.sample
    assert sample is not None
    label, covariates = sample.label, summary.get("adjusted_for", [])
    is_site_adjusted = sample.site and sample.site.column in covariates
    if label and is_site_adjusted and sample.is_confounded_with_site(label):
        return
    yield (
        f"The {summary['k']} states explained {summary['explained']:.1%} of the dispersion between "
        f"windows, against {summary['surrogate_explained']:.1%} in phase-randomised surrogates."
    )
    yield (
        f"Scans changed state {summary['transition_rate']:.1f} times per 100 windows, and "
        f"surrogates {summary['surrogate_transition_rate']:.1f} times."
    )
    if not (summary.get("n_tested") and label):
        return
    fdr, count = result.parameters.model_dump()["fdr"], summary["n_significant"]
    scope = f", adjusted for {format_list(covariates, len(covariates))}" if covariates else ""
    if summary["n_scans_tested"] < summary["n_scans"]:
        scope += f", in {summary['n_scans_tested']:,} of the {summary['n_scans']:,} scans"
    yield (
        f"Of {summary['n_tested']} state metrics, {count or 'none'} varied with {label.column} at "
        f"a false discovery rate of {fdr * 100:.3g}%{scope}."
    )
    if excess_count := summary["n_beyond_surrogates"]:
        yield f"For {excess_count} of these, the effect exceeded that in the surrogates."
    elif count:
        yield (
            "No effect clearly exceeded that in the surrogates, so static connectivity may "
            "explain the differences."
        )


def describe_state_classification(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    assert result.sample is not None
    assert result.sample.label is not None
    label, (low, high) = result.sample.label, summary["balanced_accuracy_subset_interval"]
    chance = 1 / label.n_levels
    if not summary["above_chance"] and low > chance:  # site determines the label
        return
    target = label.column
    if covariates := summary["adjusted_for"]:
        target += f", adjusted for {format_list(covariates, len(covariates))}"
    yield (
        "In nested cross-validation, the best subset of states "
        f"{'predicted' if summary['above_chance'] else 'did not clearly predict'} {target} "
        f"(balanced accuracy = {summary['balanced_accuracy_subset']:.0%}, "
        f"{format_interval(low, high, '.0%')}; chance = {chance:.0%})."
    )
    yield (
        f"All states gave {summary['balanced_accuracy_all_states']:.0%}, and static connectivity "
        f"{summary['balanced_accuracy_static']:.0%}."
    )
