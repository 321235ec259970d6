import numpy as np
import pandas as pd
import pytest

from fcdash.methods.clustering.distances import compute_distances
from fcdash.methods.statistics.reliability import (
    compute_discriminability,
    compute_feature_iccs,
    compute_icc,
    compute_person_over_scanner,
    identify_people,
)

# Shrout and Fleiss's example: four judges, six targets.
RATINGS = np.array(
    [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
)
RATER, TARGET = np.divmod(np.arange(24), 6)


def test_icc_of_the_textbook_table():
    column = RATINGS.reshape(-1, 1)
    assert compute_icc(RATINGS) == pytest.approx(0.714841, abs=1e-6)
    assert compute_feature_iccs(column, TARGET, RATER) == pytest.approx([0.714841], abs=1e-6)
    assert compute_feature_iccs(column, TARGET) == pytest.approx([0.17], abs=0.005)


def test_an_incomplete_design_uses_adjusted_mean_squares():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    data = pd.DataFrame({"y": RATINGS.ravel(), "rater": RATER, "target": TARGET}).drop([0, 7, 8])
    msr, mse = anova_lm(ols("y ~ C(rater) + C(target)", data).fit())["mean_sq"].iloc[1:]
    k = (21 - 4) / 5
    actual = compute_feature_iccs(data[["y"]].to_numpy(), *data[["target", "rater"]].to_numpy().T)
    assert actual == pytest.approx([(msr - mse) / (msr + (k - 1) * mse)])


def test_constant_features_have_no_icc():
    assert np.isnan(compute_icc(np.full((3, 7), 0.1)))
    assert np.isnan(
        compute_feature_iccs(np.column_stack([RATER * 0.1, RATER * 0 + 0.1]), TARGET, RATER)
    ).all()


def test_identification_uses_correlation_and_queries_only_repeated_scans():
    features = np.array([[1, 2, 3, 5], [10, 20, 30, 50], [1, 2, 3, 3], [4, 1, 1, 0], [5, 1, 1, 0]])
    actual = identify_people(
        features, compute_distances(features), np.array([0, 0, 1, 1, 2]), np.zeros(5, int)
    )
    assert (actual.queries.tolist(), actual.nearest.tolist()) == ([0, 1, 2, 3], [1, 0, 0, 4])
    assert (actual.score.value, actual.score.chance) == (0.5, 0.25)


def test_discriminability_equals_its_definition():
    rng = np.random.default_rng(0)
    person, distances = rng.integers(8, size=15), compute_distances(rng.integers(4, size=(15, 1)))
    outcomes = [
        (np.sign(distances[i, k] - distances[i, j]) + 1) / 2
        for i, j, k in np.ndindex(15, 15, 15)
        if i != j and person[i] == person[j] != person[k]
    ]
    assert compute_discriminability(distances, person, person * 0).value == pytest.approx(
        np.mean(outcomes)
    )


def test_discriminability_is_at_chance_when_all_distances_are_tied():
    score = compute_discriminability(np.zeros((6, 6)), np.arange(6) // 2, np.arange(6) % 2)
    assert (score.value, score.chance) == (0.5, 0.5)


def test_chance_levels_include_the_scanner_effect():
    rng = np.random.default_rng(0)
    person, scanner = np.arange(200) // 2, np.arange(200) // 10
    features = rng.standard_normal((200, 50)) + 3 * rng.standard_normal((20, 50))[scanner]
    assert identify_people(
        features, compute_distances(features), person, scanner
    ).score.chance == pytest.approx(1 / 9)
    score = compute_discriminability(compute_distances(features), person, scanner)
    assert score.value > 0.95
    assert score.chance == pytest.approx(score.value, abs=0.005)


@pytest.mark.parametrize(("weight", "expected"), [(0.1, 1), (10, 0)])
def test_person_against_scanner(weight, expected):
    distances = compute_distances(np.hstack([np.eye(6)[TARGET], weight * np.eye(4)[RATER]]))
    assert compute_person_over_scanner(distances, TARGET, RATER).tolist() == [expected] * 6
    assert not len(compute_person_over_scanner(distances, TARGET, TARGET // 2))


@pytest.mark.parametrize("offset", [0, 1e4])
def test_identification_finds_the_most_correlated_scan_as_numpy_does(offset):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((60, 40)) * rng.uniform(0.1, 10, (60, 1))
    features += offset + rng.normal(0, 20, (60, 1))
    person = np.arange(60) // 2
    actual = identify_people(features, compute_distances(features), person, person * 0)
    expected = (np.corrcoef(features) - 2 * np.eye(60)).argmax(axis=1)
    np.testing.assert_array_equal(actual.nearest, expected)
