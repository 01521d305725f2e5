"""`scoredenoise view`, without a display and on a virtual one."""

import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import ImageGrab

from scoredenoise import Cloud, io

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
VIEW = [sys.executable, "-m", "scoredenoise", "view"]
HEADLESS = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}


@pytest.mark.parametrize("display", [{}, {"DISPLAY": "stale"}])
def test_without_a_display_it_points_to_the_report(tmp_path, display):
    path = io.write(tmp_path / "a.ply", np.eye(3)).path
    run = subprocess.run([*VIEW, path], env=HEADLESS | display, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1 and "no display" in run.stderr and "--report" in run.stderr


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and find_spec("open3d")):
        pytest.skip("needs Xvfb, xdotool and Open3D")
    # Without -noreset, the server restarts after each screenshot, and drops a client that is connecting just then.
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-screen", "0", "1280x800x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


def test_space_flips_between_two_clouds_in_map_coordinates(tmp_path, sphere, display):
    def shows(channel):
        for _ in range(300):
            means = np.asarray(ImageGrab.grab(xdisplay=display))[350:550, 600:800].mean(axis=(0, 1))
            if means[channel] > means[1] + 10:
                return True
            time.sleep(0.2)
        return False

    def press(key):
        subprocess.run(["xdotool", "mousemove", "600", "400", "key", key], env=environment, check=True)

    paths, environment = [], HEADLESS | {"DISPLAY": display}
    for colour, points in zip(("red", "blue"), sphere(5000, 0.02), strict=True):
        fields = {name: np.full(5000, 255 * (name == colour), np.uint8) for name in ("red", "green", "blue")}
        paths.append(io.write(tmp_path / f"{colour}.ply", Cloud(points + 5e6, fields)).path)
    with subprocess.Popen([*VIEW, *paths], env=environment) as viewer:
        try:
            assert shows(0)
            press("space")
            assert shows(2)
            press("q")
            assert viewer.wait(30) == 0
        finally:
            viewer.kill()
