import numpy as np
import pandas as pd
import pytest

import fcdash
from benchmarks.calibration.designs import simulate_study
from fcdash.errors import ParameterError
from fcdash.features.parameters import ScanParameters
from fcdash.features.sample import add_covariates, add_label, add_reference, build_sample


def make_study(scan_count=40, options=None, **columns):
    scans = pd.DataFrame(columns, [f"scan{index}" for index in range(scan_count)])
    values = np.random.default_rng(0).normal(size=(scan_count, 4))
    table = pd.DataFrame(values, scans.index).add_prefix("f")
    return fcdash.load(tables={"table": table}, participants=scans, **(options or {}))


@pytest.mark.parametrize(
    ("design", "people", "units"), [("two_runs", 30, 30), ("twins", 60, 30), ("balanced", 60, 60)]
)
def test_people_and_units_are_counted(design, people, units):
    sample = build_sample(simulate_study(design, 0))
    assert (len(sample.scans), sample.n_people, sample.n_units) == (60, people, units)


def test_permutations_keep_twins_together():
    study = simulate_study("twins", 0)
    sample = add_label(study, build_sample(study), None)
    rows = sample.permute(sample.label.codes, 50, np.random.default_rng(0))
    np.testing.assert_array_equal(rows[:, ::2], rows[:, 1::2])
    assert len(np.unique(rows, axis=0)) == 50


def test_duplicates_join_their_people_into_one_unit():
    series = list(np.random.default_rng(0).normal(size=(3, 60, 5)))
    sample = build_sample(fcdash.load(dict(zip("abcd", [*series, series[0]], strict=True))))
    assert sample.units.tolist() == [0, 1, 2, 0]
    assert sample.is_duplicate.tolist() == [False, False, False, True]


def test_unknown_motion_does_not_pass_a_limit():
    study = make_study(4, mean_fd=[0.11, np.nan, 0.52, 0.13])
    sample = build_sample(study, ScanParameters(max_motion=0.2))
    assert sample.scans.tolist() == ["scan0", "scan3"]
    assert sample.exclusions == {"scan1": "for unknown motion", "scan2": "for motion over 0.2"}


@pytest.mark.parametrize(("missing_count", "expected"), [(4, 40), (5, 35)])
def test_over_a_tenth_missing_means_complete_cases(missing_count, expected):
    ages = np.linspace(20.5, 60, 40)
    ages[:missing_count] = np.nan
    study = make_study(age=ages)
    sample = add_covariates(study, build_sample(study), None)
    assert (len(sample.scans), sample.incomplete_count) == (expected, 40 - expected)
    assert np.isfinite(sample.covariate_matrix).all()
    assert all("35 of 40" in caveat for caveat in sample.caveats)
    assert len(sample.caveats) == (expected < 40)


@pytest.mark.parametrize(
    ("level_count", "options", "is_continuous"),
    [
        (8, {}, False),
        (9, {}, True),
        (4, {"continuous": ["rating"]}, True),
        (9, {"categorical": ["rating"]}, False),
    ],
)
def test_label_type(level_count, options, is_continuous):
    study = make_study(options=options, rating=np.arange(40) % level_count)
    sample = build_sample(study)
    assert add_label(study, sample, "rating", True).label.is_continuous == is_continuous
    if is_continuous:
        with pytest.raises(ParameterError) as error:
            add_label(study, sample, "rating")
        assert (error.value.parameter, error.value.value) == ("label", "rating")


@pytest.mark.parametrize(("majority", "expected"), [(18, 1), (12, 0)])
def test_harmonising_a_label_that_site_determines_is_stated(majority, expected):
    groups = np.repeat(["a", "b", "b", "a"], [majority, 20 - majority] * 2)
    study = make_study(site=np.repeat(["North", "South"], 20), diagnosis=groups)
    result = fcdash.hierarchy(study, label="diagnosis", harmonise="regress")
    assert result.headline.count("cannot be separated") == expected


@pytest.mark.parametrize("values", [["a", "b"], ["c"]])
def test_a_reference_must_select_some_but_not_all_scans(values):
    study = make_study(diagnosis=["a", "b"] * 20)
    with pytest.raises(ParameterError) as error:
        add_reference(study, build_sample(study), {"diagnosis": values})
    assert error.value.parameter == "reference"
