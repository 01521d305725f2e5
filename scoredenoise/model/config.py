"""The shape of a denoising network."""

from dataclasses import dataclass

COARSENING = 6
"""Each level keeps one point in this many."""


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

    def __post_init__(self) -> None:
        object.__setattr__(self, "depths", tuple(self.depths))
        sizes = (
            self.width in range(16, 513, 16),
            0 < self.anchors < self.neighbours <= 32,
            0 < len(self.depths) <= 16 and set(self.depths) <= {0, 1, 2},
            self.coarse_blocks in range(1, 9),
            self.ascent_steps in range(1, 101),
        )
        if not all(sizes):
            raise ValueError(f"not a valid architecture: {self}")
