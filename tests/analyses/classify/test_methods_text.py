"""The methods text names a step if, and only if, that step ran."""

import numpy as np
import pytest

import fcdash
from tests.analyses.classify.studies import build_table_study, simulate_noise

PHRASES = {
    "harmonised": "harmonised by",
    "adapted": "absent from training (c)",
    "covariates": "Linear effects of",
    "tuned": "inner 3-fold loop",
    "permuted": "was permuted",
    "widened": "widened by",
    "standardised": "was standardised",
}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, {"tuned", "widened"}),
        ({"classifier": "tree", "permutations": 2}, {"permuted", "widened"}),
        (
            {"covariates": "site", "standardise": True},
            {"covariates", "standardised", "tuned", "widened"},
        ),
        ({"holdout": "site=c"}, {"tuned"}),
        ({"holdout": "site=c", "harmonise": "regress"}, {"harmonised", "adapted", "tuned"}),
        ({"holdout": "site=b,site=c", "harmonise": "regress"}, {"tuned"}),  # one training site
    ],
)
def test_the_steps_named_are_those_that_ran(parameters, expected):
    columns = {"diagnosis": ["x", "y"] * 18, "site": np.repeat(list("abc"), 12)}
    study = build_table_study(simulate_noise(0, 36, 10), **columns)
    text = " ".join(fcdash.classify(study, folds=3, repeats=1, **parameters).methods)
    assert {step for step, phrase in PHRASES.items() if phrase in text} == expected


def test_a_site_of_one_scan_does_not_count_as_harmonised():
    columns = {"diagnosis": ["x", "y"] * 18, "site": np.repeat(list("abc"), [20, 1, 15])}
    study = build_table_study(simulate_noise(0, 36, 10), **columns)
    result = fcdash.classify(study, holdout="site=c", harmonise="regress")
    unharmonised = fcdash.classify(study, holdout="site=c")
    assert result.table("predictions").equals(unharmonised.table("predictions"))
    assert result.methods == unharmonised.methods
    assert any("Nothing was harmonised" in note for note in result.notes)


def test_harmonisation_in_some_folds_is_named():
    sites, folds = np.repeat(list("ab"), [24, 12]), np.repeat(list("pqr"), 12)
    columns = {"diagnosis": ["x", "y"] * 18, "site": sites, "fold": folds}
    study = build_table_study(simulate_noise(0, 36, 10), **columns)
    result = fcdash.classify(study, folds="fold", harmonise="regress")
    assert PHRASES["harmonised"] in " ".join(result.methods)
    assert any("Nothing was harmonised" in note for note in result.notes)
