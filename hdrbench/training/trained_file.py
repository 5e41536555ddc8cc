"""What a trained method's file says about itself. Reading that needs no torch, and runs no code."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from hdrbench import __version__
from hdrbench.core.errors import InputError, reading

KEY, FORMAT, SUFFIX = "hdrbench", 1, ".safetensors"


def about(entry: str, recipe: dict[str, Any], seed: int) -> dict[str, Any]:
    return {"format": FORMAT, "hdrbench": __version__, "method": entry, "recipe": recipe, "seed": seed}


def description(path: Path) -> dict[str, Any]:
    """Its `method`, `recipe`, `trained_on` and `scenes`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    problem = "is not a file that `hdrbench train` wrote"
    with (
        reading(path, SafetensorError, KeyError, TypeError, ValueError, problem=problem),
        safe_open(path, "np") as file,
    ):
        about = json.loads(file.metadata()[KEY])
        if about["format"] > FORMAT:
            raise InputError(f"{path}: has format {about['format']}, from a later hdrbench. Upgrade it.")
        return about | {key: about[key] for key in ("method", "recipe", "trained_on")}
