"""ITM-LUT: three 3-D look-up tables for each frame, with nodes that crowd in different parts of the range.

Guo, Fan, Zhang, Liu, Liu and Jiang 2023, "Redistributing the Precision and Content in 3D-LUT-based Inverse
Tone-mapping for HDR/WCG Display".
"""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, grid_sample

from hdrbench.core.encoding import TOP_CODE
from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import in_strips
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import conv, leaky_chain, linear
from hdrbench.methods.published.running import frame_by_frame, from_hdrtv

NODES, BASES = 17, 5  # along each axis of a table; the learned tables that a frame's table is mixed from
CELL = 8  # the side of the cells whose means the encoders look at
SLOPE = 0.2
RAMP = 0.45  # the width of the ramps by which the dark and the bright table take over
SPAN_EPSILON = 1e-10


class _Residual(nn.Module):
    def __init__(self, at: Checkpoint, width: int) -> None:
        super().__init__()
        self.layers = leaky_chain(SLOPE, conv(at / "conv0", width, width), conv(at / "conv1", width, width))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features).add_(features)


class _TableMaker(nn.Module):
    """Goes from a small copy of a frame to its table, as 1 × RGB × blue node × green node × red node."""

    bases: Tensor

    def __init__(self, at: Checkpoint, branch: str) -> None:
        super().__init__()
        encoder, generator = at / f"encoder_img_{branch}.enocoder", at / f"lut_gen_{branch}"  # spelt so
        self.encoder = nn.Sequential()
        for level, (inputs, width) in enumerate([(3, 16), (16, 32), (32, 64)]):
            self.encoder.append(conv(encoder / (2 * level), inputs, width, 1))
            self.encoder.append(_Residual(encoder / (2 * level + 1), width))
        self.weigher = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),  # the authors take the mean after the next layer, which is linear
            conv(encoder / 6, 64, 128, 1),
            linear(generator / "weights_gen.classifier.0", 128, 128),
            nn.Hardswish(),
            linear(generator / "weights_gen.classifier.3", 128, BASES),
            nn.Sigmoid(),
        )
        self.register_buffer("bases", generator.take("basic_luts", BASES, 3, NODES, NODES, NODES))

    def forward(self, small: Tensor) -> Tensor:
        return torch.tensordot(self.weigher(self.encoder(small)).flatten(1), self.bases, 1)


def _nodes(means: Tensor) -> Tensor:
    """Where the nodes lie, as (bright, middle, dark) × RGB × nodes, from the frame's mean RGB."""
    even, means = torch.linspace(0, 1, NODES, device=means.device), means[:, None]
    angle = 3 * math.pi * even
    middle = (angle - angle.cos() + 1) / (3 * math.pi + 2)
    return torch.stack([even ** (1 / (1.4 + 0.8 * means)), middle.expand(3, -1), even ** (2.2 - 0.8 * means)])


def _places(nodes: Tensor) -> Tensor:
    """Where each 8-bit code lies along each axis, from −1 at the first node to 1 at the last."""
    levels = (torch.arange(TOP_CODE + 1, device=nodes.device) / TOP_CODE).repeat(*nodes.shape[:-1], 1)
    cell = (torch.searchsorted(nodes, levels) - 1).clamp(0, NODES - 2)
    lower, upper = nodes.gather(-1, cell), nodes.gather(-1, cell + 1)
    return (cell + (levels - lower) / (upper - lower + SPAN_EPSILON)) * (2 / (NODES - 1)) - 1


def _looked_up(tables: Tensor, places: Tensor, signal: Tensor) -> Tensor:
    """The blend of the three tables' values, for a signal of height × width × RGB."""
    channel_starts = torch.arange(3, device=signal.device, dtype=torch.int32) * (TOP_CODE + 1)
    entries = ((signal * TOP_CODE).round_().int() + channel_starts).flatten()
    grid = torch.stack([axes.flatten().index_select(0, entries) for axes in places]).view(3, 1, *signal.shape)
    bright, middle, dark = grid_sample(tables, grid, padding_mode="border", align_corners=True)[:, :, 0]
    planes = signal.permute(2, 0, 1).contiguous()
    bright_share = ((planes - (1 - RAMP)) / RAMP).clamp_(0, 1)
    dark_share = ((RAMP - planes) / RAMP).clamp_(0, 1)
    return middle.lerp(bright, bright_share).lerp_(dark, dark_share).permute(1, 2, 0)  # one share is always 0


class ItmLut(nn.Module):
    """The whole network, with its dropout off. `grid_sample` stands in for the authors' compiled look-up.

    Args:
        at: One of the authors' checkpoints.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.makers = nn.ModuleList(_TableMaker(at, branch) for branch in "bmd")  # bright, middle, dark

    def forward(self, signal: Tensor) -> Tensor:
        """Make the frame's tables, and blend their trilinear look-ups channel by channel.

        Args:
            signal: 1 × RGB × height × width 8-bit codes over 255, at least 8 × 8.

        Returns:
            A PQ signal with BT.2020 primaries, not clamped.
        """
        small, pixels = avg_pool2d(signal, CELL), signal[0].permute(1, 2, 0)
        tables = torch.cat([maker(small) for maker in self.makers])
        places = _places(_nodes(pixels.mean(0).mean(0)))
        return in_strips(lambda strip: _looked_up(tables, places, strip), pixels).permute(2, 0, 1)[None]


def itmlut(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with ITM-LUT.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: One of the authors' checkpoints.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    with opened(weights) as checkpoint:
        network = ItmLut(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: from_hdrtv(network(signal)), job.device, least=CELL)
