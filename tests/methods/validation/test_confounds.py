import numpy as np
import pytest
from scipy.stats import contingency, kruskal

from fcdash.methods.statistics.permutations import permute_codes
from fcdash.methods.validation.confounds import compute_association

CLUSTERS = np.arange(90) % 3


def run_association(values, labels=CLUSTERS, **design):
    def permute(is_tested, column):
        blocks = {role: codes[is_tested] for role, codes in design.items()}
        return permute_codes(column, 199, np.random.default_rng(0), **blocks)

    return compute_association(values, labels, permute)


def test_effect_sizes_equal_scipy():
    rng = np.random.default_rng(0)
    age = (rng.normal(size=90) + CLUSTERS).round()
    h = kruskal(*(age[cluster == CLUSTERS] for cluster in range(3))).statistic
    assert run_association(age).effect == pytest.approx(h / 89)
    site = (CLUSTERS + rng.integers(2, size=90)) % 4
    v = contingency.association(contingency.crosstab(site, CLUSTERS).count)
    assert run_association(site).effect == pytest.approx(v**2)
    assert run_association(site).p == run_association(age).p == 1 / 200


def test_outliers_and_missing_values_take_no_part():
    labels, values = np.append(CLUSTERS, [-1, 0]), np.append(CLUSTERS, [0, -1])
    assert run_association(values, labels).effect == pytest.approx(1)
    assert run_association(np.where(values < 0, np.nan, values), labels).effect == pytest.approx(1)


def test_what_does_not_vary_or_never_repeats_is_not_tested():
    assert run_association(np.ones(90)) is None
    assert run_association(np.full(90, np.nan)) is None
    assert run_association(np.arange(90)) is None
    assert run_association(CLUSTERS, np.zeros(90, int)) is None


def test_a_column_that_differs_only_by_site_gets_no_credit_for_site_clusters():
    age = 10.0 * CLUSTERS + np.random.default_rng(0).normal(size=90)
    association = run_association(age, site=CLUSTERS)
    assert association.effect > 0.8
    assert (association.chance, association.p) == (pytest.approx(association.effect), 1)


def test_a_random_label_of_people_is_not_significant_when_clusters_are_people():
    people = np.arange(90) // 9
    labels = [np.random.default_rng(seed).permutation(10)[people] % 2 for seed in range(20)]
    assert min(run_association(label, people, person=people).p for label in labels) > 0.05
