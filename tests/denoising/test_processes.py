"""Denoising in a forked process, and where nothing can be cached."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import scoredenoise

FORK = """
import multiprocessing, sys
import numpy as np, torch, scoredenoise

points, denoiser = np.load(sys.argv[1]), scoredenoise.Denoiser("default", "cpu")
threads = torch.get_num_threads()

def work(_):
    return denoiser(points)

def in_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map_async(work, [0]).get(500)

results, expected = in_pool(), work(0)
results += in_pool()
results += torch.utils.data.DataLoader([0], num_workers=1, collate_fn=work, multiprocessing_context="fork", timeout=500)
assert torch.get_num_threads() == threads
np.testing.assert_allclose(results, [expected] * 3, rtol=0, atol=1e-4)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_a_forked_worker_denoises_after_its_parent_has(make, tmp_path):
    np.save(tmp_path / "points.npy", make.sphere(20_000)[0])
    threads = {f"{pool}_NUM_THREADS": "2" for pool in ("OMP", "MKL", "NUMBA")}
    subprocess.run([sys.executable, "-c", FORK, tmp_path / "points.npy"], env=os.environ | threads, check=True)


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    """A file in the place of each cache folder stops root too, as permissions would not."""
    source, package, home = Path(scoredenoise.__file__).parent, tmp_path / "scoredenoise", tmp_path / "home"
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__", "*.safetensors"))
    for blocked in home, *(path.with_name("__pycache__") for path in package.rglob("__init__.py")):
        blocked.touch()
    users = [path for path in package.rglob("*.py") if re.search(r"njit|\.launch ", path.read_text("utf-8"))]
    modules = ", ".join(".".join(path.relative_to(tmp_path).with_suffix("").parts) for path in users)
    code = f"import numpy, {modules}; print(scoredenoise.__file__); scoredenoise.tiling.cells.cut(numpy.eye(300, 3))"
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(home))
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | nowhere, text=True)
    assert found.strip() == str(package / "__init__.py")
