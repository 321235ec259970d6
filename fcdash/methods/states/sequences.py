"""Metrics of state sequences: fractional occupancy, dwell time and transitions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SKIPPED = -1  # a window that is unusable after censoring, or past the end of a shorter scan


@dataclass(frozen=True)
class Dynamics:
    """Counts per scan. A step joins two adjacent windows, neither of which is skipped."""

    window_counts: np.ndarray  # (n_scans, k)
    is_final: np.ndarray  # (n_scans, k): whether the scan's last usable window is in a state
    step_counts: np.ndarray  # (n_scans, k, k): from a window's state to the next window's

    @property
    def share(self) -> np.ndarray:
        """Fractional occupancy of each state."""
        return self.window_counts / self.window_counts.sum(axis=1, keepdims=True)

    @property
    def dwell(self) -> np.ndarray:
        """Mean visit length in windows; NaN for a state that the scan never enters.

        A visit that skipped windows interrupt is right-censored: it adds time, but no exit.
        """
        steps = self.step_counts.sum(axis=2)
        exits = steps - np.diagonal(self.step_counts, axis1=1, axis2=2)
        lengths = (steps + self.is_final).clip(1) / (exits + self.is_final).clip(1)
        return np.where(self.window_counts > 0, lengths, np.nan)

    @property
    def transitions(self) -> np.ndarray:
        """Number of state changes."""
        return self.step_counts.sum(axis=(1, 2)) - np.trace(self.step_counts, axis1=1, axis2=2)

    @property
    def transition_rate(self) -> np.ndarray:
        """State changes per 100 steps."""
        return 100 * self.transitions / np.maximum(self.step_counts.sum(axis=(1, 2)), 1)

    @property
    def transition_matrix(self) -> np.ndarray:
        """Transition probabilities; a row is NaN if the scan has no step from that state."""
        return _divide_or_nan(self.step_counts, self.step_counts.sum(axis=2, keepdims=True))

    def to_features(self, window_length: int) -> np.ndarray:
        """Return the (n_scans, 1 + 2k) features that `get_state_feature_name` names.

        Time is measured in window lengths, so that all columns have a scale near 1.
        """
        by_state = np.dstack([self.share, np.nan_to_num(self.dwell) / window_length])
        rate = self.transition_rate / 100 * window_length
        return np.column_stack([rate, by_state.reshape(len(rate), -1)])


def get_state_feature_name(column: int) -> str:
    """Return the name of a column of `Dynamics.to_features`."""
    if column == 0:
        return "transitions"
    return f"{'share' if column % 2 else 'dwell'} {(column + 1) // 2}"


def count_dynamics(sequences: np.ndarray, k: int) -> Dynamics:
    """Count each scan's windows and steps by state.

    Parameters
    ----------
    sequences : ndarray of shape (n_scans, n_windows)
        States from 0 to `k - 1`, or `SKIPPED`.
    k : int

    Returns
    -------
    Dynamics
    """
    one_hot = (sequences[..., None] == np.arange(k)).astype(np.float32)
    step_counts = (one_hot[:, :-1].mT @ one_hot[:, 1:]).astype(int)
    final_windows = -1 - (sequences[:, ::-1] != SKIPPED).argmax(axis=1)
    is_final = one_hot[np.arange(len(sequences)), final_windows] > 0
    return Dynamics(one_hot.sum(axis=1).astype(int), is_final, step_counts)


def find_steps(sequences: np.ndarray) -> np.ndarray:
    """Return the (n_scans, n_windows - 1) mask of adjacent windows that are both usable."""
    return (sequences[:, :-1] != SKIPPED) & (sequences[:, 1:] != SKIPPED)


def take_steps(
    sequences: np.ndarray, counts: np.ndarray | int, offsets: np.ndarray | int = 0
) -> np.ndarray:
    """Cut each sequence to a number of consecutive steps.

    Parameters
    ----------
    sequences : ndarray of shape (n_scans, n_windows)
    counts, offsets : int or ndarray of shape (n_scans,)
        How many steps to keep, and how many to omit before them.

    Returns
    -------
    ndarray of shape (n_scans, n_windows)
        `SKIPPED` in the windows outside those steps.
    """
    is_step = find_steps(sequences)
    ranks = is_step.cumsum(axis=1) - np.reshape(offsets, (-1, 1))
    is_kept = np.pad(
        is_step & (ranks > 0) & (ranks <= np.reshape(counts, (-1, 1))), [(0, 0), (1, 1)]
    )
    return np.where(is_kept[:, :-1] | is_kept[:, 1:], sequences, SKIPPED)


def stack_sequences(states: Sequence[np.ndarray], starts: Sequence[np.ndarray]) -> np.ndarray:
    """Align the state sequences of several scans on a common time axis.

    Parameters
    ----------
    states : sequence of ndarray of shape (n_models, n_usable_windows)
        One array per scan.
    starts : sequence of ndarray of shape (n_usable_windows,)
        The first volume of each usable window, in ascending order.

    Returns
    -------
    ndarray of shape (n_models, n_scans, n_windows)
        `SKIPPED` where a scan has no usable window.
    """
    shape = len(states[0]), len(states), max(scan_starts[-1] for scan_starts in starts) + 1
    sequences = np.full(shape, SKIPPED, np.int8)
    for scan, (scan_states, scan_starts) in enumerate(zip(states, starts, strict=True)):
        sequences[:, scan, scan_starts] = scan_states
    return sequences


def _divide_or_nan(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return counts / np.where(totals > 0, totals, np.nan)
