"""Point cloud denoising by gradient ascent on a learned score."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import ScoreDenoiseError

if TYPE_CHECKING:
    from .cloud import Cloud
    from .denoiser import Denoiser, denoise
    from .io import read, write
    from .pipeline import denoise_file

__version__ = "0.1.0"
__all__ = ["Cloud", "Denoiser", "ScoreDenoiseError", "denoise", "denoise_file", "read", "write"]

# In a checkout, `cli/` and `pretrained/` sit beside this package and not inside it.
_root = Path(__file__).parent.parent
if (_root / "setup.cfg").is_file():
    __path__.append(str(_root))

# Imported on first use, so that `--help` does not wait for torch.
_HOMES = {
    "Cloud": "cloud",
    "Denoiser": "denoiser",
    "denoise": "denoiser",
    "denoise_file": "pipeline",
    "read": "io",
    "write": "io",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
