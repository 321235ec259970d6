"""Predictive models whose every choice is made on the training scans of a fold."""
