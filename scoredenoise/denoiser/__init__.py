"""Points in, denoised points out: `run.py` shows the whole way. Nothing here touches a file."""

from .api import Denoiser, denoise
from .controls import Controls
from .moves import Result

__all__ = ["Controls", "Denoiser", "Result", "denoise"]
