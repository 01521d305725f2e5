"""The network's sizes, and the named presets."""

from dataclasses import dataclass
from itertools import chain

from ..errors import InputError
from .rigs import VIEWS


@dataclass(frozen=True)
class Config:
    """Everything that is needed to rebuild a network. It is stored beside the weights."""

    categories: tuple[str, ...] = ()
    size: int = 64
    """Pixels a side of each map."""
    patch: int = 2
    """Pixels a side that the stem folds into one cell."""
    channels: tuple[int, ...] = (64, 128)
    """Of each level. A level has half the cells a side of the one before."""
    blocks: tuple[tuple[int, int], ...] = ((1, 2), (2, 2))
    """Residual blocks of each level, in the encoder and in the decoder."""
    middle_channels: int = 192
    middle_blocks: int = 6
    global_attention: bool = True
    """Whether the middle blocks attend across all cells of all views, or are residual blocks like the rest."""
    embedding: int = 128
    groups: int = 8
    head_channels: int = 32
    epipolar_size: int = 16
    """Levels with this many cells a side, or fewer, have epipolar attention."""
    epipolar_heads: int = 2
    neighbours: int = 3
    """R, the views that a cell attends to."""
    samples: int = 4
    """k, the points on its ray."""
    segment: float = 0.15
    """How far they reach to each side of its depth, in bounding radii."""
    visibility: float = 0.25
    """Tau: a point is masked if a view's own depth differs from it by more, in bounding radii."""

    def __post_init__(self) -> None:
        """A weights file may say anything, and some of these sizes cost time or memory without costing weights."""
        widths = (*self.channels, self.middle_channels, self.embedding)
        divisors = (self.patch, self.groups, self.head_channels, self.epipolar_heads)
        ranges = (
            ((self.size, *divisors), range(1, 513)),
            (widths, range(1, 4097)),
            ((len(self.channels), self.samples, *chain(*self.blocks)), range(1, 65)),
            ((self.middle_blocks,), range(65)),
            ((self.epipolar_size,), range(513)),
            ((self.neighbours,), range(1, VIEWS)),
        )
        valid = (
            all(type(size) is int and size in allowed for sizes, allowed in ranges for size in sizes)
            and [len(pair) for pair in self.blocks] == [2] * len(self.channels)
            and self.size % (self.patch << len(self.channels)) == 0
            and all(width % self.groups == 0 for width in self.channels)
            and self.middle_channels % (self.head_channels if self.global_attention else self.groups) == 0
            and all(0 < length < 10 for length in (self.segment, self.visibility))
            and isinstance(self.categories, tuple)
            and all(isinstance(name, str) for name in self.categories)
        )
        if not valid:
            raise InputError(f"not a valid network: {self}"[:600])


@dataclass(frozen=True)
class Preset:
    """A network and how to train it."""

    config: Config
    batch: int
    """Shapes a step, each with all of its views."""
    rate: float
    ema: float


PRESETS = {
    "default": Preset(Config(), batch=32, rate=0.006, ema=0.995),
    "tiny": Preset(
        Config(size=32, channels=(32,), blocks=((1, 1),), middle_channels=64, middle_blocks=2, embedding=32, samples=3),
        batch=4,
        rate=0.01,
        ema=0.9,
    ),
    "paper": Preset(  # Table 1
        Config(
            size=128,
            patch=1,
            channels=(64, 128, 256, 512),
            blocks=((2, 2),) * 4,
            middle_channels=512,
            middle_blocks=2,
            global_attention=False,
            embedding=256,
            epipolar_size=32,
            epipolar_heads=4,
            samples=10,
            visibility=0.15,
        ),
        batch=4,
        rate=2e-4,
        ema=0.999,
    ),
}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"no preset '{name}': choose from {', '.join(PRESETS)}")
    return PRESETS[name]
