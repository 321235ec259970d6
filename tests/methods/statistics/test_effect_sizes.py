import numpy as np
import pytest
from scipy.stats import ttest_ind

from fcdash.methods.statistics.effect_sizes import compute_cohens_d, correlate_columns

VALUES = 1000 + np.random.default_rng(0).standard_normal((40, 6))
LABELS = np.repeat([0, 1, 2, -1], [5, 10, 15, 10])


@pytest.mark.parametrize("is_reference", [None, LABELS < 0])
def test_cohens_d_is_the_rescaled_t_statistic(is_reference):
    for cluster, actual in enumerate(compute_cohens_d(VALUES, LABELS, is_reference)):
        others = (cluster != LABELS) & (LABELS >= 0) if is_reference is None else is_reference
        first, second = VALUES[cluster == LABELS], VALUES[others]
        scale = np.sqrt(1 / len(first) + 1 / len(second))
        np.testing.assert_allclose(actual, ttest_ind(first, second).statistic * scale)


def test_features_without_variance_within_groups_have_no_effect_size():
    values = np.column_stack([np.full(6, 0.1), np.repeat([0.1, 0.7], 3)])
    assert np.isnan(compute_cohens_d(values, np.repeat([0, 1], 3))).all()


def test_correlations_equal_numpy():
    actual = correlate_columns(VALUES[:, :2], np.column_stack([VALUES, np.full(40, 0.1)]))
    np.testing.assert_allclose(actual[:, :-1], np.corrcoef(VALUES.T)[:2])
    assert np.isnan(actual[:, -1]).all()
