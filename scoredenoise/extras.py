"""Importing optional dependencies."""

from importlib import import_module
from types import ModuleType

from .errors import MissingExtraError


def require(module: str, extra: str | None = None) -> ModuleType:
    """Import `module`, or say how to install it: by our `extra` if it has one, else by its own name."""
    try:
        return import_module(module)
    except ImportError as error:
        command = f'pip install "scoredenoise[{extra}]"' if extra else f"pip install {module.replace('_', '-')}"
        raise MissingExtraError(f"this needs {module} ({error}): {command}") from error
