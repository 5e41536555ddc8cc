"""What a report shows of a clip, gathered while it is scored: a few reduced frames, and a histogram."""

import math
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from hdrbench.core.atomic import replacing
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise, luminance, quantise
from hdrbench.imaging.tensors import TINY, as_tensor, in_strips
from hdrbench.io.picture import as_jpeg
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.camera import clipped
from hdrbench.results.previews import BINS, FRAMES, KNEE, LARGEST_ERROR, SIDE, STOPS, TOP

COUNTED_SIDE = 96  # about so many rows and columns of each frame go into the histogram
SAMPLED_SIDE = 32  # and so many are kept unchanged, to find where methods differ


class Previews:
    """Light is relative to the input's white, which is `white` on the display."""

    def __init__(self, sdr: Clip, white: float, paths: Mapping[str | None, Path]) -> None:
        """`paths` has a file for each output, and under None one for the input and the reference."""
        self.sdr, self.white, self.paths = sdr, white, paths
        self.indices = np.unique(np.linspace(0, len(sdr) - 1, FRAMES).round().astype(int))
        factor = math.ceil(max(sdr.height, sdr.width) / SIDE)
        self.size = math.ceil(sdr.width / factor), math.ceil(sdr.height / factor)
        self.step = max(1, min(sdr.height, sdr.width) // COUNTED_SIDE)
        self.arrays: dict[str | None, dict[str, np.ndarray]] = {label: {} for label in paths}

    def add(self, index: int, label: str | None, picture: Picture | None, reference: Picture | None) -> None:
        if label not in self.paths:
            return
        arrays, shown = self.arrays[label], index in self.indices
        if picture:
            kind, gain = "output" if label else "reference", picture.gain / self.white
            self._count(arrays, kind, picture.frame[:: self.step, :: self.step] * gain)
            if shown:
                light = self._light(picture.frame, gain)
                arrays[f"{kind}-{index}"] = as_jpeg(light)
                arrays[f"sample-{index}"] = light[
                    :: -(-len(light) // SAMPLED_SIDE), :: -(-light.shape[1] // SAMPLED_SIDE)
                ]
        if label is None:
            codes, curve = self.sdr[index], self.sdr.sdr_curve
            self._count(arrays, "input", as_tensor(linearise(codes[:: self.step, :: self.step], curve)))
            if shown:
                arrays[f"input-{index}"] = as_jpeg(self._light(as_tensor(linearise(codes, curve)), 1))
                arrays[f"clipped-{index}"] = self._grey(as_tensor(clipped(codes)).float())
        elif shown and picture and reference:
            error = in_strips(
                lambda a, b: (a - b).abs_() @ a.new_full([3], 1 / 3), picture.pu_rgb, reference.pu_rgb
            )
            arrays[f"error-{index}"] = self._grey(error / LARGEST_ERROR)

    def save(self) -> None:
        for label, path in self.paths.items():
            with replacing(path) as partial, partial.open("wb") as file:
                np.savez(file, allow_pickle=False, frames=self.indices, **self.arrays[label])

    def _count(self, arrays: dict[str, np.ndarray], kind: str, light: Tensor) -> None:
        counts = luminance(light).clamp_(min=TINY).log2_().clamp_(*STOPS).cpu().histc(BINS, *STOPS).numpy()
        arrays[f"{kind}-counts"] = arrays.get(f"{kind}-counts", 0) + counts.astype(np.int64)

    def _reduced(self, pixels: Tensor) -> Tensor:
        return torch.from_numpy(cv2.resize(pixels.cpu().numpy(), self.size, interpolation=cv2.INTER_AREA))

    def _light(self, frame: Tensor, gain: float) -> np.ndarray:
        light = (self._reduced(frame) * (gain / KNEE)).clamp_(0, TOP / KNEE)
        return quantise(light.log1p_() / math.log1p(TOP / KNEE)).numpy()

    def _grey(self, plane: Tensor) -> np.ndarray:
        return as_jpeg(quantise(self._reduced(plane).clamp(max=1)).numpy())
