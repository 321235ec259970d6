import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ks_2samp

from benchmarks.density import simulate_four_groups
from fcdash.methods.clustering.registry import CLUSTERERS, build_clusterer
from fcdash.methods.clustering.scores import align_labels
from fcdash.methods.validation.noise import (
    SNR_LEVELS_DB,
    build_signal,
    find_tolerance_snr,
    run_noise_sweep,
    score_sweep,
)


@pytest.mark.parametrize("shape", [(2000, 5), (60, 90), (40, 3000)])
@pytest.mark.parametrize("snr", [100, 20, -10])
def test_the_noise_has_the_stated_snr(shape, snr):
    points = np.random.default_rng(1).normal(2, 3, shape)
    signal = build_signal(points)
    noise = signal.add_noise(snr, (0, 0))
    noise[:, : signal.scores.shape[1]] -= signal.scores
    assert 10 * np.log10((points**2).sum() / (noise**2).sum()) == pytest.approx(snr, abs=0.15)


@pytest.mark.parametrize("n_features", [6, 40])
def test_the_shortcut_for_wide_features_gives_the_distances_of_plain_noise(n_features):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(4, n_features))
    signal = build_signal(points)
    actual = [pdist(signal.add_noise(-5, (0, run))) for run in range(2000)]
    deviation = np.sqrt(np.mean(points**2) / 10**-0.5)
    plain = [pdist(points + rng.normal(0, deviation, points.shape)) for _ in range(2000)]
    assert ks_2samp(actual, plain).pvalue.min() > 0.005


@pytest.mark.parametrize("method", CLUSTERERS)
def test_the_closer_cohort_has_the_higher_tolerance_snr(method):
    def measure_tolerance(separation):
        signal = build_signal(simulate_four_groups(np.random.default_rng(0), 132, separation))
        clusterer, groups = build_clusterer(method, k=4), np.full(132, -1)
        runs = [run_noise_sweep(signal, clusterer, groups, (0, run)) for run in range(3)]
        return find_tolerance_snr([run.ari for run in runs])

    assert measure_tolerance(8) > measure_tolerance(20) > -10


def test_a_sweep_breaks_at_the_first_change_of_partition_not_of_names():
    labels = np.tile([0, 0, 0, 1, 1, 1], (len(SNR_LEVELS_DB), 1))
    labels[SNR_LEVELS_DB <= 80] = [1, 1, 1, 0, 0, 0]
    labels[SNR_LEVELS_DB == 40] = [1, 1, 1, 0, 0, -1]
    labels[SNR_LEVELS_DB <= 10] = [0, 0, 1, 1, 1, 1]
    sweep = score_sweep(labels, labels[0])
    assert sweep.breaking_snr == 40
    assert sweep.switching_snr.tolist() == [-np.inf, -np.inf, 10, -np.inf, -np.inf, 40]
    assert (sweep.ari[SNR_LEVELS_DB > 40] == 1).all()
    assert sweep.purity[-1] == 5 / 6
    steady = score_sweep(labels[[0] * len(SNR_LEVELS_DB)], labels[0])
    assert steady.breaking_snr == find_tolerance_snr([steady.ari]) == -np.inf
    assert find_tolerance_snr([sweep.ari, sweep.ari, steady.ari]) == 40


def test_a_split_keeps_the_name_for_its_larger_part():
    reference = np.array([0, 0, 0, 1, 1, -1])
    assert align_labels(reference, np.array([2, 2, 0, 1, 1, -1])).tolist() == [0, 0, 2, 1, 1, -1]
    assert align_labels(reference, np.full(6, -1)).tolist() == [-1] * 6
