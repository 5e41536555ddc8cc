"""What a trained method's file says about itself. Reading that needs no torch, and runs no code."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from hdrbench import __version__
from hdrbench.core.errors import InputError, reading

KEY = "hdrbench"  # of the description, among the file's metadata
FORMAT = 1
SUFFIX = ".safetensors"


def about(entry: str, recipe: dict[str, Any], seed: int) -> dict[str, Any]:
    """Begin the description of a file that is about to be trained.

    Args:
        entry: The method's function, as module:function.
        recipe: The settings of its networks and their training, as JSON values.
        seed: The training's seed.

    Returns:
        The description, to which the caller adds `trained_on`.
    """
    return {"format": FORMAT, "hdrbench": __version__, "method": entry, "recipe": recipe, "seed": seed}


def continuing(new: dict[str, Any], start: Path) -> dict[str, Any]:
    """Add to a description the training that its weights start from, and the datasets which that saw.

    Args:
        new: The description of the new training.
        start: The earlier trained file.

    Returns:
        The description, with the earlier one as `started_from`.
    """
    earlier = description(start)
    trained_on = list(dict.fromkeys([*earlier["trained_on"], *new["trained_on"]]))
    return new | {"trained_on": trained_on, "started_from": earlier}


def description(path: Path) -> dict[str, Any]:
    """Read a trained file's description.

    Args:
        path: A file that `hdrbench train` wrote.

    Returns:
        At least its `method`, `recipe` and `trained_on`. Supervised methods also list their `scenes`.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    problem = "is not a file that `hdrbench train` wrote"
    with (
        reading(path, SafetensorError, KeyError, TypeError, ValueError, problem=problem),
        safe_open(path, "np") as file,
    ):
        stated = json.loads(file.metadata()[KEY])
        if stated["format"] > FORMAT:
            raise InputError(f"{path}: has format {stated['format']}, from a later hdrbench. Upgrade it.")
        return stated | {key: stated[key] for key in ("method", "recipe", "trained_on")}
