"""The headline, findings and methods text of cluster profiles."""

import pandas as pd

from fcdash.analyses.profiles.compute import Profiles
from fcdash.analyses.profiles.outcomes import MIN_OUTCOME_SCANS, SCREENING_PERMUTATIONS
from fcdash.analyses.result import Finding
from fcdash.features.variables import qualify_code
from fcdash.formatting import format_count, format_list, format_number
from fcdash.methods.statistics.corrections import ALPHA
from fcdash.methods.validation.dimensions import SPLIT_COUNT

MAX_DESCRIBED_GROUPS = 6
MIN_DESCRIBED_SCANS = 3
MIN_VARIANCE_RATIO = 1.5  # over chance, for a dimension to be described
NO_OUTCOME_MESSAGE = (
    f"No participants column, besides those in the features, varies over {MIN_OUTCOME_SCANS} or "
    "more of these scans. Add clinical scores to the participants table."
)
MODEL_COMPARISONS = {
    "clusters": "The clusters explain {} better than the components that they were cut from",
    "components": "The continuous components explain {} better than the clusters",
    "neither": "The clusters do not clearly explain {} better than the continuous components",
}


def list_group_names(profiles: Profiles) -> list[str]:
    if profiles.options.selected_scans:
        return ["Selected", "Others"]
    return [f"Cluster {cluster}" for cluster in range(len(profiles.sizes))]


def list_described_groups(profiles: Profiles) -> list[int]:
    """List the selection, or the largest clusters, in the order of their numbers."""
    if profiles.options.selected_scans:
        return [0]
    largest = pd.Series(profiles.sizes).nlargest(MAX_DESCRIBED_GROUPS)
    return sorted(largest.index[largest >= min(MIN_DESCRIBED_SCANS, largest.max())])


def describe_comparison(profiles: Profiles) -> str:
    if profiles.reference:
        return "the reference group"
    return "the other scans" if profiles.options.selected_scans else "the other clusters"


def find_strongest(column: pd.Series, count: int = 1) -> pd.Series:
    """Return the `count` entries of largest magnitude."""
    column = column.dropna()
    return column.iloc[(-column.abs()).argsort(kind="stable")[:count]]


def describe_strongest(column: pd.Series, symbol: str, count: int = 2) -> str:
    """Word the strongest entries, as in "higher within Default (d = 1.2)".

    The name of the index, such as "region", precedes entries that are only numbered.
    """
    phrases = []
    for name, value in find_strongest(column, count).items():
        ends = [qualify_code(end, str(column.index.name)) for end in str(name).split(" ~ ", 1)]
        location = f"in {ends[0]}"
        if len(ends) == 2:
            location = (
                f"within {ends[0]}" if ends[0] == ends[1] else f"between {' and '.join(ends)}"
            )
        number = format_number(value)
        phrases.append(f"{'higher' if value > 0 else 'lower'} {location} ({symbol} = {number})")
    return ", and ".join(phrases) or "not comparable on any feature"


def write_headline(profiles: Profiles) -> str:
    if not profiles.has_groups:
        first = profiles.dimensions.table.iloc[0]
        return (
            "Without separate clusters, the scans vary along continuous dimensions. The first "
            f"explains {first['variance_explained']:.1%} of the variance, where chance gives "
            f"{first['chance_variance']:.1%}."
        )
    subject = f"The {len(profiles.sizes)} clusters, described"
    if profiles.options.selected_scans:
        subject = f"The {format_count(profiles.sizes[0], 'selected scan')}, described"
    return (
        f"{subject} against {describe_comparison(profiles)}. The features defined these groups, "
        "so their effect sizes have no p values and are not evidence of subtypes."
    )


def build_findings(profiles: Profiles) -> list[Finding]:
    if not profiles.has_groups:
        return [*_describe_dimensions(profiles), _describe_dimension_outcomes(profiles)]
    names, effects = list_group_names(profiles), profiles.effects.coarsest
    findings = [
        Finding(
            f"{names[group]} ({format_count(profiles.sizes[group], 'scan')})",
            f"Against {describe_comparison(profiles)}: {describe_strongest(effects[group], 'd')}.",
        )
        for group in list_described_groups(profiles)
    ]
    findings += _describe_outcomes(profiles.outcomes)
    outcomes = profiles.outcomes
    if not outcomes.empty and len(withheld := outcomes.index[outcomes["p"].isna()]):
        answer = (
            f"No p value for {format_list(withheld)}: like the groups, these columns go with scan "
            "length, and shorter scans form clusters by their noise alone."
        )
        findings.append(Finding("Could scan length explain it?", answer, "warning"))
    return findings


def _describe_outcomes(outcomes: pd.DataFrame) -> list[Finding]:
    question = "Which participants columns differ?"
    if outcomes.empty:
        return [Finding(question, NO_OUTCOME_MESSAGE)]
    significant = outcomes[outcomes["q"] <= ALPHA]
    if significant.empty:
        return [Finding(question, f"None of {len(outcomes)}, at a false discovery rate of 5%.")]
    name, row = str(significant.index[0]), significant.iloc[0]
    differing = (
        f"{len(significant)} of {len(outcomes)}, at a false discovery rate of 5%: "
        f"{format_list(significant.index)}."
    )
    comparison = (
        f"{MODEL_COMPARISONS[row['better_model']].format(name)}: leave-one-out R² is "
        f"{row['r2_clusters']:z.2f} for the clusters and {row['r2_components']:z.2f} for the "
        "components."
    )
    return [Finding(question, differing), Finding("Categories or dimensions?", comparison)]


def _describe_dimensions(profiles: Profiles) -> list[Finding]:
    table, loadings = profiles.dimensions.table, profiles.dimensions.loadings.coarsest
    above_chance = table[
        table["variance_explained"] > MIN_VARIANCE_RATIO * table["chance_variance"]
    ]
    if above_chance.empty:
        answer = "No component explains clearly more variance than uncorrelated features would."
        return [Finding("Are there dimensions?", answer)]
    findings = []
    for component, row in above_chance.head(3).iterrows():
        answer = f"With high scores, values are {describe_strongest(loadings[component - 1], 'r')}."
        if pd.notna(row["reliability"]):
            answer += (
                f" Split-half reliability is {row['reliability']:.2f} "
                f"(chance {row['chance_reliability']:.2f})."
            )
        findings.append(Finding(f"Dimension {component} ({row['variance_explained']:.1%})", answer))
    return findings


def _describe_dimension_outcomes(profiles: Profiles) -> Finding:
    question, table = "Which participants columns do they follow?", profiles.dimension_outcomes
    if table.empty:
        return Finding(question, NO_OUTCOME_MESSAGE)
    significant = table[table["q"] <= ALPHA].drop_duplicates("outcome")
    if significant.empty:
        count = table["outcome"].nunique()
        return Finding(question, f"None of {count}, at a false discovery rate of 5%.")
    pairs = [
        f"{row.outcome} (dimension {row.component}, "
        f"{row.statistic} = {format_number(row.effect_size)})"
        for row in significant.itertuples()
    ]
    return Finding(question, f"At a false discovery rate of 5%: {format_list(pairs, 4)}.")


def write_methods(profiles: Profiles) -> list[str]:
    permutation = (
        f"by permutation within the study design ({SCREENING_PERMUTATIONS} permutations, and more "
        "for small p values), with the Benjamini-Hochberg correction [fdr]"
    )
    if not profiles.has_groups:
        return [
            "The leading principal components were described by their explained variance and by "
            f"the congruence of their loadings over {SPLIT_COUNT} random split halves, each "
            "compared with independently permuted features.",
            "Any participants columns that did not enter the features were tested against the "
            f"ranks of the component scores {permutation}.",
        ]
    subject = "The selected scans were" if profiles.options.selected_scans else "Each cluster was"
    return [
        f"{subject} described by Cohen's d against {describe_comparison(profiles)}, without "
        "significance tests, because the same features defined the groups.",
        "Any participants columns that did not enter the features were compared between the "
        f"groups (η² of ranks or Cramér's V²) {permutation}.",
    ]
