import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcdash.errors import InputError
from fcdash.methods.prediction.folds import (
    assign_predefined_folds,
    assign_stratified_folds,
    build_folds,
    check_classes,
)


@given(st.lists(st.integers(3, 25), min_size=2, max_size=4), st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_people_whole_and_classes_even(sizes, n_folds, seed):
    rng = np.random.default_rng(seed)
    unit_labels = np.repeat(np.arange(len(sizes)), sizes)
    units = rng.permutation(
        np.repeat(np.arange(len(unit_labels)), rng.integers(1, 4, len(unit_labels)))
    )
    assignment = assign_stratified_folds(
        unit_labels[units], units, n_folds, 2, seed, sites=units % 3
    )
    folds = build_folds(assignment, units)
    assert len(folds) == 2 * min(n_folds, *sizes)
    for fold in folds:
        assert not set(units[fold.train]) & set(units[fold.test])
        assert sorted([*fold.train, *fold.test]) == list(range(len(units)))
    tested = np.array([np.bincount(unit_labels[np.unique(units[fold.test])]) for fold in folds])
    assert np.ptp(tested, axis=0).max() <= 1


def test_sites_are_spread_over_the_folds():
    scans = np.arange(60)
    labels, sites = scans % 2, scans % 3
    for fold in build_folds(assign_stratified_folds(labels, scans, 10, 3, sites=sites), scans):
        assert sorted(labels[fold.test] * 3 + sites[fold.test]) == list(range(6))


def test_repeats_differ_and_the_seed_fixes_them():
    scans = np.arange(40)
    first, second = assign_stratified_folds(scans % 2, scans, 5, 2, seed=1)
    assert (first != second).any()
    assert (assign_stratified_folds(scans % 2, scans, 5, 2, seed=1) == [first, second]).all()


def test_a_label_that_varies_within_people_reaches_every_fold():
    units, labels = np.repeat(np.arange(8), 3), np.tile(np.arange(3), 8)
    folds = build_folds(assign_stratified_folds(labels, units), units)
    assert [sorted(labels[fold.test]) for fold in folds] == [[0, 1, 2]] * 8


def test_participants_scanned_at_the_test_site_leave_the_training_set():
    units, sites = np.array([0, 1, 2, 2, 3]), np.array([0, 0, 0, 1, 1])
    folds = build_folds(sites[np.newaxis], units)
    assert [(f.train.tolist(), f.test.tolist()) for f in folds] == [
        ([4], [0, 1, 2]),
        ([0, 1], [3, 4]),
    ]


def test_predefined_folds_are_kept_unless_they_split_a_person():
    folds = np.array(["b", "a", "b", "a"])
    assert assign_predefined_folds(folds, np.arange(4)).tolist() == [[1, 0, 1, 0]]
    with pytest.raises(InputError, match="splits the scans of 1 person"):
        assign_predefined_folds(folds, np.array([0, 0, 1, 2]))
    with pytest.raises(InputError, match="at least two"):
        assign_predefined_folds(np.zeros(4), np.arange(4))


def test_classes_that_cannot_be_scored_are_named():
    with pytest.raises(InputError, match="Every scan is 'AD'"):
        check_classes(np.zeros(5, int), np.arange(5), ["AD"])
    with pytest.raises(InputError, match=r"at least 3 unrelated.*'NC' has 2"):
        check_classes(np.repeat([0, 1], 3), np.array([0, 1, 2, 3, 4, 4]), ["AD", "NC"])
