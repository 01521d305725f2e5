"""Distances between clouds, meshes and sets of shapes. All are in the units of their inputs, squared unless stated."""

from .clouds import chamfer, emd, nearest_squared
from .sets import SetScores, compare_sets, distance_matrix, set_scores
from .surface import face_squared, p2m, p2s, surface_squared

__all__ = [
    "SetScores",
    "chamfer",
    "compare_sets",
    "distance_matrix",
    "emd",
    "face_squared",
    "nearest_squared",
    "p2m",
    "p2s",
    "set_scores",
    "surface_squared",
]
