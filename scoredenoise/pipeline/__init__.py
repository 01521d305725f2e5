"""Files in, denoised files out."""

from .batch import Failure, denoise_file, denoise_files
from .settings import Settings
from .summary import Summary

__all__ = ["Failure", "Settings", "Summary", "denoise_file", "denoise_files"]
