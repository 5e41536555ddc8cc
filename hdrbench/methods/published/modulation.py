"""Layers whose features are scaled and shifted by a condition, as f·(1 + scale) + shift."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from hdrbench.methods.published.checkpoint import Checkpoint
from hdrbench.methods.published.layers import Conv, conv, leaky_chain, linear
from hdrbench.methods.tiles import in_tiles

SLOPE = 0.1  # of the leaky ReLUs
PIXELWISE_TILE = 64  # a side at which 64 channels stay in a CPU's cache
GPU_TILE = 1024


class GlobalModulation(nn.Module):
    """A 1×1 convolution that is modulated by one vector for the whole picture (He et al. 2020, CSRNet).

    Args:
        layer: The convolution.
        scale: The fully connected layer from the vector to each channel's scale.
        shift: Likewise for each channel's shift.
    """

    def __init__(self, layer: Conv, scale: Conv, shift: Conv) -> None:
        super().__init__()
        self.layer, self.scale, self.shift = layer, scale, shift

    def forward(self, vector: Tensor) -> Conv:
        """Fold the modulation into the convolution.

        Args:
            vector: 1 × length × 1 × 1.

        Returns:
            The layer for this picture.
        """
        return self.layer.affine(1 + self.scale(vector).flatten(), self.shift(vector).flatten())


def pixelwise(mapping: Callable[[Tensor], Tensor], signal: Tensor) -> Tensor:
    """Apply a network that treats each pixel on its own, in tiles that suit the device.

    Args:
        mapping: The network, which gives three channels.
        signal: 1 × channels × height × width.

    Returns:
        1 × 3 × height × width.
    """
    return in_tiles(mapping, signal, PIXELWISE_TILE if signal.is_cpu else GPU_TILE, 0)


class ColourMlp(nn.Module):
    """The colour mapping of LHDR and HDRTVDM: globally modulated 1×1 layers, each with a leaky ReLU.

    Args:
        at: The part of the checkpoint that has `conv1`, `cond_scale1`, `cond_shift1` and so on.
        widths: The number of channels before each layer, and after the last.
        summariser: Gives 32 channels from a small copy of the picture. Their means are the vector.
    """

    VECTOR = 32

    def __init__(self, at: Checkpoint, widths: Sequence[int], summariser: nn.Module) -> None:
        super().__init__()
        self.summariser, self.layers = summariser, nn.ModuleList()
        for number, (inputs, width) in enumerate(pairwise(widths), 1):
            scale = linear(at / f"cond_scale{number}", self.VECTOR, width)
            shift = linear(at / f"cond_shift{number}", self.VECTOR, width)
            self.layers.append(GlobalModulation(conv(at / f"conv{number}", inputs, width, 1), scale, shift))

    def forward(self, signal: Tensor, small: Tensor) -> Tensor:
        """Map each pixel's colour.

        Args:
            signal: 1 × 3 × height × width.
            small: The small copy.

        Returns:
            The mapped picture.
        """
        vector = self.summariser(small).mean((2, 3), keepdim=True)
        return pixelwise(leaky_chain(SLOPE, *(layer(vector) for layer in self.layers)), signal)


class SpatialModulation(nn.Module):
    """A spatial feature transform (SFT; Wang et al. 2018): each pixel has its own scale and shift.

    Args:
        at: The part of the checkpoint that has `SFT_scale_conv…` and `SFT_shift_conv…`.
        guide_width: The number of channels of the guide. The features have 32.
        first: The number in the name of the first of the two layers.
    """

    WIDTH = 32

    def __init__(self, at: Checkpoint, guide_width: int, first: int) -> None:
        super().__init__()

        def pair(kind: str) -> tuple[Conv, Conv]:
            hidden = conv(at / f"SFT_{kind}_conv{first}", guide_width, guide_width, 1)
            return hidden, conv(at / f"SFT_{kind}_conv{first + 1}", guide_width, self.WIDTH, 1)

        hidden, scale = pair("scale")
        ones = torch.ones(self.WIDTH)
        self.factor = leaky_chain(SLOPE, hidden, scale.affine(ones, shift=ones), after_last=False)
        self.shift = leaky_chain(SLOPE, *pair("shift"), after_last=False)

    def forward(self, features: Tensor, guide: Tensor) -> Tensor:
        """Modulate features.

        Args:
            features: 1 × 32 × height × width.
            guide: The condition, at the same size.

        Returns:
            The modulated features.
        """
        return self.shift(guide).addcmul_(features, self.factor(guide))


class GuidedBlock(nn.Module):
    """A residual block of two 3×3 convolutions, with a spatial modulation before each.

    Args:
        modulations: The two modulations.
        layers: The two convolutions, each with its activation if it has one.
    """

    def __init__(self, modulations: Sequence[SpatialModulation], layers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.modulations, self.layers = nn.ModuleList(modulations), nn.ModuleList(layers)

    def forward(self, features: Tensor, guide: Tensor) -> Tensor:
        """Apply the block.

        Args:
            features: 1 × 32 × height × width.
            guide: The condition, at the same size.

        Returns:
            The features plus the block's correction.
        """
        hidden = features
        for modulation, layer in zip(self.modulations, self.layers, strict=True):
            hidden = layer(modulation(hidden, guide))
        return hidden.add_(features)
