import numpy as np
import pytest
from manifold3d import Manifold

from scoredenoise.shapes.mesh import Mesh
from scoredenoise.shapes.procedural.solids import to_mesh


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def sphere():
    return to_mesh(Manifold.sphere(1, 96))


@pytest.fixture(scope="session")
def cube():
    """Corners at ±1."""
    return to_mesh(Manifold.cube((2, 2, 2), True))


@pytest.fixture(scope="session")
def square():
    """The unit square in z = 0."""
    return Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])


@pytest.fixture(scope="session")
def save_off():
    def save(path, mesh):
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = ["OFF", f"{len(mesh.vertices)} {len(mesh.faces)} 0"]
        lines += [f"{x!r} {y!r} {z!r}" for x, y, z in mesh.vertices.tolist()]
        lines += [f"3 {a} {b} {c}" for a, b, c in mesh.faces.tolist()]
        path.write_text("\n".join(lines) + "\n")
        return path

    return save
