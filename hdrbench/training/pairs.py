"""Random SDR and HDR pairs through the benchmark's own cameras, for any training loop."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.utils.data import Dataset

from hdrbench.core.encoding import DEFAULT_CURVE, TOP_CODE, Curve
from hdrbench.core.errors import InputError
from hdrbench.core.settings import Names, Settings, listed
from hdrbench.datasets import Scene
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import encode, largest_channel, quantise
from hdrbench.imaging.tensors import TINY, quantile
from hdrbench.io.stills.picture import through_jpeg
from hdrbench.io.video.h264 import through_h264
from hdrbench.protocol.camera import capture, clipped, draw_look, meter
from hdrbench.protocol.definitions import Camera, Protocol, find_protocol
from hdrbench.protocol.display import white_of_input
from hdrbench.training.crops import Crops, open_pictures

SPAN = (0.4, 1.0)  # of a crop, as a share of the widest view


class _Options(Settings):
    size: PositiveInt
    length: PositiveInt
    seed: NonNegativeInt


class Pairs(Dataset[dict[str, Tensor]]):
    """A torch dataset of random crops of HDR scenes, each with the SDR input that a protocol makes of it.

    Every item has its own framing, scale, exposure and, under "wild", its own camera. It depends only on the
    seed, the epoch and its index, so any number of workers gives the same items. An item is a dict:

    - "sdr": 3 × size × size of float32, the 8-bit codes divided by 255. They are encoded with `curve`.
    - "hdr": 3 × size × size of float32 linear Rec.709, with the exposure's white at 1.
    - "mask": 1 × size × size of float32, 1 where any channel of the input is clipped and 0 elsewhere.
    - "gain": One number, the display gain. "hdr" times it is in cd/m², as the protocol would show it.

    Args:
        dataset: One or several datasets, each a name, a card or a folder of HDR pictures or clips.
        protocol: The protocol whose camera records the crops. "paired" and "absolute" use the SDR pictures
            that come with the dataset. A wild camera compresses a crop as it does a still, with JPEG.
        size: The side of a crop, in pixels.
        length: The number of items in an epoch.
        seed: The seed of all choices.
        scenes: Patterns for the names of the scenes to use, for example to hold some out. By default, all.
        root: Where the files of a named dataset are, if not in the usual place.
        overrides: Changes to the protocol, by keys such as "camera.tone".
        allow_test: Whether to accept a test set. Scores on it then mean nothing.

    Attributes:
        protocol: The protocol, with any changes.
        curve: The curve that the inputs are stated to have.
        crops: Draws the framings.

    Example:
        >>> from hdrbench.io import write_exr
        >>> write_exr(Path("lamp.exr"), np.geomspace(0.01, 90, 64 * 64 * 3, dtype="f").reshape(64, 64, 3))
        >>> pairs = Pairs("lamp.exr", protocol="wild", size=32)
        >>> batch = next(iter(torch.utils.data.DataLoader(pairs, batch_size=4)))
        >>> {key: tuple(value.shape) for key, value in batch.items()}
        {'sdr': (4, 3, 32, 32), 'hdr': (4, 3, 32, 32), 'mask': (4, 1, 32, 32), 'gain': (4,)}
    """

    def __init__(
        self,
        dataset: Names,
        protocol: str = "wild",
        size: int = 256,
        *,
        length: int = 10_000,
        seed: int = 0,
        scenes: Names = (),
        root: str | PathLike[str] | None = None,
        overrides: Mapping[str, Any] | None = None,
        allow_test: bool = False,
    ) -> None:
        self._options = _Options.parse({"size": size, "length": length, "seed": seed}, "Pairs")
        self._epoch = 0
        self.protocol = find_protocol(protocol).changed(overrides or {})
        self.curve: Curve = self.protocol.camera.curve if self.protocol.camera else DEFAULT_CURVE
        self.crops = Crops(_find_scenes(listed(dataset), root, listed(scenes), self.protocol, allow_test))

    def __len__(self) -> int:
        return self._options.length

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        random = np.random.default_rng([self._options.seed, self._epoch, range(len(self))[index]])
        codes, light = self._draw(random)
        return {
            "sdr": torch.from_numpy(codes).permute(2, 0, 1).contiguous() / TOP_CODE,
            "hdr": torch.from_numpy(light).permute(2, 0, 1).contiguous(),
            "mask": torch.from_numpy(clipped(codes))[None].float(),
            "gain": torch.tensor(_display_gain(light, self.protocol)),
        }

    def set_epoch(self, epoch: int) -> None:
        """Change to another set of items. Call it before each pass, or every pass gives the same ones.

        Args:
            epoch: The number of the pass. A DataLoader's persistent workers do not see the change.
        """
        self._epoch = epoch

    def _draw(self, random: Generator) -> tuple[np.ndarray, np.ndarray]:
        scene, shape = int(random.integers(len(self.crops.scenes))), (self._options.size,) * 2
        if self.protocol.camera:
            return _record(self.crops.draw(scene, shape, SPAN, random), self.protocol.camera, random)
        sdr, light = self.crops.draw_paired(scene, shape, SPAN, random)
        codes = quantise(encode(torch.from_numpy(sdr).clamp(TINY, 1), self.curve)).numpy()
        if self.protocol.absolute:
            return codes, light
        return codes, light / np.float32(white_of_input(light, codes, self.curve))


def _find_scenes(
    names: list[str],
    root: str | PathLike[str] | None,
    patterns: list[str],
    protocol: Protocol,
    allow_test: bool,
) -> list[Scene]:
    if not names:
        raise InputError("Pairs needs a dataset")
    datasets = [find_dataset(name, Path(root) if root else None, patterns, None) for name in names]
    require_scenes(datasets, patterns)
    for dataset in datasets:
        if dataset.card.split == "test" and not allow_test:
            raise InputError(
                f"{dataset.name} is a test set, and training on it spoils its scores. Use a training set "
                "such as polyhaven-train, or pass allow_test=True."
            )
    scenes = [scene for dataset in datasets for scene in dataset.under(protocol).scenes]
    for scene in scenes:
        open_pictures(scene)  # so that a bad header shows here, and not in a worker
    return scenes


def _record(view: np.ndarray, camera: Camera, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The codes of a still, and its light with the exposure's white at 1."""
    look = draw_look(camera, random)
    _, white = next(meter([view], camera, look))
    codes = capture(view, white, camera, int(random.integers(2**32)), look)
    if camera.h264_crf is not None:
        (codes,) = through_h264(iter([codes]), Clip.of([codes], curve=camera.curve), camera.h264_crf)
    elif look:
        codes = through_jpeg(codes, look.jpeg_quality)
    return codes, view / np.float32(white)


def _display_gain(light: np.ndarray, protocol: Protocol) -> float:
    display = protocol.display
    if protocol.absolute:
        return display.white
    highlight = quantile(largest_channel(torch.from_numpy(light)), display.quantile)
    return display.peak / max(highlight, display.headroom)
