"""PCD, in all three encodings."""

from .reading import reader
from .writing import writer

__all__ = ["reader", "writer"]
