"""The sample, the noise estimate and the sections, on shapes whose answers are known."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from scoredenoise.report import Sampler
from scoredenoise.report.sections import close_ups
from scoredenoise.report.surface import estimate_noise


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
    assert (sampler.count, sampler.largest_move) == (300_000, np.linalg.norm(noisy - clean, axis=1).max())
    dense = sampler.patches.rows
    assert len(dense) > 10_000 and np.abs(sampler.even.mean(axis=0)).max() < 0.05
    gaps = [np.median(KDTree(points).query(dense[:500, :3], 2)[0][:, 1]) for points in (dense[:, :3], noisy)]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.1)
    assert estimate_noise(dense[:, :3], dense[:, 3:]).before == pytest.approx(0.002, rel=0.15)


def test_misses_are_not_sampled_and_copies_stay_within_the_budget():
    sampler, rows = Sampler(even=50, dense=100), np.vstack([np.ones((1000, 3)), np.zeros((5, 3)), [[np.nan, 1, 1]]])
    sampler.add(rows, rows)
    assert (sampler.count, sampler.moved) == (1000, 0) and len(sampler.patches.rows) <= 100


def test_a_section_cuts_across_a_tilted_wall():
    rng = np.random.default_rng(0)
    flat = np.column_stack([rng.random((20_000, 2)), np.zeros(20_000)])
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    for cut in close_ups(np.hstack([(flat + rng.normal(0, 0.004, flat.shape)) @ turn, flat @ turn])):
        assert cut.before[:, 1].std() == pytest.approx(0.004, rel=0.2) and cut.after[:, 1].std() < 1e-9
        assert np.ptp(cut.after[:, 0]) > 5 * cut.thickness
