from dataclasses import replace

import numpy as np
import pytest
import torch

from scoredenoise.cameras import Pinhole, look_at
from scoredenoise.mvdd.config import PRESETS
from scoredenoise.mvdd.storage import save_network
from scoredenoise.mvdd.training import new_network
from scoredenoise.shapes.families import random_member
from scoredenoise.shapes.raycast import RayCaster


@pytest.fixture(scope="session")
def ball():
    """Analytic maps (V, S, S) of a sphere."""

    def render(rig, size=64, centre=(0.1, -0.15, 0.2), radius=0.6):
        depths = []
        for camera, pose in zip(rig.cameras(size), rig.poses, strict=True):
            rays, offset = camera.rays() @ pose[:3, :3].T, pose[:3, 3] - centre
            a, b = (rays**2).sum(-1), rays @ offset
            with np.errstate(invalid="ignore"):
                depths.append((-b - np.sqrt(b**2 - a * (offset @ offset - radius**2))) / a)
        return rig.encode(np.stack(depths))

    return render


@pytest.fixture(scope="session")
def network():
    """A small network with random weights in every layer, so that no branch is closed."""
    config = replace(PRESETS["tiny"].config, size=16, middle_blocks=1, categories=("chair", "table"))
    network, generator = new_network(config, 0).requires_grad_(False), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter += 0.05 * torch.randn(parameter.shape, generator=generator)
    network.encoder[0].attention.surface.bias[0] = 8  # every cell is covered
    return network


@pytest.fixture(scope="session")
def random_weights(network, tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "random.safetensors"
    save_network(network, path)
    return path


@pytest.fixture(scope="session")
def photo():
    """A chair's mesh, and its depth image (0 off the chair) with the camera and its pose. The chair is off centre."""
    pytest.importorskip("embreex")
    mesh = random_member("chair", np.random.default_rng(123))
    camera, pose = Pinhole(320, 240, 300, 310, 155, 124), look_at((2.2, 1.6, 2.9), target=(0.5, 0, 0))
    return mesh, np.nan_to_num(RayCaster(mesh).depth(camera, pose), posinf=0), camera, pose
