"""How long jobs report their progress."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with a stage's name, the work done in that stage, and the stage's total."""


def silent(stage: str, done: float, total: float) -> None:
    """Report nothing."""
