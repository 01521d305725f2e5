"""What field scans need, on clouds that are made here from formulas and not by the training simulator."""

import numpy as np
import pytest
import torch

from scoredenoise import Denoiser
from scoredenoise.bench.campaigns import calibration
from scoredenoise.model import stages
from scoredenoise.model.files import load_judge, load_network, save_network


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def lengths(vectors):
    return np.linalg.norm(vectors, axis=-1)


def slab(count, noise, seed=0):
    """Random points about z = 0, with a spacing of 1."""
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.uniform(0, count**0.5, (count, 2)), rng.normal(0, noise, count)])


def wood(seed=0):
    """Sloping ground under conical crowns, in metres, at one return a square metre; and which rows are the ground."""
    rng = np.random.default_rng(seed)
    places, stems = rng.uniform(0, 120, (14_000, 2)), rng.uniform(0, 120, (500, 2))
    crown = (rng.uniform(6, 18, 500) - 4 * lengths(places[:, None] - stems)).max(1)
    ground = (crown < 2) | (rng.random(len(places)) < 0.3)
    heights = np.where(ground, rng.normal(0, 0.04, len(places)), crown * rng.uniform(0.3, 1, len(places)))
    return np.column_stack([places, heights + 0.1 * places[:, 0]]), ground


def profiles(conduit, seed=0):
    """Vertical scan lines 6 cm apart on the wall y = 0, with 1 cm of noise along the rays; and the true hits."""
    x, z = (axis.ravel() for axis in np.meshgrid(np.arange(0, 3, 0.06), np.arange(0, 3, 0.01)))
    hits = np.column_stack([x, np.where(np.abs(z - 1.5) < 0.025, -conduit, 0), z])
    rays = hits - np.column_stack([x, np.full((len(x), 2), [-4, 2])])
    return hits + rays / lengths(rays)[:, None] * np.random.default_rng(seed).normal(0, 0.01, (len(x), 1)), hits


def test_a_wood_is_left_alone(shipped):
    points, ground = wood()
    result = shipped.run(points)
    assert abs(result.shifts[ground, 2].mean()) < 0.02
    assert lengths(result.shifts).max() < 0.5
    assert result.left_alone[~ground].mean() > 0.8 and result.outliers.mean() < 0.002


@pytest.mark.parametrize("shape", [(8, 8), (12, 12), (28, 28), (3, 200)])
def test_an_exact_plane_of_any_size_stays(shipped, shape):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    grid = np.mgrid[: shape[0], : shape[1], 1:2].reshape(3, -1).T
    for points in grid, grid @ turn, slab(300, 0) @ turn:
        assert lengths(shipped(points) - points).max() < 0.05


def test_jittered_copies_are_no_strays(shipped, make):
    points = np.repeat(make.sphere(1000, noise=0.1)[0], 20, axis=0)
    assert not shipped.run(np.random.default_rng(0).normal(points, 1e-4)).outliers.any()


def test_noise_many_spacings_thick_goes_and_the_network_sees_few_points(shipped, monkeypatch, known_miss):
    known_miss("27% of the noise stays", ["default"])
    seen, climb = [], stages.climb
    monkeypatch.setattr(
        stages, "climb", lambda network, points, *rest: seen.append(len(points)) or climb(network, points, *rest)
    )
    assert rms(shipped(slab(100_000, 10))[:, 2]) < 2
    assert sum(seen) < 25_000


def test_more_points_are_no_worse(shipped, known_miss):
    known_miss("160,000 points are 5% worse than 40,000", ["default"])
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(160_000, 3))
    noisy = rng.normal(directions / lengths(directions)[:, None], 0.05)
    few, some, many = (rms(lengths(shipped(noisy[:count])) - 1) for count in (10_000, 40_000, 160_000))
    assert many < some < few < 0.02


def test_repeated_rays_are_merged(shipped, make):
    sweeps = np.concatenate([make.frame(40, 50, noise=0.02, seed=seed).reshape(-1, 3) for seed in range(10)])
    before, after = (rms(points[:, 2] - 2 - points[:, 0] / 2) for points in (sweeps, shipped(sweeps)))
    assert after < 0.2 * before


def test_points_stay_on_their_scan_lines_and_relief_stays(shipped):
    noisy, hits = profiles(conduit=0.03)
    errors, proud = shipped(noisy) - hits, hits[:, 1] < 0
    assert rms(errors[:, 0]) < 0.001
    assert rms(errors[~proud, 1]) < 0.003
    assert abs(errors[proud, 1].mean()) < 0.005 and rms(errors[proud]) < 1.15 * rms((noisy - hits)[proud])


def test_flying_pixels_are_strays(shipped, known_miss):
    known_miss(
        "along an exactly straight edge they lie in one plane, and a sixth pass for a sparse surface", ["default"]
    )
    (v, u), rng = np.mgrid[:90, :120], np.random.default_rng(0)
    depth = np.where(u < 60, 2.0, 1.0) + rng.normal(0, 0.003, u.shape)
    depth[:, 60] = rng.uniform(1.2, 1.8, 90)
    frame = np.dstack([(u - 30) / 500, (v - 45) / 500, np.ones(u.shape)]) * depth[..., None]
    flags = shipped.run(frame, sensor=(0, 0, 0)).outliers.reshape(90, 120)
    assert flags[:, 60].mean() > 0.9 and np.delete(flags, 60, axis=1).mean() < 0.001


def test_floaters_are_strays_and_a_wire_is_not(shipped):
    rng = np.random.default_rng(0)
    floaters = np.vstack([rng.normal([20 * n + 10, 20, 30], 1, (size, 3)) for n, size in enumerate([3, 10, 25, 50])])
    wire = rng.normal(np.linspace([0, 80, 30], [100, 80, 30], 100), 0.1)
    flags = shipped.run(np.vstack([floaters, wire, slab(10_000, 0.2)])).outliers
    assert flags[: len(floaters)].mean() > 0.9 and not flags[len(floaters) :].any()


def test_the_uncertainty_follows_the_noise(shipped):
    points = slab(20_000, 1)
    points[:, 2] *= 0.1 * 10 ** (points[:, 0] / points[:, 0].max())
    result = shipped.run(points)
    covered, contrast = calibration(np.abs(result.points[:, 2]), result.uncertainty)
    assert covered > 0.6 and contrast > 2


def test_deleting_far_rows_changes_nothing(shipped):
    noisy = profiles(conduit=0.03)[0]
    long = np.vstack([noisy + np.array([3 * n, 0, 0]) for n in range(3)])
    apart = lengths(shipped(long[: -len(noisy) // 2]) - shipped(long)[: -len(noisy) // 2])[: len(noisy)]
    assert np.quantile(apart, 0.99) < 0.05 * 0.015


def test_no_weights_can_throw_a_point(tmp_path):
    network, judge = load_network("fast"), load_judge("fast")
    with torch.no_grad():
        for score in network.scores:
            score.second *= 300
        judge.outputs.weight.zero_()
        judge.outputs.bias.copy_(
            torch.tensor([0] * 13 + [50, -50, -50, -50, 0, -50, -50])
        )  # the network's move, always
        judge.regret.weight.zero_()
        judge.regret.bias.copy_(torch.tensor([0, 9, 9, 9, 9, 5, 6, 7]))  # at the finest scale
    save_network(tmp_path / "wild", network, judge)
    moves = lengths(Denoiser(tmp_path / "wild", "cpu").run(slab(5000, 0.1)).shifts)
    assert 0.3 < np.median(moves) <= moves.max() < 1
