"""A seed of the calibration grid's hardest designs; benchmarks/calibration has the rates."""

import pytest

import fcdash
from benchmarks.calibration.designs import simulate_study


@pytest.mark.parametrize("design", ["twins", "unequal_censoring", "noisier_patients"])
@pytest.mark.parametrize("effect", [False, True])
def test_only_a_planted_effect_is_found(design, effect):
    study = simulate_study(design, 0, effect)
    results = [fcdash.long_memory(study), fcdash.contrast(study)]
    results += [
        fcdash.contrast(study, correction=name, permutations=199) for name in ("max_t", "tfnbs")
    ]
    assert [result.summary["n_significant"] > 0 for result in results] == [effect] * 4
