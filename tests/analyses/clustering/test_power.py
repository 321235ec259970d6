from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import fcdash
from fcdash.analyses.power import compute as power_compute
from fcdash.methods.clustering.registry import build_clusterer, list_candidates
from fcdash.methods.validation.power import interpolate_separation
from fcdash.methods.validation.structure import run_structure_test
from tests.analyses.deferral import list_page_results
from tests.analyses.designs import make_table_study

SITES = np.repeat([*"ABCDEF"], 10)
SDS = np.array([1.5, 1, 1, 1, 1])


def test_clusters_at_the_reported_separation_are_detected_about_80_percent_of_the_time():
    values = np.random.default_rng(0).normal(size=(60, 5)) * SDS
    with patch.object(power_compute, "SIZE_FACTORS", (1, 3)):
        result = fcdash.estimate_power(make_table_study(values, site=SITES), method="ward")
    table, candidates = result.table("power"), list_candidates(build_clusterer("ward", k=2))
    smallest = table[table["power"] >= 0.8].groupby("n_units")["separation"].min()
    assert smallest.index.tolist() == [60, 180]
    assert smallest[180] < smallest[60]
    assert "adjusted likewise" in result.methods[-1]
    p_values = []
    for seed in range(100, 220):
        points = np.random.default_rng(seed).normal(size=(60, 5))
        is_shifted = np.random.default_rng([seed, 1]).permutation(60) < 30
        points[is_shifted, 0] += result.summary["detectable_separation"]
        points -= pd.DataFrame(points).groupby(SITES).transform("mean").to_numpy()
        p_values.append(run_structure_test(points * SDS, np.arange(60), candidates, 19, seed).p)
    assert 0.65 <= np.mean(np.array(p_values) <= 0.05) <= 0.95


def test_the_separation_is_interpolated_after_the_last_shortfall():
    separations = np.array([2.0, 3, 4, 5])
    assert interpolate_separation(separations, np.array([0.8, 0.6, 1, 1]), 0.8) == pytest.approx(
        3.5
    )
    assert np.isnan(interpolate_separation(separations, np.array([0, 0.1, 0.9, 0.7]), 0.8))


def test_too_few_people_is_an_error():
    with pytest.raises(fcdash.InputError, match="8 people are too few"):
        fcdash.estimate_power(make_table_study(visit=["a"] * 8))


@pytest.mark.parametrize(
    ("analysis", "keywords"),
    [("estimate_power", {"method": "ward"}), ("run_multiverse", {"component_counts": [2]})],
)
def test_a_page_shows_the_test_of_structure_until_a_long_analysis_has_results(analysis, keywords):
    study = make_table_study(np.random.default_rng(1).normal(size=(60, 5)) * SDS, site=SITES)
    with patch.object(power_compute, "SIZE_FACTORS", (1,)):
        first, *_, final = list_page_results(lambda: getattr(fcdash, analysis)(study, **keywords))
    expected = fcdash.find_clusters(study, method=keywords.get("method", "kmeans")).findings[0]
    assert [finding.answer for finding in first.findings] == [expected.answer]
    assert not first.tables
    assert final.tables
