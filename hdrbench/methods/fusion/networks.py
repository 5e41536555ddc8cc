"""Fusion's networks together, as one trained file holds them."""

from functools import partial
from pathlib import Path

from torch import Tensor, nn

from hdrbench.methods.fusion.graphics import GraphicsNetwork
from hdrbench.methods.fusion.prior import Prior
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.tone import ToneNetwork
from hdrbench.training.trained_file import description
from hdrbench.training.weights import load


class Networks(nn.Module):
    """The networks that a recipe asks for.

    Attributes:
        highlights: For a known camera.
        tone: For an unknown camera and for the rendition. Files from hdrbench 0.3.0 have none.
        graphics: For the rendition. Files from hdrbench 0.3.0 have none.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.highlights = Prior(recipe)
        self.tone = ToneNetwork(recipe) if recipe.tone_widths else None
        self.graphics = GraphicsNetwork(recipe) if recipe.graphics_widths else None


def load_networks(path: Path) -> Networks:
    """Read a trained file, of this or any earlier version.

    Args:
        path: A file that `hdrbench train fusion` wrote.

    Returns:
        Its networks, on the CPU and ready to run.
    """
    recipe = Recipe.parse(description(path)["recipe"], path)
    return load(partial(Networks, recipe), path, _with_current_names)


def _with_current_names(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Files from hdrbench 0.3.0 hold the highlight network alone, without its name in front."""
    if any(name.startswith("highlights.") for name in tensors):
        return tensors
    return {f"highlights.{name}": tensor for name, tensor in tensors.items()}
