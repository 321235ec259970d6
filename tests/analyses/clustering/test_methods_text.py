"""Each methods sentence appears if and only if its step ran, and holds the values that it used."""

from unittest.mock import patch

import numpy as np
import pytest

import fcdash
from benchmarks.density import simulate_four_groups
from fcdash.analyses.power import compute as power_compute
from tests.analyses.designs import make_table_study

POINTS = simulate_four_groups(np.random.default_rng(0), 48, 9)
DIAGNOSIS = np.array([*"abcd"])[np.arange(48) % 4]
STEPS = {
    "purity": "Purity against diagnosis",
    "selection": "each with its own selection of features",
    "extreme": "excluded 1 extreme scan.",
    "structure": "repeating the clustering on 199 unimodal data sets",
    "means": "on the means of 24 people",
    "strata": "kept differences in spread between sites",
    "search": "for each k from 2 to 8",
    "gap": "kernel density midway",
    "stability": "over 100 subsamples of 80%",
    "associations": "was tested with 999 permutations",
}
TESTED = {"structure", "gap", "stability"}
LABELLED = {"purity", "associations"}


@pytest.mark.parametrize(
    ("points", "columns", "keywords", "expected"),
    [
        (POINTS, {}, {}, TESTED),
        (POINTS, {}, {"epsilon": 1000}, set()),
        (POINTS, {}, {"method": "kmeans"}, TESTED | {"search"}),
        (POINTS, {}, {"method": "ward", "k": 4}, TESTED),
        (POINTS[:8], {}, {"method": "ward", "k": 2}, {"stability"}),
        (np.vstack([POINTS, np.full(5, 300)]), {}, {}, TESTED | {"extreme"}),
        (POINTS, {"diagnosis": DIAGNOSIS}, {}, TESTED | LABELLED),
        (POINTS, {"diagnosis": DIAGNOSIS}, {"features": "label"}, {"purity", "selection"}),
        (POINTS, {"site": np.repeat([*"AB"], 24)}, {}, TESTED | {"strata", "associations"}),
        (POINTS, {"person": np.arange(48) % 24}, {}, TESTED | {"means", "associations"}),
    ],
)
def test_the_verdict_names_the_steps_that_ran(points, columns, keywords, expected):
    study = make_table_study(points, **(columns or {"visit": ["a"] * len(points)}))
    result = fcdash.verdict(study, **keywords)
    text = " ".join(result.methods)
    assert {step for step, phrase in STEPS.items() if phrase in text} == expected
    assert f"The {len(points)} scans were clustered" in text
    assert ("structure" in expected) == ("structure" in result.figures)
    assert ("stability" in expected) == (len(result.table("stability")) > 0)


@pytest.mark.parametrize(
    ("keywords", "max_units", "expected"),
    [
        ({"method": "ward"}, 24, ["samples of 12 and 24 independent", "(Ward, with k chosen"]),
        ({"method": "ward", "k": 2}, 12, ["samples of 12 independent", "(Ward, with k = 2)"]),
        ({"method": "hdbscan"}, 12, ["(HDBSCAN)"]),
        ({"method": "ward", "features": "variance"}, 12, ["with the most variance"]),
    ],
)
def test_the_power_text_names_its_sizes_and_method(keywords, max_units, expected):
    study = make_table_study(POINTS[:12], visit=["a"] * 12)
    with patch.multiple(power_compute, MAX_ENLARGED_UNITS=max_units, SEPARATION_STEP=4.5):
        result = fcdash.estimate_power(study, **keywords)
    text = " ".join(result.methods)
    assert all(phrase in text for phrase in expected)
    assert result.table("power")["n_units"].max() == max_units
    assert ("interpolated" in text) == (result.summary["detectable_separation"] is not None)
