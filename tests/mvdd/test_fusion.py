import numpy as np
import pytest
import torch

from scoredenoise.mvdd.fusion import fuse, keep_confirmed
from scoredenoise.mvdd.rigs import BACKGROUND, THRESHOLD, cube_rig, fixed_rig
from scoredenoise.mvdd.shape import to_points
from scoredenoise.mvdd.views import Views


@pytest.fixture(params=[fixed_rig(), cube_rig(2)], ids=["fixed", "cube"])
def scene(request, ball):
    return torch.tensor(ball(request.param))[None], Views.of([request.param], torch.device("cpu"))


def test_fusion_leaves_exact_maps_and_lessens_noise(scene):
    maps, views = scene
    foreground = maps > THRESHOLD
    assert (fuse(maps, views) - maps)[foreground].abs().median() < 5e-4
    noise = 0.008 * torch.randn(maps.shape, generator=torch.Generator().manual_seed(0)) * foreground
    error = fuse(maps + noise, views) - maps
    assert error[foreground].var() < 2 / 3 * noise[foreground].var()
    assert not error[~foreground].any()


def test_fusion_pulls_a_shifted_view_most_of_the_way_back(scene):
    maps, views = scene
    shifted, foreground = maps.clone(), maps[0, 4] > THRESHOLD
    shifted[0, 4][foreground] += 0.01
    assert 0 < (fuse(shifted, views) - maps)[0, 4][foreground].median() < 0.005


def test_the_filter_drops_what_one_view_invents(scene):
    maps, views = scene
    maps[0, 2, 30:34, 30:34] += 0.15
    maps[0, 3, 2:5, 30:33] = 0.3
    kept = keep_confirmed(maps, views)
    assert (kept[0, 2, 30:34, 30:34] == BACKGROUND).all() and (kept[0, 3, 2:5, 30:33] == BACKGROUND).all()
    assert (kept > THRESHOLD).sum() > 0.97 * (maps > THRESHOLD).sum()


def test_empty_maps_give_an_empty_cloud():
    assert to_points(np.full((8, 16, 16), BACKGROUND), fixed_rig()).shape == (0, 3)
