"""What shows that a run harmed and hid nothing: changes of height, offsets between strips, errors at checkpoints."""

from .checkpoints import CheckpointError, CheckpointErrors, Checkpoints, ErrorFigures, read_checkpoints
from .collector import Collector, Evidence
from .heights import HeightChange
from .offsets import Offset

__all__ = [
    "CheckpointError",
    "CheckpointErrors",
    "Checkpoints",
    "Collector",
    "ErrorFigures",
    "Evidence",
    "HeightChange",
    "Offset",
    "read_checkpoints",
]
