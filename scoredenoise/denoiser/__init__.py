"""Points in, denoised points out. Nothing here touches a file."""

from .controls import Controls
from .core import Denoiser, denoise
from .outcome import Result

__all__ = ["Controls", "Denoiser", "Result", "denoise"]
