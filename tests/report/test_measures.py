"""The sample, the noise estimate and the sections, on shapes whose answers are known."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from scoredenoise.report import Sampler
from scoredenoise.report.outlook import outlook_of
from scoredenoise.report.sections import across_edge, across_surface, at_largest_move
from scoredenoise.report.surface import estimate_noise, flattened_share

UP = np.array([0.0, 0, 1])


def rows_of(before, after):
    return np.column_stack([before, after, np.zeros(len(before))])


@pytest.mark.parametrize("spacings", [0.1, 0.5, 1, 2])
def test_noise_is_estimated_within_a_fifth_on_both_sides(sphere, spacings):
    noise = spacings * np.sqrt(4 * np.pi / 20_000)
    noisy, clean = sphere(20_000, noise)
    origin = [500_000, 5_400_000, 100]
    estimate = estimate_noise(noisy + origin, clean + (noisy - clean) / 4 + origin)
    assert (estimate.before, estimate.after) == pytest.approx((noise, noise / 4), rel=0.2)


def test_a_cloud_that_did_not_move_has_the_same_noise_after(sphere):
    noisy, _ = sphere(3000, 0.02)
    estimate = estimate_noise(noisy, noisy)
    assert estimate.before == estimate.after


@pytest.mark.parametrize("in_scan_order", [False, True])
def test_a_small_sample_of_a_large_cloud_keeps_full_density_and_exact_totals(sphere, in_scan_order):
    noisy, clean = sphere(300_000, 0.002)
    order = np.argsort(clean[:, 2]) if in_scan_order else np.arange(len(clean))
    sampler = Sampler(even=2000, dense=20_000)
    for rows in np.array_split(order, 30):
        sampler.add(noisy[rows], clean[rows])
        assert len(sampler.even) == 2000 and len(sampler.patches.rows) <= 20_000
    assert (sampler.count, sampler.tail.longest) == (300_000, np.linalg.norm(noisy - clean, axis=1).max())
    dense = sampler.patches.rows
    assert len(dense) > 10_000 and np.abs(sampler.even.mean(axis=0)).max() < 0.05
    gaps = [np.median(KDTree(points).query(dense[:500, :3], 2)[0][:, 1]) for points in (dense[:, :3], noisy)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.1)
    assert estimate_noise(dense[:, :3], dense[:, 3:6]).before == pytest.approx(0.002, rel=0.15)


def test_misses_are_not_sampled_and_copies_stay_within_the_budget():
    sampler, rows = Sampler(even=50, dense=100), np.vstack([np.ones((1000, 3)), np.zeros((5, 3)), [[np.nan, 1, 1]]])
    sampler.add(rows, rows)
    assert (sampler.count, sampler.moved) == (1000, 0) and len(sampler.patches.rows) <= 100


def test_a_section_cuts_across_a_tilted_wall():
    rng = np.random.default_rng(0)
    flat = np.column_stack([rng.random((20_000, 2)), np.zeros(20_000)])
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    cut = across_surface(rows_of((flat + rng.normal(0, 0.004, flat.shape)) @ turn, flat @ turn))
    assert cut.before[:, 1].std() == pytest.approx(0.004, rel=0.2) and cut.after[:, 1].std() < 1e-9
    assert np.ptp(cut.after[:, 0]) > 5 * cut.thickness


def test_the_edge_section_crosses_a_ridge_and_not_the_tree_beside_it():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (2, 12_000))
    roof, tree = np.column_stack([x, y, 5 - np.abs(x + y) / 2**0.5]), rng.random((4000, 3)) + 2
    points = np.vstack([roof, tree])
    cut = across_edge(rows_of(points, points), UP)
    along, height = (cut.before - cut.before[cut.before[:, 1].argmax()]).T
    assert min(-along.min(), along.max()) > 0.1 and height == pytest.approx(-np.abs(along), abs=0.03)
    assert np.abs(cut.outline.mean(axis=0)[:2].sum()) < 0.1
    for edgeless in tree, roof * [1, 1, 0]:
        assert across_edge(rows_of(edgeless, edgeless), UP) is None


@pytest.mark.parametrize("move", [(0, 0, 0.05), (0.03, 0.04, 0), (0.03, 0, -0.04)])
def test_the_largest_move_is_cut_whole_and_at_full_density_though_no_sample_holds_it(move):
    rng = np.random.default_rng(0)
    before = np.column_stack([np.linspace(0, 4, 200_000), rng.random(200_000), np.ones(200_000)])
    after, sampler = before + rng.normal(0, 0.001, before.shape), Sampler(even=100, dense=1000)
    after[100_000] = before[100_000] + move  # The first row of a chunk.
    after[100_001] = before[100_001] + (0, 0, 0.02)
    for rows in np.array_split(np.arange(200_000), 10):
        sampler.add(before[rows], after[rows])
    around = sampler.tail.around
    assert np.array_equal(around[:500, :3], before[KDTree(before).query(before[100_000], 500)[1]])
    cut = at_largest_move(around, UP)
    assert np.linalg.norm(cut.after - cut.before, axis=1).max() == pytest.approx(0.05)
    assert np.ptp(cut.before[:, 1]) < 1e-9
    assert np.array_equal(sampler.tail.peaks(2, 1e-4, (0, 1))[:, :3], before[100_000:100_002])
    assert np.linalg.norm(np.diff(sampler.tail.peaks(2, 1.5, (0, 1))[:, :2], axis=0)) > 1.5


def test_every_move_is_counted_as_the_range_grows():
    lengths, sampler = np.sort(np.random.default_rng(0).lognormal(0, 2, 5000)), Sampler(even=10, dense=100)
    for part in np.array_split(lengths, 7):
        sampler.add(np.outer(np.ones(len(part)), UP), np.outer(part, [1, 0, 0]) + UP)
    tail = sampler.tail
    assert np.array_equal(tail.counts, np.histogram(lengths, tail.width * np.arange(len(tail.counts) + 1))[0])
    assert tail.counts.sum() == 5000 and tail.counts[len(tail.counts) // 2 :].any()


@pytest.mark.parametrize("spacings", [0.2, 1, 2])
def test_noise_that_is_removed_is_not_flattening(sphere, spacings):
    noisy, clean = sphere(20_000, spacings * np.sqrt(4 * np.pi / 20_000))
    assert flattened_share(noisy, clean, estimate_noise(noisy, clean).neighbours) < 0.01


def test_a_sensor_is_believed_only_where_it_could_have_stood():
    ground = np.random.default_rng(0).random((500, 3)) * [40, 10, 1]
    assert outlook_of(ground + np.array([5e5, 4e6, 100]), np.zeros(3)).forward[2] < -0.5
    assert outlook_of(ground, np.zeros(3)).forward[2] < -0.5
    assert outlook_of(ground, np.array([-20, 5, 2.0])).forward == pytest.approx([1, 0, 0], abs=0.06)
    assert outlook_of(ground * [1, 4, 1]).forward[0] == 0
    among = np.array([20, 5, 2.0])
    assert np.array_equal(outlook_of(ground, among).cameras(ground)["From the sensor"][0], among)
    wall = outlook_of(ground[:, [2, 0, 1]])
    assert wall.plan == (1, 2) and np.cross(wall.forward, wall.up) == pytest.approx([0, 1, 0], abs=0.05)
