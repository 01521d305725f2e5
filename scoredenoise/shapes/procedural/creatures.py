"""Animals, people and hands, from slender and lifelike to stubby toys. They face +x, with z up."""

from dataclasses import replace

import numpy as np

from ..draws import Rng, chance, log_uniform, pick
from ..mesh import Mesh, unit
from .clay import Stroke, tube
from .sculpting import sculpt, wander

X, Y, Z = np.eye(3)


def beast(rng: Rng) -> Mesh:
    """A body on two, four or six legs."""
    girth, length, soft = rng.uniform(0.2, 0.42), rng.uniform(0.2, 0.55), log_uniform(rng, 0.03, 0.16)
    spine = np.outer([-1, -0.33, 0.33, 1], [length, 0, rng.normal(0.03, 0.08)]) + np.outer(rng.normal(0, 0.03, 4), Z)
    strokes = [Stroke(tube(spine, girth * rng.uniform(0.75, 1.1, 4), 3), soft, rng.uniform(0.7, 1))]
    leg, stout = rng.uniform(0.3, 0.9), log_uniform(rng, 0.042, 0.15)
    for place in pick(rng, [[0, 3], [0, 3], [0, 3], [0, 3], [1], [0, 2, 3]]):
        hip = spine[place] + girth * np.array([0, 0.5, -0.15])
        strokes += _pair(rng, hip, np.array([0, rng.uniform(0, 0.3), -1]), leg + girth / 2, girth * 0.55, stout, soft)
    neck = wander(rng, spine[-1], X + rng.uniform(-0.1, 2) * Z, girth + rng.uniform(0, 0.45), 0.7, 3)
    skull = rng.uniform(0.09, 0.17) if chance(rng, 0.6) else rng.uniform(0.17, 0.36)
    strokes.append(Stroke(tube(neck, [girth * 0.75, min(skull, girth) * 0.75], 2), soft, rng.uniform(0.7, 1)))
    strokes += head(rng, neck[-1], skull, soft)
    tail = wander(
        rng, spine[0] + girth * (0.4 * Z - 0.6 * X), rng.normal(0, 0.8) * Z - X, log_uniform(rng, 0.15, 0.8), 2.5
    )
    strokes.append(Stroke(tube(tail, log_uniform(rng, 0.025, 0.09) * rng.uniform(0.5, 1.3, 3), 3), soft / 2))
    for _ in range(rng.integers(4)):
        centre = spine[rng.integers(4)] + girth * rng.normal(0, 0.35, 3)
        strokes += _mirror(Stroke(tube(centre, girth * rng.uniform(0.4, 0.7)), soft))
    return sculpt(rng, strokes, marks=int(rng.choice([0, 0, 5, 14])))


def flier(rng: Rng) -> Mesh:
    """A bird, a fish or an aircraft: a streamlined body with flat wings and fins."""
    girth, soft = log_uniform(rng, 0.1, 0.42), log_uniform(rng, 0.02, 0.15)
    spine = wander(rng, -0.8 * X, X, rng.uniform(0.9, 1.6), rng.uniform(0, 1))
    profile = girth * np.array([0.25, 0.65, 1, 1, 0.65]) * rng.uniform(0.85, 1.15, 5)
    strokes = [Stroke(tube(spine, profile, 3), soft, rng.uniform(0.55, 1))]
    for place, span in (rng.integers(2, 4), rng.uniform(0.45, 1)), (0, rng.uniform(0.15, 0.4)):
        path = wander(rng, spine[place], Y - rng.uniform(0, 1) * X + rng.normal(0, 0.2) * Z, span, 0.3, 2)
        chord = rng.uniform(0.2, 0.4) * span * np.array([1, rng.uniform(0.3, 1)])
        strokes += _mirror(Stroke(tube(path, chord), soft, rng.uniform(0.1, 0.3), (0, 0, 1)))
    for place in rng.choice(4, rng.integers(3), replace=False):
        tip = spine[place] + (profile[place] + rng.uniform(0.1, 0.3)) * (Z - 0.5 * X)
        strokes.append(Stroke(tube([spine[place], tip], [rng.uniform(0.12, 0.25), 0.06]), soft, 0.2))
    if chance(rng, 0.4):
        neck = wander(rng, spine[-1], Z + 0.4 * X, rng.uniform(0.25, 0.5), 0.8, 2)
        strokes += [
            Stroke(tube(neck, girth * 0.45, 2), soft),
            *head(rng, neck[-1], girth * rng.uniform(0.5, 0.9), soft),
        ]
    return sculpt(rng, strokes, marks=int(rng.choice([0, 0, 6])))


def figure(rng: Rng) -> Mesh:
    """An upright figure, standing or seated, at times on a plinth."""
    girth, soft, tall = rng.uniform(0.16, 0.36), log_uniform(rng, 0.03, 0.14), rng.uniform(0.3, 0.6)
    spine = wander(rng, np.zeros(3), Z, tall, 0.4, 3)
    strokes = [Stroke(tube(spine, girth * rng.uniform(0.75, 1.1, 4), 2), soft, rng.uniform(0.6, 1), (1, 0, 0))]
    leg, stout, seated = rng.uniform(0.45, 1), girth * rng.uniform(0.22, 0.42), chance(rng, 0.3)
    strokes += _pair(rng, girth * 0.5 * Y, 0.2 * Y + (X if seated else -Z), leg, girth * 0.6, stout, soft)
    reach = Y + rng.uniform(-2.5, 1) * Z + rng.uniform(-0.2, 1) * X
    strokes += _pair(rng, spine[-1] + girth * 0.85 * Y, reach, rng.uniform(0.45, 0.8), girth * 0.42, stout * 0.8, soft)
    skull = girth * rng.uniform(0.55, 1.25)
    crown = spine[-1] + (girth + skull * 0.7) * Z
    strokes += [Stroke(tube([spine[-1], crown], skull * 0.5), soft), *head(rng, crown, skull, soft)]
    floor = -girth * 0.7 if seated else -leg
    if plinth := chance(rng, 0.3):
        strokes.append(Stroke(tube([floor * Z, floor * Z + 0.15 * X], rng.uniform(0.4, 0.6)), soft, 0.35, (0, 0, 1)))
    return sculpt(rng, strokes, marks=int(rng.choice([0, 6, 20])), base=floor - 0.04 if plinth else None)


def bust(rng: Rng) -> Mesh:
    """A large carved head on shoulders or a pillar."""
    soft, width = log_uniform(rng, 0.05, 0.25), rng.uniform(0, 0.5)
    centre, neck = rng.uniform(0.6, 1) * Z, rng.uniform(0.22, 0.45)
    shoulders = Stroke(tube([-width * Y, width * Y], rng.uniform(0.3, 0.55)), soft, rng.uniform(0.7, 1), (1, 0, 0))
    strokes = [shoulders, Stroke(tube([0 * Z, centre], neck), soft), *head(rng, centre, rng.uniform(0.4, 0.55), soft)]
    return sculpt(rng, strokes, marks=int(rng.integers(4, 35)), base=rng.uniform(-0.2, 0.2))


def hand(rng: Rng) -> Mesh:
    """A palm with three to six digits, spread or touching."""
    count, spread, curl = rng.integers(3, 7), rng.uniform(0.05, 0.6), rng.uniform(0, 0.8)
    strokes = [Stroke(tube([-0.7 * Z, -0.3 * Z], [0.24, 0.2]), 0.1, 0.75, (1, 0, 0))]
    for across in np.linspace(-1, 1, count):
        knuckle, radius = 0.28 * (across * Y + Z), rng.uniform(0.26, 0.34) / count
        strokes.append(Stroke(tube([0.1 * across * Y - 0.25 * Z, knuckle], [0.14, 1.3 * radius]), 0.06))
        path = wander(rng, knuckle, Z + spread * across * Y, rng.uniform(0.4, 0.7), 0.3, 3)
        path += np.outer([0, 0.05, 0.25, 0.55], curl * X - curl**2 * Z)
        strokes.append(Stroke(tube(path, radius * np.array([1.15, 1.05, 0.8]), 2), 0.025))
    thumb = wander(rng, 0.1 * Y - 0.2 * Z, Y + rng.random() * (X + Z), 0.6, 1.0, 3)
    return sculpt(rng, [*strokes, Stroke(tube(thumb, [0.16, 0.08, 0.065], 2), 0.08)], base=-0.6)


def head(rng: Rng, centre: np.ndarray, size: float, soft: float) -> list[Stroke]:
    """A skull of radius `size` with a snout or nose, eyes, and perhaps ears, horns and a trunk."""
    facing, blend = unit(X + rng.normal(-0.4, 0.35) * Z), size * rng.uniform(0.1, 0.35)
    snout = centre + facing * size * rng.uniform(0.5, 1.8)
    strokes = [
        Stroke(
            tube([centre, centre - size * rng.uniform(0, 0.5) * Z], [size, size * 0.85]), soft, rng.uniform(0.75, 1)
        ),
        Stroke(
            tube([centre, snout], size * rng.uniform([0.5, 0.2], [0.85, 0.55])), blend, rng.uniform(0.5, 1), (0, 0, 1)
        ),
        Stroke(tube(centre + size * np.array([[1, 0, 0.2], [1.05, 0, -0.15]]) * 0.9, [size * 0.1, size * 0.2]), blend),
    ]
    eye = tube(centre + size * np.array([0.8, 0.42, 0.25]), size * rng.uniform(0.12, 0.25))
    strokes += _mirror(Stroke(eye, blend, carve=chance(rng, 0.6)))
    if chance(rng, 0.8):
        out, width = unit(Y + rng.uniform(-0.2, 2) * Z), min(size * rng.uniform(0.25, 0.9), 0.25)
        path = wander(rng, centre + 0.75 * size * out, out, width * rng.uniform(1, 2.5), 0.8, 2)
        ear = tube(path, width * np.array([0.8, 1, rng.uniform(0.2, 0.9)]), 2)
        strokes += _mirror(Stroke(ear, blend, rng.uniform(0.2, 0.55), (1, rng.normal(0, 0.4), 0)))
    if chance(rng, 0.35):
        out = unit(0.6 * Y + (Z if chance(rng, 0.7) else 2 * facing))
        horn = wander(rng, centre + 0.7 * size * out, out, rng.uniform(0.2, 0.6), 1.8)
        strokes += _mirror(Stroke(tube(horn, [size * rng.uniform(0.2, 0.35), 0.02], 2), blend / 2))
        for fork in horn[1 : rng.choice([1, 1, 4])]:
            strokes += _mirror(Stroke(tube(wander(rng, fork, Z + rng.normal(size=3), 0.2, 1, 2), [0.035, 0.02]), 0.03))
    if chance(rng, 0.12):
        strokes.append(Stroke(tube(wander(rng, snout, facing, 0.6, 2.5), [size * 0.45, 0.04], 3), blend))
    return strokes


def _pair(
    rng: Rng, root: np.ndarray, heading: np.ndarray, length: float, top: float, stout: float, soft: float
) -> list[Stroke]:
    """Left and right jointed limbs with a foot or paw, each in its own pose."""
    radii = np.array([max(top, stout), 1.4 * stout, stout, 0.85 * stout, stout]) * rng.uniform(0.85, 1.15, 5)
    foot, bend, sides = rng.uniform(0.3, 2.2) * stout, rng.uniform(0.2, 1.2), []
    for _ in range(2):
        path = wander(rng, root, heading + 0.12 * rng.normal(size=3), length, bend)
        limb = Stroke(tube(path, radii, int(rng.integers(1, 3))), soft, rng.uniform(0.75, 1))
        sole = tube([path[-1], path[-1] + foot * X], 1.2 * stout)
        sides.append([limb, replace(limb, nodes=sole, blend=stout / 2, squash=0.65, axis=(0, 0, 1))])
    return sides[0] + [stroke.mirrored() for stroke in sides[1]]


def _mirror(stroke: Stroke) -> list[Stroke]:
    return [stroke, stroke.mirrored()]
