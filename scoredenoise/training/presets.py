"""Named recipes for the denoiser, and the paper's ablations of them."""

from dataclasses import dataclass, field, replace

from ..model.config import Architecture
from .objectives import Objective


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = field(default_factory=Architecture)
    objective: Objective = field(default_factory=Objective)
    rate: float = 0.006


PRESETS = {
    "default": Recipe(),
    "fast": Recipe(Architecture(width=32, neighbours=14, depths=(2, 1, 0)), rate=0.008),
}


def ablate(recipe: Recipe, part: str) -> Recipe:
    """The recipe without its "ascent", "covering" or "ensemble"."""
    if part == "covering":
        return replace(recipe, objective=replace(recipe.objective, covering=0.0))
    if part == "ensemble":
        return replace(recipe, architecture=replace(recipe.architecture, anchors=1))
    return replace(recipe, architecture=replace(recipe.architecture, ascent_steps=1, step_size=1.0))
