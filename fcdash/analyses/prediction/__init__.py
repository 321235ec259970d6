"""What the predictive analyses share: folds, cross-validation, checks and comparisons."""
