"""The tables and figures that every evaluation has."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from fcdash.analyses.prediction import text
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.evaluation import Evaluation
from fcdash.analyses.prediction.training import PREDICTED, TRUE
from fcdash.features.measures import get_feature_names, has_edges
from fcdash.features.sample import Sample
from fcdash.figures import classification as figures
from fcdash.figures import prediction as prediction_figures
from fcdash.figures.brain import plot_glass_brain
from fcdash.figures.colours import GREY
from fcdash.figures.matrix import plot_edge_matrix, plot_network_matrix
from fcdash.figures.theme import Figure
from fcdash.formatting import format_p_value
from fcdash.methods.connectivity.static import get_edge_regions
from fcdash.methods.prediction.metrics import Metrics

TABLE_NAMES = (
    "predictions",
    "fold_predictions",
    "metrics",
    "folds",
    "sites",
    "patterns",
    "network_patterns",
    "learning_curve",
)
MAIN_METRICS = "accuracy", "balanced_accuracy", "auc", "r", "r2", "mae"
MAX_DRAWN_EDGES = 50
MAX_DRAWN_FEATURES = 20


def build_table_factories(evaluation: Evaluation) -> dict[str, Callable[[], pd.DataFrame]]:
    builders = {
        "fold_predictions": _build_fold_prediction_table,
        "folds": _build_fold_table,
        "patterns": _build_pattern_table,
        "learning_curve": _build_learning_curve_table,
    }
    if not evaluation.site_obstacle:
        builders["sites"] = _build_site_table
    if _has_networks(evaluation):
        builders["network_patterns"] = _build_network_pattern_table
    return {name: partial(build, evaluation) for name, build in builders.items()}


def build_figure_factories(evaluation: Evaluation) -> dict[str, Callable[[], Figure]]:
    builders = {"learning_curve": _plot_learning_curve, "top_patterns": _plot_top_patterns}
    if _has_edges(evaluation):
        builders["pattern_matrix"] = _plot_pattern_matrix
        if "x" in evaluation.problem.study.regions:
            builders["pattern_brain"] = _plot_pattern_brain
    if _has_networks(evaluation):
        builders["network_patterns"] = _plot_network_patterns
    if not evaluation.site_obstacle:
        builders["sites"] = _plot_sites
    if evaluation.permutation_test:
        builders["null"] = _plot_null
    return {name: partial(build, evaluation) for name, build in builders.items()}


def build_interval_columns(metrics: Metrics, names: Iterable[str]) -> dict[str, float]:
    """Return the columns NAME, NAME_low and NAME_high for each of `names` in `metrics`."""
    columns: dict[str, float] = {}
    for name in filter(metrics.__contains__, names):
        low, high = metrics[name].interval
        columns |= {name: metrics[name].value, f"{name}_low": low, f"{name}_high": high}
    return columns


def build_scan_table(sample: Sample, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return `columns` by scan, followed by the person and site where the study has them."""
    table = pd.DataFrame(columns, sample.scans.rename("scan"))
    for name, variable in ("person", sample.person), ("site", sample.site):
        if variable:
            table[name] = np.array([*variable.names, None])[variable.codes]
    return table


def build_prediction_table(design: Design, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    """Return the scan table with the fold in which each repeat tested each scan."""
    table = build_scan_table(design.test_sample, columns)
    if design.split == "holdout":
        return table
    return table.assign(**{f"fold_{n}": row + 1 for n, row in enumerate(design.assignment, 1)})


def build_metric_table(
    evaluation: Evaluation, baselines: dict[str, Metrics | None]
) -> pd.DataFrame:
    adjusted, unadjusted = evaluation.adjusted, evaluation.unadjusted
    others = baselines | {
        "Adjusted": adjusted.metrics if adjusted else None,
        "Unadjusted": unadjusted.metrics if unadjusted else None,
    }
    return build_metric_rows(evaluation.metrics, others)


def build_metric_rows(metrics: Metrics, others: dict[str, Metrics | None]) -> pd.DataFrame:
    rows = {}
    for name in filter(metrics.__contains__, text.METRIC_TITLES):
        low, high = metrics[name].interval
        row = {"Score": metrics[name].value, "95% low": low, "95% high": high}
        row |= {title: other[name].value for title, other in others.items() if other}
        rows[text.METRIC_TITLES[name]] = row
    return pd.DataFrame.from_dict(rows, "index").rename_axis("Metric")


def _build_fold_prediction_table(evaluation: Evaluation) -> pd.DataFrame:
    """Return one row for each scan in each repeat."""
    design, tables = evaluation.design, []
    for repeat, scores in enumerate(evaluation.result.scores):
        folds = design.assignment[repeat, design.test_rows] + 1
        columns = {"repeat": np.full(len(folds), repeat + 1), "fold": folds}
        if design.is_regression:
            columns |= {"true": scores[:, TRUE], "predicted": scores[:, PREDICTED]}
        else:
            names = np.array(design.class_names)
            columns |= {"true": names[design.test_targets], "predicted": names[scores.argmax(1)]}
            columns |= {f"score_{name}": scores[:, code] for code, name in enumerate(names)}
        tables.append(build_scan_table(design.test_sample, columns))
    return pd.concat(tables).reset_index()


def _build_fold_table(evaluation: Evaluation) -> pd.DataFrame:
    result = evaluation.result
    folds = evaluation.design.folds[: len(result.feature_counts)]  # fewer in a partial result
    rows = [(fold.repeat + 1, fold.number + 1, len(fold.train), len(fold.test)) for fold in folds]
    table = pd.DataFrame(rows, columns=["repeat", "fold", "n_train", "n_test"])
    table["n_features"] = result.feature_counts
    if evaluation.learner.name == "svm":
        table["cost"] = result.hyperparameters
    elif evaluation.learner.name == "ridge":
        is_regression = evaluation.design.is_regression
        table["penalty"] = result.hyperparameters if is_regression else 1 / result.hyperparameters
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="model"))


def _build_site_table(evaluation: Evaluation) -> pd.DataFrame:
    pooled = build_interval_columns(evaluation.across_sites.metrics, MAIN_METRICS)
    rows = [
        {"site": score.site, "n_scans": score.n_scans, "note": score.limitation}
        | build_interval_columns(score.metrics, MAIN_METRICS)
        for score in evaluation.site_scores
    ]
    rows.append(
        {"site": "All sites", "n_scans": len(evaluation.design.targets), "note": ""} | pooled
    )
    return pd.DataFrame(rows, columns=["site", "n_scans", *pooled, "note"]).set_index("site")


def _build_learning_curve_table(evaluation: Evaluation) -> pd.DataFrame:
    rows = []
    for point in evaluation.learning_curve:
        people = point.design.sample.people
        n_people = np.mean([len(np.unique(people[fold.train])) for fold in point.design.folds])
        row = {"training_fraction": point.design.training_fraction, "n_train": round(n_people)}
        rows.append(row | build_interval_columns(point.metrics, MAIN_METRICS))
    return pd.DataFrame(rows).set_index("training_fraction")


def _has_edges(evaluation: Evaluation) -> bool:
    problem = evaluation.problem
    return has_edges(problem.study, problem.measure, problem.parameters.level)


def _has_networks(evaluation: Evaluation) -> bool:
    regions = evaluation.problem.study.regions
    return _has_edges(evaluation) and "network" in regions and regions["network"].notna().any()


def _build_pattern_table(evaluation: Evaluation) -> pd.DataFrame:
    """Return every feature's pattern, the largest in size first."""
    problem, table = evaluation.problem, evaluation.patterns.summarise_folds()
    names = get_feature_names(
        problem.study, problem.measure, problem.columns, problem.parameters.level
    )
    table.index = pd.Index(names, name="feature")
    return table.sort_values("pattern", key=abs, ascending=False)


def _build_network_pattern_table(evaluation: Evaluation) -> pd.DataFrame:
    problem = evaluation.problem
    codes, names = pd.factorize(problem.study.regions["network"].fillna("Other"))
    first, second = np.sort(
        [codes[ends[problem.columns]] for ends in get_edge_regions(len(codes))], axis=0
    )
    groups = first * len(names) + second
    pairs, counts = np.unique(groups, return_counts=True)
    table = evaluation.patterns.average_groups(groups).summarise_folds().assign(n_edges=counts)
    levels = [names[pairs // len(names)], names[pairs % len(names)]]
    return table.set_axis(pd.MultiIndex.from_arrays(levels, names=["network_1", "network_2"]))


def _get_pattern_title(evaluation: Evaluation) -> str:
    design = evaluation.design
    if design.is_regression:
        return f"Pattern (+ rises with {design.label.column})"
    return f"Pattern (+ higher in {design.format_class(evaluation.positive)})"


def _plot_top_patterns(evaluation: Evaluation) -> Figure:
    table = _build_pattern_table(evaluation).head(MAX_DRAWN_FEATURES)
    return prediction_figures.plot_top_patterns(table, _get_pattern_title(evaluation))


def _plot_pattern_matrix(evaluation: Evaluation) -> Figure:
    regions = evaluation.problem.study.regions
    edges = np.full(len(regions) * (len(regions) - 1) // 2, np.nan)
    edges[evaluation.problem.columns] = evaluation.patterns.values.mean(axis=0)
    return plot_edge_matrix(edges, regions, "Pattern")


def _plot_pattern_brain(evaluation: Evaluation) -> Figure:
    regions, patterns = evaluation.problem.study.regions, evaluation.patterns.values.mean(axis=0)
    largest = np.argsort(-abs(patterns))[:MAX_DRAWN_EDGES]
    columns = evaluation.problem.columns[largest]
    first, second = (ends[columns] for ends in get_edge_regions(len(regions)))
    title = _get_pattern_title(evaluation)
    return plot_glass_brain(regions, first, second, patterns[largest], title)


def _plot_network_patterns(evaluation: Evaluation) -> Figure:
    table, limit = _build_network_pattern_table(evaluation), prediction_figures.STABLE_Z
    marks = ["•" if abs(z) >= limit else "" for z in table["z"]]
    return plot_network_matrix(table["pattern"], marks, "Pattern", f"• |z| ≥ {limit} over folds")


def _plot_learning_curve(evaluation: Evaluation) -> Figure:
    design, table = evaluation.design, _build_learning_curve_table(evaluation)
    values = table[[design.metric, f"{design.metric}_low", f"{design.metric}_high"]].to_numpy()
    title = text.METRIC_TITLES[design.metric]
    sizes = table["n_train"].to_numpy()
    return prediction_figures.plot_learning_curve(sizes, values, title, design.chance)


def _plot_sites(evaluation: Evaluation) -> Figure:
    design = evaluation.design
    scores: list[figures.ScoreInterval] = []
    for site, row in _build_site_table(evaluation).iterrows():
        details = "; ".join(filter(None, [f"{row['n_scans']:,}", row["note"]]))
        value, low, high = (row[f"{design.metric}{suffix}"] for suffix in ("", "_low", "_high"))
        colour = figures.NESTED_COLOUR if len(scores) == len(evaluation.site_scores) else GREY
        scores.append(figures.ScoreInterval(f"{site} ({details})", value, low, high, colour))
    title = f"{text.METRIC_TITLES[design.metric]} on the site left out"
    return figures.plot_score_intervals(scores, title, design.chance)


def _plot_null(evaluation: Evaluation) -> Figure:
    test, title = evaluation.permutation_test, text.METRIC_TITLES[evaluation.design.metric]
    assert test is not None
    return figures.plot_permutation_null(test.null, test.observed, title, format_p_value(test.p))
