"""Fitted models as plain arrays, which hold no training scan and can be stored without pickle."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

type Estimator = LinearEstimator | TreeEstimator


@dataclass(frozen=True)
class LinearEstimator:
    weights: np.ndarray  # features x outputs
    intercepts: np.ndarray  # per output

    @classmethod
    def from_centroids(
        cls, mean: np.ndarray, components: np.ndarray, centroids: np.ndarray
    ) -> Self:
        """Return the estimator whose highest score is that of the nearest centroid.

        Parameters
        ----------
        mean : ndarray of shape (n_features,)
        components : ndarray of shape (n_dimensions, n_features)
            Distances are measured between ``(features - mean) @ components.T`` and `centroids`.
        centroids : ndarray of shape (n_clusters, n_dimensions)
        """
        weights = components.T @ centroids.T
        return cls(weights, -mean @ weights - (centroids**2).sum(axis=1) / 2)

    def compute_scores(self, features: np.ndarray) -> np.ndarray:
        """Map scans x features to scans x outputs."""
        return features @ self.weights + self.intercepts


@dataclass(frozen=True)
class TreeEstimator:
    """The nodes of one or more decision trees, in which children follow their parent."""

    roots: np.ndarray
    split_features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # nodes x 2; a leaf's are its own index
    probabilities: np.ndarray  # nodes x classes

    @classmethod
    def from_sklearn(cls, model: Any, columns: np.ndarray, origin: np.ndarray) -> Self:
        """Convert a tree or forest that was fitted on ``(features - origin)[:, columns]``."""
        trees = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        features = columns[np.concatenate([tree.feature.clip(0) for tree in trees])]
        return cls(
            roots=roots,
            split_features=features,
            thresholds=np.concatenate([tree.threshold for tree in trees]) + origin[features],
            children=np.concatenate(children),
            probabilities=np.concatenate([tree.value[:, 0] for tree in trees]),
        )

    def compute_scores(self, features: np.ndarray) -> np.ndarray:
        """Map scans x features to scans x classes: the mean probability over the trees."""
        nodes = np.tile(self.roots, (len(features), 1))
        for _ in range(len(self.children)):
            values = np.take_along_axis(features, self.split_features[nodes], axis=1)
            previous, nodes = nodes, self.children[nodes, (values > self.thresholds[nodes]) * 1]
            if (nodes == previous).all():
                break
        return self.probabilities[nodes].mean(axis=1)
