import numpy as np
import pytest
from PIL import Image

from scoredenoise.cameras import Pinhole
from scoredenoise.errors import InputError
from scoredenoise.mvdd.completion import Observation


def with_wall(depth):
    return np.where(depth > 0, depth, 6.0)


def with_floor_inside_a_blind_rim(depth):
    depth = np.where((depth == 0) & (np.arange(240) > 150)[:, None], 4.0, depth)
    return np.pad(depth[6:-6, 8:-8], [(6, 6), (8, 8)])


def with_a_box_behind(depth):
    rows, columns = np.nonzero(depth)
    row, column = int(rows.mean()), int(columns.mean())
    box = np.zeros_like(depth)
    box[row - 40 : row + 40, column - 60 : column + 60] = 9
    return np.where(depth > 0, depth, box)


def cut_off(depth):
    middle = int(np.nonzero(depth)[1].mean())
    return np.pad(depth[:, middle:], [(0, 0), (0, middle)])


def speckled(depth):
    return np.pad(3.0 * (np.random.default_rng(0).random((200, 280)) < 0.002), 20)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (np.zeros_like, "only 0 pixels"),
        (with_wall, "as a scene's does"),
        (with_floor_inside_a_blind_rim, "as a scene's does"),
        (lambda depth: np.maximum(depth, np.roll(depth, 130, axis=1)), "2 separate objects"),
        (with_a_box_behind, "separate things"),
        (cut_off, r"edge \(left\)"),
        (speckled, "separate objects"),
        (np.transpose, "its camera's is"),
    ],
)
def test_an_image_that_is_not_of_one_object_is_refused(photo, spoil, cause):
    _, depth, camera, _ = photo
    with pytest.raises(InputError, match=cause):
        Observation.of(spoil(depth), camera)


def test_intrinsics_that_are_not_in_pixels_are_refused(photo):
    with pytest.raises(InputError, match="in pixels"):
        Observation.of(photo[1], Pinhole(320, 240, 0.9, 1.2, 0.5, 0.5))


def test_a_real_frame_of_a_room_is_refused(shared):
    depth = np.asarray(Image.open(shared / "scans/frame-000000.depth.png")) / 1000
    with pytest.raises(InputError, match="scene"):
        Observation.of(depth, Pinhole(640, 480, 585, 585, 320, 240))


def test_noise_holes_and_strays_hardly_move_the_rig(photo):
    _, depth, camera, _ = photo
    rng = np.random.default_rng(0)
    rough = (depth + rng.normal(0, 0.01, depth.shape)) * (depth > 0) * (rng.random(depth.shape) > 0.1)
    rough[0, :10], rough[200, 300:310] = 30, 0.3
    clean, seen = Observation.of(depth, camera), Observation.of(rough, camera)
    assert len(seen.points) == np.count_nonzero(rough)
    assert seen.placement.centre == pytest.approx(clean.placement.centre, abs=0.03)
    assert seen.placement.radius == pytest.approx(clean.placement.radius, abs=0.05)


def test_units_and_a_y_up_camera_give_the_same_view(photo):
    _, depth, camera, _ = photo
    flipped = Pinhole(camera.width, camera.height, camera.fx, -camera.fy, camera.cx, camera.cy)
    view = Observation.of(depth, camera).first_view(64)
    assert Observation.of(1000 * depth, camera).first_view(64) == pytest.approx(view, abs=1e-5)
    assert Observation.of(depth, flipped).first_view(64)[:, ::-1] == pytest.approx(view, abs=1e-5)
