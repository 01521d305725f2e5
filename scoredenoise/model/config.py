"""The shape of a denoising network."""

from dataclasses import dataclass

COARSENING = 6
"""In training, each level keeps one point in this many. The scales of the coarse graphs follow from it."""


@dataclass(frozen=True)
class Architecture:
    width: int = 64
    """Channels a point; a multiple of 16."""
    neighbours: int = 20
    """Searched for each point, counting itself and the last, whose edge has no weight."""
    depths: tuple[int, ...] = (2, 2, 1, 0, 0)
    """For each round, how many coarse levels it uses."""
    coarse_blocks: int = 2
    anchors: int = 4
    """Local scores in the ensemble."""
    ascent_steps: int = 2
    step_size: float = 0.8
    step_decay: float = 0.7
    thinning: tuple[int, ...] = (COARSENING, COARSENING)
    """In denoising, each level keeps one point in about this many. Sparser levels see further."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "depths", tuple(self.depths))
        object.__setattr__(self, "thinning", tuple(self.thinning))
        sizes = (
            self.width in range(16, 513, 16),
            0 < self.anchors < self.neighbours <= 32,
            0 < len(self.depths) <= 16 and set(self.depths) <= {0, 1, 2},
            self.coarse_blocks in range(1, 9),
            self.ascent_steps in range(1, 101),
            0 < self.step_size <= 2 and 0 <= self.step_decay <= 1,
            len(self.thinning) == 2 and set(self.thinning) <= set(range(2, 32)),
        )
        if not all(sizes):
            raise ValueError(f"not a valid architecture: {self}")

    @property
    def levels(self) -> tuple[int, ...]:
        """The thinning of each level that some round uses."""
        return self.thinning[: max(self.depths)]
