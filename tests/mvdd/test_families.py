import numpy as np
import pytest
from scipy.spatial import KDTree

from scoredenoise.errors import InputError
from scoredenoise.shapes.families import FAMILIES, random_member
from scoredenoise.shapes.families.parts import bar, slab


def volume(mesh):
    return np.linalg.det(mesh.triangles).sum() / 6


def test_parts_have_their_analytic_volume():
    assert volume(slab(1, 3, (0.5, 0.25), x=4)) == pytest.approx(2 * 1 * 0.5)
    assert volume(bar([(0, 0, 0), (0, 3, 4)], (0.1, 0.2))) == pytest.approx(5 * 0.2 * 0.4)


@pytest.mark.parametrize("family", FAMILIES)
def test_members_are_normalised_symmetric_closed_and_varied(family):
    meshes = [random_member(family, np.random.default_rng(seed)) for seed in range(100)]
    for mesh in meshes:
        assert np.linalg.norm(mesh.vertices, axis=1).max() == pytest.approx(1)
        assert KDTree(mesh.vertices).query(mesh.vertices * [-1, 1, 1])[0].max() < 1e-9
        assert volume(mesh) > 0
        assert volume(mesh.transformed(np.eye(3), (3, 5, 7))) == pytest.approx(volume(mesh))
    assert len({len(mesh.faces) for mesh in meshes}) >= 12


def test_an_unknown_family_is_named():
    with pytest.raises(InputError, match=r"sofa.*chair, table, airplane"):
        random_member("sofa", np.random.default_rng(0))
