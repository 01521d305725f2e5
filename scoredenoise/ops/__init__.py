"""Tensor operations: one plain torch definition each, with fast twins in `cpu` (Numba) and `cuda` (Triton).

On the CPU, `rowwise` makes the twin of a function that treats each row by itself.

Shapes: N source points, M targets, K neighbours, C channels.
"""
