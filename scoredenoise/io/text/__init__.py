"""Delimited text and PTS."""

from .reading import reader
from .writing import writer

__all__ = ["reader", "writer"]
