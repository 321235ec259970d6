from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from fcdash.methods.clustering.scores import (
    compute_ari,
    compute_ari_from_tables,
    compute_contingency_table,
    compute_purities,
    compute_purity,
)

codes = st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), max_size=30).map(
    lambda pairs: np.array([(0, 0), *pairs]).T
)


@given(codes)
def test_ari_equals_scikit_learn_on_the_labelled_scans(pair):
    groups, clusters = pair
    expected = adjusted_rand_score(groups[groups >= 0], clusters[groups >= 0])
    assert compute_ari(groups, clusters) == pytest.approx(expected, abs=1e-12)


@given(codes)
def test_purity_is_that_of_the_best_of_all_matchings(pair):
    groups, clusters = pair[:, pair[0] >= 0]
    best = max(np.mean(np.array(match)[groups] == clusters) for match in permutations(range(4)))
    assert compute_purity(*pair).overall == pytest.approx(best)


def test_outliers_count_as_wrong_and_unlabelled_scans_not_at_all():
    purity = compute_purity(np.array([0, 0, 0, 1, 1, 2, -1]), np.array([1, 1, -1, 0, 0, 0, 1]))
    assert purity.overall == 4 / 6
    assert purity.per_group.tolist() == [2 / 3, 1, 0]
    assert purity.matching.tolist() == [1, 0, -1]
    assert purity.table.tolist() == [[0, 2, 1], [2, 0, 0], [1, 0, 0]]


def test_all_outliers_score_zero_and_no_labels_give_no_score():
    unassigned, assigned = np.full(4, -1), np.array([0, 0, 1, 1])
    assert compute_purity(assigned, unassigned).overall == 0
    assert np.isnan(
        [compute_purity(unassigned, assigned).overall, compute_ari(unassigned, assigned)]
    ).all()


def test_a_stack_scores_as_its_rows_do():
    rng = np.random.default_rng(0)
    stack, clusters = rng.integers(-1, 4, (20, 50)), rng.integers(-1, 3, 50)
    assert compute_purities(stack, clusters).tolist() == [
        compute_purity(row, clusters).overall for row in stack
    ]
    assert compute_ari_from_tables(compute_contingency_table(stack, clusters)).tolist() == [
        compute_ari(r, clusters) for r in stack
    ]
