"""The answer, tables, figures and methods text of a multiverse analysis."""

from typing import Any

import pandas as pd

from fcdash.analyses.clustering.evidence import NULL_SET_COUNT
from fcdash.analyses.multiverse.compute import MIN_SUPPORTING_SHARE, Multiverse
from fcdash.analyses.multiverse.parameters import FACTORS
from fcdash.analyses.result import Finding, Highlight, Result
from fcdash.features.measures import MEASURES
from fcdash.figures.multiverse import plot_specification_agreement, plot_specification_curve
from fcdash.formatting import format_count, format_list, format_percent
from fcdash.methods.clustering.registry import CLUSTERERS
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.structure import STOP_EXCEEDANCES

FACTOR_TITLES = {
    "measure": "measure",
    "level": "level",
    "harmonise": "harmonisation",
    "n_features": "number of components",
    "method": "clustering method",
}
HARMONISATION_TITLES = {"none": "No harmonisation", "regress": "Site means", "combat": "ComBat"}
MIN_ROBUST_SHARE = 0.8
MIN_INFLUENCE = 0.05  # below it, no choice is said to matter


def report_multiverse(multiverse: Multiverse) -> Result:
    table, is_significant = multiverse.specifications, multiverse.is_significant
    varied = [factor for factor, values in multiverse.grid.items() if len(values) > 1]
    titles = pd.DataFrame(
        {factor: [format_choice(factor, value) for value in table[factor]] for factor in FACTORS},
        table.index,
    )[varied or ["method"]]
    table.attrs["headings"] = {"n_features": "Components"}
    # A click opens the specification on the Subtypes page.
    views = [
        {"tab": None, "features": None} | choices
        for choices in table[list(FACTORS)].astype(str).to_dict("records")
    ]
    count = f"{is_significant.sum()} of {len(table)}"
    highlights = [Highlight("Find structure", count, f"specifications, at q ≤ {ALPHA}")]
    if multiverse.median_ari is not None:
        context = "between best splits; one group can agree too"
        highlights.append(Highlight("Median ARI", f"{multiverse.median_ari:z.2f}", context))
    return Result(
        headline=_write_headline(multiverse),
        summary={
            "n_scans": len(multiverse.sample.scans),
            "n_specifications": len(table),
            "significant_share": is_significant.mean(),
            "median_ari": multiverse.median_ari,
            "has_subtypes": multiverse.has_subtypes,
            "most_influential_choice": _get_influential_choice(multiverse),
        },
        highlights=highlights,
        findings=_build_findings(multiverse),
        figure_factories={
            "specification_curve": lambda: plot_specification_curve(
                table, titles, views, ALPHA, multiverse.planned_count
            ),
            "specification_agreement": lambda: plot_specification_agreement(
                multiverse.agreement, titles
            ),
        },
        table_factories={
            "specifications": lambda: table,
            "agreement": lambda: multiverse.agreement,
            "choices": lambda: multiverse.choices,
        },
        notes=_write_notes(multiverse),
        methods=_write_methods(multiverse),
        sample=multiverse.sample,
    )


def format_choice(factor: str, value: Any) -> str:
    match factor:
        case "measure":
            return MEASURES[value].title if value in MEASURES else value
        case "harmonise":
            return HARMONISATION_TITLES[value]
        case "n_features":
            return format_count(value, "component")
        case "method":
            return CLUSTERERS[value].title
    return f"{value.capitalize()} level"


def _write_headline(multiverse: Multiverse) -> str:
    table, is_significant = multiverse.specifications, multiverse.is_significant
    total = format_count(len(table), "specification")
    count = f"{is_significant.sum()} of {total}"
    if len(table) < multiverse.planned_count:
        return f"So far, {len(table)} of {multiverse.planned_count} specifications have run."
    if table["structure_p"].isna().all():
        return "There are too few participants to test for subtypes in any specification."
    if not is_significant.any():
        return f"No evidence of subtypes in any of {total}."
    if multiverse.has_subtypes:
        extent = "across" if is_significant.mean() >= MIN_ROBUST_SHARE else "in most of"
        return f"The subtypes hold {extent} the multiverse: {count} find structure, and they agree."
    if is_significant.mean() <= MIN_SUPPORTING_SHARE:
        return f"No robust subtypes: only {count} find structure, so it depends on the choices."
    if (~table["confounded"] & is_significant).mean() <= MIN_SUPPORTING_SHARE:
        confounds = format_list(multiverse.confound_counts.index)
        return f"No robust subtypes: {count} find structure, but it follows {confounds}."
    return f"No robust subtypes: {count} find structure, but they disagree on the clusters."


def _get_influential_choice(multiverse: Multiverse) -> str | None:
    influence = multiverse.choices["influence"]
    return next(iter(influence.index[influence >= MIN_INFLUENCE]), None)


def _build_findings(multiverse: Multiverse) -> list[Finding]:
    significant, findings = multiverse.specifications[multiverse.is_significant], []
    if len(significant):
        counts = significant["n_clusters"].value_counts()
        answer = format_list(
            f"{k} clusters in {format_count(n, 'specification')}" for k, n in counts.items()
        )
        answer = f"The search finds {answer}."
        if multiverse.significant_ari is not None:
            answer += f" Their median ARI is {multiverse.significant_ari:z.2f}."
        findings.append(Finding("How many clusters?", answer))
    if len(confounds := multiverse.confound_counts):
        names = format_list(f"{name} ({count})" for name, count in confounds.items())
        n_explained = significant["confounded"].sum()
        answer = (
            f"Among those specifications, the strongest association is with {names}. A confound "
            f"explains the clusters in {n_explained or 'none'} of them."
        )
        question = "What else do they follow?"
        findings.append(Finding(question, answer, "warning" if n_explained else "neutral"))
    if len(multiverse.choices) and multiverse.specifications["structure_p"].notna().any():
        answer = "No single choice changes the answer much."
        if factor := _get_influential_choice(multiverse):
            row = multiverse.choices.loc[factor]
            answer = (
                f"The {FACTOR_TITLES[factor]} matters most: changing it alone reverses the "
                f"evidence of structure in {format_percent(row['reversed_share'])} of cases"
            )
            if pd.notna(row["mean_ari"]):
                answer += f", and the best splits then have a mean ARI of {row['mean_ari']:z.2f}"
            answer += "."
        findings.append(Finding("Which choice matters most?", answer))
    return findings


def _write_notes(multiverse: Multiverse) -> list[str]:
    notes, counts = multiverse.sample.notes, multiverse.specifications["n_scans"]
    if counts.min() < len(multiverse.sample.scans):
        notes.append(
            f"Specifications cluster {counts.min():,} to {counts.max():,} scans, as each excludes "
            "its own extreme or unmeasurable scans. Each ARI uses the scans that both have."
        )
    return notes


def _write_methods(multiverse: Multiverse) -> list[str]:
    parameters = multiverse.parameters
    choices = "; ".join(
        " or ".join(format_choice(factor, value) for value in values)
        for factor, values in multiverse.grid.items()
    )
    sentences = [
        f"The subtype search was run on {format_count(multiverse.planned_count, 'specification')}, "
        f"one for every combination of these choices ({choices})."
    ]
    if multiverse.covariates:
        covariates = format_list(multiverse.covariates, max_items=20)
        sentences.append(f"Every specification removed the linear effects of {covariates}.")
    if parameters.reference:
        group = format_list(
            f"{name} = {', '.join(values)}" for name, values in parameters.reference.items()
        )
        sentences.append(f"Features were deviation scores from the reference group ({group}).")
    if limits := [*parameters.networks, *parameters.only_regions]:
        sentences.append(f"Features were limited to {format_list(limits, max_items=20)}.")
    if parameters.standardise:
        sentences.append("Each feature was standardised.")
    k = f"was {parameters.k}" if parameters.k else "was chosen against a unimodal null"
    return [
        *sentences,
        f"For methods that take a number of clusters, it {k}. Each test of structure drew up to "
        f"{NULL_SET_COUNT} null data sets, and stopped early if the clusters had no density gap or "
        f"{STOP_EXCEEDANCES} had exceeded the observed statistic [sequential]. The p values "
        "were corrected over specifications by the Benjamini-Hochberg procedure [fdr], and their "
        "partitions were compared by the adjusted Rand index [ari]. No specification was selected.",
    ]
