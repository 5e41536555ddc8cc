"""A user's torch network as a method."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from hdrbench.catalog.method_card import Scale
from hdrbench.core.encoding import ABSOLUTE_TRANSFERS, TOP_CODE, Gamut, Transfer
from hdrbench.core.errors import BadOutput, InputError
from hdrbench.core.job import Job
from hdrbench.core.settings import Settings
from hdrbench.imaging.clip import Clip
from hdrbench.methods.outputs import as_output, to_light
from hdrbench.methods.published.checkpoint import load_state
from hdrbench.methods.tiles import in_tiles, padded, round_up

Conversion = Callable[[Tensor], Tensor]

COMMON_MULTIPLE = 64  # suits a U-Net that halves its input up to six times
_ONE_AT_A_TIME = threading.RLock()  # threads that read frames would otherwise restore each other's modes


class _Options(Settings):
    """The arguments of `from_torch`, checked."""

    input: Literal["signal", "linear"] | Conversion
    output: Transfer | Literal["log"] | Conversion
    primaries: Gamut
    multiple: PositiveInt | None
    tile: PositiveInt | None
    overlap: NonNegativeInt
    batch: PositiveInt
    scale: Scale | None


@dataclass(frozen=True, eq=False)
class TorchMethod:
    """The method that `from_torch` makes.

    Attributes:
        network: The user's own module, not a copy of it.
        options: How frames are given to it and taken from it.
        name: The method's name in tables.
    """

    network: nn.Module
    options: _Options
    name: str

    @property
    def scale(self) -> Scale | None:
        """What 1 means in the decoded output, as on a card."""
        return self.options.scale

    def __call__(self, sdr: Clip, job: Job | None = None, weights: str | PathLike[str] | None = None) -> Clip:
        """Expand a clip.

        Args:
            sdr: The input.
            job: Says which device to compute on. Without it, the network runs where it is.
            weights: A checkpoint to use in place of the network's own weights. It is loaded into a copy.

        Returns:
            The HDR clip, in linear Rec.709. Its frames are computed when they are read.
        """
        network, device = self.network, _device_of(self.network)
        # A tensor's device has the index that "cuda" leaves out, and so can be compared.
        wanted = torch.empty(0, device=job.device).device if job else device
        if weights or wanted != device:
            network = deepcopy(network).to(wanted)
        if weights:
            load_state(network, Path(weights))
        source = sdr.linearised() if self.options.input == "linear" else sdr.require_sdr().map(_signal)
        size = self.options.batch

        @lru_cache(maxsize=1)
        def batch(number: int) -> list[np.ndarray]:
            indices = range(len(sdr))[number * size : (number + 1) * size]
            frames = torch.from_numpy(np.stack([source[index] for index in indices]))
            with _evaluating(network):
                return self._expand(network, frames.to(wanted).permute(0, 3, 1, 2))

        def read(index: int) -> np.ndarray:
            return batch(index // size)[index % size].copy()

        return as_output(sdr, read, absolute=self.scale == "absolute")

    def _expand(self, network: nn.Module, frames: Tensor) -> list[np.ndarray]:
        options = self.options
        if callable(options.input):
            frames = options.input(frames)
        run = partial(_at_any_size, network, options.multiple)
        if options.tile:
            stride = options.multiple or COMMON_MULTIPLE
            made = in_tiles(run, frames, options.tile, round_up(options.overlap, stride), stride)
        else:
            made = run(frames)
        if not made.isfinite().all():  # decoding a signal would clamp an infinity, and so hide it
            raise BadOutput("the network gave NaN or infinite values")
        transfer: Transfer = "linear"
        if callable(options.output):
            made = options.output(made)
        elif options.output == "log":
            made = made.exp()
        else:
            transfer = options.output
        return [to_light(frame, transfer, options.primaries).cpu().numpy() for frame in made.movedim(1, -1)]


def from_torch(
    network: nn.Module,
    *,
    input: Literal["signal", "linear"] | Conversion = "signal",
    output: Transfer | Literal["log"] | Conversion = "linear",
    primaries: Gamut = "rec709",
    scale: Scale | Literal["auto"] | None = "auto",
    multiple: int | None = None,
    tile: int | None = None,
    overlap: int = 64,
    batch: int = 1,
    name: str | None = None,
) -> TorchMethod:
    """Wrap a torch network as a method.

    The defaults suit a network that was trained on `hdrbench.training.Pairs`, from "sdr" to "hdr". The method
    uses the weights that the network has whenever it is run. It computes in evaluation mode, without
    gradients and on the run's device, and leaves the network's modes, device and gradients as they were.

    Args:
        network: A module from N × 3 × height × width to the same shape, in RGB order.
        input: What the network takes: "signal" for the 8-bit codes divided by 255, "linear" for linear light
            with white at 1, or a function that is applied to the signal.
        output: What the network gives: "linear" light, its natural logarithm ("log"), a signal ("pq", "hlg",
            "gamma2.2", "bt1886" or "srgb"), or a function that turns its output into linear light.
        primaries: The primaries of the output, such as "rec2020".
        scale: What 1 means once the output is linear: the input's white ("input"), 1 cd/m² ("absolute"), or
            None if that is unknown. "auto" is "absolute" for PQ and HLG, and otherwise "input".
        multiple: Frames are mirrored out until their sides are multiples of this, and cropped afterwards.
            By default a frame is padded, to a multiple of 64, only if the network cannot take it as it is.
        tile: If given, the network sees tiles of about this side, which bounds its memory.
        overlap: The pixels of context on each side of a tile. Tiles give the result of the whole frame if no
            output depends on an input that is further away.
        batch: How many frames go through the network at once.
        name: The method's name in tables. By default, the name of the network's class.

    Returns:
        A method, for `hdrbench.run` or to call on an SDR clip.

    Raises:
        InputError: If an argument has none of the values above.

    Example:
        >>> import numpy as np, torch, hdrbench
        >>> method = hdrbench.from_torch(torch.nn.Identity(), output="pq", primaries="rec2020")
        >>> hdr = method(hdrbench.Clip.of(np.full((2, 5, 7, 3), 148, np.uint8)))
        >>> hdr.shape, round(float(hdr[0].mean()))
        ((2, 5, 7), 202)
    """
    if not isinstance(network, nn.Module):
        raise InputError(f"from_torch: needs an instance of torch.nn.Module, not {network!r}")
    if scale == "auto":
        scale = "absolute" if output in ABSOLUTE_TRANSFERS else "input"
    encodings = {"input": input, "output": output, "primaries": primaries, "scale": scale}
    sizes = {"multiple": multiple, "tile": tile, "overlap": overlap, "batch": batch}
    return TorchMethod(
        network, _Options.parse(encodings | sizes, "from_torch"), name or type(network).__name__
    )


def _signal(codes: np.ndarray) -> np.ndarray:
    return codes / np.float32(TOP_CODE)


def _device_of(network: nn.Module) -> torch.device:
    devices = (tensor.device for tensor in chain(network.parameters(), network.buffers()))
    return next(devices, torch.device("cpu"))


@contextmanager
def _evaluating(network: nn.Module) -> Iterator[None]:
    """Evaluation mode for the length of the block. Each submodule then gets its own mode back."""
    # Not `inference_mode`: a tensor that the network cached there could not be used in training later.
    with _ONE_AT_A_TIME, torch.no_grad():
        modes = {module: module.training for module in network.modules()}
        try:
            network.eval()
            yield
        finally:
            for module, training in modes.items():  # parents come first, so a child's mode has the last word
                module.train(training)


def _at_any_size(network: nn.Module, multiple: int | None, frames: Tensor) -> Tensor:
    if multiple is None:
        try:
            return _with_padding(network, 1, frames)
        except RuntimeError, ValueError, AssertionError, BadOutput:  # how networks refuse a size
            if all(side % COMMON_MULTIPLE == 0 for side in frames.shape[2:]):
                raise
    return _with_padding(network, multiple or COMMON_MULTIPLE, frames)


def _with_padding(network: nn.Module, multiple: int, frames: Tensor) -> Tensor:
    precisions = (tensor.dtype for tensor in network.parameters() if tensor.is_floating_point())
    # A plain copy: the network may call `view` on its input, or change it in place.
    given = padded(frames, multiple).to(next(precisions, torch.float32))
    made = network(given.clone(memory_format=torch.contiguous_format))
    expected = (len(given), 3, *given.shape[2:])
    if not isinstance(made, Tensor):
        raise BadOutput(f"the network gave a {type(made).__name__}, not one tensor of shape {expected}")
    if made.shape != expected:
        raise BadOutput(f"the network gave shape {tuple(made.shape)}, not {expected}")
    return made[..., : frames.shape[2], : frames.shape[3]].float()
