"""Scans as regressions on subsets of states, and the search for the subset that classifies best.

The pooled states are `order` centroids of each group, in group order. A subset is a mask over them
that keeps at least one state of each group.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import numpy as np

from fcdash.methods.states.svm import SvmProblem, solve_positive_definite

MAX_EXHAUSTIVE_SUBSETS = 4000  # two groups have 3,969 subsets at order 6
RIDGE = 1e-12  # relative to the Gram matrix's trace; keeps coinciding states invertible
EXCLUSION_PENALTY = 1e100  # on a state outside the subset, which makes its coefficient zero

type Objective = Callable[[np.ndarray], np.ndarray]  # subsets x states -> one merit per subset


@dataclass(frozen=True)
class StateRegression:
    """Each scan's mean betas on any subset of the centroids.

    Least squares is linear, so the mean of a scan's betas is the beta of its mean window.
    """

    products: np.ndarray  # scans x states: of the mean windows and the centroids
    gram: np.ndarray  # states x states

    @classmethod
    def from_centroids(cls, mean_windows: np.ndarray, centroids: np.ndarray) -> Self:
        """Take arrays of shape (n_scans, n_edges) and (n_states, n_edges)."""
        products = mean_windows @ centroids.T.astype(mean_windows.dtype)
        centroids = centroids.astype(float)
        return cls(products.astype(float), centroids @ centroids.T)

    def select_states(self, states: slice) -> Self:
        return type(self)(self.products[:, states], self.gram[states, states])

    def compute_betas(self, subsets: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Return states x rows x subsets of betas for rows of `products`; 0 for other states."""
        size = len(self.gram)
        systems = np.hstack([self._ridge_gram, products.T])[..., None].repeat(len(subsets), axis=2)
        systems[range(size), range(size)] += EXCLUSION_PENALTY * ~subsets.T
        return solve_positive_definite(systems)

    @property
    def _ridge_gram(self) -> np.ndarray:
        return self.gram + RIDGE * self.gram.trace() * np.eye(len(self.gram))

    def build_problem(
        self, subsets: np.ndarray, train: np.ndarray, labels: np.ndarray, test: np.ndarray
    ) -> SvmProblem:
        """Pose a linear SVM on each subset's betas, standardised on the training scans.

        Parameters
        ----------
        subsets : ndarray of bool, shape (n_subsets, n_states)
        train, test : ndarray of int
            Row indices.
        labels : ndarray of shape (n_train,)

        Returns
        -------
        SvmProblem
        """
        centred = self.products - self.products[train].mean(axis=0)
        betas = self.compute_betas(subsets, np.linalg.qr(centred[train], mode="r"))
        variances = np.einsum("srm,srm->sm", betas, betas) / len(train)
        # A weight w on the products is the weight SD * (gram @ w) on the standardised betas.
        directions = np.vstack([self._ridge_gram, np.eye(len(self.gram))])
        is_used = subsets.T & (variances > 0)
        penalties = np.vstack([variances * is_used, EXCLUSION_PENALTY * ~is_used])
        return SvmProblem(centred[train], labels, centred[test], directions, penalties)


@dataclass(frozen=True)
class BestSubsets:
    """The best subset of each size, from one state per group up to all states."""

    subsets: np.ndarray  # sizes x states
    merits: np.ndarray


def is_exhaustive(n_groups: int, order: int) -> bool:
    """Return whether `search_subsets` evaluates every subset."""
    return (2**order - 1) ** n_groups <= MAX_EXHAUSTIVE_SUBSETS


@cache
def enumerate_subsets(n_groups: int, order: int) -> np.ndarray:
    """Return every subset, as a mask of shape (n_subsets, n_groups * order)."""
    group_subsets = list(product([True, False], repeat=order))[:-1]
    return np.reshape(list(product(group_subsets, repeat=n_groups)), (-1, n_groups * order))


def search_subsets(objective: Objective, n_groups: int, order: int) -> BestSubsets:
    """Search exhaustively up to `MAX_EXHAUSTIVE_SUBSETS`, and greedily beyond.

    Parameters
    ----------
    objective : callable
        Maps masks of shape (n_subsets, n_states) to merits; higher is better.
    n_groups : int
    order : int
        States per group.

    Returns
    -------
    BestSubsets
    """
    search = search_exhaustively if is_exhaustive(n_groups, order) else search_greedily
    return search(objective, n_groups, order)


def search_exhaustively(objective: Objective, n_groups: int, order: int) -> BestSubsets:
    """Evaluate every subset. The parameters are those of `search_subsets`."""
    subsets = enumerate_subsets(n_groups, order)
    merits, sizes = objective(subsets), subsets.sum(axis=1)
    best = np.where(sizes == np.unique(sizes)[:, None], merits, -np.inf).argmax(axis=1)
    return BestSubsets(subsets[best], merits[best])


def search_greedily(objective: Objective, n_groups: int, order: int) -> BestSubsets:
    """Eliminate one state at a time. The parameters are those of `search_subsets`."""
    n_states = n_groups * order
    candidates = np.ones((1, n_states), bool)
    subsets, merits = [], []
    while len(candidates):
        candidate_merits = objective(candidates)
        subsets.append(candidates[candidate_merits.argmax()])
        merits.append(candidate_merits.max())
        reduced = (subsets[-1] & ~np.eye(n_states, dtype=bool))[subsets[-1]]
        candidates = reduced[reduced.reshape(-1, n_groups, order).any(axis=2).all(axis=1)]
    return BestSubsets(np.array(subsets[::-1]), np.array(merits[::-1]))
