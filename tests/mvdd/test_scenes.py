"""An object among others: a chair on a floor, with its lower part behind a box."""

from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from plyfile import PlyData
from scipy import ndimage

from scoredenoise import mvdd
from scoredenoise.cameras import Pinhole, look_at, to_world
from scoredenoise.cli.main import main
from scoredenoise.errors import InputError
from scoredenoise.io.masks import read_mask
from scoredenoise.metrics import nearest_squared
from scoredenoise.mvdd.completion import Observation
from scoredenoise.shapes.families.parts import slab
from scoredenoise.shapes.mesh import concatenate
from scoredenoise.shapes.raycast import RayCaster

CAMERA, POSE = Pinhole(320, 240, 290, 290, 159.5, 119.5), look_at((1.1, 1.25, 2), (0, 0.5, 0))
FEET = [(x, z) for x in (-0.2, 0.2) for z in (-0.2, 0.2)]


@pytest.fixture(scope="module")
def room():
    pytest.importorskip("embreex")
    legs = [slab(0, 0.45, (0.025, 0.025), x=x, z=z) for x, z in FEET]
    posts = [slab(0.5, 1, (0.03, 0.025), x=x, z=-0.2) for x in (-0.2, 0.2)]
    chair = concatenate([*legs, *posts, slab(0.45, 0.5, (0.24, 0.24)), slab(0.8, 1, (0.22, 0.02), z=-0.2)])
    others = [slab(-0.1, 0, (6, 6)), slab(0, 3, (6, 0.1), z=-1.5), slab(0, 0.58, (0.6, 0.1), x=0.3, z=0.6)]
    alone, depth = (RayCaster(mesh).depth(CAMERA, POSE) for mesh in (chair, concatenate([chair, *others])))
    mask = np.isfinite(alone) & np.isclose(alone, depth)
    assert 0.1 < 1 - mask.sum() / np.isfinite(alone).sum() < 0.5
    seat = np.array([0, 0.5, 0]) - POSE[:3, 3]
    u, v, w = CAMERA.matrix @ (seat @ POSE[:3, :3])
    return SimpleNamespace(depth=np.nan_to_num(depth, posinf=0), mask=mask, seat=(round(u / w), round(v / w)))


def test_hidden_legs_come_back_and_empty_space_stays_empty(room):
    shape = mvdd.complete(room.depth, CAMERA, mask=room.mask, sampling=mvdd.Sampling(steps=12))
    assert np.array_equal(shape.points[: shape.observed], CAMERA.back_project(room.depth)[room.mask])
    points, added = to_world(shape.points, POSE), shape.points[shape.observed :]
    legs = np.array([(x, y, z) for x, z in FEET for y in np.linspace(0.05, 0.2, 10)])
    assert np.mean(nearest_squared(legs, points[: shape.observed]) < 0.08**2) < 0.1
    assert np.mean(nearest_squared(legs, points) < 0.08**2) > 0.4
    assert len(added) > 1000 and points[:, 1].min() > -0.005
    assert not (CAMERA.look_up(room.depth, added) > added[:, 2] + 0.005).any()


def test_a_pixel_picks_the_chair_and_not_the_floor(room):
    picked = np.isfinite(Observation.of(room.depth, CAMERA, pick=room.seat).depth)
    assert (picked & room.mask).sum() > 0.95 * (picked | room.mask).sum()


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_loose_mask_finds_the_same_object_and_floor(room, unit):
    seen = Observation.of(room.depth * unit, CAMERA, ndimage.binary_dilation(room.mask, iterations=2))
    assert (np.isfinite(seen.depth) != room.mask).sum() < 0.02 * room.mask.sum()
    assert seen.scene.floor.offset / unit == pytest.approx(POSE[1, 3], abs=0.005)
    np.testing.assert_allclose(POSE[:3, :3] @ seen.scene.floor.normal, [0, 1, 0], atol=0.005)


def test_past_the_frame_is_unknown_and_not_refused(room):
    rows = room.seat[1] + 12
    camera, depth, mask = Pinhole(320, rows, 290, 290, 159.5, 119.5), room.depth[:rows], room.mask[:rows]
    with pytest.raises(InputError, match="--mask"):
        Observation.of(depth * mask, camera)
    view = Observation.of(depth, camera, mask).first_view(64)
    assert np.isnan(view[-1]).all() and not np.isnan(view[:8]).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": np.ones((24, 32))}, "the mask has shape"),
        ({"mask": np.zeros((240, 320))}, "only 0 pixels"),
        ({"pick": (320, 5)}, "outside the image"),
        ({"pick": (20, 225)}, "on the floor"),
        ({"pick": (5, 5), "mask": np.ones((240, 320))}, "not both"),
    ],
)
def test_a_bad_mask_or_pixel_is_named(room, options, cause):
    with pytest.raises(InputError, match=cause):
        Observation.of(room.depth, CAMERA, **options)


@pytest.mark.parametrize("form", ["1", "L", "P", "RGB", "ones", "16-bit", "painted"])
def test_masks_as_programs_save_them(tmp_path, form):
    mask = np.random.default_rng(0).random((20, 30)) < 0.3
    black_on_clear = np.uint8(mask)[..., None] * np.uint8([0, 0, 0, 255])
    arrays = {"ones": np.uint8(mask), "16-bit": np.uint16(mask) * 7, "painted": black_on_clear}
    (Image.fromarray(arrays[form]) if form in arrays else Image.fromarray(mask).convert(form)).save(tmp_path / "m.png")
    assert np.array_equal(read_mask(tmp_path / "m.png"), mask)


def test_a_mask_of_several_objects_is_refused(tmp_path):
    Image.fromarray(np.arange(900, dtype=np.uint8).reshape(30, 30) % 3).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="several values"):
        read_mask(tmp_path / "m.png")


def test_the_command_takes_a_mask_or_a_pixel(room, random_weights, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.round(1000 * room.depth).astype(np.uint16)).save("frame.png")
    Image.fromarray(room.mask).save("mask.png")
    common = f"complete frame.png --intrinsics 290,290,159.5,119.5 --steps 4 --overwrite --model {random_weights}"
    for option in "--mask mask.png", "--pick {} {}".format(*room.seat):
        result = CliRunner().invoke(main, f"{common} {option}".split())
        assert result.exit_code == 0, result.output
        observed = PlyData.read("frame.completed.ply")["vertex"]["observed"]
        assert observed.sum() == pytest.approx(room.mask.sum(), rel=0.05)
