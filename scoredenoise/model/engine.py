"""The model's inputs, options and outputs, and running it on one tile: classes, duplicates, order and devices."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..columns import Array, each, joined, on_host
from ..devices import resolve_device, without_autocast
from ..errors import InputError
from ..ops.duplicates import first_copies
from ..ops.neighbours import SEARCHES, nearest, spatial_order
from ..ops.normals import estimate_normals
from ..weights import locate
from .apart import cloud_sizes, set_apart
from .climbing import last_round
from .cues import Hints
from .files import load_frame_judge, load_judge, load_network
from .frames import DepthFrame, denoise_frame
from .pyramid import MIN_POINTS
from .score import ensemble_score
from .stages import Networks, denoise_points

NORMAL_FROM = 20
"""Denoised points that a normal is fitted to."""
ATTACHED = 10.0
"""A point within this many spacings of another class's surface is no stray, however lonely it is in its own class."""


class Observations(NamedTuple):
    """What the model is told, one row a point. A column that is None must be so in every chunk of a cloud."""

    points: Array  # (N, 3) float64, finite
    classes: Array | None = None  # (N,) integers; points of different classes are not each other's neighbours
    rays: Array | None = None  # (N, 3) float32 unit vectors from the sensor, if the points must stay on them
    clouds: Array | None = None  # (N,) ascending integers, if these are several clouds that have no classes
    core: Array | None = None  # (N,) bool, if the estimate of the other rows will be dropped
    pixels: Array | None = None  # (N,) ascending integers, if the options have a frame


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What the model is told about the whole run."""

    normals: bool = False
    accuracy: float | None = None
    """The sensor's standard deviation, in the points' units."""
    upright: bool = False
    """Whether z is known to be up."""
    frame: DepthFrame | None = None
    """The image that the points are the pixels of, for a model that has a judge of frames."""


class Estimate(NamedTuple):
    """What the model finds, one row a point. Lengths are in the points' units."""

    points: Array  # (N, 3) float64
    spacing: Array  # (N,) float32: sqrt(area / n) around the noisy point
    uncertainty: Array  # (N,) float32: the expected RMS distance to the true surface; NaN if nothing is known
    stray: Array  # (N,) bool; these have not moved
    left_alone: Array  # (N,) bool: on no surface, as leaves are; nor have these
    normals: Array | None = None  # (N, 3) float32, unoriented


def unmoved(given: Observations, options: ModelOptions, rows: int | None = None) -> Estimate:
    """The estimate that leaves the points, or their first `rows`, alone. Tiles store every estimate in its types."""
    points = on_host(given.points[:rows]).astype(np.float64)
    return Estimate(
        points=points,
        spacing=np.zeros(len(points), np.float32),
        uncertainty=np.full(len(points), np.nan, np.float32),
        stray=np.zeros(len(points), bool),
        left_alone=np.zeros(len(points), bool),
        normals=np.zeros(points.shape, np.float32) if options.normals else None,
    )


class Engine:
    """A loaded model."""

    reach = 200.0
    """How far away, in spacings, a point can still move another by a twentieth of a spacing."""

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        device: str | torch.device | None = None,
        search: str = "builtin",
    ) -> None:
        if search not in SEARCHES:
            raise InputError(f"no neighbour search is called '{search}': choose from {', '.join(SEARCHES)}")
        self.search, self.device, self.path = SEARCHES[search], resolve_device(device), locate(model)
        if self.device.type not in ("cpu", "cuda"):
            raise InputError(f"device '{self.device}' is not supported: use cpu or cuda")
        self.digest = hashlib.sha256(self.path.read_bytes()).hexdigest()
        self.model = _loaded(self.path, self.digest, torch.empty(0, device=self.device).device)

    @torch.no_grad()
    @without_autocast()
    def run(self, given: Observations, options: ModelOptions) -> Estimate:
        """Denoise one tile. Points that come as a tensor leave their estimate on the device, unless too few."""
        if len(given.points) < MIN_POINTS:
            return unmoved(given, options)
        cloud = each(self._tensor, given)
        if options.frame:
            found = self._of_frame(cloud, options)
        else:
            found = self._estimate(cloud, options) if cloud.classes is None else self._by_class(cloud, options)
        return found if torch.is_tensor(given.points) else self._to_numpy(found)

    @torch.no_grad()
    @without_autocast()
    def score_field(self, given: Observations) -> Callable[[np.ndarray], np.ndarray]:
        """The last round's ensemble score, as a function of (M, 3) positions near the cloud."""
        points = self._tensor(given.points).double()
        if len(kept := _distinct(points)[0]) < MIN_POINTS:
            raise InputError(f"a score needs at least {MIN_POINTS} distinct points")
        last = last_round(self.model.network, points[kept], self.search)
        field, spacing, anchors = last.field, last.spacing, self.model.network.config.anchors

        @torch.no_grad()
        @without_autocast()
        def score(positions: np.ndarray) -> np.ndarray:
            if not len(positions):
                return np.empty((0, 3))
            queries = self._tensor(positions).double()
            order = spatial_order(queries)
            found = self.search(field.anchors, queries[order], anchors + 1)
            scores = ensemble_score(field, found, spacing[found.rows[:, 0]], anchors)(queries[order])
            return torch.empty_like(queries).index_copy_(0, order, scores.double()).cpu().numpy()

        return score

    def _tensor(self, values: Array) -> Tensor:
        tensor = values if torch.is_tensor(values) else torch.from_numpy(np.require(values, None, ["C", "W"]))
        return tensor.to(self.device).contiguous()

    def _to_numpy(self, found: Estimate) -> Estimate:
        # Copies that do not block go through pinned memory, which is several times faster.
        copies = each(lambda values: values.to("cpu", non_blocking=True), found)
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()
        return each(Tensor.numpy, copies)

    def _of_frame(self, cloud: Observations, options: ModelOptions) -> Estimate:
        assert self.model.frames is not None and cloud.pixels is not None and options.frame is not None
        figures = denoise_frame(self.model.frames, cloud.points, cloud.pixels, options.frame)._asdict()
        points = cloud.points + figures.pop("moves")
        return Estimate(points, normals=estimate_normals(points, NORMAL_FROM) if options.normals else None, **figures)

    def _by_class(self, cloud: Observations, options: ModelOptions) -> Estimate:
        groups = _groups(torch.as_tensor(cloud.classes))
        found = self._one_by_one(cloud, groups, options)
        for rows in groups:
            strays, others = rows[found.stray[rows]], (found.spacing > 0) & ~found.stray
            others[rows] = False
            if len(strays) and others.any():
                near = others.nonzero()[:, 0][nearest(cloud.points[others], 1, cloud.points[strays])[:, 0]]
                attached = (cloud.points[near] - cloud.points[strays]).norm(dim=1) < ATTACHED * found.spacing[near]
                found.stray[strays], found.left_alone[strays] = ~attached, attached
        return found

    def _one_by_one(self, cloud: Observations, groups: Sequence[Tensor], options: ModelOptions) -> Estimate:
        cloud, inverse = cloud._replace(clouds=None), torch.cat(list(groups)).argsort()
        parts = [self._estimate(each(itemgetter(rows), cloud), options) for rows in groups]
        return each(itemgetter(inverse), joined(parts))

    def _estimate(self, cloud: Observations, options: ModelOptions) -> Estimate:
        """Of tensors on the device. Every copy of a point gets the same result."""
        points, search = cloud.points.double(), self.search
        if cloud.clouds is not None:
            if (row := set_apart(points, torch.as_tensor(cloud.clouds), search)) is None:
                return self._one_by_one(cloud, _groups(torch.as_tensor(cloud.clouds)), options)
            points, search = row
        kept, inverse = _distinct(points)
        points = points.index_select(0, kept)
        if (few := cloud_sizes(points, search) < MIN_POINTS).all():
            return each(self._tensor, unmoved(cloud, options))
        if few.any():
            parts = [self._estimate(each(itemgetter(rows), cloud), options) for rows in (few[inverse], ~few[inverse])]
            return each(itemgetter((~few[inverse]).int().argsort(stable=True).argsort()), joined(parts))
        rays, core = (None if values is None else values[kept] for values in (cloud.rays, cloud.core))
        hints = Hints(rays, options.accuracy, options.upright)
        found = denoise_points(self.model, points, hints, search, core)
        normals = estimate_normals(points + found.moves, NORMAL_FROM)[inverse] if options.normals else None
        figures = each(lambda values: values.index_select(0, inverse), found)._asdict()
        return Estimate(points=cloud.points.double() + figures.pop("moves"), normals=normals, **figures)


def _groups(labels: Tensor) -> Sequence[Tensor]:
    """The rows that have each of (N,) labels."""
    labels, order = labels.sort(stable=True)
    return order.split(labels.unique_consecutive(return_counts=True)[1].tolist())


def _distinct(points: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of the distinct points, in spatial order, and the place among them of each of the N."""
    rows, first = torch.arange(len(points), device=points.device), first_copies(points)
    kept = (first == rows).nonzero()[:, 0]
    kept = kept[spatial_order(points if len(kept) == len(points) else points[kept])]
    return kept, torch.empty_like(rows).index_copy_(0, kept, rows[: len(kept)]).index_select(0, first)


@lru_cache(4)
def _loaded(path: Path, digest: str, device: torch.device) -> Networks:
    """Shared between engines until the file changes, as loading takes longer than a small cloud does."""
    parts = load_network(path), load_judge(path), load_frame_judge(path)
    return Networks._make(part and part.to(device).requires_grad_(False) for part in parts)
