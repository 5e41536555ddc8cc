"""OpenEXR: the first part's default view, as its display window shows it."""

from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from hdrbench.clip import Clip
from hdrbench.colour import rgb_to_xyz, to_rec709
from hdrbench.encoding import GAMUTS, Chromaticities, Declared
from hdrbench.errors import InputError, reading
from hdrbench.io.limits import check_size
from hdrbench.tensors import in_strips


@contextmanager
def _opened(path: Path, header_only: bool) -> Iterator[Any]:
    # The library reports a truncated file on standard output, which belongs to results.
    with reading(path, RuntimeError, ValueError, IndexError), redirect_stdout(StringIO()):
        file = OpenEXR.File(str(path), separate_channels=True, header_only=header_only)
        if not file.parts:
            raise ValueError("its pixels cannot be decoded")
        yield file


def _window(header: dict[str, Any], name: str) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, the last two exclusive."""
    (left, top), (right, bottom) = header[name]
    return int(left), int(top), int(right) + 1, int(bottom) + 1


def open_exr(path: Path, declared: Declared) -> Clip:
    with _opened(path, header_only=True) as file:
        header = dict(file.header())
        names = {channel.name for channel in header["channels"]}
    data, display = _window(header, "dataWindow"), _window(header, "displayWindow")
    for left, top, right, bottom in (data, display):
        height, width = bottom - top, right - left
        check_size(path, height, width)
    if not (names >= set("RGB") or "Y" in names):
        raise InputError(f"{path}: needs channels R, G and B, or Y, but has {', '.join(sorted(names))}")
    primaries = GAMUTS[declared.primaries or "rec709"]
    if not declared.primaries:
        primaries = header.get("chromaticities", primaries)

    def read(_: int) -> np.ndarray:
        with _opened(path, header_only=False) as file:
            planes = {name: channel.pixels for name, channel in file.channels().items()}
            rgb = in_strips(
                lambda *s: to_rec709(torch.stack(s).movedim(0, -1), primaries), *_rgb(planes, primaries)
            )
        return (rgb if data == display else _reframe(rgb, data, display)).numpy()

    return Clip(str(path), 1, height, width, read)


def _rgb(planes: dict[str, np.ndarray], primaries: Chromaticities) -> list[Tensor]:
    def plane(name: str) -> Tensor:
        return torch.from_numpy(planes[name]).float()

    if planes.keys() >= set("RGB"):
        return [plane(name) for name in "RGB"]
    y = plane("Y")
    if "RY" not in planes:
        return [y, y, y]
    chroma = torch.stack([plane("RY"), plane("BY")])[None]
    red, blue = (interpolate(chroma, y.shape, mode="bilinear")[0] + 1) * y
    weights = rgb_to_xyz(primaries)[1].tolist()
    return [red, (y - weights[0] * red - weights[2] * blue) / weights[1], blue]


def _reframe(rgb: Tensor, data: tuple[int, ...], display: tuple[int, ...]) -> Tensor:
    """Cut what lies outside the display window, and fill what it lacks with black."""
    if data[0] >= display[2] or data[2] <= display[0] or data[1] >= display[3] or data[3] <= display[1]:
        return rgb.new_zeros(display[3] - display[1], display[2] - display[0], 3)
    left, top, right, bottom = (inner - outer for inner, outer in zip(data, display, strict=True))
    return pad(rgb, (0, 0, left, -right, top, -bottom))


def write_exr(path: Path, frame: np.ndarray) -> None:
    """Write linear Rec.709 without loss."""
    header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    # The library ignores strides, and would scramble a cropped or flipped array.
    OpenEXR.File(header, {"RGB": np.ascontiguousarray(frame, np.float32)}).write(str(path))
