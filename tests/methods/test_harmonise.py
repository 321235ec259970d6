import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from fcdash.errors import InputError
from fcdash.methods.harmonise import harmoniser

REFERENCE = json.loads((Path(__file__).parent / "references/neurocombat.jsonl").read_text())
X, SITE, AGE = (np.array(REFERENCE[name]) for name in ("x", "site", "age"))
both_kinds = pytest.mark.parametrize("kind", ["regress", "combat"])


@pytest.mark.parametrize(("covariates", "expected"), [(None, "plain"), (AGE, "age_kept")])
def test_combat_equals_neurocombat(covariates, expected):
    adjusted = harmoniser("combat").fit_transform(X, sites=SITE, covariates=covariates)
    np.testing.assert_allclose(adjusted, REFERENCE[expected], rtol=0, atol=1e-5)


def test_regress_moves_every_site_to_the_overall_mean():
    adjusted = clone(harmoniser("regress")).fit_transform(X, sites=SITE)
    for site in range(3):
        in_site = site == SITE
        np.testing.assert_allclose(adjusted[in_site], X[in_site] - X[in_site].mean(0) + X.mean(0))


def test_regress_keeps_a_covariate_that_differs_between_sites():
    effect = np.outer(AGE, [1.0, -2.0])
    shifted = effect + (SITE - SITE.mean())[:, None]
    adjusted = harmoniser("regress").fit_transform(shifted, sites=SITE, covariates=AGE)
    np.testing.assert_allclose(adjusted, effect)


@both_kinds
def test_a_covariate_that_site_determines_changes_nothing(kind):
    kept = harmoniser(kind).fit_transform(X, sites=SITE, covariates=0.1 * SITE + 0.3)
    np.testing.assert_allclose(kept, harmoniser(kind).fit_transform(X, sites=SITE))


@both_kinds
def test_a_scan_is_transformed_without_regard_to_the_others(kind):
    fitted = harmoniser(kind).fit(X[1:], sites=SITE[1:], covariates=AGE[1:])
    alone = fitted.transform(X[:1], sites=SITE[:1], covariates=AGE[:1])
    np.testing.assert_allclose(alone, fitted.transform(X, sites=SITE, covariates=AGE)[:1])


@both_kinds
def test_lone_unknown_and_unseen_sites_are_left_as_they_are(kind):
    sites = np.concatenate([SITE[:-3], [7, -1, -1]])
    fitted = harmoniser(kind).fit(X, sites=sites)
    assert fitted.sites_.tolist() == [0, 1, 2]
    adjusted = fitted.transform(X, sites=sites)
    np.testing.assert_array_equal(adjusted[-3:], X[-3:])
    np.testing.assert_allclose(
        adjusted[:-3], harmoniser(kind).fit_transform(X[:-3], sites=SITE[:-3])
    )
    np.testing.assert_array_equal(fitted.transform(X, sites=np.full(len(X), 9)), X)


def test_constant_features_stay_out_of_the_priors():
    padded = np.column_stack([np.full(len(X), 0.1), 0.1 * SITE, X])
    adjusted = harmoniser("combat").fit_transform(padded, sites=SITE)
    np.testing.assert_allclose(adjusted[:, :2], [[0.1, 0.1 * SITE.mean()]] * len(X))
    np.testing.assert_allclose(adjusted[:, 2:], REFERENCE["plain"], rtol=0, atol=1e-5)


@both_kinds
@given(st.lists(st.tuples(*[st.integers(-1, 1)] * 4), min_size=1, max_size=12))
def test_degenerate_designs_stay_finite(kind, rows):
    table = np.array(rows)
    covariates = np.where(table[:, 1] < 0, np.nan, table[:, 1])
    adjusted = harmoniser(kind).fit_transform(
        table[:, 2:], sites=table[:, 0], covariates=covariates
    )
    assert np.isfinite(adjusted).all()


def test_an_unknown_kind_is_named():
    with pytest.raises(InputError, match="Did you mean 'combat'"):
        harmoniser("ComBatt")


def test_repeats_of_one_traveller_are_not_taken_for_a_site_offset():
    rng = np.random.default_rng(0)
    people = np.concatenate([np.repeat(np.arange(8), 3), np.zeros(12, int)])
    sites = np.concatenate([np.tile(np.arange(3), 8), np.zeros(12, int)])
    offsets = rng.normal(size=(3, 200))
    values = rng.normal(size=(8, 200))[people] + offsets[sites] + rng.normal(0, 0.1, (36, 200))
    expected = np.linalg.lstsq(np.hstack([np.eye(3)[sites], np.eye(8)[people]]), values)[0]

    def compute_error(**design):
        fitted = harmoniser("regress").fit(values, sites=sites, **design).offsets_
        return np.abs((fitted[0] - fitted[1]) - (expected[0] - expected[1])).mean()

    assert compute_error(people=people) < 0.01
    assert compute_error() > 0.3


def test_person_stays_out_of_the_model_when_nobody_travels():
    people = 100 * SITE + np.arange(len(X)) % 3
    adjusted = harmoniser("combat").fit_transform(X, sites=SITE, people=people)
    np.testing.assert_allclose(adjusted, REFERENCE["plain"], rtol=0, atol=1e-5)
