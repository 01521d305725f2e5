"""Tensor operations: one plain torch definition each, with fast twins in `cpu` (Numba) and `cuda` (Triton).

Shapes: N source points, M targets, K neighbours, C channels.
"""
