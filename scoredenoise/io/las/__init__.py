"""LAS and LAZ. laspy names the points' fields; the header's and records' own bytes are what is written back."""

from .reading import reader
from .writing import writer

__all__ = ["reader", "writer"]
