"""What the published networks share. Pictures are 1 × channels × height × width."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d

from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.published.checkpoint import Checkpoint

NORM_EPSILON = 1e-5


class Conv(nn.Module):
    weight: Tensor
    bias: Tensor | None

    def __init__(self, weight: Tensor, bias: Tensor | None = None, **options: int) -> None:
        super().__init__()
        self.register_buffer("weight", weight.contiguous(memory_format=torch.channels_last))
        self.register_buffer("bias", bias)
        self.options = {"padding": (weight.shape[-1] - 1) // 2} | options

    def forward(self, features: Tensor) -> Tensor:
        return conv2d(features, self.weight, self.bias, **self.options)

    def affine(self, scale: Tensor, shift: Tensor) -> "Conv":
        """With its output scaled and shifted, at no cost."""
        return Conv(self.weight * scale[:, None, None, None], self._shift * scale + shift, **self.options)

    def then(self, other: "Conv") -> "Conv":
        """As one layer with a 1×1 convolution that follows it directly."""
        mix = other.weight.flatten(1).double()
        bias = (mix @ self._shift.double()).float() + other._shift
        return Conv(torch.tensordot(mix, self.weight.double(), 1).float(), bias, **self.options)

    @property
    def _shift(self) -> Tensor:
        return self.weight.new_zeros(len(self.weight)) if self.bias is None else self.bias

    def split(self, *widths: int) -> list["Conv"]:
        """Layers whose sum is this one on their joined inputs, which then need no joining."""
        parts = self.weight.split(list(widths), 1)
        return [Conv(part, None if i else self.bias, **self.options) for i, part in enumerate(parts)]


class Doubling(Conv):
    """A transposed 4×4 convolution of stride 2. Its weight has the inputs first."""

    def forward(self, features: Tensor) -> Tensor:
        return conv_transpose2d(features, self.weight, self.bias, 2, 1)

    @classmethod
    def after_nearest(cls, conv: Conv) -> "Doubling":
        """A 3×3 convolution of nearest-neighbour upsampling, in four ninths of the work."""
        taps = conv.weight.new_tensor([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
        return cls((taps @ conv.weight @ taps.T).transpose(0, 1), conv.bias)


def conv(at: Checkpoint, inputs: int, outputs: int, size: int = 3, bias: bool = True, **options: int) -> Conv:
    weight = at.take("weight", outputs, inputs, size, size)
    return Conv(weight, at.take("bias", outputs) if bias else None, **options)


def as_affine(gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """The scale and shift of batch normalisation with stored statistics."""
    scale = gamma / (variance + NORM_EPSILON).sqrt()
    return scale, beta - mean * scale


class OwnNorm(nn.Module):
    """Normalisation of each channel by the picture's own statistics, in place. One pixel is allowed."""

    gamma: Tensor
    beta: Tensor

    def __init__(self, gamma: Tensor, beta: Tensor, epsilon: float = NORM_EPSILON) -> None:
        super().__init__()
        self.register_buffer("gamma", gamma[:, None, None])
        self.register_buffer("beta", beta[:, None, None])
        self.epsilon = epsilon

    def forward(self, features: Tensor) -> Tensor:
        features -= features.mean((0, 2, 3), keepdim=True)
        variance = torch.cat([row.square().mean((2, 3)) for row in features.split(1)]).mean(0)[:, None, None]
        return features.mul_(self.gamma * (variance + self.epsilon).rsqrt()).add_(self.beta)


def padded(image: Tensor, multiple: int, least: int = 0) -> Tensor:
    """Mirrored at the bottom and the right."""
    pixels = image.permute(0, 2, 3, 1)
    for axis in (1, 2):
        side = pixels.shape[axis]
        if extra := -(-max(side, least) // multiple) * multiple - side:
            places = np.pad(np.arange(side), (0, extra), "symmetric")
            pixels = pixels.index_select(axis, torch.from_numpy(places).to(image.device))
    return pixels.permute(0, 3, 1, 2)


def frame_by_frame(
    sdr: Clip, expand: Callable[[Tensor], Tensor], device: str, multiple: int = 1, least: int = 0
) -> Clip:
    """`expand` goes from the signal in [0, 1], padded to a `multiple`, to light."""

    @torch.inference_mode()
    def frame(codes: np.ndarray) -> np.ndarray:
        signal = padded(as_tensor(codes).to(device)[None].permute(0, 3, 1, 2), multiple, least) / 255
        return expand(signal)[0, :, : sdr.height, : sdr.width].permute(1, 2, 0).contiguous().cpu().numpy()

    return sdr.map(frame, curve=None)
