"""Saved models: fitting one on a whole sample, its file format, and aligning a study to it."""
