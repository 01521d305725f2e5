"""PLY, in all three encodings, with every element and property kept."""

from .reading import reader
from .writing import writer

__all__ = ["reader", "writer"]
