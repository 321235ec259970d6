"""Tests of a clustering: structure, stability, confounds and robustness to noise."""
