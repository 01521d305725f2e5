"""The model's inputs, options and outputs, and running it on one tile: duplicates, order, units and strays."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..columns import Array, each, on_host
from ..devices import resolve_device
from ..errors import InputError
from ..ops.duplicates import first_copies
from ..ops.graph import smoothed
from ..ops.neighbours import SEARCHES, Neighbours, spatial_order
from ..ops.normals import fit_normals
from ..weights import locate
from .files import load_network
from .levels import even_levels
from .network import Network, Round
from .score import ensemble_score

MIN_POINTS = 32
"""With fewer distinct points there is no surface to find."""
ISOLATED = 6.0
"""A point whose neighbours are this many times farther from it than from each other is a stray."""
UNUSUAL = 3.5
"""No move is longer than this many times the mean move around it, unless it is under ALWAYS_ALLOWED spacings."""
ALWAYS_ALLOWED = 0.75


class Observations(NamedTuple):
    """What the model is told, one row a point. A column that is None must be so in every chunk of a cloud."""

    points: Array  # (N, 3) float64, finite
    ids: Array = None  # (N,) int64 ranks in the whole cloud, so that tiles pick the same levels; else the rows


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What the model is told about the whole run."""

    normals: bool = False


class Estimate(NamedTuple):
    """What the model finds, one row a point. Lengths are in the points' units."""

    points: Array  # (N, 3) float64
    spacing: Array  # (N,) float32: sqrt(area / n) around the noisy point
    stray: Array  # (N,) bool; these have not moved
    normals: Array | None = None  # (N, 3) float32, unoriented


def unmoved(given: Observations, options: ModelOptions, rows: int | None = None) -> Estimate:
    """The estimate that leaves the points, or their first `rows`, alone. Tiles store every estimate in its types."""
    points = on_host(given.points[:rows]).astype(np.float64)
    return Estimate(
        points=points,
        spacing=np.zeros(len(points), np.float32),
        stray=np.zeros(len(points), bool),
        normals=np.zeros(points.shape, np.float32) if options.normals else None,
    )


class Engine:
    """A loaded model."""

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
        self.network = _loaded(self.path, self.digest, torch.empty(0, device=self.device).device)

    @property
    def reach(self) -> float:
        """How far away, in spacings, a point can still move another by a twentieth of a spacing."""
        return 12 + 4 * float(np.sqrt(np.cumprod(self.network.config.levels)).sum())

    @torch.no_grad()
    def run(self, given: Observations, options: ModelOptions) -> Estimate:
        """Denoise one tile. Points that come as a tensor leave their estimate on the device, unless too few."""
        distinct = self._distinct(given)
        if distinct is None:
            return unmoved(given, options)
        cloud, inverse = distinct
        found = each(lambda values: values.index_select(0, inverse), self._estimate(cloud, options))
        return found if torch.is_tensor(given.points) else self._to_numpy(found)

    @torch.no_grad()
    def score_field(self, given: Observations) -> Callable[[np.ndarray], np.ndarray]:
        """The last round's ensemble score, as a function of (M, 3) positions near the cloud."""
        distinct = self._distinct(given)
        if distinct is None:
            raise InputError(f"a score needs at least {MIN_POINTS} distinct points")
        last = self._rounds(distinct[0])[2]
        field, spacing, anchors = last.field, last.spacing, self.network.config.anchors

        @torch.no_grad()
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

    def _distinct(self, given: Observations) -> tuple[Observations, Tensor] | None:
        """The distinct points on the device, in spatial order, and where each row went; None if there are too few."""
        if len(given.points) < MIN_POINTS:
            return None
        cloud, rows = each(self._tensor, given), torch.arange(len(given.points), device=self.device)
        points, ids = cloud.points.double(), rows if cloud.ids is None else cloud.ids
        kept = ((first := first_copies(points, ids)) == rows).nonzero()[:, 0]
        if len(kept) < MIN_POINTS:
            return None
        kept = kept[spatial_order(points if len(kept) == len(points) else points[kept])]
        position = torch.empty_like(rows).index_copy_(0, kept, rows[: len(kept)])
        cloud = each(lambda values: values.index_select(0, kept), cloud._replace(points=points, ids=ids))
        return cloud, position.index_select(0, first)

    def _estimate(self, cloud: Observations, options: ModelOptions) -> Estimate:
        spacing, isolated, last = self._rounds(cloud)
        stray = isolated | (self.network.stray_logit(last.features) > 0)
        moves = (last.points - cloud.points) * ~stray[:, None]
        return Estimate(
            points=cloud.points + _restrained(moves, spacing, last.own),
            spacing=spacing,
            stray=stray,
            normals=fit_normals(last.points, last.own.rows) if options.normals else None,
        )

    def _rounds(self, cloud: Observations) -> tuple[Tensor, Tensor, Round]:
        """The noisy cloud's spacing, which of its points are isolated, and the last round."""
        config = self.network.config
        own = self.search(cloud.points, cloud.points, config.neighbours)
        levels = even_levels(cloud.points, cloud.ids, own, config.levels, self.search)
        for index, last in enumerate(self.network(cloud.points, levels, self.search, own)):
            if index == 0:
                spacing, isolated = last.spacing, last.rough_spacing > ISOLATED * last.spacing
        return spacing, isolated, last


@lru_cache(4)
def _loaded(path: Path, digest: str, device: torch.device) -> Network:
    """Shared between engines until the file changes, as loading takes longer than a small cloud does."""
    return load_network(path).to(device).requires_grad_(False)


def _restrained(moves: Tensor, spacing: Tensor, own: Neighbours) -> Tensor:
    """Cut short the moves that are far longer than their neighbours': noise does not explain those."""
    lengths = moves.float().square().sum(1).sqrt()
    limit = torch.maximum(ALWAYS_ALLOWED * spacing, UNUSUAL * smoothed(lengths, own))
    return moves * (limit / lengths).clamp_max(1)[:, None]
