import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import fdrcorrection

from fcdash.methods.statistics.glm import LinearModel, compute_effect_sizes, compute_intervals


def simulate_design(seed, n_tested=1, n_rows=30):
    rng = np.random.default_rng(seed)
    nuisance = rng.normal(50, 10, (n_rows, 3))
    tested = rng.normal(size=(n_rows, n_tested)) + 0.05 * nuisance[:, :1]
    return rng.normal(size=(n_rows, 6)) + 0.3 * tested[:, :1], tested, nuisance


def fit_statsmodels(values, tested, nuisance):
    return OLS(values, np.column_stack([tested, nuisance, np.ones(len(values))])).fit()


@given(st.integers(0, 999))
def test_coefficient_t_and_interval_equal_statsmodels(seed):
    values, tested, nuisance = simulate_design(seed)
    fit = LinearModel(tested, nuisance).fit(values)
    expected = fit_statsmodels(values[:, 2], tested, nuisance)
    assert_allclose([fit.t[2], fit.p[2]], [expected.tvalues[0], expected.pvalues[0]])
    assert_allclose(compute_intervals(fit)[:, 2], [expected.params[0], *expected.conf_int()[0]])
    assert fit.df_error == expected.df_resid
    assert_allclose(fit.q, fdrcorrection(fit.p)[1])


@given(st.integers(0, 999), st.integers(2, 4))
def test_f_equals_statsmodels(seed, n_tested):
    values, tested, nuisance = simulate_design(seed, n_tested)
    fit = LinearModel(tested, nuisance).fit(values)
    full, reduced = (fit_statsmodels(values[:, 0], x, nuisance) for x in (tested, tested[:, :0]))
    assert_allclose((fit.f[0], fit.p[0], fit.df_label), full.compare_f_test(reduced))
    assert fit.effect[0] == pytest.approx(1 - full.ssr / reduced.ssr)


def test_constant_redundant_and_huge_nuisance_columns_change_nothing():
    values, tested, nuisance = simulate_design(0)
    padded = np.column_stack([nuisance * 1e9, nuisance, np.full(30, 0.1)])
    expected = fit_statsmodels(values[:, 0], tested, nuisance).pvalues[0]
    assert LinearModel(tested * 1e-9, padded).fit(values).p[0] == pytest.approx(expected)


@pytest.mark.parametrize("clusters", [None, np.arange(30) // 2])
def test_features_without_error_have_p_of_one_or_zero(clusters):
    _, tested, nuisance = simulate_design(0)
    values = np.column_stack([np.full(30, 0.3), 3 * nuisance[:, 0], tested])
    assert_allclose(LinearModel(tested, nuisance, clusters).fit(values).p, [1, 1, 0], atol=1e-12)


def test_effect_sizes_are_cohens_d_and_the_partial_correlation():
    values, tested, nuisance = simulate_design(0, n_rows=400)
    first, second = values[::2], values[1::2]
    fit = LinearModel((np.arange(400) % 2 == 0)[:, None] * 1.0, nuisance[:, :0]).fit(values)
    d = (first.mean(0) - second.mean(0)) / np.sqrt(
        (first.var(0, ddof=1) + second.var(0, ddof=1)) / 2
    )
    margin = 1.96 * np.sqrt(2 / 200 + d**2 / (2 * 398))
    assert_allclose(compute_effect_sizes(fit, is_slope=False), [d, d - margin, d + margin])

    x, y = (fit_statsmodels(v, tested[:, :0], nuisance).resid for v in (tested[:, 0], values[:, 0]))
    expected = stats.pearsonr(x, y)
    r, *limits = compute_effect_sizes(LinearModel(tested, nuisance).fit(values), is_slope=True)[
        :, 0
    ]
    assert r == pytest.approx(expected.statistic)
    assert_allclose(limits, expected.confidence_interval(), atol=0.01)


@given(st.integers(0, 999))
def test_clustered_test_equals_the_definition_of_cr2(seed):
    values, tested, nuisance = simulate_design(seed)
    clusters = np.random.default_rng(seed).permutation(np.r_[:12, :12, :6])
    fit = LinearModel(tested, nuisance, clusters).fit(values)

    design = np.column_stack([tested, nuisance, np.ones(30)])
    estimator = np.linalg.pinv(design)
    annihilator = np.eye(30) - design @ estimator
    scores = []
    for rows in np.arange(12)[:, None] == clusters:
        adjustment = linalg.inv(linalg.sqrtm(annihilator[np.ix_(rows, rows)]))
        scores.append(estimator[0, rows] @ adjustment @ annihilator[rows])
    scores = np.array(scores)
    eigenvalues = np.linalg.eigvalsh(scores @ scores.T)
    assert_allclose(fit.t, estimator[0] @ values / np.linalg.norm(scores @ values, axis=0))
    assert fit.df_error == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())


def test_paired_design_and_its_sign_flips_equal_the_paired_t_test():
    rng = np.random.default_rng(0)
    values, people = rng.normal(size=(20, 5)), np.arange(20) // 2
    model = LinearModel((np.arange(20) % 2)[:, None] * 1.0, rng.random((10, 2))[people], people)
    fit, expected = model.fit(values), stats.ttest_rel(values[1::2], values[::2])
    assert_allclose([fit.t, fit.p], [expected.statistic, expected.pvalue])

    signs = rng.choice([-1, 1], (8, 10))
    t = stats.ttest_1samp(signs[..., None] * (values[1::2] - values[::2]), 0, axis=1).statistic
    (r,) = model.iter_sign_flipped(values, signs)
    assert_allclose(np.abs(r), np.abs(t) / np.sqrt(t**2 + 9), atol=1e-5)


def test_three_conditions_equal_the_greenhouse_geisser_anova():
    values = np.random.default_rng(0).normal(size=(12, 3)) * [1, 1, 3]
    people, conditions = np.divmod(np.arange(36), 3)
    fit = LinearModel(np.eye(3)[conditions], np.empty((36, 0)), people).fit(values.reshape(36, 1))
    table = pd.DataFrame({"y": values.ravel(), "person": people, "condition": conditions})
    f = AnovaRM(table, "y", "person", ["condition"]).fit().anova_table["F Value"].item()
    eigenvalues = np.linalg.eigvalsh(np.cov(linalg.helmert(3) @ values.T))
    epsilon = eigenvalues.sum() ** 2 / (2 * (eigenvalues**2).sum())
    assert_allclose([fit.f[0], fit.p[0]], [f, stats.f.sf(f, 2 * epsilon, 22 * epsilon)])


@pytest.mark.parametrize("n_tested", [1, 2])
def test_permuted_statistics_equal_refitted_models(n_tested):
    values, tested, nuisance = simulate_design(0, n_tested)
    permutations = np.random.default_rng(0).permuted(np.tile(np.arange(30), (4, 1)), axis=1)
    adjusted = fit_statsmodels(tested, tested[:, :0], nuisance).resid.reshape(30, -1)
    reduced = fit_statsmodels(values[:, 1], tested[:, :0], nuisance).ssr
    full = [fit_statsmodels(values[:, 1], adjusted[rows], nuisance).ssr for rows in permutations]
    (r,) = LinearModel(tested, nuisance).iter_permuted(values, permutations)
    assert_allclose(r[:, 1] ** 2, 1 - np.divide(full, reduced), atol=1e-6)


@pytest.mark.parametrize(("small_group_sd", "expected"), [(1, False), (0.5, False), (1.5, True)])
def test_unequal_variance_is_detected_when_the_small_group_is_noisier(small_group_sd, expected):
    is_small = (np.arange(80) < 15)[:, None]
    values = np.random.default_rng(0).normal(size=(80, 100)) * np.where(is_small, small_group_sd, 1)
    assert LinearModel(is_small * 1.0, np.empty((80, 0))).has_unequal_variance(values) is expected
