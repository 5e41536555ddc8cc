"""What the formats of linear light have in common."""

from pathlib import Path

import numpy as np

from hdrbench.core.encoding import GAMUTS, Chromaticities, Declared
from hdrbench.core.errors import InputError
from hdrbench.imaging.colour import to_rec709
from hdrbench.imaging.tensors import as_tensor, in_strips


def require_linear(path: Path, declared: Declared) -> None:
    if declared.transfer not in (None, "linear"):
        raise InputError(f"{path}: holds HDR as linear light, not {declared.transfer}")


def primaries_of(declared: Declared, tagged: Chromaticities | None = None) -> Chromaticities:
    return GAMUTS[declared.primaries] if declared.primaries else tagged or GAMUTS["rec709"]


def in_rec709(rgb: np.ndarray, declared: Declared, tagged: Chromaticities | None = None) -> np.ndarray:
    primaries = primaries_of(declared, tagged)
    return in_strips(lambda strip: to_rec709(strip.float(), primaries), as_tensor(rgb)).numpy()
