"""Numba twins of the hot operations."""
