"""Tiles are balanced, their margins are wide enough and no wider, and the result has no seams."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from scoredenoise import Denoiser, ScoreDenoiseError
from scoredenoise.columns import each, pack, record_type
from scoredenoise.tiling import DiskStore, MemoryStore, Tiler
from scoredenoise.tiling.cells import cut
from scoredenoise.tiling.margins import TileIndex


class Labelled(NamedTuple):
    """Columns that the model does not have."""

    points: np.ndarray
    ids: np.ndarray
    pair: np.ndarray
    absent: None = None


def labelled(points, start=0):
    ids = start + np.arange(len(points))
    return Labelled(points, ids, np.column_stack([ids % 2, ids % 251]).astype("u1"))


def tiler_on(store, tile_points):
    example = labelled(np.empty((0, 3)))
    return Tiler(store, tile_points, example, example)


class Echo:
    """A runner that moves nothing and keeps its tiles."""

    place = "nowhere"

    def __init__(self, reach):
        self.reach, self.tiles = reach, []

    def run(self, tiles, options):
        for tile in tiles:
            self.tiles.append(tile)
            core = slice(None) if tile.core is None else tile.core
            yield tile.number, each(itemgetter(core), tile.given)


def tiles_of(points, tile_points, reach):
    tiler, runner = tiler_on(MemoryStore(), tile_points), Echo(reach)
    tiler.add(labelled(points))
    tiler.run(runner, None)
    return runner.tiles


def tripod_scan(count):
    """Ground whose density falls 10,000 times from 1 m to 100 m."""
    rng = np.random.default_rng(0)
    distance, angle = 100 ** rng.random(count), rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([distance * np.cos(angle), distance * np.sin(angle), rng.normal(0, 0.004, count) * distance])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 6000), st.tuples(*[st.sampled_from([1, 2, 9, 10**6])] * 3), st.integers(1, 5), st.booleans())
def test_every_row_comes_back_in_order(tmp_path_factory, count, levels, chunks, on_disk):
    points = np.random.default_rng(count).integers(0, levels, (count, 3)).astype(float)
    tiler = tiler_on(DiskStore(tmp_path_factory.mktemp("store")) if on_disk else MemoryStore(), 1000)
    for chunk in np.array_split(points, chunks):
        tiler.add(labelled(chunk, tiler.count))
    runner = Echo(3)
    tiler.run(runner, None)
    parts = [tiler.take(len(chunk)) for chunk in np.array_split(points, 4)]
    np.testing.assert_array_equal(np.concatenate([part.points for part in parts]), points)
    np.testing.assert_array_equal(np.concatenate([part.ids for part in parts]), np.arange(count))
    np.testing.assert_array_equal(np.concatenate([part.pair for part in parts]), labelled(points).pair, strict=True)
    assert all(part.absent is None for part in parts)
    cores = [tile.given.points if tile.core is None else tile.given.points[tile.core] for tile in runner.tiles]
    assert sum(len(np.unique(core, axis=0)) for core in cores) == len(np.unique(points, axis=0)), "copies were parted"


@pytest.mark.parametrize("copies", [1, 3])
def test_cells_know_their_spacing(make, copies):
    points = make.sheet(100)
    order, cells = cut(np.repeat(points, copies, axis=0))
    np.testing.assert_array_equal(np.sort(order), np.arange(copies * len(points)))
    assert np.median(cells["spacing"]) == pytest.approx(1, rel=0.1)
    assert 0.75 < cells["spacing"].min() <= cells["spacing"].max() < 1.5


def test_tiles_are_balanced_and_margins_follow_the_density():
    points = tripod_scan(200_000)
    spacing = cKDTree(points).query(points[::10], 5)[0][:, 1:].mean(axis=1)
    tiles = tiles_of(points, 25_000, reach=10)
    assert sum(len(tile.given.ids) for tile in tiles) < 2 * len(points)
    for tile in tiles:
        assert 22_000 < tile.core.sum() < 28_000
        near = cKDTree(tile.given.points[tile.core]).query(points[::10], eps=0.1)[0] < 6 * spacing
        assert np.isin(np.flatnonzero(near) * 10, tile.given.ids).mean() > 0.999


def test_a_margin_reaches_across_a_gap(make):
    ground, islet = make.sheet(150), make.sheet(8) + np.array([1000, 30, 0])
    index = TileIndex(MemoryStore(), labelled(ground))
    for number, part in enumerate([labelled(ground), labelled(islet, len(ground))]):
        index.append(number, pack(part.ids, part, record_type(part)))
        index.finish(number)
    tile = index.tile(1, reach=5, budget=100_000)
    assert np.isin(cKDTree(ground).query(islet, 100)[1], tile.given.ids).all()
    assert len(tile.given.ids) < len(ground) / 4


def test_a_margin_is_bounded_and_keeps_the_nearest():
    points = np.random.default_rng(0).random((600_000, 3)) * (3, 1, 1)
    for tile in tiles_of(points, 200_000, reach=1000):
        assert (~tile.core).sum() == 200_000
        x, core = points[:, 0], tile.given.points[tile.core, 0]
        assert np.isin(np.flatnonzero((x > core.min() - 0.3) & (x < core.max() + 0.3)), tile.given.ids).all()


@pytest.mark.parametrize("model", ["default", "fast"])
def test_there_are_no_seams(model):
    points = tripod_scan(40_000)
    points[::200, 2] += np.random.default_rng(0).uniform(0, 5, 200)
    whole, tiled = Denoiser(model, "cpu").run(points), Denoiser(model, "cpu", tile_points=10_000).run(points)
    spacing = cKDTree(points).query(points, 5)[0][:, 1:].mean(axis=1)
    assert np.mean(np.linalg.norm(tiled.points - whole.points, axis=1) < 0.05 * spacing) >= 0.999
    assert np.mean(tiled.outliers == whole.outliers) >= 0.999


def with_memory_for(limit, monkeypatch):
    denoiser = Denoiser("fast", "cpu")
    run = denoiser.engine.run

    def limited(given, options):
        if len(given.points) > limit:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return run(given, options)

    monkeypatch.setattr(denoiser.engine, "run", limited)
    return denoiser


def test_a_tensor_that_runs_out_of_memory_is_tiled(fast, make, monkeypatch):
    strip = np.vstack([make.sheet(20, seed=seed) + np.array([20 * seed, 0, 0]) for seed in range(200)])
    result = with_memory_for(60_000, monkeypatch)(torch.from_numpy(strip))
    assert np.mean(np.linalg.norm(result.numpy() - fast(strip), axis=1) < 0.05) >= 0.999


def test_a_tensor_larger_than_a_tile_gets_what_an_array_does(make):
    tiled, points = Denoiser("fast", "cpu", tile_points=1000), make.sheet(40)
    np.testing.assert_array_equal(tiled(torch.from_numpy(points)).numpy(), tiled(points))


def test_running_out_of_memory_shrinks_the_tile(fast, make, monkeypatch):
    strip = np.vstack([make.sheet(20, seed=seed) + np.array([20 * seed, 0, 0]) for seed in range(200)])
    result = with_memory_for(60_000, monkeypatch)(strip, along="normal")
    assert np.mean(np.linalg.norm(result - fast(strip, along="normal"), axis=1) < 0.05) >= 0.999


def test_no_memory_at_all_is_a_clear_error(make, monkeypatch):
    with pytest.raises(ScoreDenoiseError, match="no memory"):
        with_memory_for(0, monkeypatch)(make.sheet(100))
