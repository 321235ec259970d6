from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from sklearn.metrics import adjusted_rand_score

import fcdash
from fcdash.analyses.clustering import evidence
from fcdash.runtime.stages import (
    defer_slow_calls,
    disable_cache,
    try_write_disk,
)

SCANS = pd.Index([f"scan{index:02}" for index in range(48)])
GROUPS = np.arange(48) % 2
GRID = {"component_counts": [2], "methods": ["kmeans", "ward"]}


def load_tables(participants=None, **shifts):
    """Return a study with one table per keyword, whose rows are noise plus that shift."""
    rng = np.random.default_rng(0)
    tables = {
        name: pd.DataFrame(rng.normal(np.outer(shift, np.ones(6))), SCANS).add_prefix("f")
        for name, shift in shifts.items()
    }
    return fcdash.load(tables=tables, participants=participants)


def test_each_specification_equals_find_clusters_and_the_deciding_choice_is_named():
    study = load_tables(signal=4 * GROUPS, noise=0 * GROUPS)
    result = fcdash.run_multiverse(study, measures=["signal", "noise"], **GRID)
    table, labels = result.tables["specifications"], []
    for row in table.itertuples():
        keywords = {"measure": row.measure, "method": row.method, "n_features": 2}
        with patch.object(evidence, "NULL_SET_COUNT", row.n_null_sets), disable_cache():
            assert row.structure_p == fcdash.find_clusters(study, **keywords).summary["structure_p"]
        labels.append(fcdash.find_clusters(study, **keywords).table("clusters")["cluster"])
    np.testing.assert_allclose(table["q"], false_discovery_control(table["structure_p"]))
    assert table["n_clusters"].tolist() == [2, 2, 1, 1]
    assert (table["n_null_sets"] == 199).tolist() == [True, True, False, False]
    assert [cluster.nunique() for cluster in labels] == [2, 2, 1, 1]
    assert result.tables["agreement"].iloc[0, 1] == adjusted_rand_score(*labels[:2]) == 1
    aris = [result.tables["agreement"].iloc[pair] for pair in combinations(range(4), 2)]
    assert result.summary == {
        "n_scans": 48,
        "n_specifications": 4,
        "significant_share": 0.5,
        "median_ari": pytest.approx(np.nanmedian(aris)),
        "has_subtypes": False,
        "most_influential_choice": "measure",
    }
    assert result.tables["choices"]["reversed_share"].to_dict() == {"measure": 1, "method": 0}
    assert len(result.figures) == 2


@pytest.mark.parametrize(("second", "expected"), [(GROUPS, True), (np.arange(48) // 24, False)])
def test_subtypes_hold_only_if_the_specifications_agree(second, expected):
    result = fcdash.run_multiverse(load_tables(first=4 * GROUPS, second=4 * second), **GRID)
    assert result.summary["significant_share"] == 1
    assert result.summary["has_subtypes"] is expected


def test_clusters_that_are_sites_are_not_subtypes():
    sites = pd.DataFrame({"site": np.array(["A", "B"])[GROUPS]}, SCANS)
    study = load_tables(sites, table=4 * GROUPS)
    result = fcdash.run_multiverse(study, covariates=["none"], harmonisations=["none"], **GRID)
    assert (result.summary["significant_share"], result.summary["has_subtypes"]) == (1, False)
    assert "follows site" in result.headline
    assert "removed" not in " ".join(result.methods)


def test_the_demo_holds_across_measures_and_harmonisations():
    result = fcdash.run_multiverse(
        fcdash.demo("subtypes"),
        reference={"diagnosis": "Control"},
        component_counts=5,
        methods="ward",
    )
    assert result.summary["has_subtypes"]
    assert result.tables["specifications"]["n_clusters"].tolist() == [3] * 4
    assert "linear effects of site, age, sex and mean_fd" in " ".join(result.methods)


def test_the_grid_is_one_job_whose_partial_results_are_reported_as_such():
    study = load_tables(table=4 * GROUPS)
    fcdash.find_clusters(study, seed=1)
    with defer_slow_calls() as pending_calls:
        fcdash.run_multiverse(study, seed=1, **GRID)
    ((key, function, arguments, _),) = (pending.call for pending in pending_calls)
    try_write_disk(f"{key}-partial", next(function.__wrapped__(*arguments)))
    with defer_slow_calls() as partial_calls:
        result = fcdash.run_multiverse(study, seed=1, **GRID)
    assert (len(partial_calls), len(result.table("specifications"))) == (1, 1)
    assert "1 of 2" in result.headline
    assert result.figures["specification_curve"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"measures": ["tabel"]}, "Did you mean 'table'"),
        ({"methods": ["spectral"]}, "methods"),
        ({"component_counts": list(range(1, 102))}, "202 specifications"),
    ],
)
def test_invalid_grids_raise(keywords, message):
    with pytest.raises(fcdash.InputError, match=message):
        fcdash.run_multiverse(load_tables(table=GROUPS), **keywords)


def test_scans_with_incomplete_covariates_are_reported_when_the_samples_differ():
    age = np.where(np.arange(48) < 40, np.linspace(20, 60, 48), np.nan)
    motion = np.where(np.arange(48) == 5, np.nan, np.linspace(0.1, 0.3, 48) ** 2)
    participants = pd.DataFrame({"age": age, "mean_fd": motion}, SCANS)
    study = load_tables(participants, extreme=100 * (np.arange(48) == 20), noise=0 * GROUPS)
    result = fcdash.run_multiverse(study, measures=["extreme", "noise"], **GRID)
    first, *_, last = result.tables["specifications"]["n_scans"]
    assert first < last == 40
    assert "Only 40 of 48 scans have complete covariates" in result.headline
    assert "mean_fd is missing for 1 scan, and was imputed." in result.notes
