"""OpenEXR: one layer of a file, as its display window shows it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from hdrbench.core.encoding import Chromaticities, Declared
from hdrbench.core.errors import InputError, reading, unknown
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import rgb_to_xyz
from hdrbench.imaging.tensors import in_strips
from hdrbench.io.description import Description
from hdrbench.io.limits import check_size
from hdrbench.io.linear import exr_colour
from hdrbench.io.linear.floats import FloatSignal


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


@dataclass(frozen=True)
class _Layer:
    """One picture of a file: the channels of a part that share a prefix."""

    part: int
    names: tuple[str, ...]  # what the user may call it
    channels: tuple[str, ...]  # R, G and B; Y, RY and BY; or one grey channel
    default: bool  # its channels have no prefix

    def __str__(self) -> str:
        return self.names[0] if self.names else "the default layer"


def _layers(part: int, header: dict[str, Any]) -> Iterator[_Layer]:
    by_prefix: dict[str, dict[str, str]] = defaultdict(dict)
    for channel in header["channels"]:
        prefix, _, name = channel.name.rpartition(".")
        by_prefix[prefix][name.upper()] = channel.name
    for prefix, held in sorted(by_prefix.items()):
        candidates: list[tuple[str, ...]] = [("R", "G", "B"), ("Y", "RY", "BY")]
        if "X" not in held:  # beside X, Y is a coordinate and not luminance
            candidates.append(("Y",))
        if not prefix and len(held.keys() - {"A"}) == 1:  # a lone colour channel is shown as grey
            candidates += [("R",), ("G",), ("B",)]
        for needed in candidates:
            if held.keys() >= set(needed):
                own = [header.get("name"), header.get("view"), *header.get("multiView", [])[:1]]
                names = [prefix] if prefix else filter(None, own)
                yield _Layer(part, tuple(names), tuple(held[name] for name in needed), not prefix)
                break


def _choose(path: Path, headers: list[dict[str, Any]], view: str | None) -> tuple[_Layer, tuple[str, ...]]:
    """The layer asked for, or else the default one, with a note on the others."""
    layers = [layer for part, header in enumerate(headers) for layer in _layers(part, header)]
    if not layers:
        held = ", ".join(channel.name for header in headers for channel in header["channels"])
        raise InputError(f"{path}: needs channels R, G and B, or Y, but has {held}")
    fitting = [layer for layer in layers if (view in layer.names if view else layer.default)]
    if view and not fitting:
        raise InputError(f"{path}: {unknown('view', view, {n for layer in layers for n in layer.names})}")
    if not fitting and len(layers) > 1:
        raise InputError(f"{path}: has no default layer. Choose with --view: {', '.join(map(str, layers))}")
    chosen = (fitting or layers)[0]
    others = ", ".join(str(layer) for layer in layers if layer != chosen)
    if others and not view:
        return chosen, (f"{chosen} is read, and not {others}",)
    return chosen, ()


def view_names(path: Path) -> list[str]:
    """List the views of a multi-view EXR file.

    Args:
        path: The file.

    Returns:
        Their names, from left to right where the names say so, and else in the file's order.
    """
    with _opened(path, header_only=True) as file:
        names = [
            name for part in file.parts for name in part.header.get("multiView", [part.header.get("view")])
        ]
    views = list(dict.fromkeys(filter(None, names)))
    if len(views) < 2:
        raise InputError(f"{path}: is not a multi-view EXR file")
    return sorted(views, key=lambda name: ("right" in name.lower()) - ("left" in name.lower()))


def open_exr(path: Path, declared: Declared) -> Clip:
    """Open one layer of an EXR file: the one that `declared.view` names, or else the default one.

    Args:
        path: The file.
        declared: What the user states, which overrides the file.

    Returns:
        A clip of one frame, at the size of the display window.
    """
    with _opened(path, header_only=True) as file:
        headers = [dict(part.header) for part in file.parts]
        layer, notes = _choose(path, headers, declared.view)
    for header in headers:  # the library decodes every part
        left, top, right, bottom = _window(header, "dataWindow")
        check_size(path, bottom - top, right - left)
    header = headers[layer.part]
    data, display = _window(header, "dataWindow"), _window(header, "displayWindow")
    height, width = display[3] - display[1], display[2] - display[0]
    check_size(path, height, width)
    if header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile):
        raise InputError(f"{path}: deep EXR is not supported. Flatten it first.")
    if (aspect := header["pixelAspectRatio"]) != 1:
        notes += (f"its pixels have an aspect ratio of {aspect:.3g}, and are not resampled",)
    # The first part's colours hold for the others, unless they state their own.
    description = Description.first_of(exr_colour.describe(header), exr_colour.describe(headers[0]))
    floats = FloatSignal.described(description, declared, path)

    def read(_: int) -> np.ndarray:
        with _opened(path, header_only=False) as file:
            if len(file.parts) < len(headers):
                raise ValueError("one of its parts cannot be decoded")
            channels = file.parts[layer.part].channels
            planes = [torch.from_numpy(channels[name].pixels) for name in layer.channels]
            if layer.channels[-1].upper().endswith("BY"):
                planes = _from_luminance_and_chroma(planes, floats.signal.chromaticities)
            elif len(planes) == 1:
                planes = [planes[0], planes[0], planes[0]]
            rgb = in_strips(lambda *rows: floats.light(torch.stack(rows).float().movedim(0, -1)), *planes)
        return (rgb if data == display else _reframe(rgb, data, display)).numpy()

    return Clip(str(path), 1, height, width, read, absolute=floats.signal.absolute, notes=notes)


def _from_luminance_and_chroma(planes: list[Tensor], primaries: Chromaticities) -> list[Tensor]:
    y, chroma = planes[0].float(), torch.stack(planes[1:]).float()
    red, blue = (interpolate(chroma[None], y.shape, mode="bilinear")[0] + 1) * y
    weights = rgb_to_xyz(primaries)[1].tolist()
    return [red, (y - weights[0] * red - weights[2] * blue) / weights[1], blue]


def _reframe(rgb: Tensor, data: tuple[int, ...], display: tuple[int, ...]) -> Tensor:
    """Cut what lies outside the display window, and fill what it lacks with black."""
    if data[0] >= display[2] or data[2] <= display[0] or data[1] >= display[3] or data[3] <= display[1]:
        return rgb.new_zeros(display[3] - display[1], display[2] - display[0], 3)
    left, top, right, bottom = (inner - outer for inner, outer in zip(data, display, strict=True))
    return pad(rgb, (0, 0, left, -right, top, -bottom))


def write_exr(path: Path, frame: np.ndarray) -> None:
    """Write a picture as 32-bit floats, without loss.

    Args:
        path: The file to write.
        frame: Height × width × linear Rec.709.
    """
    header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    # The library ignores strides, and would scramble a cropped or flipped array.
    file = OpenEXR.File(header, {"RGB": np.ascontiguousarray(frame, np.float32)})
    try:
        file.write(str(path))
    except RuntimeError as error:
        raise OSError(str(error)) from error
