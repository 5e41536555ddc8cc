"""The HDR side of a photo with a gain map: in the form of Ultra HDR, ISO 21496-1 or Apple."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor

from hdrbench.core.encoding import GAMUTS, Declared
from hdrbench.core.errors import InputError
from hdrbench.core.files import PHOTOS
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor, strips
from hdrbench.io.description import Unsupported
from hdrbench.io.stills.gain_metadata import IsoGain
from hdrbench.io.stills.opening import read_photo
from hdrbench.io.stills.stored import resolved

_AS_TAGGED = Declared()


def has_gain_map(path: Path) -> bool:
    """Whether a file is an SDR photo with a gain map. No pixels are decoded.

    Args:
        path: Any file that hdrbench reads.

    Returns:
        True if `open_hdr_side` applies to it.

    Raises:
        InputError: If it is a damaged photo.
    """
    return path.suffix.lower() in PHOTOS and read_photo(path).gain_map is not None


def open_hdr_side(path: Path, declared: Declared = _AS_TAGGED) -> Clip:
    """Open the HDR picture of a photo with a gain map, as a display with all the headroom would show it.

    Args:
        path: The file.
        declared: What the user states. Its primaries override those of the file.

    Returns:
        A clip of one upright frame of linear Rec.709 in cd/m², with SDR white at 203. Colours outside
        Rec.709 have a negative channel.

    Raises:
        InputError: If the file has no gain map.
    """
    stored, signal = resolved(read_photo(path), Declared(primaries=declared.primaries))
    decode_map = stored.gain_map
    if not decode_map:
        raise InputError(f"{path}: has no gain map, so it has no HDR side")

    def read(_: int) -> np.ndarray:
        gain_map = decode_map()
        if isinstance(gain_map.primaries, Unsupported):
            raise InputError(f"{path}: in its gain map, {gain_map.primaries.name} is not supported")
        if isinstance(gain_map.rule, IsoGain) and gain_map.rule.base_headroom > gain_map.rule.headroom:
            raise InputError(f"{path}: its gain map leads from HDR to SDR, but its picture is not PQ or HLG")
        working = replace(signal, primaries=gain_map.primaries or signal.primaries).chromaticities
        # Read as if it were Rec.709, the light stays in the file's own primaries.
        light = replace(signal, primaries="rec709").light(stored.shown(), *stored.white_and_black)
        to_working = colour.conversion(signal.chromaticities, working)
        to_output = colour.conversion(working, GAMUTS["rec709"]).round(12) * colour.SDR_WHITE
        enlarged = _enlarged(gain_map.signal, *stored.shown_size)
        for strip, gains in strips(as_tensor(light), enlarged):
            sdr = colour.transform(to_working, strip) if gain_map.primaries else strip
            strip.copy_(gain_map.rule.apply(sdr, gains) @ strip.new_tensor(to_output.T))
        return light

    return Clip(str(path), 1, *stored.shown_size, read, absolute=True, notes=stored.notes)


def _enlarged(signal: np.ndarray, height: int, width: int) -> Tensor:
    """A map at the picture's size, by bilinear interpolation between the centres of its pixels."""
    return as_tensor(np.atleast_3d(cv2.resize(signal, (width, height), interpolation=cv2.INTER_LINEAR)))
