"""The summary and tables of `contrast`."""

from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.contrast import text
from fcdash.analyses.contrast.compute import ContrastResult
from fcdash.analyses.contrast.figures import (
    DEFAULT_DRAWN_EDGES,
    get_drawn_edge_limit,
    make_figure_factories,
)
from fcdash.analyses.result import Result

MAX_LISTED_EDGES = 500
HEADINGS = {"t": "t", "p_fwer": "p, family-wise", "n_edges": "Edges", "n_regions": "Regions"} | {
    f"{name}{suffix}": heading + suffix.replace("_", ", ")
    for name, heading in (("cohens_d", "Cohen's d"), ("partial_r", "Partial r"))
    for suffix in ("", "_low", "_high")
}


def report_contrast(computed: ContrastResult) -> Result:
    view, effect, label = computed.input.view, computed.effect, computed.input.label
    result = Result(
        headline=text.build_headline(computed),
        summary={
            "n_scans": len(view.features.scans),
            "n_people": effect.design.n_people,
            "n_tested": len(view.names),
            "n_significant": computed.is_significant.sum(),
            "covariates": effect.covariates,
            "model": text.build_formula(computed),
        },
        findings=text.build_findings(computed),
        figure_factories=make_figure_factories(computed),
        notes=[*view.features.notes, *effect.notes, *computed.notes],
        methods=[*view.features.methods, *text.build_methods(computed)],
        chosen={
            "edge": view.names[computed.feature],
            "one_scan": computed.scan,
            "n_edges": get_drawn_edge_limit(computed),
        },
        ranges={
            "edge": view.list_options(
                computed.parameters.edge, computed.ranking[:DEFAULT_DRAWN_EDGES]
            )
        },
        sample=view.features.sample,
    )
    group_names = tuple(label.names[code] for code in computed.input.levels)
    result.ranges |= {"group": group_names, "minus": group_names}
    if len(groups := computed.input.groups) == 2:
        result.chosen |= {"group": label.names[groups[0]], "minus": label.names[groups[1]]}
    if computed.parameters.pair:
        result.ranges["pair"] = _list_pairs(computed)
    tables = {
        "edges": partial(_build_edge_table, computed),
        "strongest": partial(_build_strongest_table, computed),
    }
    if computed.input.circular_column:
        result.summary["n_significant"] = None
    if fit := computed.test:
        result.highlights = text.build_highlights(computed, fit)
        result.summary |= {
            "smallest_q": fit.q.min(),
            "df_label": fit.df_label,
            "df_error": fit.df_error,
        }
    if familywise := computed.familywise:
        result.summary["smallest_p_fwer"] = familywise.p.min()
        if familywise.components is not None:
            tables["components"] = partial(_build_component_table, computed)
    if computed.has_pairwise:
        tables["pairwise"] = partial(_build_pairwise_table, computed)
        tables["group_pairs"] = partial(_build_group_pair_table, computed)
    result.table_factories = tables
    return result


def _list_pairs(computed: ContrastResult) -> tuple[str, ...]:
    """List the selected network pair as it was spelled, then all pairs."""
    names = map(" ~ ".join, computed.input.view.network_pairs)
    return tuple(dict.fromkeys([str(computed.parameters.pair), *names]))


def _build_edge_table(computed: ContrastResult) -> pd.DataFrame:
    """Return one row per feature, in their order. Group means are unadjusted."""
    view, label = computed.input.view, computed.input.label
    columns, headings = dict(computed.statistics), dict(HEADINGS)
    if "component" in columns:
        headings["p_fwer"] = "p of its component"
    for code in computed.input.levels:
        name = label.names[code]
        columns[f"mean {name}"] = view.compute_mean(label.codes == code)
        headings[f"mean {name}"] = f"Mean of {label.format_level(name)}"
    table = view.build_table(columns)
    table.attrs["headings"] = headings
    return table


def _build_strongest_table(computed: ContrastResult) -> pd.DataFrame:
    """Return the features by descending F: a network pair's, or at least every significant one."""
    ranking = computed.ranking
    if not computed.parameters.pair:
        ranking = ranking[
            (np.arange(len(ranking)) < MAX_LISTED_EDGES) | computed.is_significant[ranking]
        ]
    table = _build_edge_table(computed).iloc[ranking]
    leading = [name for name in ("region_1", "region_2", "t", "p", "q", "p_fwer") if name in table]
    return table[list(dict.fromkeys([*leading, *table]))]


def _build_component_table(computed: ContrastResult) -> pd.DataFrame:
    """Return one row per NBS component. `sign` is that of t, or 0 for an F test."""
    statistics, (first, second) = computed.statistics, computed.input.view.endpoints
    signs = np.sign(statistics.get("t", np.zeros(len(first)))).astype(int)
    edges = pd.DataFrame(
        {"sign": signs, "p_fwer": statistics["p_fwer"], "first": first, "second": second},
        pd.Index(statistics["component"], name="component"),
    ).drop(0, errors="ignore")
    table = edges.groupby("component").agg(
        sign=("sign", "first"), n_edges=("sign", "size"), p_fwer=("p_fwer", "first")
    )
    regions = pd.concat([edges["first"], edges["second"]])
    table.insert(2, "n_regions", regions.groupby("component").nunique())
    table.attrs["headings"] = HEADINGS
    return table


def _build_pairwise_table(computed: ContrastResult) -> pd.DataFrame:
    table = computed.pairwise.copy()
    table.attrs["headings"] = HEADINGS
    return table


def _build_group_pair_table(computed: ContrastResult) -> pd.DataFrame:
    tests = computed.pairwise.assign(
        is_significant=computed.pairwise["q"] <= computed.parameters.fdr
    )
    pairs = tests.groupby(["group", "minus"], sort=False)
    table = pairs.agg(
        n_significant=("is_significant", "sum"), smallest_q=("q", "min")
    ).reset_index()
    table.attrs["headings"] = {"n_significant": "Significant"}
    return table
