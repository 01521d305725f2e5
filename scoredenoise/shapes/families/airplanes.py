"""Airplanes: airliners, fighters and propeller planes. The fuselage runs from z = -1 to the nose at z = 1."""

import numpy as np
from numpy.typing import ArrayLike

from ..draws import weighted
from ..mesh import Mesh
from .parts import DISC, ROD, bar, loft, mirrored


def airplane(rng: np.random.Generator) -> list[Mesh]:
    """The parts of a random airplane."""
    return weighted(rng, {_airliner: 4.5, _fighter: 3, _propeller_plane: 2.5})(rng)


def _fuselage(radius: float, nose: float, tail: float, end: float, upsweep: float = 0) -> Mesh:
    """A tube with a nose and a tail cone of these lengths. The cone narrows to the fraction `end`."""
    z = np.array([-1, tail - 1, 1 - nose, 1 - 0.55 * nose, 1 - 0.2 * nose, 1])
    y = np.array([upsweep * radius, 0, 0, 0, 0, 0])
    return bar(np.stack([0 * z, y, z], axis=1), radius * np.array([end, 1, 1, 0.87, 0.55, 0.15])[:, None], DISC)


def _foil(root: ArrayLike, span: ArrayLike, chord: float, taper: float, thickness: float = 0.045) -> Mesh:
    """A wing or fin whose leading edge runs from `root` along `span`."""
    x, y, _ = np.asarray(span)
    normal = np.array([-y, x, 0]) / np.hypot(x, y)
    rings = [
        edge + (ROD[:, :1] - 1) * [0, 0, length / 2] + ROD[:, 1:] * normal * depth / 2
        for edge, length, depth in [(root, chord, thickness), (np.add(root, span), chord * taper, 0.75 * thickness)]
    ]
    return loft(np.stack(rings))


def _pod(centre: ArrayLike, length: float, radius: float) -> Mesh:
    return bar(centre + np.outer([-0.5, 0, 0.5], [0, 0, length]), radius * np.array([[0.65], [1], [0.9]]), ROD)


def _tail(rng: np.random.Generator, height: float, sweep: float, high: bool) -> list[Mesh]:
    """A fin, with stabilisers at its foot or, if `high`, at its tip."""
    chord, span = rng.uniform(0.28, 0.42), rng.uniform(0.28, 0.45)
    root, rise = np.array([0, 0.03, chord - 0.95]), np.array([0, height, -sweep * height])
    stabiliser = _foil(root + rise * high, (span, 0.02, -0.7 * sweep * span), 0.7 * chord, 0.5)
    return [_foil(root, rise, chord, 0.55), *mirrored(stabiliser)]


def _airliner(rng: np.random.Generator) -> list[Mesh]:
    radius, reach, sweep = rng.uniform(0.08, 0.14), rng.uniform(0.75, 1.1), rng.uniform(0.25, 0.7)
    root = np.array([0, radius * (0.7 if rng.random() < 0.2 else -0.5), rng.uniform(0.15, 0.4)])
    span = reach * np.array([1, rng.uniform(0, 0.12), -sweep])
    half = [_foil(root, span, rng.uniform(0.38, 0.58), rng.uniform(0.22, 0.38), 0.06)]
    stations, size = weighted(rng, {(0.36,): 2, (0.32, 0.6): 1, (): 1}), rng.uniform(0.05, 0.075)
    half += [_pod(root + span * at - [0, size, 0], 0.28, size) for at in stations]
    if not stations:  # the engines are at the tail
        half.append(_pod(np.array([radius + 0.6 * size, 0.05, -0.52]), 0.3, size))
    if rng.random() < 0.3:
        half.append(_foil(root + span, (0.03, 0.11, -0.06), 0.13, 0.6, 0.035))
    body = _fuselage(radius, rng.uniform(0.22, 0.38), rng.uniform(0.45, 0.7), 0.3, 0.5)
    return [body, *mirrored(*half), *_tail(rng, rng.uniform(0.3, 0.45), rng.uniform(0.5, 0.9), high=not stations)]


def _fighter(rng: np.random.Generator) -> list[Mesh]:
    radius, reach, delta = rng.uniform(0.09, 0.14), rng.uniform(0.55, 0.85), rng.random() < 0.45
    chord = rng.uniform(1, 1.35) if delta else rng.uniform(0.6, 0.85)
    root, taper = np.array([0, 0, chord - (0.9 if delta else rng.uniform(0.4, 0.55))]), rng.uniform(0.1, 0.3)
    span = np.array([reach, 0, -chord * (1 - taper) * rng.uniform(0.8, 1.15)])
    twin = rng.random() < 0.45
    fin = _foil((twin * radius, 0.03, -0.48), (twin * 0.1, rng.uniform(0.3, 0.45), -0.3), 0.48, 0.35)
    half = [_foil(root, span, chord, taper, 0.06), _pod(np.array([radius, -0.02, -0.3]), 1.2, 0.7 * radius)]
    if not delta:
        half.append(_foil((0, 0, -0.55), (rng.uniform(0.35, 0.5), 0, -0.3), 0.4, 0.4))
    elif rng.random() < 0.5:
        half.append(_foil((0, 0.03, 0.62), (rng.uniform(0.26, 0.36), 0, -0.2), 0.26, 0.35))
    if rng.random() < 0.4:
        half.append(_pod(root + span, 0.42, 0.028))
    canopy = _pod(np.array([0, 0.75 * radius, 0.38]), 0.42, 0.6 * radius)
    body = _fuselage(radius, rng.uniform(0.5, 0.8), 0.3, 0.7)
    return [body, canopy, *mirrored(*half), *(mirrored(fin) if twin else [fin])]


def _propeller_plane(rng: np.random.Generator) -> list[Mesh]:
    radius, reach, chord = rng.uniform(0.12, 0.19), rng.uniform(1, 1.45), rng.uniform(0.32, 0.5)
    levels = weighted(rng, {(-0.6,): 4.5, (0.9,): 4, (-0.7, 1.7): 1.5})  # of the wings, in radii of the fuselage
    front, taper = rng.uniform(0.42, 0.62), 1 if len(levels) == 2 else rng.uniform(0.5, 1)
    span = (reach, reach * rng.uniform(0, 0.1), -chord * (1 - taper) / 2)
    half = [_foil((0, level * radius, front), span, chord, taper, 0.065) for level in levels]
    if len(levels) == 2:
        half.append(bar([(0.55 * reach, y * radius + 0.55 * span[1], front - chord / 2) for y in levels], 0.025))
    hub = np.array([0, 0, 0.97])
    if len(levels) == 1 and rng.random() < 0.4:
        hub = np.array([0.42, levels[0] * radius, front + 0.22])
        half.append(_pod(hub - [0, 0, 0.26], 0.52, 0.085))
    half.append(bar(hub + np.outer([-1, 1], [0.17, 0.17, 0]), (0.03, 0.02)))
    if rng.random() < 0.5:
        half.append(bar([(0.05, 0, front), (0.22, -radius - 0.2, front)], [[0.025], [0.05]], ROD))
    body = _fuselage(radius, rng.uniform(0.2, 0.4), rng.uniform(0.9, 1.2), 0.28, 0.35)
    return [body, *mirrored(*half), *_tail(rng, rng.uniform(0.3, 0.42), rng.uniform(0.15, 0.5), rng.random() < 0.2)]
