"""The sections of docs/results.md that are about scans. Each measures, and returns its paragraphs."""

import csv
from dataclasses import astuple

import numpy as np
import real_scans
from scipy.spatial import KDTree
from tables import markdown

import scoredenoise
from scoredenoise.bench.campaigns import run_campaign
from scoredenoise.cloud import is_point
from scoredenoise.shapes.scanner import CAMPAIGNS

SEAM_SCANS = {
    "Mobile lidar (Paris-rue-Madame)": "RueMadame_28.xyz",
    "Airborne lidar (PDAL's Autzen)": "autzen_trim.laz",
    "Spinning lidar (KITTI)": "kitti_000000.bin",
    "Indoor laser scan (PCL's room)": "room_scan1.pcd",
}
TILES = 8


def real(study):
    with (study.data / "real" / "targets.csv").open() as file:
        peers = {(row["case"], row["measure"]): (row["peer"], row["peer_setting"]) for row in csv.DictReader(file)}
    rows, calibrations = [], []
    for path in sorted((study.data / "real").glob("*.npz")):
        case = dict(np.load(path))
        figures, told = zip(*(real_scans.score(case, model) for model in study.models.values()), strict=True)
        for measure in figures[0]:
            ours = (f"{own[measure]:.3f}" for own in figures)
            rows.append([f"{path.stem}: {measure}", *ours, *peers[path.stem, measure]])
        if told[0] is not None:
            calibrations.append([path.stem, *(f"{covered:.0%}, {contrast:.1f}×" for covered, contrast in told)])
    return [
        "A figure is the RMS error after denoising as a share of that before, unless it names a unit. `moves` is the "
        "RMS move on the same scale, and shows a cloud that was made smooth by collapsing it. `worst part` and "
        "`worst bias` are the RMS and the mean distance to the true hits, for the thing in the scene that fares "
        "worst. The models get bare x, y, z, but for the sensor's position in `as a frame`, `at edges` and `flying`. "
        "They were never trained on these scans, but were chosen on them.",
        "The peer is Open3D's MLS or statistical filter, or OpenCV's bilateral filter on inverse depth, with the "
        "setting that does best against each case's own reference. Its figures are read from the data's "
        "`targets.csv`.",
        markdown(["Case", *study.models, "Tuned peer", "Its setting"], rows),
        "How the uncertainty tells the errors: the share of errors under it, and the error of the fifth of points "
        "with the highest over that of the fifth with the lowest. The errors here include the reference's own.",
        markdown(["Case", *study.models], calibrations),
        "\n".join(f"- {cases}: {source}." for cases, source in real_scans.SOURCES.items()),
    ]


def scenes(study):
    rows = []
    for scene in CAMPAIGNS:
        found = run_campaign(scene, study.models, baselines=True, progress=study.progress)
        shares = (" / ".join(f"{share:.2f}" for share in astuple(harms)[:3]) for harms in found.values())
        told = (f"{found[name].covered:.0%}, {found[name].contrast:.1f}×" for name in study.models)
        rows.append([scene, *shares, *told])
    return [
        "`scoredenoise bench --scene all --baselines`, on [scans](benchmark.md#scenes) that training did not see. "
        "The three errors are to the surface, to the true hits, and to those of the worst part, each as a share of "
        "that before.",
        markdown(["Scene", *study.models, "Tuned MLS", *(f"Uncertainty, {name}" for name in study.models)], rows),
    ]


def strays(study):
    import outliers  # needs Open3D

    return [
        "Precision / recall / F1, beside Open3D's `remove_statistical_outlier` with 20 neighbours and 2 deviations, "
        "and with its best setting on these same clouds. They are 5 procedural shapes from the training families, "
        "with 20,000 points and noise of 0.4 spacings. Their density falls along the shape by the contrast, and "
        "strays fill the bounding box. Those within 2.2 spacings of the surface are not counted.",
        markdown(*outliers.table(study.models)),
    ]


def seams(study):
    rows = []
    for name, file in SEAM_SCANS.items():
        points = scoredenoise.read(study.data / "scans" / file).points
        points = points[is_point(points)]
        spacing = KDTree(np.unique(points, axis=0)).query(points, 5)[0][:, 1:].mean(axis=1)
        order, shares = np.random.default_rng(0).permutation(len(points)), []
        for model in study.models.values():
            tiled = scoredenoise.Denoiser(model.engine.path, model.device, tile_points=len(points) // TILES)
            whole, others = model(points), (tiled(points), model(points[order])[order.argsort()])
            shares += [f"{np.mean(np.linalg.norm(other - whole, axis=1) < 0.05 * spacing):.3%}" for other in others]
        rows.append([name, *shares])
    return [
        f"The share of points that land within 5% of a spacing of the plain result, when the scan is cut into {TILES} "
        "tiles or its rows are shuffled. Such small tiles put far more points near a border than the default size "
        "does.",
        markdown(["Scan", *(f"{name}, {how}" for name in study.models for how in ("tiled", "shuffled"))], rows),
    ]
