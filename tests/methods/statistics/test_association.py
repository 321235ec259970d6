import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from fcdash.methods.statistics.association import compute_explained_fraction, compute_independence_p


@pytest.mark.parametrize("is_categorical", [False, True])
def test_equals_adjusted_r_squared(is_categorical):
    rng = np.random.default_rng(0)
    groups = rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1])
    values = groups + rng.normal(size=60)
    if is_categorical:
        values = (values > 1).astype(int)
    expected = smf.ols("y ~ C(g)", pd.DataFrame({"y": values, "g": groups})).fit().rsquared_adj
    assert compute_explained_fraction(values, groups) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_independence_p_equals_scipy(seed):
    rng = np.random.default_rng(seed)
    groups, codes = rng.choice([0, 2, 3], 80, p=[0.6, 0.3, 0.1]), rng.choice([-1, 0, 1, 4, 7], 80)
    known_groups, known_codes = groups[codes >= 0], codes[codes >= 0]
    table = stats.contingency.crosstab(known_codes, known_groups).count
    chi_squared = stats.chi2_contingency(table, correction=False)
    kruskal = stats.kruskal(*(known_codes[known_groups == group] for group in (0, 2, 3)))
    assert compute_independence_p(codes, groups, False) == pytest.approx(chi_squared.pvalue)
    assert compute_independence_p(codes, groups, True) == pytest.approx(kruskal.pvalue)
    assert compute_independence_p(np.full(80, -1), groups, True) == 1
