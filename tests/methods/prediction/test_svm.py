import numpy as np
import pytest
from sklearn.svm import SVC

from fcdash.methods.prediction import interior_point, svm
from fcdash.methods.prediction.interior_point import solve_svm_dual
from fcdash.methods.prediction.kernels import FeatureKernel, GramKernel

COSTS = np.array([0.1, 1, 100])
KINDS = "noise", "overlapping", "apart", "unequal", "repeated rows"


def simulate_cohort(kind, n_features=12):
    """Return features with a total variance of 1, and labels."""
    rng = np.random.default_rng(0)
    labels = (rng.random(240) < (0.1 if kind == "unequal" else 0.5)).astype(int)
    values = rng.normal(size=(240, n_features))
    values[:, :12] += {"noise": 0, "apart": 4}.get(kind, 0.4) * labels[:, None]
    if kind == "repeated rows":
        values = (values[:, : n_features // 4] > 0).astype(float)
    return (values - values.mean(axis=0)) / np.sqrt(values.var(axis=0).sum()), labels


def compute_bounds(labels, cost):
    return cost * (len(labels) / (2 * np.bincount(labels)))[labels]


def fit_reference(values, labels, cost):
    return (
        SVC(kernel="linear", C=cost, class_weight="balanced", tol=1e-6).fit(values, labels).coef_[0]
    )


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_interior_point_hyperplane_is_that_of_scikit_learn(kind, cost):
    values, labels = simulate_cohort(kind)
    dual = solve_svm_dual(values, 2 * labels - 1, compute_bounds(labels, cost))
    np.testing.assert_allclose(dual @ values, fit_reference(values, labels, cost), atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_features", "dtype"), [(60, "float64"), (800, "float32")])
def test_folds_that_share_a_kernel_have_the_hyperplanes_of_scikit_learn(kind, n_features, dtype):
    values, labels = simulate_cohort(kind, n_features)
    masks = np.arange(240) % 4 != np.arange(4)[:, None]
    bounds = np.zeros((4, len(COSTS), 240))
    for fold_bounds, mask in zip(bounds, masks, strict=True):
        fold_bounds[:, mask] = compute_bounds(labels[mask], COSTS[:, None])
    kernel = FeatureKernel((values + 0.05).T.astype(dtype)).select_scans(np.arange(240))
    duals = svm.solve_svms(kernel, masks * (2 * labels - 1), bounds)
    for cost, dual in zip(COSTS, duals[1], strict=True):
        expected = fit_reference(values[masks[1]], labels[masks[1]], cost)
        assert np.linalg.norm(dual @ values - expected) < 5e-3 * np.linalg.norm(expected)


def test_both_kernels_solve_the_same_linear_systems():
    rng = np.random.default_rng(0)
    features, values = rng.normal(3, 1, (200, 20)), rng.normal(size=(2, 200))
    centred, penalties = features - features.mean(axis=0), rng.uniform(1, 2, 200)
    gram, shifts = centred @ centred.T, np.full((2, 1), 5.0)
    resolved = np.linalg.solve(np.eye(200) + gram / 5, values.T - values.mean(axis=1)).T
    penalised = np.linalg.solve(gram + np.diag(penalties), values.T).T
    for kernel in FeatureKernel(features.T), GramKernel(features @ features.T):
        assert kernel.variance == pytest.approx(features.var(axis=0).sum())
        np.testing.assert_allclose(kernel.apply_resolvent(values, shifts), resolved, atol=1e-9)
        np.testing.assert_allclose(kernel.solve_penalised(values, penalties), penalised, atol=1e-9)


def test_libsvm_takes_over_at_the_iteration_limits(monkeypatch):
    values, labels = simulate_cohort("overlapping")
    signs, bounds = 2 * labels - 1, compute_bounds(labels, 1)
    monkeypatch.setattr(interior_point, "MAX_ITERATIONS", 2)
    monkeypatch.setattr(svm, "MAX_ITERATIONS", 5)
    with pytest.raises(interior_point.ConvergenceError, match="after 2 iterations"):
        solve_svm_dual(values, signs, bounds)
    kernel = FeatureKernel(values.T)
    ((dual,),) = svm.solve_svms(kernel, signs[None], bounds[None, None], is_final=False)
    np.testing.assert_allclose(dual @ values, fit_reference(values, labels, 1), atol=0.01)
