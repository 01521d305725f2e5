"""Chairs: dining, office, bar and lounge chairs, from a seat, a base, a back and arms. Sizes are in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..draws import weighted
from ..mesh import Mesh
from .legs import crossed_legs, four_legs, runners
from .parts import PLATES, ROUNDED, SQUARE, bar, loft, mirrored, pedestal, slab


@dataclass(frozen=True)
class Frame:
    """The proportions that a chair's parts share."""

    x: float  # half of the seat's width
    z: float  # half of its depth
    underside: float
    seat: float  # height of its top
    back: float  # height of the back above the seat
    lean: float  # of the back, as a slope
    wrap: float  # how far the back's edges curve forward
    radius: float  # of a leg

    def on_back(self, across: ArrayLike, up: ArrayLike) -> np.ndarray:
        """Points (..., 3) of the back, at `across` in [-1, 1] and `up` in [0, 1]."""
        u, v = np.broadcast_arrays(across, up)
        depth = self.radius - self.z - self.lean * self.back * v + self.wrap * u**2
        return np.stack([u * (self.x - self.radius), self.seat + self.back * v, depth], axis=-1)


def chair(rng: np.random.Generator) -> list[Mesh]:
    """The parts of a random chair."""
    if rng.random() < 0.2:
        return _lounge_chair(rng)
    seat = rng.uniform(0.55, 0.72) if rng.random() < 0.12 else rng.uniform(0.36, 0.5)
    frame = Frame(
        x=rng.uniform(0.2, 0.3),
        z=rng.uniform(0.2, 0.28),
        underside=seat - rng.uniform(0.04, 0.11),
        seat=seat,
        back=rng.uniform(0.25, 0.4) if seat > 0.5 else rng.uniform(0.32, 0.65),
        lean=rng.uniform(0, 0.28),
        wrap=rng.uniform(0.02, 0.09) * (rng.random() < 0.5),
        radius=rng.uniform(0.02, 0.034),
    )
    form = weighted(rng, {"square": 5, "rounded": 3.5, "round": 1.5})
    outline, inset = PLATES[form]
    plate = slab(frame.underside, seat, (frame.x, frame.z), outline)
    back = _solid_back(rng, frame) if form == "round" or rng.random() < 0.4 else _open_back(rng, frame)
    arms = _arms(rng, frame) if form != "round" and rng.random() < 0.42 else []
    return [plate, *_base(rng, frame, inset), *back, *arms]


def _base(rng: np.random.Generator, f: Frame, inset: float) -> list[Mesh]:
    corner = (f.x * inset - f.radius, f.z * inset - f.radius, f.underside + 0.02, f.radius)
    kind = weighted(rng, {"legs": 60, "pedestal": 20, "runners": 14, "crossed": 6})
    if kind == "pedestal":
        return pedestal(rng, f.underside, rng.uniform(0.24, 0.34), rng.uniform(0.028, 0.045))
    if kind == "crossed":
        return crossed_legs(*corner)
    return runners(rng, *corner) if kind == "runners" else four_legs(rng, *corner)


def _panel(f: Frame, low: float, high: float, thickness: float, arch: float = 0, width: float = 1) -> Mesh:
    """The back between two heights. Its top corners drop by `arch`."""
    u = np.linspace(-width, width, 9) * f.x / (f.x - f.radius)
    bottom, top = f.on_back(u, low), f.on_back(u, high - arch * (u / u[-1]) ** 2)
    half = np.array([0, 0, thickness / 2])
    return loft(np.stack([bottom - half, top - half, top + half, bottom + half], axis=1))


def _solid_back(rng: np.random.Generator, f: Frame) -> list[Mesh]:
    thickness, arch = rng.uniform(0.04, 0.09), rng.uniform(0.05, 0.3) * (rng.random() < 0.5)
    if rng.random() < 0.7:
        return [_panel(f, -0.08, 1, thickness, arch, rng.uniform(0.85, 1))]
    gap = rng.uniform(0.2, 0.4)
    return [_panel(f, gap, 1, thickness, arch), _panel(f, -0.08, gap + 0.1, 0.04, width=rng.uniform(0.15, 0.3))]


def _open_back(rng: np.random.Generator, f: Frame) -> list[Mesh]:
    """Two posts and a top rail, around slats, rungs, a splat, a cross or nothing."""
    kind, thickness = weighted(rng, {"slats": 3, "rungs": 3, "splat": 1.5, "cross": 1, "open": 2.5}), 1.6 * f.radius
    rail = rng.uniform(0.3, 0.6) if kind == "open" else rng.uniform(0.14, 0.24)
    parts = [*mirrored(bar(f.on_back(1, [-0.08, 1]), f.radius)), _panel(f, 1 - rail, 1, thickness)]
    if kind == "slats":
        slats = np.linspace(-1, 1, rng.integers(4, 7))[1:-1]
        parts += [bar(f.on_back(u, [-0.08, 0.95]), (0.021, 0.016)) for u in slats]
    elif kind == "rungs":
        rungs = np.linspace(0, 1 - rail / 2, rng.integers(3, 5))[1:-1]
        parts += [_panel(f, v - 0.06, v + 0.06, thickness) for v in rungs]
    elif kind == "splat":
        parts.append(_panel(f, -0.08, 0.95, thickness, width=rng.uniform(0.22, 0.45)))
    elif kind == "cross":
        parts += mirrored(bar(f.on_back(np.linspace(-1, 1, 5), np.linspace(0, 0.9, 5)), 0.019))
    return parts


def _arms(rng: np.random.Generator, f: Frame) -> list[Mesh]:
    rear = f.on_back(1, min(0.9, rng.uniform(0.17, 0.26) / f.back))
    x, height, front = f.x - rng.uniform(0, f.radius), rear[1], f.z * rng.uniform(0.5, 0.95)
    if rng.random() < 0.25:
        return mirrored(slab(f.underside, height, (f.radius, (front - rear[2]) / 2), x=x, z=(front + rear[2]) / 2))
    rest = bar([tuple(rear), (x, height, front)], (rng.uniform(0.025, 0.042), 0.02))
    post = front - rng.uniform(0.02, 0.1)
    return mirrored(rest, bar([(x, f.underside, post), (x, height, post)], f.radius))


def _lounge_chair(rng: np.random.Generator) -> list[Mesh]:
    """A thick seat, back and arms, on short feet or on the floor."""
    x, z, seat = rng.uniform(0.3, 0.45), rng.uniform(0.3, 0.42), rng.uniform(0.36, 0.46)
    underside = rng.uniform(0.07, 0.24) * (rng.random() < 0.75)
    padding, outline = rng.uniform(0.045, 0.09), SQUARE if rng.random() < 0.5 else ROUNDED
    frame = Frame(x, z, underside, seat, rng.uniform(0.28, 0.6), rng.uniform(0.03, 0.3), rng.uniform(0, 0.06), padding)
    arch = rng.uniform(0.05, 0.3) * (rng.random() < 0.5)
    parts = [slab(underside, seat, (x, z)), _panel(frame, -0.15, 1, 2 * padding, arch)]
    if rng.random() < 0.8:
        top = seat + rng.uniform(0.12, 0.26)
        middle, half = (top + underside) / 2, (top - underside) / 2
        parts += mirrored(bar([(x, middle, -z), (x, middle, z * rng.uniform(0.8, 1))], (padding, half), outline))
    if underside:
        foot = rng.uniform(0.025, 0.04)
        parts += mirrored(*(slab(0, underside + 0.01, foot, x=x - foot, z=end) for end in (z - foot, foot - z)))
    return parts
