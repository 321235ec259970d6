import numpy as np
import pytest
from sklearn.decomposition import PCA

from fcdash.methods.validation.dimensions import summarise_components


@pytest.mark.parametrize("n_features", [40, 300])
def test_planted_components_are_reliable_and_noise_components_are_not(n_features):
    rng = np.random.default_rng(0)
    signal = rng.normal(0, [1.5, 0.8], (120, 2)) @ rng.standard_normal((2, n_features))
    values = rng.normal(signal)
    summary = summarise_components(values, np.arange(120), 4, rng)
    expected = PCA(4, svd_solver="full").fit(values).explained_variance_ratio_
    np.testing.assert_allclose(summary.variance, expected)
    assert summary.reliability[:2].min() > 0.9
    assert summary.reliability[2:].max() < 0.4


def test_repeated_scans_do_not_make_noise_reliable():
    rng = np.random.default_rng(0)
    units = np.arange(120) // 3
    values = rng.normal(rng.standard_normal((40, 300))[units], 0.1)
    assert summarise_components(values, units, 3, rng).reliability.max() < 0.2


def test_too_few_units_have_no_reliability():
    rng = np.random.default_rng(0)
    summary = summarise_components(rng.standard_normal((4, 9)), np.arange(4), 5, rng)
    assert len(summary.variance) == 3
    assert np.isnan(summary.reliability).all()
