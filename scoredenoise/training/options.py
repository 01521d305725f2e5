"""What a user may ask of a training run. The command reads its defaults here, without loading torch."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# Default steps and points in a patch. On small patches, a trained model would unlearn its wide view.
FROM_SCRATCH = 16_000, 1024
FINE_TUNE = 200, 4096


@dataclass(frozen=True)
class Training:
    """The options of `scoredenoise train`."""

    preset: str = "default"
    steps: int | None = None
    minutes: float | None = None
    data: Path | None = None
    init: str | os.PathLike[str] | None = None
    judge: Literal["new", "tune", "frames"] | None = None
    unsupervised: bool = False
    last_round: bool = False
    ablation: str | None = None
    scenes: int = 1024
    scans: bool = True
    patch_points: int | None = None
    batch: int = 4
    rate: float | None = None
    seed: int = 0
    cache: Path | None = None
    compile: bool = False
