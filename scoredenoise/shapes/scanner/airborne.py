"""Airborne lidar over terrain, woods and towns, in metres. Crowns are a turbid medium, so no rays are cast."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ..draws import Rng, chance, log_uniform, pick, waves
from ..mesh import unit
from .measuring import LEAF, Scan

PULSES = 16_000
GROUND = 0
Surface = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""(N, 2) places to their (N,) heights and parts."""


def flight(rng: Rng, town: bool) -> Scan:
    """One to three strips over a square, at 0.3 to 25 pulses a square metre and up to four returns a pulse."""
    side = np.sqrt(PULSES / log_uniform(rng, 0.3, 25 if chance(rng, 0.4) else 2))
    terrain = _terrain(rng)
    surface = _built_on(terrain, side, rng) if town else terrain
    strips, deviation = pick(rng, [1, 1, 2, 3]), log_uniform(rng, 0.012, 0.08)
    places = np.concatenate([_pulses(side, PULSES // strips, rng) for _ in range(strips)])
    strip = np.arange(len(places)) * strips // len(places)
    offsets = rng.normal(0, deviation * rng.uniform(0, 1.2), strips)
    heights, part = surface(places)
    slopes = np.column_stack([(surface(places + step)[0] - heights) / 0.01 for step in 0.01 * np.eye(2)])
    pulse, leaves, through = _crowns(places, terrain(places)[0], side, town, rng)
    above = leaves > heights[pulse]
    pulse, solid = np.concatenate([np.flatnonzero(through), pulse[above]]), through.sum()
    clean = np.column_stack([places[pulse], np.concatenate([heights[through], leaves[above]])])
    normals = unit(np.column_stack([-slopes.clip(-3, 3), np.ones(len(places))]))[pulse]
    part = np.where(np.arange(len(pulse)) < solid, part[pulse], LEAF)
    lean = np.append(rng.normal(0, 0.1, 2), 1)
    clean[solid:, :2] += np.outer(clean[solid:, 2] - heights[pulse[solid:]], lean[:2])
    errors = rng.normal(0, deviation, len(pulse)) + (offsets - offsets.mean())[strip[pulse]]
    scan = Scan(clean, clean + errors[:, None] * lean, normals, clean + 800 * lean, part)
    if chance(rng, 0.15):  # One class of a classified survey.
        return scan.take(np.flatnonzero((part == GROUND) == (np.mean(part == GROUND) > rng.uniform(0.2, 0.8))))
    return scan


def _pulses(side: float, count: int, rng: Rng) -> np.ndarray:
    """Parallel or zigzag lines in any direction, or scattered points."""
    lines = int(np.sqrt(2 * count / log_uniform(rng, 0.4, 6)))
    time = np.arange(2 * count) * lines / (2 * count)
    across = np.abs(time % 2 - 1) if chance(rng, 0.5) else time % 1
    places = (np.column_stack([across, time / lines]) - 0.5) * side * 2**0.5
    places += rng.normal(0, side / count**0.5 * log_uniform(rng, 0.01, 1), places.shape)
    turn = rng.uniform(0, 7)
    places = places @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    return places[(np.abs(places) < side / 2).all(1)]


def _terrain(rng: Rng) -> Surface:
    """Hills, hummocks and banks."""
    seed, steep, rough = rng.integers(1 << 32), log_uniform(rng, 0.002, 0.05), log_uniform(rng, 0.001, 0.03)
    bank, bank_width = pick(rng, [0, 0, log_uniform(rng, 0.15, 3)]), log_uniform(rng, 0.005, 0.2)

    def surface(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        same = np.random.default_rng(seed)
        hills = sum(steep * size * waves(same, places, size) for size in (200, 60))
        hummocks = sum(rough * size**0.8 * waves(same, places, size) for size in (20, 7, 2.5, 1))
        banks = bank * np.tanh(waves(same, places, 70) / bank_width) / 2
        return (hills + hummocks + banks)[:, 0], np.full(len(places), GROUND)

    return surface


def _built_on(terrain: Surface, side: float, rng: Rng) -> Surface:
    """Houses with flat or pitched roofs, and the smaller boxes that chimneys, cars and walls are from above."""
    boxes, heading = [], rng.uniform(0, 7)
    for _ in range(int(min(side**2 / rng.uniform(250, 900), 110)) + 1):
        centre, half, height = rng.uniform(-side / 2, side / 2, 2), rng.uniform(3, [14, 7]), log_uniform(rng, 2.5, 20)
        pitch = rng.uniform(0.2, 1.2) * chance(rng, 0.6)
        boxes.append((centre, half, height, pitch))
        boxes.append((centre + rng.normal(0, 2, 2), rng.uniform(0.3, 2, 2), height + rng.uniform(0, 2), 0))
        low = pick(rng, [(2.2, 0.9), (2.2, 0.9), (8, 0.2)])
        boxes.append((centre + rng.normal(0, 14, 2), np.array(low), rng.uniform(0.5, 2), rng.uniform(0, 0.4)))
    turns = heading + rng.integers(2, size=len(boxes)) * np.pi / 2 + rng.normal(0, pick(rng, [0, 1]), len(boxes))
    bases = terrain(np.array([box[0] for box in boxes]))[0]

    def surface(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        heights, part = terrain(places)
        for number, ((centre, half, height, pitch), turn, base) in enumerate(zip(boxes, turns, bases, strict=True)):
            u, v = np.abs(np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) @ (places - centre).T)
            roof = base + height - pitch * v
            hit = (u < half[0]) & (v < half[1]) & (roof > heights)
            heights[hit], part[hit] = roof[hit], number + 1
        return heights, part

    return surface


def _crowns(
    places: np.ndarray, ground: np.ndarray, side: float, town: bool, rng: Rng
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pulse and the height of each return from a tree or a shrub, and which pulses also return from below."""
    pulses, heights, through = [], [], np.ones(len(places), bool)
    cover = log_uniform(rng, 0.02, 0.5) if town else log_uniform(rng, 0.5, 4)
    onward, returns = pick(rng, [0, rng.uniform(0.1, 0.8), rng.uniform(0.1, 0.8)]), np.zeros(len(places))
    for tall, share in (
        (log_uniform(rng, 3, 32 if chance(rng, 0.6) else 14), cover),
        (log_uniform(rng, 0.7, 4), cover * log_uniform(rng, 0.05, 2)),
    ):
        radius, pointed = tall**0.7 * log_uniform(rng, 0.2, 0.9), rng.uniform(0.8, 3)
        stems = rng.uniform(-side / 2, side / 2, (int(share * side**2 / (np.pi * radius**2)) + 3, 2))
        clearings = waves(rng, stems, rng.uniform(30, 150))[:, 0]
        stems = stems[clearings.argsort()[: max(3, int(len(stems) * rng.uniform(0.5, 1)))]]
        sizes = rng.lognormal(0, rng.uniform(0.1, 0.4), len(stems))
        free_path, length = tall * log_uniform(rng, 0.05, 0.8), rng.uniform(0.35, 0.95)
        for distance, stem in zip(*(found.T for found in KDTree(stems).query(places, 3)), strict=True):
            out = np.minimum(distance / (radius * sizes[stem]), 1)
            top, bottom = tall * sizes[stem] * (1 - length * out**pointed), tall * sizes[stem] * (1 - length)
            for _ in range(2):
                top = top - rng.exponential(free_path, len(top))
                hit = through & (top > bottom)
                pulses.append(np.flatnonzero(hit))
                heights.append((ground + top)[hit])
                returns += hit
                through &= ~hit | ((rng.random(len(top)) < onward) & (returns < 4))
    return np.concatenate(pulses), np.concatenate(heights), through
