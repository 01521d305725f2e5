"""Showing what denoising did: a self-contained page, figures for papers, and a viewer."""

from .page import require_plotting, write_report
from .sampler import Sampler

__all__ = ["Sampler", "require_plotting", "write_report"]
