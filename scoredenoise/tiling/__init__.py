"""Denoising a cloud of any size, one tile at a time, here or on a cluster."""

from .cluster import ClusterRunner, connect
from .local import LocalRunner
from .store import DiskStore, MemoryStore, Store, scratch_store
from .tiler import MIN_TILE_POINTS, Runner, Tiler

__all__ = [
    "MIN_TILE_POINTS",
    "ClusterRunner",
    "DiskStore",
    "LocalRunner",
    "MemoryStore",
    "Runner",
    "Store",
    "Tiler",
    "connect",
    "scratch_store",
]
