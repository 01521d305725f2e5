"""Importing optional dependencies."""

import platform
from importlib import import_module
from types import ModuleType

from .errors import MissingExtraError

X86_ONLY_ON_LINUX = ("embreex", "pye57")
"""The packages that an install leaves out on Linux with any other processor, as they have no wheel for it."""


def require(module: str, extra: str | None = None) -> ModuleType:
    """Import `module`, or say how to install it: by our `extra` if it has one, else by its own name."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        if package in X86_ONLY_ON_LINUX and platform.system() == "Linux" and platform.machine() != "x86_64":
            raise MissingExtraError(
                f"this needs {package}, which has no wheel for Linux on {platform.machine()}: "
                "build it from source, or use an x86-64 machine"
            ) from error
        command = f'pip install "scoredenoise[{extra}]"' if extra else f"pip install {package}"
        raise MissingExtraError(f"this needs {module} ({error}): {command}") from error
