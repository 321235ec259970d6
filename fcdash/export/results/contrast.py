"""The results of a linear model."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fcdash.analyses.contrast.text import CORRECTION_TITLES
from fcdash.analyses.result import Result
from fcdash.export.results.notation import (
    Tables,
    format_df,
    format_interval,
    format_q_value,
)
from fcdash.formatting import format_count, format_list, format_number, format_p_value

EFFECT_SIZES = {"cohens_d": "d", "partial_r": "partial r", "partial_eta_squared": "partial η²"}
MAX_LISTED_FEATURES = 6
N_LISTED_NETWORK_PAIRS = 3


def describe_contrast(result: Result, tables: Tables) -> Iterator[str]:
    summary, parameters = result.summary, result.parameters.model_dump()
    if "smallest_q" not in summary or "edges" not in tables:
        return
    tests, noun = tables["edges"], summary["model"].partition(" ~ ")[0]
    is_fdr = parameters["correction"] == "fdr"
    column, level = ("q", parameters["fdr"]) if is_fdr else ("p_fwer", parameters["alpha"])
    significant = tests[tests[column] <= level].sort_values("f", ascending=False)
    rate = f"{'false discovery' if is_fdr else 'family-wise error'} rate of {level * 100:.3g}%"
    details = [] if is_fdr else [CORRECTION_TITLES[parameters["correction"]]]
    if "components" in tables:
        details[0] += f", |t| > {parameters['threshold']:.3g}"
    if significant.empty:
        details.append(f"smallest {_format_corrected_p(tests[column].min(), is_fdr)}")
    subject = f"{len(significant):,} of" if len(significant) else "none of"
    subject, is_plural = f"{subject} {format_count(len(tests), noun)}", len(significant) > 1
    if "components" in tables:
        components = tables["components"].loc[lambda table: table["p_fwer"] <= level]
        subject, is_plural = "no component of edges", len(components) > 1
        if len(components):
            subject = f"{format_count(len(components), 'component')} of connected edges"
    covariates = format_list(summary["covariates"], len(summary["covariates"]))
    opening = f"Adjusted for {covariates}" if covariates else "Without covariates"
    suffix = f" ({'; '.join(details)})" if details else ""
    yield f"{opening}, {subject} {_describe_effect(result, is_plural)} at a {rate}{suffix}."
    if significant.empty:
        return
    if "components" in tables:
        for index, row in enumerate(components.head(MAX_LISTED_FEATURES).to_dict("records")):
            subject = "Another" if index else "The largest" if is_plural else "It"
            direction = f", which {_describe_sign(result, row['sign'])}" if row["sign"] else ""
            yield (
                f"{subject} had {format_count(row['n_edges'], 'edge')} among "
                f"{row['n_regions']} regions{direction} "
                f"({_format_corrected_p(row['p_fwer'], is_fdr)})."
            )
    elif "t" in tests and len(significant) > MAX_LISTED_FEATURES:
        counts = significant["t"].gt(0).value_counts()
        parts = (f"{n:,} {_describe_sign(result, 1 if up else -1)}" for up, n in counts.items())
        yield f"Of these, {', and '.join(parts)}."
    if len(significant) > MAX_LISTED_FEATURES and "network_1" in tests:
        yield from _describe_networks(significant)
    # The p value of a component belongs to none of its edges.
    yield _describe_features(result, significant, None if "components" in tables else column)


def _format_corrected_p(p: float, is_fdr: bool) -> str:
    return format_q_value(p) if is_fdr else f"corrected {format_p_value(p)}"


def _describe_effect(result: Result, is_plural: bool) -> str:
    assert result.sample is not None
    assert result.sample.label is not None
    label, pair = result.sample.label, _get_groups(result)
    if interaction := result.parameters.model_dump()["interaction"]:
        scope = f" of {' against '.join(pair)}" if pair and label.n_levels > 2 else ""
        return f"showed a {label.column} × {interaction} interaction{scope}"
    if label.is_continuous:
        return f"{'were' if is_plural else 'was'} associated with {label.column}"
    return f"differed between {' and '.join(pair)}" if pair else f"differed by {label.column}"


def _get_groups(result: Result) -> list[str]:
    """Return the two compared groups, the subtracted one last, or none."""
    if not (result.sample and result.sample.label and "group" in result.chosen):
        return []
    return [result.sample.label.format_level(result.chosen[key]) for key in ("group", "minus")]


def _describe_sign(result: Result, sign: float) -> str:
    """Return a predicate for features whose t has this sign."""
    if result.parameters.model_dump()["interaction"]:
        return f"had a {'positive' if sign > 0 else 'negative'} interaction"
    if groups := _get_groups(result):
        return f"were {'higher' if sign > 0 else 'lower'} in {groups[0]}"
    assert result.sample is not None
    assert result.sample.label is not None
    return f"{'increased' if sign > 0 else 'decreased'} with {result.sample.label.column}"


def _describe_networks(significant: pd.DataFrame) -> Iterator[str]:
    ends = significant[["network_1", "network_2"]].dropna().to_numpy()
    counts = pd.Series([tuple(sorted(pair)) for pair in ends]).value_counts()
    locations = [
        f"{f'within {first}' if first == second else f'between {first} and {second}'} ({count:,})"
        for (first, second), count in counts.head(N_LISTED_NETWORK_PAIRS).items()
    ]
    if locations:
        yield f"By network, these edges were most numerous {format_list(locations)}."


def _describe_features(result: Result, significant: pd.DataFrame, p_column: str | None) -> str:
    """List every significant feature if there are few, and otherwise the strongest."""
    is_complete = len(significant) <= MAX_LISTED_FEATURES and p_column
    rows = significant if is_complete else significant.head(1)
    features = []
    for name, row in rows.to_dict("index").items():
        title = f"{row['region_1']} ~ {row['region_2']}" if "region_1" in row else name
        statistics = _format_statistics(result.summary, row)
        if p_column:
            statistics.insert(1, _format_corrected_p(row[p_column], p_column == "q"))
        features.append(f"{title} ({', '.join(statistics)})")
    groups = _get_groups(result)
    direction = f" ({' − '.join(groups)})" if groups else ""
    if not is_complete:
        return f"The largest effect{direction}, which its selection inflates, was at {features[0]}."
    subject = "effects" if len(rows) > 1 else "effect"
    verb = "were" if len(rows) > 1 else "was"
    return f"The {subject}{direction} {verb} at {format_list(features, len(features))}."


def _format_statistics(summary: dict[str, Any], row: dict[Any, Any]) -> list[str]:
    df = format_df(summary["df_error"])
    test = f"F({format_df(summary['df_label'])}, {df}) = {row['f']:.2f}"
    if "t" in row:
        test = f"t({df}) = {format_number(row['t'])}"
    key = next(key for key in EFFECT_SIZES if key in row)
    statistics = [test, f"{EFFECT_SIZES[key]} = {format_number(row[key])}"]
    if f"{key}_low" in row:
        statistics.append(format_interval(row[f"{key}_low"], row[f"{key}_high"]))
    return statistics
