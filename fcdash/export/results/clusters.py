"""The results of one clustering, and of the tests of it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fcdash.analyses.clustering.evidence import select_confounds
from fcdash.analyses.clustering.findings import format_columns
from fcdash.analyses.hierarchy.linkage import ALPHA as HIERARCHY_ALPHA
from fcdash.analyses.hierarchy.report import can_reach_alpha
from fcdash.analyses.result import Result
from fcdash.export.results.notation import Tables
from fcdash.formatting import format_count, format_list, format_number, format_p_value
from fcdash.methods.statistics.corrections import ALPHA

MAX_LISTED = 10


def describe_density(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    if summary["n_clusters"] < 2 or "label_free_purity" in summary:
        return
    yield (
        f"{result.parameters.model_dump()['method'].upper()} proposed "
        f"{_format_clusters(tables['clusters']['cluster'])}, and left "
        f"{summary['n_outliers']:,} of {summary['n_scans']:,} scans unassigned."
    )
    yield from _describe_label_test(result)


def describe_verdict(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    if summary["n_clusters"] < 2 or summary["structure_p"] is None:
        return
    yield describe_structure(summary, tables["clusters"]["cluster"])
    yield from describe_evidence(tables)
    yield from _describe_label_test(result)


def describe_structure(summary: dict[str, Any], labels: pd.Series) -> str:
    """State the test against the unimodal null, of a clustering with two or more clusters."""
    if summary["structure_p"] > ALPHA:
        return f"The split into {_format_clusters(labels)} {describe_null_result(summary)}."
    return (
        f"The {summary['n_scans']:,} scans formed {_format_clusters(labels)}, more clearly "
        f"separated than splits of unimodal data ({_format_test(summary)})."
    )


def describe_null_result(summary: dict[str, Any]) -> str:
    """Return a predicate for a split that is no evidence of clusters."""
    if summary.get("is_continuum"):
        statistic = "".join(f" ({text})" for text in _list_statistics(summary))
        return (
            f"was clearer than splits of unimodal data{statistic}, but had no clear density gap "
            f"between its parts, as in a continuum ({format_p_value(summary['structure_p'])} for "
            "the two criteria together)"
        )
    return f"was no clearer than splits of unimodal data ({_format_test(summary)})"


def _format_test(summary: dict[str, Any]) -> str:
    return ", ".join([*_list_statistics(summary), format_p_value(summary["structure_p"])])


def _list_statistics(summary: dict[str, Any]) -> list[str]:
    if summary.get("statistic") is None:
        return []
    observed, null = (format_number(summary[key]) for key in ("statistic", "null_statistic"))
    return [f"{summary['statistic_name']} = {observed}, null mean = {null}"]


def describe_evidence(tables: Tables) -> Iterator[str]:
    """State the clusters' stability, and the confounds that they follow."""
    if len(stability := tables.get("stability", pd.DataFrame())):
        low, high = (f"{value:.2f}" for value in stability["jaccard"].agg(["min", "max"]))
        stable_count = stability["verdict"].eq("stable").sum()
        yield (
            f"Under subsampling, {stable_count or 'none'} of "
            f"{format_count(len(stability), 'cluster')} {'were' if stable_count > 1 else 'was'} "
            f"stable (mean Jaccard index {' to '.join(dict.fromkeys([low, high]))})."
        )
    if (associations := tables.get("confounds", pd.DataFrame())).empty:
        return
    clauses = [
        f"{format_columns(pd.Index([name]))} ({row['effect_size']} = "
        f"{format_number(row['effect'])}, corrected {format_p_value(row['p'])})"
        for name, row in select_confounds(associations).iterrows()
    ]
    tested = associations.index[associations["role"] != "label"]
    if clauses:
        yield f"The clusters were confounded with {format_list(clauses, MAX_LISTED)}."
    elif len(tested):
        yield f"They were not accounted for by {format_columns(tested).replace(' and ', ' or ')}."


def describe_hierarchy(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    if summary["ari"] is None or summary.get("follows_site") or summary.get("follows_length"):
        return
    if not can_reach_alpha(result.parameters.model_dump()["permutations"]):
        return
    rows = tables["ari"].loc[lambda table: table["k"] == summary["k"]].to_dict("records")
    for index, row in enumerate(rows):
        subject = "It" if index else f"The cut into {summary['k']} clusters"
        extent = "beyond chance" if row["p"] <= HIERARCHY_ALPHA else "no better than chance"
        yield (
            f"{subject} agreed with {row['label']} {extent} (ARI = {format_number(row['ari'])}, "
            f"null 99th percentile = {format_number(row['null_99'])}, {format_p_value(row['p'])})."
        )
    if "adjusted_ari" in summary:
        yield (
            f"In the adjusted tree, the agreement with {summary['label']} was ARI = "
            f"{format_number(summary['adjusted_ari'])} ({format_p_value(summary['adjusted_p'])})."
        )


def describe_parameter_map(result: Result, tables: Tables) -> Iterator[str]:
    clusters = format_count(result.summary["n_clusters"], "cluster")
    yield (
        f"The reported setting gave {clusters}, as did {result.summary['share']:.0%} of the "
        f"{tables['counts'].size:,} settings in the grid."
    )


def describe_robustness(result: Result, tables: Tables) -> Iterator[str]:
    summary = result.summary
    snr, null_snr = summary["tolerance_snr_db"], summary.get("one_group_tolerance_snr_db")
    if snr is None or result.parameters.model_dump().get("features") == "label":
        return
    null = ""
    if null_snr is not None:
        null = f", and splits of unimodal data at {format_number(null_snr, 'g')} dB"
    yield (
        f"The {summary['n_clusters']} clusters broke down at an SNR of {format_number(snr, 'g')} "
        f"dB{null} (lower is more robust)."
    )
    if (breaking_snr := summary["breaking_snr_db"]) is not None:
        yield f"The first scan changed cluster at {format_number(breaking_snr, 'g')} dB."


def _format_clusters(labels: pd.Series) -> str:
    """Return "2 clusters of 40 and 28 scans"; the label -1 marks outliers."""
    sizes = labels[labels >= 0].value_counts().sort_index()
    if len(sizes) > MAX_LISTED:
        return f"{len(sizes)} clusters of {sizes.min():,} to {sizes.max():,} scans"
    return f"{len(sizes)} clusters of {format_list(map('{:,}'.format, sizes), MAX_LISTED)} scans"


def _describe_label_test(result: Result) -> Iterator[str]:
    """State the clusters' purity for the label's groups, or their test on a continuous label."""
    summary = result.summary
    if not (result.sample and result.sample.label) or (p := summary["label_p"]) is None:
        return
    column, statistics = result.sample.label.column, format_p_value(p)
    for key, symbol in ("ari", "ARI"), ("label_effect", "η² of ranks"):
        if summary.get(key) is not None:
            statistics = f"{symbol} = {format_number(summary[key])}, {statistics}"
    if summary["purity"] is None:
        verb = "differed" if p <= ALPHA else "did not clearly differ"
        prefix = "corrected " if result.analysis == "verdict" else ""  # with the confounds' tests
        yield f"The clusters {verb} in {column} ({prefix}{statistics})."
    else:
        yield (
            f"Their purity for {column} was {summary['purity']:.0%}, against "
            f"{summary['chance_purity']:.0%} under permutation ({statistics})."
        )
