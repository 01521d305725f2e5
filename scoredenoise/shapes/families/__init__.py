"""Procedural chairs, tables and airplanes. Each stands with y up, faces +z, and is symmetric in x or about y."""

import numpy as np

from ...errors import InputError
from ..mesh import Mesh, concatenate
from .airplanes import airplane
from .chairs import chair
from .tables import table

FAMILIES = {"chair": chair, "table": table, "airplane": airplane}


def random_member(family: str, rng: np.random.Generator) -> Mesh:
    """A shape of this family, with a bounding radius of 1. Its parts are closed, and overlap where they join."""
    if family not in FAMILIES:
        raise InputError(f"no family '{family}': choose from {', '.join(FAMILIES)}")
    return concatenate(FAMILIES[family](rng)).normalised()
