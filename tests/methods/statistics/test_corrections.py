import numpy as np
import pytest
from scipy.stats import false_discovery_control
from statsmodels.stats.multitest import multipletests

from fcdash.methods.statistics.corrections import correct_fdr, correct_holm


@pytest.mark.parametrize("seed", range(3))
def test_q_values_equal_scipys_with_ties_and_missing_tests(seed):
    p = np.random.default_rng(seed).beta(0.3, 1, 200).round(3)
    np.testing.assert_allclose(correct_fdr(p), false_discovery_control(p))
    p[::7] = np.nan
    expected = np.where(np.isnan(p), np.nan, false_discovery_control(np.nan_to_num(p, nan=1)))
    np.testing.assert_allclose(correct_fdr(p), expected)


def test_holm_equals_statsmodels():
    p = np.array([0.04, 0.001, 0.5, 0.03, 0.03])
    np.testing.assert_allclose(correct_holm(p), multipletests(p, method="holm")[1])
