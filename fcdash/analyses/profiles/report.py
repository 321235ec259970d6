"""The tables and figures of cluster profiles, outcomes and dimensions."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.presentation import colour_by_label
from fcdash.analyses.profiles import text
from fcdash.analyses.profiles.compute import Profiles
from fcdash.analyses.profiles.maps import FeatureMaps
from fcdash.analyses.result import Result
from fcdash.errors import NotApplicableError
from fcdash.features.measures import has_edges, resolve_measure_name
from fcdash.features.variables import resolve_column_name
from fcdash.figures.brain import plot_connectogram, plot_glass_brain
from fcdash.figures.colours import GREY, UNGROUPED_COLOUR, Colouring, colour_by_cluster
from fcdash.figures.outcomes import (
    plot_category_shares,
    plot_outcome_correlations,
    plot_outcome_effects,
    plot_values_by_group,
    plot_values_by_score,
)
from fcdash.figures.profiles import (
    plot_explained_variance,
    plot_network_matrices,
    plot_top_features,
)
from fcdash.figures.theme import Figure
from fcdash.methods.statistics.corrections import ALPHA

PROFILE_TABLES = "profiles", "edge_profiles", "outcomes", "dimensions", "dimension_outcomes"
EDGE_FIGURES = "profile_brain", "profile_connectogram", "dimension_brain"
N_BRAIN_EDGES = 60


def report_profiles(profiles: Profiles, *clustering_methods: str) -> Result:
    """Return a result of its own for `profiles`; this computes what the findings describe."""
    features, options = profiles.embedding.features, profiles.options
    tests = profiles.outcomes.reset_index() if profiles.has_groups else profiles.dimension_outcomes
    significant = [] if tests.empty else tests["outcome"][tests["q"] <= ALPHA].unique().tolist()
    strongest = {}
    if profiles.has_groups:
        for group, effects in profiles.effects.coarsest.items():
            strongest[group] = next(iter(text.find_strongest(effects).index), None)
    result = Result(
        headline=text.write_headline(profiles),
        summary={
            "n_scans": len(features.scans),
            "n_clusters": len(profiles.sizes),
            "strongest_features": strongest,
            "significant_outcomes": significant,
        },
        findings=text.build_findings(profiles),
        notes=list(features.notes),
        methods=[*features.methods, *clustering_methods],
        chosen={
            "cluster": str(_select_cluster(profiles)),
            "outcome": None if tests.empty else _select_outcome(profiles),
        },
        ranges={"cluster": tuple(map(str, range(len(profiles.sizes))))},
        sample=features.sample,
    )
    if options.outcome:
        resolve_column_name(profiles.embedding.study, options.outcome, "outcome")
    if options.selected_scans:
        result.notes.append("The outcomes' p values hold only if they did not guide the selection.")
    add_profile_outputs(result, profiles)
    return result


def add_profile_outputs(result: Result, profiles: Profiles) -> None:
    """Add the figures, tables and methods text of `profiles` to `result`, computing nothing yet."""
    figures: dict[str, Callable[[], Figure]]
    if profiles.has_groups:
        figures = {
            "profiles": partial(_plot_profiles, profiles),
            "profile_brain": partial(_plot_profile_edges, profiles, plot_glass_brain),
            "profile_connectogram": partial(_plot_profile_edges, profiles, plot_connectogram),
            "outcomes": lambda: plot_outcome_effects(_require_rows(profiles.outcomes), ALPHA),
            "outcome": partial(_plot_outcome, profiles),
        }
    else:
        figures = {
            "dimensions": partial(_plot_loadings, profiles),
            "dimension_variance": lambda: plot_explained_variance(profiles.dimensions.table),
            "dimension_brain": partial(_plot_loading_edges, profiles),
            "dimension_outcomes": lambda: plot_outcome_correlations(
                _require_rows(profiles.dimension_outcomes), ALPHA
            ),
            "dimension_outcome": partial(_plot_dimension_outcome, profiles),
        }
    study, measure = profiles.embedding.study, profiles.embedding.parameters.measure
    if not has_edges(study, resolve_measure_name(study, measure)):
        figures = {name: plot for name, plot in figures.items() if name not in EDGE_FIGURES}
    tables: dict[str, Callable[[], pd.DataFrame]] = {
        "dimensions": partial(_build_dimension_table, profiles),
        "dimension_outcomes": lambda: _require_rows(profiles.dimension_outcomes),
    }
    if profiles.has_groups or profiles.reference:
        tables["profiles"] = lambda: _build_profile_table(profiles.effects)
        tables["edge_profiles"] = partial(_build_edge_table, profiles)
    if profiles.has_groups:
        tables["outcomes"] = partial(_build_outcome_table, profiles)
    result.figure_factories = {**result.figure_factories, **figures}
    result.table_factories = {**result.table_factories, **tables}
    result.methods += text.write_methods(profiles)


def _require_rows(tests: pd.DataFrame) -> pd.DataFrame:
    if tests.empty:
        raise NotApplicableError(text.NO_OUTCOME_MESSAGE)
    return tests


def _select_cluster(profiles: Profiles) -> int:
    """Return the requested cluster, or the first if a smaller k has removed it."""
    cluster = 0 if profiles.options.selected_scans else profiles.options.cluster or 0
    return cluster if cluster < len(profiles.sizes) else 0


def _select_outcome(profiles: Profiles) -> str:
    """Return the requested outcome, or that with the lowest p for the clusters or the component."""
    if profiles.options.outcome:
        return profiles.options.outcome
    if profiles.has_groups:
        return _require_rows(profiles.outcomes).index[0]
    tests = _require_rows(profiles.dimension_outcomes)
    return tests["outcome"][tests["component"] == _select_component(profiles)].iloc[0]


def _build_profile_table(effects: FeatureMaps) -> pd.DataFrame:
    levels = {"network": effects.network, "region": effects.region}
    if effects.edge_regions is None:
        levels["feature"] = effects.feature
    wide = pd.concat(levels, names=["level", "feature"]).rename_axis(columns="cluster")
    table = wide.melt(ignore_index=False, value_name="effect_size").reset_index().dropna()
    order = np.lexsort((-table["effect_size"].abs(), table["level"] != "network", table["cluster"]))
    return table.iloc[order][["cluster", "level", "feature", "effect_size"]].reset_index(drop=True)


def _build_edge_table(profiles: Profiles) -> pd.DataFrame:
    if profiles.effects.edge_regions is None:
        raise NotApplicableError("These features are not edges.")
    names = text.list_group_names(profiles)
    return profiles.effects.feature.set_axis(names, axis=1).rename_axis("edge")


def _build_outcome_table(profiles: Profiles) -> pd.DataFrame:
    """Return the tests, then each group's mean (SD), or its share of the commonest category."""
    table, names = _require_rows(profiles.outcomes), text.list_group_names(profiles)
    rows = []
    for column in table.index:
        summary = profiles.summarise_outcome(column)
        template = "{mean:.3g} ({std:.2g})" if "mean" in summary else "{share:.0%} {level}"
        cells = {group: template.format(**row) for group, row in summary.iterrows()}
        rows.append([cells.get(group, "") for group in range(len(names))])
    return table.join(pd.DataFrame(rows, table.index, names))


def _build_dimension_table(profiles: Profiles) -> pd.DataFrame:
    table, loadings = profiles.dimensions.table, profiles.dimensions.loadings.coarsest
    strongest = pd.concat([text.find_strongest(loadings[column]) for column in loadings])
    return table.assign(strongest_feature=strongest.index, loading=strongest.to_numpy())


def _plot_maps(
    maps: FeatureMaps, titles: dict[int, str], colours: list[str], statistic: str, offset: int
) -> Figure:
    """Draw the columns `titles` of the coarsest map; a click picks the column plus `offset`."""
    table = maps.coarsest[list(titles)].rename(columns=lambda column: column + offset)
    is_by_pair = maps.network is not None and maps.edge_regions is not None
    plot = plot_network_matrices if is_by_pair else plot_top_features
    return plot(table, list(titles.values()), colours, statistic)


def _plot_profiles(profiles: Profiles) -> Figure:
    groups = sorted({*text.list_described_groups(profiles), _select_cluster(profiles)})
    colouring = _colour_groups(profiles)
    titles = {group: f"{colouring.names[group]} (n = {profiles.sizes[group]})" for group in groups}
    colours = [colouring.colours[group] for group in groups]
    return _plot_maps(profiles.effects, titles, colours, "Cohen's d", offset=0)


def _plot_loadings(profiles: Profiles) -> Figure:
    variances = profiles.dimensions.table["variance_explained"]
    titles = {
        index: f"Dimension {index + 1} ({share:.1%})" for index, share in enumerate(variances)
    }
    return _plot_maps(profiles.dimensions.loadings, titles, [], "r", offset=1)


def _plot_edges(
    profiles: Profiles, maps: FeatureMaps, column: int, title: str, plot: Callable[..., Figure]
) -> Figure:
    assert maps.edge_regions is not None
    strongest = text.find_strongest(maps.feature[column].reset_index(drop=True), N_BRAIN_EDGES)
    first, second = maps.edge_regions[:, strongest.index]
    return plot(profiles.embedding.study.regions, first, second, strongest.to_numpy(), title)


def _plot_profile_edges(profiles: Profiles, plot: Callable[..., Figure]) -> Figure:
    cluster = _select_cluster(profiles)
    title = f"{text.list_group_names(profiles)[cluster]}, d"
    return _plot_edges(profiles, profiles.effects, cluster, title, plot)


def _select_component(profiles: Profiles) -> int:
    return min(profiles.options.component, len(profiles.dimensions.table))


def _plot_loading_edges(profiles: Profiles) -> Figure:
    component, loadings = _select_component(profiles), profiles.dimensions.loadings
    title = f"Dimension {component}, r"
    return _plot_edges(profiles, loadings, component - 1, title, plot_glass_brain)


def _colour_groups(profiles: Profiles) -> Colouring:
    names = text.list_group_names(profiles)
    colours = colour_by_cluster(profiles.cluster_labels, profiles.default_labels).colours
    if profiles.options.selected_scans:
        colours = [UNGROUPED_COLOUR, GREY]
    return Colouring("", names, colours, profiles.labels, "Outlier")


def _plot_outcome(profiles: Profiles) -> Figure:
    column = _select_outcome(profiles)
    variable, groups = profiles.get_outcome(column), _colour_groups(profiles)
    if variable.is_continuous and variable.values is not None:
        scans = profiles.embedding.sample.scans
        return plot_values_by_group(variable.values, scans, groups, variable.column)
    return plot_category_shares(colour_by_label(variable, profiles.embedding.sample.scans), groups)


def _plot_dimension_outcome(profiles: Profiles) -> Figure:
    component, scans = _select_component(profiles), profiles.embedding.sample.scans
    column = _select_outcome(profiles)
    variable, scores = profiles.get_outcome(column), profiles.dimensions.scores[:, component - 1]
    title = f"Dimension {component}"
    if variable.is_continuous and variable.values is not None:
        return plot_values_by_score(variable.values, scores, scans, variable.column, title)
    return plot_values_by_group(scores, scans, colour_by_label(variable, scans), title)
