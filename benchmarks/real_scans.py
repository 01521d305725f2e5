"""Real scans that have a reference, each an .npz whose `kind` says what the reference is."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from scoredenoise.bench.campaigns import LEAST_PART, calibration
from scoredenoise.metrics import surface_squared
from scoredenoise.shapes.mesh import Mesh

SOURCES = {
    "facade": "Paris-rue-Madame (Serna et al., MINES ParisTech)",
    "fine": "the Stanford 3D Scanning Repository's bunny",
    "flying, kinect, merged": "7-Scenes (Microsoft Research); the flying pixels are put in",
    "forest": "`Topography.laz` of lidR, with its publisher's ground class",
    "lidar": "SensorsCalibration (PJLab-ADG)",
    "object": "YCB-Video (Xiang et al.) and the YCB meshes (Calli et al.), with model-labelled masks",
    "profiles, rings": "simulated streets, from a simulator that training does not use",
    "town": "the ISPRS filter test, with the ground labels of Sithole and Vosselman",
}


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def score(case, denoiser):
    """A case's figures by name; and, where the reference gives each point's error, how the uncertainty tells it."""
    figures, errors, uncertainty = KINDS[str(case["kind"])](case, denoiser)
    return figures, None if errors is None else calibration(np.abs(errors), uncertainty)


def frame_points(case):
    """(H, W, 3) in metres."""
    fx, fy, cx, cy = case["intrinsics"]
    rows, columns = np.indices(case["depth"].shape)
    return np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones(rows.shape)]) * (case["depth"] / 1000)[..., None]


def _listed(case, denoiser):
    points = case["points"].astype(float)
    return points, denoiser.run(points)


def _moves(shifts):
    return rms(shifts) * 3**0.5


def _to_mesh(points, case):
    return np.sqrt(surface_squared(points, Mesh(case["vertices"], case["faces"])))


def _depth(case, denoiser):
    frame, seen, truth = frame_points(case), case["depth"] > 0, case["reference"] / 1e4
    fx, fy, cx, cy = case["intrinsics"]

    def errors(points, pixels):
        """In depth, against the reference where each point now falls in the image."""
        x, y, z = points[pixels[seen]].T
        known, total = (
            map_coordinates(image, [fy * y / z + cy, fx * x / z + cx], order=1, mode="nearest")
            for image in (1.0 * (truth > 0), truth)
        )
        return z - np.where(known > 0.01, total / known.clip(1e-9), truth[pixels])

    def share(points, pixels):
        """The camera's noise grows as the square of depth."""
        return rms(errors(points, pixels) / truth[pixels] ** 2) / rms(errors(frame[seen], pixels) / truth[pixels] ** 2)

    flat, on_rays, listed = case["smooth"], denoiser(frame, sensor=(0, 0, 0))[seen], denoiser.run(frame[seen])
    figures = {
        "as a frame": share(on_rays, flat),
        "as a list": share(listed.points, flat),
        "at edges": share(on_rays, ~flat & (truth > 0)),
    }
    return figures, errors(listed.points, flat), listed.uncertainty[flat[seen]]


def _flying(case, denoiser):
    flags = denoiser.run(frame_points(case), sensor=(0, 0, 0)).outliers.reshape(case["depth"].shape)
    false = flags[(case["depth"] > 0) & ~case["mixed"]]
    return {"missed": np.mean(~flags[case["flying"]]), "false in 1000": 1000 * false.mean()}, None, None


def _mesh(case, denoiser):
    points, result = _listed(case, denoiser)
    before, after = rms(_to_mesh(points, case)), _to_mesh(result.points, case)
    return {"surface": rms(after) / before, "moves": _moves(result.shifts) / before}, after, result.uncertainty


def _planes(case, denoiser):
    (points, result), on = _listed(case, denoiser), case["plane"] >= 0
    plane = np.unique(case["plane"][on], return_inverse=True)[1]

    def heights(cloud):
        """About each plane's mean, which no denoiser can know."""
        along = np.einsum("ij,ij->i", cloud[on], case["planes"][case["plane"][on], :3])
        return along - (np.bincount(plane, along) / np.bincount(plane))[plane]

    before, after = rms(heights(points)), heights(result.points)
    return {"surface": rms(after) / before, "moves": _moves(result.shifts[on]) / before}, after, result.uncertainty[on]


def _terrain(case, denoiser):
    shifts = _listed(case, denoiser)[1].shifts
    rises, (most, largest) = shifts[case["ground"], 2], np.percentile(np.linalg.norm(shifts, axis=1), [99.9, 100])
    figures = {"ground lifted, m": abs(rises.mean()), "ground RMS, m": rms(rises)}
    return figures | {"99.9% of moves, m": most, "largest move, m": largest}, None, None


def _hits(case, denoiser):
    points, result = _listed(case, denoiser)
    parts = [case["part"] == part for part in np.flatnonzero(np.bincount(case["part"]) >= LEAST_PART)]
    misses = [((result.points - case["hits"])[rows], rms((points - case["hits"])[rows])) for rows in parts]
    after = _to_mesh(result.points[::3], case)
    figures = {
        "surface": rms(after) / rms(_to_mesh(points[::3], case)),
        "worst part": max(rms(miss) / before for miss, before in misses),
        "worst bias": max(rms(miss.mean(0)) / before for miss, before in misses),
    }
    return figures, after, result.uncertainty[::3]


def _rough(case, denoiser):
    def thickness(cloud):
        patches = cloud[KDTree(cloud).query(cloud[::20], 48)[1]]
        return np.median(np.linalg.svd(patches - patches.mean(1, keepdims=True), compute_uv=False)[:, 2]) / 48**0.5

    points, result = _listed(case, denoiser)
    before = thickness(points)
    return {"thickness": thickness(result.points) / before, "moves": _moves(result.shifts) / before}, None, None


KINDS = {kind.__name__[1:]: kind for kind in (_depth, _flying, _mesh, _planes, _terrain, _hits, _rough)}
