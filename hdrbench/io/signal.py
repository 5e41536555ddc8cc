"""From the R'G'B' codes of a video or a picture to the frames of a clip."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast, get_args

import numpy as np
import torch

from hdrbench.core.encoding import (
    ABSOLUTE_TRANSFERS,
    DEFAULT_CURVE,
    GAMUTS,
    TOP_CODE,
    Chromaticities,
    Curve,
    Declared,
    Gamut,
    Transfer,
)
from hdrbench.core.errors import InputError
from hdrbench.imaging import colour
from hdrbench.imaging.clip import Clip
from hdrbench.io.description import Description, Unsupported

STATE_IT = "State it with --transfer (for an SDR input, --input-transfer), or in a dataset card."
FINEST_CODE = 65535
HDR_TRANSFERS = ("linear", *ABSOLUTE_TRANSFERS)


@dataclass(frozen=True)
class Signal:
    """What the R'G'B' codes of one file stand for, once overrides and defaults are applied.

    Attributes:
        transfer: A transfer function's name, or the exponent of a pure power curve.
        primaries: A gamut's name, or x and y of red, green, blue and white.
        notes: What had to be assumed, for the user to see.
        bits: The depth of the file's samples.
    """

    transfer: Transfer | float
    primaries: Gamut | Chromaticities
    notes: tuple[str, ...] = ()
    bits: int = 8

    @classmethod
    def described(cls, description: Description, bits: int, declared: Declared, path: Path) -> Signal:
        """Decide how a file's codes are read: as the user says, else as the file says, else by default.

        Args:
            description: What the file states.
            bits: The depth of its samples.
            declared: What the user states.
            path: The file, for messages.

        Returns:
            The signal, with a note for each default that was taken.

        Raises:
            InputError: If the file states something unsupported, or too little for a safe default.
        """
        notes = []
        transfer = declared.transfer or description.transfer
        if isinstance(transfer, Unsupported):
            raise InputError(f"{path}: {transfer.name} is not supported. {STATE_IT}")
        if transfer is None:
            if bits > 8:
                raise InputError(f"{path}: has {bits} bits, {_lack_of_transfer(description)}. {STATE_IT}")
            transfer = DEFAULT_CURVE
            notes.append(f"its transfer curve is not stated, so it is read as {transfer}")
        if transfer in HDR_TRANSFERS and bits <= 8 and description.transfer != transfer:
            raise InputError(f"{path}: holds 8-bit SDR, which cannot be read as {transfer}")

        primaries = declared.primaries or description.primaries
        if isinstance(primaries, Unsupported):
            raise InputError(
                f"{path}: {primaries.name} is not supported. State its primaries with --primaries."
            )
        if primaries is None:
            primaries = "rec2020" if transfer in ABSOLUTE_TRANSFERS else "rec709"
            if bits > 8 or primaries != "rec709":
                notes.append(f"its primaries are not stated, so it is read as {primaries}")
        return cls(transfer, primaries, tuple(notes), bits)

    @property
    def curve(self) -> Curve | None:
        """The curve of the 8-bit codes that `decode` gives, or None for HDR. Other powers become sRGB."""
        if self.transfer in HDR_TRANSFERS:
            return None
        return cast(Curve, self.transfer) if self.transfer in get_args(Curve) else "srgb"

    @property
    def absolute(self) -> bool:
        """Whether the light is in cd/m²."""
        return self.transfer in ABSOLUTE_TRANSFERS

    @property
    def chromaticities(self) -> Chromaticities:
        """The x and y of red, green, blue and white."""
        return GAMUTS[self.primaries] if isinstance(self.primaries, str) else self.primaries

    @property
    def is_plain(self) -> bool:
        """Whether this is SDR in Rec.709 with one of our own curves, whose codes need no conversion."""
        return self.transfer == self.curve and colour.is_rec709(self.chromaticities)

    @property
    def exceeds_codes(self) -> bool:
        """Whether this is SDR with more bits or colours than 8-bit Rec.709 codes can hold."""
        return self.curve is not None and (self.bits > 8 or not self.is_plain)

    def decode(self, codes: np.ndarray, white: int, black: int = 0) -> np.ndarray:
        """Turn a file's codes into a clip's frame.

        Args:
            codes: Height × width × R'G'B' integers.
            white: The code for a signal of 1.
            black: The code for a signal of 0.

        Returns:
            For SDR, uint8 Rec.709 codes under `curve`. For HDR, what `light` gives.
        """
        if self.is_plain and (black, white) == (0, TOP_CODE):
            return np.ascontiguousarray(codes)
        light = self.light(codes, white, black)
        return colour.to_codes(light, self.curve) if self.curve else light

    def light(self, codes: np.ndarray, white: int, black: int = 0) -> np.ndarray:
        """Turn a file's codes into linear light, losing neither bits nor colours.

        Args:
            codes: Height × width × R'G'B' integers.
            white: The code for a signal of 1.
            black: The code for a signal of 0.

        Returns:
            Float32 linear Rec.709, negative outside that gamut. PQ and HLG are in cd/m², and
            everything else has white at 1.
        """
        from hdrbench.io.kernels import codes_to_light

        light = np.empty(codes.shape, np.float32)
        codes_to_light(np.ascontiguousarray(codes, np.uint16), *self.tables(white, black), light)
        return light

    def tables(self, white: int, black: int = 0) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """Express the way from codes to light as the kernels take it.

        Args:
            white: The code for a signal of 1.
            black: The code for a signal of 0.

        Returns:
            The linear value of each 16-bit code; HLG's display gain as a tabulated function of luminance,
            or None; and the matrix to Rec.709, with a fourth row that gives that luminance.
        """
        matrix = colour.conversion(self.chromaticities, GAMUTS["rec709"]).round(12)
        rows = np.vstack([matrix, colour.REC2020_LUMINANCE], dtype=np.float32)
        gains = colour.tabulated(colour.hlg_display_gain) if self.transfer == "hlg" else None
        return _light_table(self.transfer, white, black), gains, rows

    def still(
        self, path: Path, size: tuple[int, int], codes: Callable[[], np.ndarray], white: int, black: int = 0
    ) -> Clip:
        """Make the clip of one picture, with `Clip.exact` where 8-bit Rec.709 codes would lose something.

        Args:
            path: The file, which names the clip.
            size: The height and width of what `codes` gives.
            codes: Decodes the file to cropped, upright R'G'B' integers. It is called at each read.
            white: The code for a signal of 1.
            black: The code for a signal of 0.

        Returns:
            A clip of one frame.
        """

        def read(_: int) -> np.ndarray:
            return self.decode(codes(), white, black)

        def exact(_: int) -> np.ndarray:
            return self.light(codes(), white, black)

        return Clip(
            str(path),
            1,
            *size,
            read,
            self.curve,
            self.absolute,
            notes=self.notes,
            exact=exact if self.exceeds_codes else None,
        )


def as_rgb(samples: np.ndarray) -> np.ndarray:
    """Drop a picture's alpha channel, and repeat its grey one.

    Args:
        samples: Height × width × grey or RGB, with or without alpha.

    Returns:
        Height × width × RGB.
    """
    return samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1].repeat(3, 2)


def _lack_of_transfer(description: Description) -> str:
    if description.primaries is None and description.matrix is None:
        return "and no tag says whether they are PQ, HLG or SDR"
    return "and its colour tags leave the transfer unspecified, so they may be PQ, HLG or SDR"


@cache
def _light_table(transfer: Transfer | float, white: int, black: int) -> np.ndarray:
    """The linear value of each 16-bit code."""
    signal = ((torch.arange(FINEST_CODE + 1, dtype=torch.float64) - black) / (white - black)).clamp(0, 1)
    if not isinstance(transfer, str):
        light = signal**transfer
    elif transfer == "linear":
        light = signal
    elif transfer == "pq":
        light = colour.pq_to_light(signal)
    elif transfer == "hlg":
        light = colour.hlg_to_scene(signal)
    else:
        light = colour.decode(signal, transfer)
    return light.float().numpy()
