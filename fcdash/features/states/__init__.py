"""Sliding windows and their states."""
