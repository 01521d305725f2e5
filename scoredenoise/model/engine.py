"""Running a network on one cloud that fits in memory: duplicates, order, units and strays."""

import hashlib
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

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


class Estimate(NamedTuple):
    """One row a point. Lengths are in the points' units."""

    points: np.ndarray  # (N, 3) float64
    spacing: np.ndarray  # (N,) float32: sqrt(area / n) around the noisy point
    stray: np.ndarray  # (N,) bool; these have not moved
    normals: np.ndarray | None = None  # (N, 3) float32, unoriented


class _Distinct(NamedTuple):
    """A cloud as the network takes it."""

    points: Tensor  # (D, 3), distinct and in spatial order
    ids: Tensor  # (D,)
    inverse: Tensor  # (N,): where each input row went


class Engine:
    """A loaded model. `ids` number the points of the whole cloud, so that a tile picks the same coarse levels."""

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

    def run(self, points: np.ndarray, ids: np.ndarray, normals: bool = False) -> Estimate:
        """Denoise (N, 3) finite points."""
        results = self.estimate(self._tensor(points, np.float64), self._tensor(ids, np.int64), normals)
        if results is None:
            zeros = np.zeros(len(points), np.float32)
            unknown = np.zeros((len(points), 3), np.float32) if normals else None
            return Estimate(points.astype(np.float64), zeros, zeros.astype(bool), unknown)
        # Copies that do not block go through pinned memory, which is several times faster.
        copies = [result.to("cpu", non_blocking=True) for result in results]
        if self.device.type == "cuda":
            torch.cuda.current_stream(self.device).synchronize()
        return Estimate(*(copy.numpy() for copy in copies))

    @torch.no_grad()
    def estimate(self, points: Tensor, ids: Tensor, normals: bool = False) -> list[Tensor] | None:
        """The fields of an `Estimate`, from float64 points on the device and left there; None if there are too few."""
        cloud = self._distinct(points, ids)
        if cloud is None:
            return None
        spacing, isolated, last = self._rounds(cloud)
        stray = isolated | (self.network.stray_logit(last.features) > 0)
        moves = (last.points - cloud.points) * ~stray[:, None]
        results = [cloud.points + _restrained(moves, spacing, last.own), spacing, stray]
        if normals:
            results.append(fit_normals(last.points, last.own.rows))
        return [result.index_select(0, cloud.inverse) for result in results]

    @torch.no_grad()
    def score_field(self, points: np.ndarray, ids: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The last round's ensemble score, as a function of (M, 3) positions near the cloud."""
        cloud = self._distinct(self._tensor(points, np.float64), self._tensor(ids, np.int64))
        if cloud is None:
            raise InputError(f"a score needs at least {MIN_POINTS} distinct points")
        last = self._rounds(cloud)[2]
        field, spacing, anchors = last.field, last.spacing, self.network.config.anchors

        @torch.no_grad()
        def score(positions: np.ndarray) -> np.ndarray:
            if not len(positions):
                return np.empty((0, 3))
            queries = self._tensor(positions, np.float64)
            order = spatial_order(queries)
            found = self.search(field.anchors, queries[order], anchors + 1)
            scores = ensemble_score(field, found, spacing[found.rows[:, 0]], anchors)(queries[order])
            return torch.empty_like(queries).index_copy_(0, order, scores.double()).cpu().numpy()

        return score

    def _tensor(self, array: np.ndarray, dtype: type) -> Tensor:
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)

    def _distinct(self, points: Tensor, ids: Tensor) -> _Distinct | None:
        if len(points) < MIN_POINTS:
            return None
        first, rows = first_copies(points, ids), torch.arange(len(points), device=self.device)
        kept = (first == rows).nonzero()[:, 0]
        if len(kept) < MIN_POINTS:
            return None
        kept = kept[spatial_order(points if len(kept) == len(points) else points[kept])]
        position = torch.empty_like(rows).index_copy_(0, kept, rows[: len(kept)])
        return _Distinct(points.index_select(0, kept), ids.index_select(0, kept), position.index_select(0, first))

    def _rounds(self, cloud: _Distinct) -> tuple[Tensor, Tensor, Round]:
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
