"""Plane fits against analytic answers, and their kernels against the plain definitions."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from scoredenoise.ops import planes
from scoredenoise.ops.rowwise import LEAST_ROWS

FITS = pytest.mark.parametrize("fit", [planes.fit, planes.fit_plain])
quick = settings(derandomize=True, deadline=None, max_examples=25)


def fitted(fit, point, neighbours):
    """The fit for `point` alone, to equally weighted neighbours."""
    points = torch.from_numpy(np.vstack([point, neighbours, np.zeros((LEAST_ROWS, 3))]))
    rows = torch.arange(1, len(neighbours) + 1, dtype=torch.int32).repeat(len(points), 1)
    return planes.Fit(*(values[0].double().numpy() for values in fit(points, rows, torch.ones(rows.shape))))


@FITS
@quick
@given(st.integers(0, 10**6), st.sampled_from([1e-6, 1, 1e6]), st.sampled_from([1, 2]))
def test_a_point_is_taken_straight_to_its_neighbours_plane_or_line(fit, seed, scale, dimensions):
    rng = np.random.default_rng(seed)
    turn, origin, along = Rotation.from_quat(rng.normal(size=4)), rng.normal(0, 1e4, 3), np.arange(3) < dimensions
    point, grid = rng.normal(size=3), np.mgrid[:4, :3, :1].reshape(3, -1).T * along
    found = fitted(fit, *((turn.apply(points) + origin) * scale for points in (point, grid)))
    np.testing.assert_allclose(found.planes[:3] / scale, turn.apply(-point * ~along), atol=0.03 * np.abs(point).max())
    variances = np.linalg.eigvalsh(np.cov(grid.T))[::-1]
    np.testing.assert_allclose(found.shares, variances / variances.sum(), atol=1e-5)


@FITS
def test_a_ball_or_a_pile_gives_no_move(fit):
    ball = np.vstack([np.eye(3), -np.eye(3)])
    assert np.abs(fitted(fit, np.ones(3), ball).planes[:3]).max() < 1e-4
    assert not fitted(fit, np.ones(3), np.ones((5, 3))).planes[:3].any()


@quick
@given(st.integers(0, 10**6))
def test_the_kernels_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    points, targets = (torch.from_numpy(rng.normal(size=(60, 3)) * rng.random(3) + 5e5) for _ in range(2))
    rows, weights = (
        torch.from_numpy(rng.integers(60, size=(60, 9))).int(),
        torch.from_numpy(rng.random((60, 9))).float(),
    )
    weights[0] = 0
    found = planes.fit(points, rows, weights)
    torch.testing.assert_close(found, planes.fit_plain(points, rows, weights), atol=1e-4, rtol=1e-4)
    arguments = torch.stack([found.planes, found.planes.flip(0)], 1), points, targets, rows, weights
    torch.testing.assert_close(planes.follow(*arguments), planes.follow_plain(*arguments), atol=1e-4, rtol=1e-4)
