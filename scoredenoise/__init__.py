"""Point cloud denoising by gradient ascent on a learned score."""

from pathlib import Path
from typing import TYPE_CHECKING

from .errors import ScoreDenoiseError
from .lazy import exports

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
__getattr__ = exports(__name__, _HOMES)
