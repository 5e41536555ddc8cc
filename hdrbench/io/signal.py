"""From the codes of a video or a picture to a clip's frames, by their H.273 transfer and primaries."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar, cast, get_args

import numpy as np
import torch
from torch import Tensor

from hdrbench.core.encoding import DEFAULT_CURVE, GAMUTS, Curve, Declared, Gamut, Transfer
from hdrbench.core.errors import InputError
from hdrbench.imaging import colour
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips

UNSPECIFIED = 2
UNTAGGED = (0, UNSPECIFIED, 3)  # the other two are reserved, and some encoders write them
TRANSFERS: dict[int, Transfer] = {
    **dict.fromkeys((1, 6, 7, 14, 15), "bt1886"),
    4: "gamma2.2",
    8: "linear",
    13: "srgb",
    16: "pq",
    18: "hlg",
}
PRIMARIES: dict[int, Gamut] = {**dict.fromkeys((1, 5, 6, 7), "rec709"), 9: "rec2020", 12: "p3"}
STATE_IT = "State it with --transfer (for an SDR input, --input-transfer), or in a dataset card."
FINEST_CODE = 65535

T = TypeVar("T")


def by_tag(kind: str, code: int, table: Mapping[int, T], path: Path, advice: str = "") -> T:
    if code not in table:
        raise InputError(f"{path}: H.273 {kind} {code} is not supported. {advice}".strip())
    return table[code]


@dataclass(frozen=True)
class Signal:
    """What the R'G'B' values of one file stand for."""

    transfer: Transfer
    primaries: Gamut
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, bits: int, transfer_tag: int, primaries_tag: int, declared: Declared, path: Path) -> "Signal":
        notes = []
        transfer, primaries = declared.transfer, declared.primaries
        if not transfer and transfer_tag not in UNTAGGED:
            transfer = by_tag("transfer", transfer_tag, TRANSFERS, path, STATE_IT)
        if not transfer and bits > 8:
            raise InputError(
                f"{path}: has {bits} bits, and no tag says whether they are PQ, HLG or SDR. {STATE_IT}"
            )
        if not transfer:
            transfer = DEFAULT_CURVE
            notes.append(f"without a transfer tag, it is read as {transfer}")
        if transfer not in get_args(Curve) and bits <= 8 and TRANSFERS.get(transfer_tag) != transfer:
            raise InputError(f"{path}: holds 8-bit SDR, which cannot be read as {transfer}")

        if not primaries and primaries_tag not in UNTAGGED:
            primaries = by_tag("primaries", primaries_tag, PRIMARIES, path, "State them with --primaries.")
        if not primaries:
            primaries = "rec2020" if transfer in ("pq", "hlg") else "rec709"
            notes += [f"without a primaries tag, it is read as {primaries}"] * (bits > 8)
        if transfer in get_args(Curve):
            notes += [f"{bits}-bit SDR is rounded to 8 bits"] * (bits > 8)
            notes += [f"{primaries} SDR is clipped to the colours of Rec.709"] * (primaries != "rec709")
        return cls(transfer, primaries, tuple(notes))

    @property
    def curve(self) -> Curve | None:
        return cast(Curve, self.transfer) if self.transfer in get_args(Curve) else None

    @property
    def absolute(self) -> bool:
        return self.transfer in ("pq", "hlg")

    @property
    def top(self) -> int:
        """The code for a signal of 1 that loses nothing: only plain SDR needs no more than 8 bits."""
        return 255 if self.curve and self.primaries == "rec709" else FINEST_CODE

    def decode(self, codes: np.ndarray, white: int, black: int = 0) -> np.ndarray:
        """A frame from height × width × RGB integers."""
        if (black, white, self.top) == (0, 255, 255):
            return np.ascontiguousarray(codes)
        from hdrbench.io.kernels import codes_to_light

        matrix = colour.conversion(GAMUTS[self.primaries], GAMUTS["rec709"]).round(12)
        rows = np.vstack([matrix, colour.REC2020_LUMINANCE], dtype=np.float32)
        gains = colour.tabulated(colour.hlg_display_gain) if self.transfer == "hlg" else None
        light, pixels = (
            np.empty(codes.shape, np.float32),
            np.ascontiguousarray(codes, np.uint16).reshape(-1, 3),
        )
        codes_to_light(
            pixels, _light_table(self.transfer, white, black).numpy(), gains, rows, light.reshape(-1, 3)
        )
        if not (curve := self.curve):
            return light
        return in_strips(
            lambda s: colour.quantise(colour.encode(s.clamp(min=TINY), curve)), as_tensor(light)
        ).numpy()


@cache
def _light_table(transfer: Transfer, white: int, black: int) -> Tensor:
    """The linear value of each code."""
    signal = ((torch.arange(FINEST_CODE + 1, dtype=torch.float64) - black) / (white - black)).clamp(0, 1)
    match transfer:
        case "linear":
            return signal.float()
        case "pq":
            return colour.pq_to_light(signal).float()
        case "hlg":
            return colour.hlg_to_scene(signal).float()
        case curve:
            return colour.decode(signal, curve).float()
