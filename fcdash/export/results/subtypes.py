"""The results on subtypes: their search, profiles, replication, multiverse and power."""

from collections.abc import Iterator

import pandas as pd

from fcdash.analyses.clustering.findings import format_columns
from fcdash.analyses.power.compute import TARGET_POWER
from fcdash.analyses.profiles.text import describe_strongest
from fcdash.analyses.result import Result
from fcdash.export.results.clusters import (
    describe_evidence,
    describe_null_result,
    describe_structure,
)
from fcdash.export.results.notation import Tables, format_q_value
from fcdash.formatting import format_count, format_list, format_number, format_p_value
from fcdash.methods.statistics.corrections import ALPHA

MAX_LISTED = 6


def describe_subtypes(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    if summary["structure_p"] is None:
        return
    if summary["n_clusters"] == 1:
        yield (
            f"There was no evidence of subtypes among the {summary['n_scans']:,} scans: their best "
            f"split {describe_null_result(summary)}."
        )
    else:
        yield describe_structure(summary, tables["clusters"]["cluster"])
        if k := summary["better_k"]:
            yield f"This number of clusters was fixed, and k = {k} fitted better."
        yield from describe_evidence(tables)
    yield from describe_profiles(result, tables)


def describe_profiles(result: Result, tables: Tables) -> Iterator[str]:
    parameters = result.parameters.model_dump()
    if parameters.get("selected_scans"):
        return
    if result.summary["n_clusters"] < 2:
        yield from _describe_dimensions(tables)
        return
    if (profiles := tables.get("profiles")) is not None:
        comparison = "the reference group" if parameters.get("reference") else "the other clusters"
        level = profiles["level"].iloc[0]
        coarsest = profiles[profiles["level"] == level]
        for cluster, rows in list(coarsest.groupby("cluster"))[:MAX_LISTED]:
            effects = rows.set_index("feature")["effect_size"].rename_axis(level)
            strongest = describe_strongest(effects, "d")
            yield f"Relative to {comparison}, cluster {cluster} was {strongest}."
        yield "These effect sizes are descriptive, since the same features defined the clusters."
    if (outcomes := tables.get("outcomes")) is not None:
        yield _describe_outcomes(outcomes.reset_index(), "differed between the clusters")


def describe_replication(result: Result, tables: Tables) -> Iterator[str]:
    summary, splits = result.summary, tables["splits"]
    if summary["ari"] is None:
        return
    p, scans = summary["replication_p"], format_count(summary["n_held_out"], "held-out scan")
    origin = f"{len(splits)} sites" if len(splits) > 1 else splits.index[0]
    yield (
        f"In {scans} of {origin}, the discovery clusters recurred "
        f"{'more' if p <= ALPHA else 'no more'} clearly than splits of unimodal data "
        f"(ARI = {format_number(summary['ari'])}, null mean = "
        f"{format_number(summary['null_ari'])}, {format_p_value(p)})."
    )
    supported_count = splits["structure_p"].astype(float).le(ALPHA).sum()
    if not supported_count:
        yield "The discovery scans themselves gave no evidence of subtypes."
    elif len(splits) > 1:
        yield f"Discovery gave evidence of subtypes in {supported_count} of {len(splits)} splits."
    if confound := summary.get("explaining_confound"):
        name = format_columns(pd.Index([confound]))
        yield f"The clusters were confounded with {name}, and so may not be subtypes."


def describe_multiverse(result: Result, tables: Tables) -> Iterator[str]:
    summary, table = result.summary, tables["specifications"]
    if table["structure_p"].isna().all():
        return
    significant = table[table["q"] <= ALPHA]
    count = f"{len(significant):,}" if len(significant) else "none"
    yield (
        f"Of {format_count(len(table), 'specification')}, {count} gave evidence of cluster "
        f"structure at a false discovery rate of 5% (smallest {format_q_value(table['q'].min())})."
    )
    if confounded_count := significant["confounded"].sum():
        yield f"A confound explained the clusters in {confounded_count} of these."
    if len(significant) and summary["median_ari"] is not None:
        support = "supported" if summary["has_subtypes"] else "did not support"
        yield (
            f"The median ARI between specifications was {format_number(summary['median_ari'])}, "
            f"and the multiverse as a whole {support} subtypes."
        )


def describe_power(result: Result, tables: Tables) -> Iterator[str]:
    if (separation := result.summary["detectable_separation"]) is not None:
        yield (
            f"The sample had {TARGET_POWER:.0%} power to detect two equal subtypes whose means lay "
            f"{separation:.1f} SD apart along the first principal component."
        )


def _describe_dimensions(tables: Tables) -> Iterator[str]:
    if (dimensions := tables.get("dimensions")) is not None:
        first = dimensions.iloc[0]
        yield (
            f"The first principal component explained {first['variance_explained']:.1%} of the "
            f"variance, against {first['chance_variance']:.1%} for independently permuted features."
        )
    if (outcomes := tables.get("dimension_outcomes")) is not None:
        yield _describe_outcomes(outcomes, "correlated with a leading component")


def _describe_outcomes(tests: pd.DataFrame, predicate: str) -> str:
    significant = tests[tests["q"] <= ALPHA].sort_values("q").drop_duplicates("outcome")
    variables = format_count(tests["outcome"].nunique(), "external variable")
    count = len(significant) or "none"
    opening = f"Of {variables}, {count} {predicate} at a false discovery rate of 5%"
    details = [
        f"{row['outcome']} ({f'component {row["component"]}, ' if 'component' in row else ''}"
        f"{row['statistic']} = {format_number(row['effect_size'])}, {format_q_value(row['q'])})"
        for row in significant.to_dict("records")
    ]
    return f"{opening}: {format_list(details, MAX_LISTED)}." if details else f"{opening}."
