"""Static connectivity, all states and the best subset of states, scored on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from fcdash.analyses.classify_states.parameters import SubsetParameters
from fcdash.analyses.classify_states.search import (
    OrderSearch,
    cross_validate_state_metrics,
    cross_validate_static,
    search_designs,
)
from fcdash.analyses.prediction.confounds import find_confounds
from fcdash.analyses.prediction.design import Design
from fcdash.analyses.prediction.parameters import SplitParameters
from fcdash.analyses.prediction.splitting import build_design
from fcdash.errors import InputError, Keyword, ParameterError
from fcdash.features.states.windows import WindowedScans, find_windowed_scans
from fcdash.methods.prediction.folds import compute_class_membership, pool_scores
from fcdash.methods.prediction.metrics import Metrics, estimate_metrics
from fcdash.study.model import Study

MAX_GROUPS = 6
SAMPLE_BYTES = 2e8  # the memory for windows, which every fold clusters again
N_PERMUTATIONS = 3  # each repeats every k-means
ALL_SIZES, FULL_SIZE = slice(None), slice(-1, None)
# The protocols' names in the tables.
NON_NESTED, PERMUTED = "as published", "as published, shuffled labels"


@dataclass(frozen=True)
class SubsetSearch:
    """One labelling's searches at every order."""

    design: Design
    orders: list[OrderSearch]

    def select_scores(self, orders: slice, sizes: slice, is_nested: bool = True) -> np.ndarray:
        """Return repeats x scans x classes, from each fold's best order and size.

        The best is that of the inner loop, or for the non-nested protocol of the test scans.
        """
        candidates = [
            (s.merits, s.scores) if is_nested else (s.non_nested_merits, s.non_nested_scores)
            for s in self.orders[orders]
        ]
        fold_scores = []
        for index in range(len(self.design.folds)):
            merits = np.concatenate([merits[index, sizes] for merits, _ in candidates])
            scores = np.concatenate([scores[index][sizes] for _, scores in candidates])
            fold_scores.append(scores[merits.argmax()])
        return pool_scores(self.design.folds, fold_scores)


@dataclass(frozen=True)
class StateClassification:
    parameters: SubsetParameters
    scans: WindowedScans
    search: SubsetSearch
    permuted_searches: list[SubsetSearch]
    metrics: dict[str, Metrics]  # of "subset", "all_states" and "static"
    scores: pd.DataFrame  # order, features, repeat, accuracy and balanced_accuracy

    @property
    def design(self) -> Design:
        return self.search.design

    @property
    def majority_accuracy(self) -> float:
        return np.bincount(self.design.targets).max() / len(self.design.targets)

    def compute_size_curves(self, order_index: int) -> dict[str, np.ndarray]:
        """Return each protocol's mean balanced accuracy at every subset size of one order."""
        n_sizes = self.search.orders[order_index].merits.shape[1]
        by_size = [
            _score_protocols(self.search, self.permuted_searches, order_index, slice(i, i + 1))
            for i in range(n_sizes)
        ]
        return {name: np.array([row[name][:, 1].mean() for row in by_size]) for name in by_size[0]}


def prepare_scans(study: Study, parameters: SubsetParameters) -> tuple[WindowedScans, Design]:
    """Return the labelled scans that have enough windows, and their folds."""
    scans = find_windowed_scans(study, parameters)
    split = parameters.select_fields(SplitParameters)
    design = build_design(study, scans.scan_sample, split, parameters.covariates or ("none",))
    is_automatic = parameters.covariates is None and not design.is_determined_by_site
    if is_automatic and (confounds := [variable.column for variable in find_confounds(design)]):
        design = build_design(study, scans.scan_sample, split, confounds)
    _check_design(design)
    return replace(scans.take(design.sample), max_sample_bytes=SAMPLE_BYTES), design


def compute_static_scores(study: Study, design: Design, orders: Sequence[int]) -> pd.DataFrame:
    """Return the static rows of `StateClassification.scores`, which precede the search."""
    accuracies = _compute_accuracies(design, cross_validate_static(study, design))
    return _build_score_table({order: {"static": accuracies} for order in orders})


def compute_state_classification(
    study: Study, scans: WindowedScans, design: Design, parameters: SubsetParameters
) -> StateClassification:
    orders = parameters.orders
    designs = [design, *_permute_design(design)]
    search, *permuted = map(
        SubsetSearch, designs, search_designs(scans, designs, orders), strict=True
    )
    static = cross_validate_static(study, design)
    state_metrics = []
    if parameters.state_metrics:
        state_metrics = cross_validate_state_metrics(scans, design, orders)

    by_order = {}
    for index, order in enumerate(orders):
        all_states = search.select_scores(slice(index, index + 1), FULL_SIZE)
        accuracies = {
            "static": _compute_accuracies(design, static),
            "all states": _compute_accuracies(design, all_states),
        }
        protocols = _score_protocols(search, permuted, index, ALL_SIZES)
        accuracies["best subset"] = protocols.pop("best subset")
        if state_metrics:
            accuracies["state metrics"] = _compute_accuracies(design, state_metrics[index])
        by_order[order] = accuracies | protocols
    nested_scores = {
        "subset": search.select_scores(slice(None), ALL_SIZES),
        "all_states": search.select_scores(slice(None), FULL_SIZE),
        "static": static,
    }
    metrics = {
        name: estimate_metrics(design.targets, scores, design.sample.units, seed=design.seed)
        for name, scores in nested_scores.items()
    }
    table = _build_score_table(by_order)
    return StateClassification(parameters, scans, search, permuted, metrics, table)


def _build_score_table(by_order: dict[int, dict[str, np.ndarray]]) -> pd.DataFrame:
    rows = [
        (order, features, repeat, *pair)
        for order, accuracies in by_order.items()
        for features, values in accuracies.items()
        for repeat, pair in enumerate(values, 1)
    ]
    return pd.DataFrame(
        rows, columns=["order", "features", "repeat", "accuracy", "balanced_accuracy"]
    )


def _score_protocols(
    search: SubsetSearch, permuted: Sequence[SubsetSearch], order_index: int, sizes: slice
) -> dict[str, np.ndarray]:
    order = slice(order_index, order_index + 1)

    def score_non_nested(run: SubsetSearch) -> np.ndarray:
        return _compute_accuracies(run.design, run.select_scores(order, sizes, is_nested=False))

    return {
        "best subset": _compute_accuracies(search.design, search.select_scores(order, sizes)),
        NON_NESTED: score_non_nested(search),
        PERMUTED: np.vstack([*map(score_non_nested, permuted)]),
    }


def _compute_accuracies(design: Design, scores: np.ndarray) -> np.ndarray:
    """Return each repeat's accuracy and balanced accuracy, as repeats x 2."""
    is_correct = scores.argmax(axis=-1) == design.targets
    weights = 1 / np.bincount(design.targets)[design.targets]
    return np.column_stack([is_correct.mean(axis=1), is_correct @ weights / weights.sum()])


def _check_design(design: Design) -> None:
    if design.split == "holdout":
        raise InputError(
            t"The subset search has no hold-out test; give {Keyword('folds')} to rotate."
        )
    if design.n_classes > MAX_GROUPS:
        reason = f"it has {design.n_classes} groups, and the search takes at most {MAX_GROUPS}."
        raise ParameterError("label", design.label.column, reason)
    if not _is_trainable(design):
        raise InputError(
            t"Choosing a subset needs two participants of each class in every training set. "
            t"Raise {Keyword('folds')}, or exclude the smallest class."
        )


def _is_trainable(design: Design) -> bool:
    """Return whether every training set has the two units per class that its inner loop needs."""
    memberships = (
        compute_class_membership(design.targets[fold.train], design.sample.units[fold.train])
        for fold in design.folds
    )
    return all((units.sum(axis=0) >= 2).sum() == design.n_classes for units in memberships)


def _permute_design(design: Design) -> list[Design]:
    """Return `N_PERMUTATIONS` trainable designs with permuted labels, of one repeat each."""
    rng = np.random.default_rng(design.seed)
    permutations = design.sample.permute(design.targets, 10 * N_PERMUTATIONS, rng)
    designs = (design.replace_targets(targets, n_repeats=1) for targets in permutations)
    return list(islice(filter(_is_trainable, designs), N_PERMUTATIONS))
