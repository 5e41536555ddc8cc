"""DrTMO (Endo et al. 2017): eight darker and eight brighter exposures from two 3-D decoders, merged."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import code_table
from hdrbench.methods.published.checkpoint import Checkpoint, opened, read_chainer
from hdrbench.methods.published.layers import Conv, Doubling, OwnNorm
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import round_up

WIDTHS = 3, 64, 128, 256, 512, 512, 512, 512, 512, 512
DECODER = "00", *"01234567"
STRIDE, MAX_PIXELS = 512, 2048 * 1536  # after padding
WRONG_WAY = 64  # codes
SLOPE = 0.2
CHAINER_EPSILON = 2e-5
SHORTEST_TIME = 1 / 1024  # given to the darkest exposure; each next one is half a stop longer


def _norm(at: Checkpoint, name: str, width: int) -> OwnNorm:
    return OwnNorm(at.take(f"bn{name}/gamma", width), at.take(f"bn{name}/beta", width), CHAINER_EPSILON)


class _Deepening(nn.Module):
    """A transposed 3-D convolution, as one in 2-D for each slice of its kernel. Depth is the batch.

    The encoder's features are the same at every depth, so they go through it once.
    """

    def __init__(self, weight: Tensor, bias: Tensor, own: int) -> None:
        super().__init__()
        self.width, self.stride = len(bias), weight.shape[2] - 2
        slices = list(enumerate(weight.unbind(2)))
        # Slices 1 to `stride` reach each depth of the output exactly once, so they carry the bias.
        self.own = nn.ModuleList(
            Doubling(part[:own], bias if 0 < k <= self.stride else None) for k, part in slices
        )
        self.skipped = nn.ModuleList(Doubling(part[own:]) for _, part in slices if len(part) > own)

    def forward(self, features: Tensor, skipped: Tensor | None) -> Tensor:
        depth, _, height, width = features.shape
        shape = depth * self.stride, 2 * height, 2 * width, self.width
        result = features.new_zeros(shape).permute(0, 3, 1, 2)
        for k, own in enumerate(self.own):
            first, stop = int(k == 0), depth - (k == len(self.own) - 1)  # the others land in the padding
            if first < stop:
                places = result[first * self.stride + k - 1 :: self.stride][: stop - first]
                places += own(features[first:stop])
                if skipped is not None:
                    places += self.skipped[k](skipped)
        return result


class Exposures(nn.Module):
    """A 2-D encoder and a 3-D decoder, which make either the darker or the brighter exposures.

    Args:
        at: The authors' checkpoint.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.encoder = nn.ModuleList()
        for level, (inputs, width) in enumerate(pairwise(WIDTHS)):
            weight, bias = at.take(f"c{level}/W", width, inputs, 4, 4), at.take(f"c{level}/b", width)
            norm = _norm(at, f"c{level}", width) if level else nn.Identity()
            self.encoder.append(nn.Sequential(Conv(weight, bias, stride=2), norm))
        self.decoder, self.norms = nn.ModuleList(), nn.ModuleList()
        for level, (name, (own, width)) in enumerate(zip(DECODER, pairwise(WIDTHS[::-1]), strict=True)):
            weight = at.take(f"dc{name}/W", 2 * own if level else own, width, 4 if level < 3 else 3, 4, 4)
            self.decoder.append(_Deepening(weight, at.take(f"dc{name}/b", width), own))
            if width > 3:
                self.norms.append(_norm(at, f"dc{name}", width))

    def forward(self, bgr: Tensor) -> Tensor:
        """Make eight exposures, half a stop apart.

        Args:
            bgr: 1 × BGR × height × width codes over 255. The sides are multiples of 512.

        Returns:
            8 × BGR × height × width signals, the nearest to the input first.
        """
        skips = [bgr]
        for block in self.encoder:
            skips.append(leaky_relu_(block(skips[-1]), SLOPE))
        features = self.decoder[0](skips.pop(), None)
        for norm, layer in zip(self.norms, self.decoder[1:], strict=True):
            features = layer(norm(features).relu_(), skips.pop())
        return features.add_(bgr).sigmoid_()


def plausible(start: np.ndarray, exposures: Iterable[np.ndarray], direction: int) -> Iterator[np.ndarray]:
    """Select exposures as the authors do.

    Args:
        start: The input's codes.
        exposures: The codes of the predicted exposures, the nearest first.
        direction: 1 if they should get brighter, and −1 if darker.

    Yields:
        Those before the first in which any code moves the wrong way by more than 64.
    """
    for before, exposure in pairwise([start, *exposures]):
        if (direction * (before.astype(np.int16) - exposure)).max() > WRONG_WAY:
            return
        yield exposure


def drtmo(sdr: Clip, job: Job, weights: Sequence[Path], linearise: bool) -> Clip:
    """Expand each frame by predicting exposures, and merging the plausible ones after Debevec and Malik.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The models of the darker and of the brighter exposures.
        linearise: Whether the merge uses the input's curve as the camera's response. The authors use none.

    Returns:
        Relative light, whose scale depends on how many exposures were kept.
    """
    if round_up(sdr.height, STRIDE) * round_up(sdr.width, STRIDE) > MAX_PIXELS:
        raise InputError(
            f"{sdr.name}: {sdr.width}×{sdr.height} is past drtmo's limit of 2048×1536 pixels, with each side "
            f"rounded up to a multiple of {STRIDE}. Use --protocol banterle2024, or smaller frames."
        )
    networks = []
    for path in weights:
        with opened(path, read_chainer, ("/N", "/avg_mean", "/avg_var")) as checkpoint:
            networks.append(Exposures(checkpoint).to(job.device))
    curve = code_table(sdr.sdr_curve) if linearise else np.arange(256, dtype=np.float32)
    response = np.tile(curve.clip(min=curve[1])[:, None, None], 3)

    def codes(signals: Tensor) -> np.ndarray:
        return signals[..., : sdr.height, : sdr.width].permute(0, 2, 3, 1).byte().contiguous().cpu().numpy()

    def expand(signal: Tensor) -> Tensor:
        bgr = signal.flip(1)
        darker, brighter = (codes(network(bgr).mul_(255)) for network in networks)
        (own,) = codes((bgr * 255).round_())
        stack = [*list(plausible(own, darker, -1))[::-1], own, *plausible(own, brighter, 1)]
        times = np.exp2(np.arange(len(stack), dtype=np.float32) / 2) * SHORTEST_TIME
        merged = cv2.createMergeDebevec().process(stack, times, response)
        return torch.from_numpy(merged).permute(2, 0, 1).flip(0)[None]

    return frame_by_frame(sdr, expand, job.device, STRIDE)
