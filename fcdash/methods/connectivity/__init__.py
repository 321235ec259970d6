"""Connectivity estimators for one scan."""
