import numpy as np
import pytest
from scipy.stats import norm, skew
from sklearn.metrics import silhouette_score as reference_silhouette

from benchmarks.density import simulate_four_groups
from benchmarks.verdict_rates import TESTED_CLUSTERERS, UNIMODAL_SIMULATIONS, measure_detection_rate
from fcdash.methods.clustering.base import Batch, cluster_points
from fcdash.methods.clustering.density import OpticsClusterer
from fcdash.methods.clustering.indices import compute_calinski_harabasz, compute_silhouettes
from fcdash.methods.clustering.ward import HierarchicalClusterer
from fcdash.methods.validation.density_gap import compute_gap_p
from fcdash.methods.validation.structure import (
    build_structure_test,
    run_structure_test,
)
from fcdash.methods.validation.unimodal_null import fit_unimodal_null

SINGLE_SCAN_UNITS = np.arange(132)


@pytest.mark.parametrize("data", [name for name in UNIMODAL_SIMULATIONS if name != "triangular"])
@pytest.mark.parametrize("method", ["OPTICS", "DBSCAN", "Ward, k = 4"])
def test_unimodal_data_has_few_false_positives(method, data):
    assert (
        measure_detection_rate(UNIMODAL_SIMULATIONS[data], TESTED_CLUSTERERS[method], trials=30)
        <= 0.1
    )


@pytest.mark.parametrize("method", TESTED_CLUSTERERS)
def test_four_groups_are_detected(method):
    assert measure_detection_rate(simulate_four_groups, TESTED_CLUSTERERS[method], trials=5) >= 0.9


def test_repeated_scans_would_pass_for_clusters_if_people_were_ignored():
    points = UNIMODAL_SIMULATIONS["20 people x 4 scans"](np.random.default_rng(0))
    points = np.vstack([points, points + 0.05])
    assert run_structure_test(points, np.arange(160), [OpticsClusterer(5)], 19, 0).p == 0.05


def test_groups_of_people_are_detected_through_repeated_scans_and_a_manual_cut():
    rng = np.random.default_rng(0)
    points = np.repeat(simulate_four_groups(rng, 24, 12), 4, axis=0) + rng.normal(0, 0.2, (96, 5))
    clusterer = OpticsClusterer(epsilon=6, min_samples=12)
    assert run_structure_test(points, np.arange(96) // 4, [clusterer], 19, 0).p == 0.05


def test_a_manual_cut_faces_a_null_no_weaker_than_the_automatic_one():
    points = np.random.default_rng(0).normal(size=(132, 5))
    epsilon = cluster_points(points, OpticsClusterer()).epsilon
    manual, automatic = (
        run_structure_test(points, SINGLE_SCAN_UNITS, [OpticsClusterer(epsilon=value)], 19, 0)
        for value in (epsilon, None)
    )
    assert manual.statistics == automatic.statistics
    excess = manual.null_statistics - automatic.null_statistics
    assert (excess.round(5) >= 0).all()  # null data have their distances in single precision


@pytest.mark.parametrize("seed", range(4))
def test_a_long_axis_adds_no_cluster(seed):
    points = np.random.default_rng(seed).normal(size=(100, 5)) * [1, 1, 1, 1, 2.2]
    points[::2, 0] += 7
    structure = run_structure_test(points, np.arange(100), TESTED_CLUSTERERS["Ward"], 39, seed)
    assert (structure.best_index + 2, structure.p) == (2, 0.025)


def test_a_small_cluster_explains_no_variance():
    centred, labels = np.array([[-3.0], [-1], [0], [2], [2]]), np.array([0, 0, 1, 1, 2])
    # Between: 2 x 2² + 2 x 1² of a total of 18, with 2 and 2 degrees of freedom.
    assert compute_calinski_harabasz(centred, labels, min_size=2) == pytest.approx(10 / 8)
    assert compute_calinski_harabasz(centred, labels, min_size=3) == 0


def test_a_subtype_of_one_in_ten_is_detected():
    def simulate_rare_subtype(rng):
        return rng.normal(size=(130, 5)) + np.outer(np.arange(130) < 13, [8, 0, 0, 0, 0])

    assert measure_detection_rate(simulate_rare_subtype, TESTED_CLUSTERERS["Ward"], 10) >= 0.8


def test_a_triangular_cloud_exceeds_the_null_but_has_no_gap():
    points = UNIMODAL_SIMULATIONS["triangular"](np.random.default_rng(0))
    structure = run_structure_test(points, np.arange(300), TESTED_CLUSTERERS["k-means"], 19, 0)
    assert structure.is_continuum(1)
    assert structure.p > 0.05


def test_the_gap_is_a_z_test_of_kernel_weights():
    points, labels = np.array([[-1.0], [0], [1], [9], [10], [11], [10]]), np.repeat([0, 1], [3, 4])
    contrast = norm.pdf(points[:, 0], 0, 1.2) - norm.pdf(points[:, 0], 5, 1.2)
    expected = norm.sf(contrast.sum() / (np.sqrt(7) * contrast.std()))
    assert compute_gap_p(points, labels, 3) == pytest.approx(expected, rel=1e-3)
    assert compute_gap_p(points, labels, 4) == 1


def test_too_few_people_cannot_be_tested():
    points = np.random.default_rng(0).normal(size=(40, 5))
    assert build_structure_test(points, np.arange(40) // 8, [OpticsClusterer()]) is None
    assert build_structure_test(points, np.arange(40) // 4, [HierarchicalClusterer(10)]) is None


@pytest.mark.parametrize("set_count", [1, 2])
def test_the_score_is_the_silhouette_of_clustered_scans_times_their_share(set_count):
    points = simulate_four_groups(np.random.default_rng(0), separation=3)
    labels = np.append(4, np.arange(1, 132) % 5 - 1)  # outliers, and a cluster of one
    is_clustered = (labels >= 0) & (labels != 4)
    expected = (
        reference_silhouette(points[is_clustered], labels[is_clustered]) * is_clustered.mean()
    )
    batch = Batch(np.array([points[::-1], points])[-set_count:])
    actual = compute_silhouettes(batch, set_count - 1, [labels, labels.clip(max=0)], 5)
    # Several data sets have their distances in single precision.
    assert actual == pytest.approx([expected, 0], abs=1e-5 if set_count > 1 else 1e-12)


def test_the_null_keeps_the_variances_and_a_skew_that_rotation_hides():
    rng = np.random.default_rng(0)
    points = rng.gamma(2, size=(20_000, 3)) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    model = fit_unimodal_null(points)
    null_points = model.draw(rng)
    variances = np.linalg.eigvalsh(np.cov(points.T))[::-1]
    np.testing.assert_allclose(null_points.var(axis=0), variances, rtol=0.03)
    np.testing.assert_allclose(np.abs(skew(null_points @ model.rotation)), 2**0.5, rtol=0.1)


@pytest.mark.parametrize("group_count", [2, 3, 5])
@pytest.mark.parametrize("separation", [5, 12])
def test_the_search_chooses_the_planted_k(group_count, separation):
    points = np.random.default_rng(0).normal(size=(132, 5))
    points += np.eye(5)[SINGLE_SCAN_UNITS % group_count] * separation / np.sqrt(2)
    structure = run_structure_test(points, SINGLE_SCAN_UNITS, TESTED_CLUSTERERS["k-means"], 19, 0)
    assert (structure.best_index + 2, structure.p) == (group_count, 0.05)
