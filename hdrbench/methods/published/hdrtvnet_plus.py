"""HDRTVNet++: HDRTVNet's colour mapping, then a UNet that each pixel's context tunes."""

from pathlib import Path

from torch import Tensor, nn

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.hdrtvnet import SMALLEST, ColourMapping, from_pq, shuffling
from hdrbench.methods.published.layers import conv, leaky_chain
from hdrbench.methods.published.modulation import SLOPE, GuidedBlock, SpatialModulation
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles

STRIDE, REACH, TILE = 8, 128, 1280
GUIDE_WIDTH = 16


def _modulation(at: Checkpoint) -> SpatialModulation:
    return SpatialModulation(at, GUIDE_WIDTH, first=0)


def _block(at: Checkpoint) -> GuidedBlock:
    first = nn.Sequential(conv(at / "conv1", 32, 32), nn.ReLU(inplace=True))
    return GuidedBlock(
        [_modulation(at / "sft1"), _modulation(at / "sft2")], [first, conv(at / "conv2", 32, 32)]
    )


def _guide(at: Checkpoint, halvings: int) -> nn.Module:
    """Three layers. The first `halvings` are 3×3 with stride 2, and the others are 1×1."""
    layers = []
    for place, width in enumerate((64, 64, GUIDE_WIDTH)):
        size, stride = (3, 2) if place < halvings else (1, 1)
        layers.append(conv(at / (2 * place), 64, width, size, stride=stride))
    return leaky_chain(SLOPE, *layers, after_last=False)


class _Enhancement(nn.Module):
    """The U-Net, with a guide for each of its four sizes."""

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        first = at / "cond_first"
        self.context = leaky_chain(
            SLOPE, conv(first / 0, 3, 64), conv(first / 2, 64, 64, 1), conv(first / 4, 64, 64, 1)
        )
        self.conditions = nn.ModuleList(_guide(at / f"CondNet{level + 1}", level) for level in range(4))
        self.first, self.last = conv(at / "conv_first", 3, 32), conv(at / "conv_last", 32, 3)
        self.tune_in, self.tune_out = _modulation(at / "SFT_layer1"), _modulation(at / "SFT_layer2")
        self.fine_in, self.fine_out = conv(at / "HR_conv1", 32, 32), conv(at / "HR_conv2", 32, 32)
        self.downs = nn.ModuleList(conv(at / f"down_conv{i}", 32, 32, stride=2) for i in (1, 2, 3))
        self.ups = nn.ModuleList(shuffling(conv(at / f"up_conv{i}.0", 32, 128)) for i in (1, 2, 3))
        self.descent = nn.ModuleList(_block(at / f"recon_trunk{i}.0") for i in (1, 2))
        self.bottom = nn.ModuleList(_block(at / f"recon_trunk3.{i}") for i in range(4))
        self.ascent = nn.ModuleList(_block(at / f"recon_trunk{i}.0") for i in (4, 5))

    def forward(self, mapped: Tensor) -> Tensor:
        context = self.context(mapped)
        fine, *middle, coarse = (branch(context) for branch in self.conditions)
        del context
        skips = [self.fine_in(self.tune_in(self.first(mapped).relu_(), fine)).relu_()]
        for down, block, condition in zip(self.downs, self.descent, middle, strict=False):
            skips.append(block(down(skips[-1]).relu_(), condition))
        features = lowest = self.downs[-1](skips[-1]).relu_()
        for block in self.bottom:
            features = block(features, coarse)
        features += lowest
        for up, block, condition in zip(self.ups, self.ascent, middle[::-1], strict=False):
            features = block(up(features).add_(skips.pop()), condition)
        features = self.tune_out(self.ups[-1](features).add_(skips.pop()), fine)
        return self.last(self.fine_out(features).relu_()).add_(mapped)


class HdrTvNetPlus(nn.Module):
    """The whole network.

    Args:
        at: One of the authors' checkpoints.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.mapping, self.enhancement = ColourMapping(at / "AGCM"), _Enhancement(at / "LE")

    def forward(self, signal: Tensor) -> Tensor:
        """Map the colours, and add the U-Net's correction.

        Args:
            signal: 1 × RGB × height × width codes over 255. The sides are multiples of 8, from 72.

        Returns:
            A PQ signal with BT.2020 primaries, not clamped.
        """
        return in_tiles(self.enhancement, self.mapping(signal), TILE, REACH, STRIDE)


def hdrtvnet_plus(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with HDRTVNet++.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: One of the authors' checkpoints.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    with opened(weights) as checkpoint:
        network = HdrTvNetPlus(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: from_pq(network(signal)), job.device, STRIDE, SMALLEST)
