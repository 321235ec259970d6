"""Connectome-based predictive modelling (Shen et al., 2017)."""

import numpy as np

SELECTION_ALPHA = 0.01


def fit_cpm(features: np.ndarray, targets: np.ndarray, n_covariates: int = 0) -> np.ndarray:
    """Regress each target on the sums of its positively and negatively correlated features.

    Parameters
    ----------
    features : ndarray of shape (n_train, n_features)
    targets : ndarray of shape (n_train, n_targets)
    n_covariates : int
        The number of design columns already removed from both, for the degrees of freedom.

    Returns
    -------
    ndarray of shape (n_features, n_targets)
        Weights: one value for the features with a positive correlation of two-sided p below
        `SELECTION_ALPHA`, another for the negative ones, and 0 for the rest.
    """
    from scipy.special import stdtrit

    features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
    dof = max(len(features) - 2 - n_covariates, 1)
    critical_t = stdtrit(dof, 1 - SELECTION_ALPHA / 2)
    critical_r = critical_t / np.sqrt(dof + critical_t**2)
    norms = np.sqrt(np.einsum("sf,sf->f", features, features))
    limits = critical_r * np.outer(norms, np.linalg.norm(targets, axis=0))
    products = features.T @ targets
    networks = np.stack([products > limits, products < -limits], axis=-1).astype(float)
    strengths = (features @ networks.reshape(len(networks), -1)).reshape(len(features), -1, 2)
    slopes = np.linalg.pinv(strengths.transpose(1, 0, 2)) @ targets.T[..., None]
    return (networks * slopes[..., 0]).sum(axis=-1)
