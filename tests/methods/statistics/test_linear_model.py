import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from statsmodels.regression.linear_model import OLS

from fcdash.errors import InputError
from fcdash.methods.statistics.linear_model import EdgeModel, encode_one_hot


def simulate_cohort(seed, n_groups=3, n_edges=30):
    rng = np.random.default_rng(seed)
    labels, sites, age = np.arange(40) % n_groups, rng.integers(3, size=40), rng.normal(60, 9, 40)
    features = rng.standard_normal((40, n_edges)) + np.outer(
        sites + labels / 2, rng.random(n_edges)
    )
    return features, labels, np.column_stack([age, encode_one_hot(sites)])


@given(st.integers(0, 999), st.integers(2, 5))
def test_effect_equals_statsmodels_nested_comparison(seed, n_groups):
    features, labels, covariates = simulate_cohort(seed, n_groups)
    effects = EdgeModel(features, covariates).compute_effects(labels)
    reduced = OLS(features[:, 0], covariates).fit()
    full = OLS(features[:, 0], np.hstack([covariates, encode_one_hot(labels)[:, 1:]])).fit()
    assert effects[0] == pytest.approx(1 - full.ssr / reduced.ssr)


def test_best_edges_of_many_labellings_have_the_lowest_p():
    features, labels, covariates = simulate_cohort(0)
    model = EdgeModel(features, covariates)
    labellings = np.random.default_rng(0).permuted(np.tile(labels, (70, 1)), axis=1)
    expected = [np.sort((-model.compute_effects(row)).argsort()[:5]) for row in labellings]
    assert_array_equal(model.select_best_edges(labellings, 5), expected)
    assert model.select_best_edges(labellings, 100).shape == (70, 30)


def test_a_label_that_is_a_covariate_is_refused():
    features, labels, _ = simulate_cohort(0)
    with pytest.raises(InputError, match="collinear with the covariates"):
        EdgeModel(features, encode_one_hot(labels)).compute_effects(labels)


def test_too_few_scans_are_refused():
    with pytest.raises(InputError, match="3 scans are too few"):
        EdgeModel(np.eye(3)).compute_effects(np.arange(3))
