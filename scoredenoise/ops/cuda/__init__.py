"""Triton twins of the hot operations."""
