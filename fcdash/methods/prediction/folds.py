"""Cross-validation folds that never split an independent unit (a person or a family).

Labels, units and sites are integer codes, one per scan. An assignment is an integer array of shape
(n_repeats, n_scans) that gives the fold in which each scan is tested.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcdash.errors import InputError, Keyword
from fcdash.formatting import format_count, format_list

MIN_UNITS_PER_CLASS = 3  # one to test, and two for the inner loop to split
N_INNER_FOLDS = 3


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    train: np.ndarray  # row indices
    test: np.ndarray


def compute_class_membership(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return whether each unit has a scan of each class.

    Parameters
    ----------
    labels, units : ndarray of shape (n_scans,)

    Returns
    -------
    ndarray of bool, shape (n_units, n_classes)
    """
    membership = np.zeros((units.max() + 1, labels.max() + 1), dtype=bool)
    membership[units, labels] = True
    return membership


def find_rarest_classes(membership: np.ndarray) -> np.ndarray:
    """Return each unit's stratum: the rarest of its classes in `compute_class_membership`."""
    return np.where(membership, membership.sum(axis=0), np.inf).argmin(axis=1)


def check_classes(labels: np.ndarray, units: np.ndarray, names: Sequence[str]) -> None:
    """Raise InputError unless there are two or more classes of `MIN_UNITS_PER_CLASS` units.

    Parameters
    ----------
    labels, units : ndarray of shape (n_scans,)
    names : sequence of str
        The name of each label code.
    """
    if len(names) < 2:
        raise InputError(
            t"Every scan is {names[0]!r}, and classification needs two classes. "
            t"Choose another {Keyword('label')}."
        )
    sizes = compute_class_membership(labels, units).sum(axis=0)
    small_classes = [
        f"{name!r} has {size}"
        for name, size in zip(names, sizes, strict=True)
        if size < MIN_UNITS_PER_CLASS
    ]
    if small_classes:
        raise InputError(
            t"Every class needs at least {MIN_UNITS_PER_CLASS} unrelated participants: "
            t"{format_list(small_classes)}. Exclude those scans, or choose another "
            t"{Keyword('label')}."
        )


def assign_stratified_folds(
    labels: np.ndarray,
    units: np.ndarray,
    n_folds: int = 10,
    n_repeats: int = 1,
    seed: int | Sequence[int] = 0,
    sites: np.ndarray | None = None,
) -> np.ndarray:
    """Assign units to folds at random, stratified by class and, within a class, by site.

    Parameters
    ----------
    labels, units : ndarray of shape (n_scans,)
        A unit with scans of several classes counts for the rarest of them.
    n_folds : int
        Reduced to the number of units in the smallest class, but not below 2.
    n_repeats : int
    seed : int or sequence of int
    sites : ndarray of shape (n_scans,), optional

    Returns
    -------
    ndarray of shape (n_repeats, n_scans)
    """
    _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
    membership = compute_class_membership(np.unique(labels, return_inverse=True)[1], units)
    n_units, n_folds = len(membership), max(2, min(n_folds, membership.sum(axis=0).min()))
    strata = find_rarest_classes(membership)
    unit_sites = np.zeros_like(strata) if sites is None else sites[first_rows]
    rng = np.random.default_rng(seed)
    assignment = np.empty((n_repeats, n_units), dtype=int)
    for unit_folds in assignment:
        site_ranks = rng.permutation(max(unit_sites.max(), 0) + 1)[unit_sites]
        unit_order = np.lexsort((rng.random(n_units), site_ranks, strata))
        unit_folds[unit_order] = np.arange(n_units) % n_folds
    return assignment[:, units]


def assign_predefined_folds(folds: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Convert the user's folds to an assignment, and raise InputError if they split a unit.

    Parameters
    ----------
    folds, units : ndarray of shape (n_scans,)

    Returns
    -------
    ndarray of shape (1, n_scans)
    """
    names, codes = np.unique(folds, return_inverse=True)
    if len(names) < 2:
        raise InputError(t"{Keyword('folds')} puts every scan in one fold. Give at least two.")
    if n_split := (compute_class_membership(codes, units).sum(axis=1) > 1).sum():
        split_units = format_count(n_split, "person or family", "people or families")
        raise InputError(
            t"{Keyword('folds')} splits the scans of {split_units} between training and test. "
            t"Keep related scans in one fold."
        )
    return codes[np.newaxis]


def build_folds(assignment: np.ndarray, units: np.ndarray) -> list[Fold]:
    """List every fold of every repeat. No unit with a test scan is in the training set.

    Parameters
    ----------
    assignment : ndarray of shape (n_repeats, n_scans)
        Site codes give leave-one-site-out.
    units : ndarray of shape (n_scans,)

    Returns
    -------
    list of Fold
    """
    folds = []
    for repeat, scan_folds in enumerate(assignment):
        for number in np.unique(scan_folds):
            test = np.flatnonzero(scan_folds == number)
            train = np.flatnonzero(~np.isin(units, units[test]))
            folds.append(Fold(repeat, int(number), train, test))
    return folds


def build_inner_folds(labels: np.ndarray, units: np.ndarray, seed: int) -> list[Fold]:
    """List the folds that tune a classifier, without any whose training set lacks a class.

    Parameters
    ----------
    labels, units : ndarray of shape (n_train,)
    seed : int

    Returns
    -------
    list of Fold
        Their indices refer to `labels`.
    """
    folds = build_folds(assign_stratified_folds(labels, units, N_INNER_FOLDS, seed=seed), units)
    n_classes = max(labels.max() + 1, 2)
    return [fold for fold in folds if len(np.unique(labels[fold.train])) == n_classes]


def subsample_fold(
    fold: Fold, strata: np.ndarray, units: np.ndarray, fraction: float, seed: int
) -> Fold:
    """Keep a `fraction` of the training units of each stratum, and at least two.

    Parameters
    ----------
    fold : Fold
    strata, units : ndarray of shape (n_scans,)
    fraction : float
        With one seed, smaller fractions are subsets of larger ones.
    seed : int

    Returns
    -------
    Fold
    """
    rng = np.random.default_rng([seed, 2, fold.repeat, abs(fold.number)])
    unit_strata = find_rarest_classes(compute_class_membership(strata, units))
    train_units = rng.permutation(np.unique(units[fold.train]))
    kept_units = []
    for stratum in np.unique(unit_strata[train_units]):
        members = train_units[unit_strata[train_units] == stratum]
        kept_units.extend(members[: max(2, round(fraction * len(members)))])
    return replace(fold, train=fold.train[np.isin(units[fold.train], kept_units)])


def pool_scores(folds: Sequence[Fold], fold_scores: Iterable[np.ndarray]) -> np.ndarray:
    """Collect each scan's scores from the fold that tested it.

    Parameters
    ----------
    folds : sequence of Fold
    fold_scores : iterable of ndarray of shape (n_test, n_outputs)

    Returns
    -------
    ndarray of shape (n_repeats, n_tested_scans, n_outputs)
    """
    order = np.lexsort(
        (
            np.concatenate([fold.test for fold in folds]),
            np.concatenate([np.full(len(fold.test), fold.repeat) for fold in folds]),
        )
    )
    scores = np.concatenate(list(fold_scores))[order]
    return scores.reshape(folds[-1].repeat + 1, -1, scores.shape[1])
