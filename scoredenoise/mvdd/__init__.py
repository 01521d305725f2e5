"""Multi-view depth diffusion (Wang et al., 2024): generate shapes, or complete one from a single depth image."""

from typing import TYPE_CHECKING

from ..lazy import exports

if TYPE_CHECKING:
    from .completion import complete
    from .files import complete_file, generate_files
    from .generation import generate
    from .meshing import to_mesh
    from .model import Model, Sampling
    from .shape import Shape
    from .training import Run, train

__all__ = [
    "Model",
    "Run",
    "Sampling",
    "Shape",
    "complete",
    "complete_file",
    "generate",
    "generate_files",
    "to_mesh",
    "train",
]

# Imported on first use, so that the processes that render do not load torch.
_HOMES = {
    "Model": "model",
    "Run": "training",
    "Sampling": "model",
    "Shape": "shape",
    "complete": "completion",
    "complete_file": "files",
    "generate": "generation",
    "generate_files": "files",
    "to_mesh": "meshing",
    "train": "training",
}
__getattr__ = exports(__name__, _HOMES)
