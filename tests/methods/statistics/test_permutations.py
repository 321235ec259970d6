import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcdash.methods.statistics.permutations import (
    PermutationScheme,
    permute_codes,
    permute_indices,
    select_permutation_scheme,
)

PERSON = np.repeat(np.arange(12), [1, 2, 3] * 4)
SITE = PERSON // 3
VISIT = np.concatenate([np.arange(n) for n in [1, 2, 3] * 4])
FIRST = VISIT == 0


def draw_permutations(labels, person=PERSON, site=SITE, count=200):
    return permute_codes(labels, count, np.random.default_rng(0), person=person, site=site)


def has_same_counts(rows, labels, groups):
    return all(
        (np.sort(rows[:, groups == group]) == np.sort(labels[groups == group])).all()
        for group in set(groups)
    )


def is_constant_within(rows, groups):
    return all(not np.ptp(rows[:, groups == group], axis=1).any() for group in set(groups))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (PERSON % 2, PermutationScheme.WITH_PERSON),
        (VISIT, PermutationScheme.WITHIN_PERSON),
        (11 - PERSON, PermutationScheme.FREE),
        (3 - SITE, PermutationScheme.ACROSS_SITES),
        (SITE % 2, PermutationScheme.WITH_SITE),
        (
            PERSON * 1.5,
            PermutationScheme.WITH_PERSON,
        ),  # an age that no two people share is not "person"
        (SITE * 1.5, PermutationScheme.WITH_SITE),
    ],
)
def test_the_design_picks_the_scheme(values, expected):
    assert select_permutation_scheme(values, person=PERSON, site=SITE) is expected


def test_a_diagnosis_moves_with_the_person_within_site():
    rows = draw_permutations(PERSON % 2)
    assert is_constant_within(rows, PERSON)
    assert has_same_counts(rows[:, FIRST], PERSON[FIRST] % 2, SITE[FIRST])
    assert np.ptp(rows, axis=0).all()


def test_a_visit_is_permuted_within_the_person():
    rows = draw_permutations(VISIT)
    assert has_same_counts(rows, VISIT, PERSON)
    assert (rows != VISIT).any()


def test_one_person_who_converts_does_not_freeze_the_others():
    labels = PERSON % 2
    labels[-1] = 0
    rows = draw_permutations(labels)
    assert has_same_counts(rows[:, -3:], labels[-3:], PERSON[-3:])
    assert is_constant_within(rows[:, :-3], PERSON[:-3])
    assert np.ptp(rows, axis=0).all()


def test_person_is_permuted_freely():
    rows = draw_permutations(PERSON)
    assert (np.sort(rows) == PERSON).all()
    assert set(rows[:, 0]) == set(PERSON)


def test_site_is_permuted_by_person():
    rows = draw_permutations(SITE)
    assert is_constant_within(rows, PERSON)
    assert set(rows[:, 0]) == set(SITE)


def test_a_label_that_site_determines_moves_with_the_site():
    rows = draw_permutations(SITE % 2)
    assert is_constant_within(rows, SITE)
    assert len(np.unique(rows, axis=0)) == 6


def test_people_who_travel_exchange_labels_with_each_other():
    person, site = np.divmod(np.arange(12), 3)
    assert len(np.unique(draw_permutations(person % 2, person, site), axis=0)) == 6


def test_every_order_is_equally_likely():
    counts = np.unique(
        draw_permutations(np.arange(3), None, None, 6000), axis=0, return_counts=True
    )[1]
    assert counts == pytest.approx([1000] * 6, abs=100)


def test_a_missing_measurement_is_not_permuted():
    ages = np.array([30, np.nan, 41, 52])
    indices = permute_indices(ages, 50, np.random.default_rng(0), site=np.array([0, 0, 0, 1]))
    assert {tuple(row) for row in indices} == {(0, 1, 2, 3), (2, 1, 0, 3)}


@given(st.lists(st.tuples(*[st.integers(-1, 3)] * 3), min_size=1, max_size=20))
def test_unlabelled_scans_stay_and_no_label_is_lost(scans):
    labels, person, site = np.array(scans).T
    rows = draw_permutations(labels, person, site, 5)
    assert ((rows == -1) == (labels == -1)).all()
    assert all(set(row) == set(labels) for row in rows)


FAMILY = PERSON // 2


def test_a_label_shared_by_relatives_moves_with_the_family():
    rows = permute_codes(FAMILY % 2, 200, np.random.default_rng(0), person=PERSON, family=FAMILY)
    assert is_constant_within(rows, FAMILY)
    assert len(np.unique(rows, axis=0)) == 20  # 6 choose 3


def test_discordant_relatives_exchange_labels_as_whole_people():
    rows = permute_codes(PERSON % 2, 900, np.random.default_rng(0), person=PERSON, family=FAMILY)
    assert is_constant_within(rows, PERSON)
    assert has_same_counts(rows[:, FIRST], PERSON[FIRST] % 2, FAMILY[FIRST])
    assert len(np.unique(rows, axis=0)) == 2**6


def test_a_score_at_several_visits_moves_between_people_with_as_many_visits():
    ages = 10.0 * PERSON + VISIT
    rows = permute_codes(ages, 200, np.random.default_rng(0), person=PERSON)
    assert (np.sort(rows) == ages).all()
    donors = (rows // 10).astype(int)
    assert is_constant_within(donors, PERSON)
    assert (donors % 3 == PERSON % 3).all()
    assert set(donors[:, -1]) == {2, 5, 8, 11}
    assert set(rows[:, -1] % 10) == {0, 1, 2}
