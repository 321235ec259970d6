"""Simulated and downloadable studies."""
