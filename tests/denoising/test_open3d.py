"""Open3D's clouds come back with their attributes."""

import numpy as np
import pytest

from scoredenoise.errors import InputError

o3d = pytest.importorskip("open3d", exc_type=ImportError)


@pytest.fixture
def noisy(make):
    return np.vstack([[5, 0, 0], make.sphere(noise=0.3)[0]])


def test_a_legacy_cloud(fast, noisy):
    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(noisy))
    cloud.colors, cloud.normals = o3d.utility.Vector3dVector(noisy % 1), o3d.utility.Vector3dVector(-noisy)
    np.testing.assert_array_equal(fast(cloud).normals, -noisy)
    result = fast(cloud, outliers="remove", normals=True)
    np.testing.assert_array_equal(result.points, fast(noisy)[1:])
    np.testing.assert_array_equal(result.colors, noisy[1:] % 1)
    assert (np.sum(result.normals * noisy[1:], axis=1) < -0.5).all()
    np.testing.assert_array_equal(cloud.points, noisy)
    with pytest.raises(InputError, match=r"Denoiser\.run"):
        fast(cloud, outliers="flag")


def test_a_tensor_cloud(fast, noisy):
    noisy = noisy.astype("f4")
    cloud = o3d.t.geometry.PointCloud(noisy.copy())
    cloud.point["label"] = np.arange(len(noisy), dtype="i4")[:, None]
    flagged = fast(cloud, outliers="flag", shift_field=True, normals=True)
    np.testing.assert_array_equal(flagged.point.positions.numpy(), fast(noisy), strict=True)
    assert np.flatnonzero(flagged.point["outlier"].numpy()).tolist() == [0]
    np.testing.assert_allclose(
        flagged.point["shift"].numpy()[:, 0], np.linalg.norm(fast(noisy) - noisy, axis=1), atol=1e-6
    )
    assert fast(cloud, outliers="remove").point["label"].numpy().ravel().tolist() == list(range(1, len(noisy)))
    np.testing.assert_array_equal(cloud.point.positions.numpy(), noisy)


def test_empty_clouds(fast):
    for cloud in (o3d.geometry.PointCloud(), o3d.t.geometry.PointCloud()):
        with pytest.warns(UserWarning, match="fewer than"):
            assert fast(cloud, normals=True, outliers="remove").is_empty()
