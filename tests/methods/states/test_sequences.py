from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fcdash.methods.states.sequences import (
    SKIPPED,
    count_dynamics,
    get_state_feature_name,
    stack_sequences,
    take_steps,
)


def test_a_skipped_window_makes_no_step_and_no_exit():
    dynamics = count_dynamics(np.array([[0, 0, 0, SKIPPED, 0, 1, 1, SKIPPED, 0, SKIPPED]]), 3)
    np.testing.assert_allclose(dynamics.share, [[5 / 7, 2 / 7, 0]])
    np.testing.assert_allclose(dynamics.dwell, [[2, 1, np.nan]])
    assert dynamics.transitions == [1]
    assert dynamics.transition_rate == [25]
    np.testing.assert_allclose(
        dynamics.transition_matrix[0], [[2 / 3, 1 / 3, 0], [0, 1, 0], [np.nan] * 3]
    )
    np.testing.assert_allclose(dynamics.to_features(10), [[2.5, 5 / 7, 0.2, 2 / 7, 0.1, 0, 0]])
    assert [*map(get_state_feature_name, range(4))] == [
        "transitions",
        "share 1",
        "dwell 1",
        "share 2",
    ]


@given(st.lists(st.integers(0, 2), max_size=40))
def test_dwell_is_the_mean_length_of_runs(states):
    runs = [(state, len(list(run))) for state, run in groupby([0, *states])]
    expected = [np.mean([n for state, n in runs if state == k] or np.nan) for k in range(3)]
    np.testing.assert_allclose(count_dynamics(np.array([[0, *states]]), 3).dwell[0], expected)


def test_scans_of_unequal_length_share_a_time_axis():
    states = [np.array([[1, 0]]), np.array([[2, 2, 1]])]
    sequences = stack_sequences(states, [np.array([0, 1]), np.array([0, 2, 3])])
    assert sequences.tolist() == [[[1, 0, SKIPPED, SKIPPED], [2, SKIPPED, 2, 1]]]


def test_skipped_windows_do_not_shorten_dwell():
    rng = np.random.default_rng(0)
    sequence = (rng.random((1, 200_000)) < 1 / 10).cumsum(axis=1) % 2
    is_skipped = (rng.random(40_000) < 0.3).repeat(5)
    dwell = count_dynamics(np.where(is_skipped, SKIPPED, sequence), 2).dwell
    np.testing.assert_allclose(dwell, 10, rtol=0.03)


def test_steps_are_taken_across_skipped_windows():
    sequences = np.array([[0, 1, 2, 3, 4, 5], [0, 1, SKIPPED, 3, 4, 5]])
    assert take_steps(sequences, 2).tolist() == [[0, 1, 2, -1, -1, -1], [0, 1, -1, 3, 4, -1]]
    assert take_steps(sequences, 1, np.array([4, 1])).tolist() == [
        [-1, -1, -1, -1, 4, 5],
        [-1, -1, -1, 3, 4, -1],
    ]
