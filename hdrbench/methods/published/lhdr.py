"""LHDR: a colour mapping for each pixel, then a fine branch and a coarse U-Net.

Guo and Jiang 2022, "LHDR: HDR Reconstruction for Legacy Content using a Lightweight DNN".
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, leaky_relu_, pad

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import power
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Conv, conv, leaky_chain
from hdrbench.methods.published.modulation import SLOPE, ColourMlp, GuidedBlock, SpatialModulation
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles

WIDTH, GROUPS = 32, 4
STRIDE = 4
HIGHLIGHT, RAMP = 0.9, 0.1  # the highlight map rises from 0 to 1 as the signal goes from 0.9 to 1
OUTPUT_EXPONENT = 0.45  # the network gives light to this power
MASK_EPSILON = 1e-8
FINE_TILE, FINE_REACH = 128, 7
COARSE_TILE, COARSE_REACH = 1024, 64


def _summariser(at: Checkpoint) -> nn.Module:
    """Its second layer gives each run of 4 channels a kernel size of its own: one grouped 7×7 layer."""
    runs = [conv(at / f"conv2.conv_group_{i}", 4, 4, size) for i, size in enumerate((1, 3, 5, 7), 1)]
    kernels = [pad(run.weight, [(7 - run.weight.shape[-1]) // 2] * 4) for run in runs]
    mixed = Conv(torch.cat(kernels), torch.cat([run.get_buffer("bias") for run in runs]), groups=len(runs))
    return leaky_chain(
        SLOPE, conv(at / "conv1", 3, 16, stride=2), mixed, conv(at / "conv3", 16, 32, stride=2)
    )


def _halved(mask: Tensor) -> Tensor:
    return avg_pool2d(mask, 3, 2, 1)


def _then_halved(layer: Conv) -> nn.Module:
    """A 1×1 layer and `_halved` as one strided layer.

    The pooling pads with zeros and not with the bias, so the bias becomes the weight of a channel of ones.
    """
    weight = torch.cat([layer.weight, layer.get_buffer("bias")[:, None, None, None]], 1)
    with_ones = nn.ConstantPad3d((0, 0, 0, 0, 0, 1), 1)
    return nn.Sequential(with_ones, Conv(weight.repeat(1, 1, 3, 3) / 9, stride=2))


def _window_sum(plane: Tensor) -> Tensor:
    """The sum over each 3×3 window, with zero padding."""
    plane = pad(plane, [1] * 4)
    rows = plane[..., :-2, :] + plane[..., 1:-1, :] + plane[..., 2:, :]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]


class _PartialConv(nn.Module):
    """A partial convolution (Liu et al. 2018), with a leaky ReLU.

    With S the mask's sum over the window and all channels, and n = clamp(S, 0, 1), it gives
    (conv(f·mask) · n · 288 / S + bias) · n. The next mask is n in every channel, so only one is kept.
    """

    bias: Tensor

    def __init__(self, at: Checkpoint, groups: int) -> None:
        super().__init__()
        self.layer = conv(at, WIDTH, WIDTH, bias=False, groups=groups)
        self.register_buffer("bias", at.take("bias", WIDTH)[:, None, None])

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        total = _window_sum(mask.sum(1, keepdim=True) * (WIDTH // mask.shape[1]))
        valid = total.clamp(0, 1)
        gain = torch.where(valid > 0, valid.square() * (9 * WIDTH) / (total + MASK_EPSILON), 0)
        made = self.layer(features * mask).mul_(gain).addcmul_(valid, self.bias)
        return leaky_relu_(made, SLOPE), valid


class _PartialBlocks(nn.Module):
    """Two residual blocks of two partial convolutions, which hand their mask on."""

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.firsts = nn.ModuleList(_PartialConv(at / block / "pconv_1", GROUPS) for block in range(2))
        self.seconds = nn.ModuleList(_PartialConv(at / block / "pconv_2", 1) for block in range(2))

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        for first, second in zip(self.firsts, self.seconds, strict=True):
            correction, mask = second(*first(features, mask))
            features = correction.add_(features)
        return features, mask


def _guided_block(at: Checkpoint) -> GuidedBlock:
    layers = conv(at / "conv1", WIDTH, WIDTH, groups=GROUPS), conv(at / "conv2", WIDTH, WIDTH)
    modulations = [SpatialModulation(at / name, WIDTH, first=1) for name in ("sft1", "sft2")]
    return GuidedBlock(modulations, [leaky_chain(SLOPE, layer) for layer in layers])


def _guide(at: Checkpoint, last_stride: int) -> nn.Module:
    first = conv(at / 0, WIDTH, WIDTH, groups=GROUPS, stride=2)
    return leaky_chain(SLOPE, first, conv(at / 2, WIDTH, WIDTH, stride=last_stride), after_last=False)


class _Coarse(nn.Module):
    """The U-Net. It goes down with the highlights masked out, and comes up guided by them."""

    def __init__(self, outer: Checkpoint) -> None:
        super().__init__()
        at = outer / "global_branch"
        self.first = leaky_chain(SLOPE, conv(outer / "decompose.conv_l", 3, WIDTH, stride=2))
        self.mask = _then_halved(conv(at / "mask_est_pconv.1", 3, WIDTH, 1))
        self.shared_guide = leaky_chain(
            SLOPE, conv(at / "cond_com.0", 3, WIDTH), conv(at / "cond_com.2", WIDTH, WIDTH, groups=GROUPS)
        )
        self.half_guide, self.quarter_guide = _guide(at / "cond_1e", 1), _guide(at / "cond_2", 2)
        self.half_partial = _PartialBlocks(at / "recon_trunk_f")
        self.down = leaky_chain(SLOPE, conv(at / "down_conv", WIDTH, WIDTH, stride=2))
        self.quarter_partial = _PartialBlocks(at / "recon_trunk_mp")
        self.quarter_guided = nn.ModuleList(_guided_block(at / "recon_trunk_ms" / i) for i in range(2))
        self.up = leaky_chain(SLOPE, conv(at / "up_conv.0", WIDTH, 4 * WIDTH)).append(nn.PixelShuffle(2))
        self.half_guided = nn.ModuleList(_guided_block(at / "recon_trunk_e" / i) for i in range(2))
        self.last = leaky_chain(SLOPE, conv(outer / "upconv0.0", WIDTH, 4 * 3)).append(nn.PixelShuffle(2))

    def forward(self, both: Tensor) -> Tensor:
        """`both` has the mapped picture's three channels, and then those of the highlight map."""
        mapped, highlights = (part.contiguous(memory_format=torch.channels_last) for part in both.split(3, 1))
        shared = self.shared_guide(highlights)
        half_guide, quarter_guide = self.half_guide(shared), self.quarter_guide(shared)
        del shared
        mask = self.mask(((1 - highlights) / RAMP).clamp_(0, 1))

        first = self.first(mapped)
        half, mask = self.half_partial(first, mask)
        quarter = self.down(half)
        features, _ = self.quarter_partial(quarter, _halved(mask))
        for block in self.quarter_guided:
            features = block(features, quarter_guide)
        features = self.up(features.add_(quarter))
        for block in self.half_guided:
            features = block(features, half_guide)
        return self.last(features.add_(half).add_(first))


class _Fine(nn.Module):
    """Five convolutions at full size, each of which sees the sum of all that came before."""

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.first = leaky_chain(SLOPE, conv(at / "decompose.conv_h", 3, WIDTH))
        *middle, self.closing = (conv(at / f"local_branch.conv_{i}", WIDTH, WIDTH) for i in range(1, 6))
        self.middle = nn.ModuleList(leaky_chain(SLOPE, layer) for layer in middle)
        self.last = leaky_chain(SLOPE, conv(at / "conv0", WIDTH, 3))

    def forward(self, mapped: Tensor) -> Tensor:
        first = total = self.first(mapped)
        for layer in self.middle:
            total = layer(total).add_(total)
        return self.last(self.closing(total).add_(first))


class Lhdr(nn.Module):
    """The whole network.

    Args:
        at: The authors' checkpoint.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        self.mapping = ColourMlp(at / "mlp", (3, 32, 64, 32, 3), _summariser(at / "mlp.cond_net"))
        self.fine, self.coarse = _Fine(at / "msnet"), _Coarse(at / "msnet")

    def forward(self, signal: Tensor) -> Tensor:
        """Compute ReLU(fine + coarse) of the mapped picture.

        Args:
            signal: 1 × RGB × height × width codes over 255. The sides are multiples of 4.

        Returns:
            Relative light to the power 0.45. It can exceed 1.
        """
        mapped = self.mapping(signal, interpolate(signal, scale_factor=1 / STRIDE, mode="bilinear"))
        highlights = ((signal - HIGHLIGHT) / RAMP).clamp_(0, 1)
        coarse = in_tiles(self.coarse, torch.cat([mapped, highlights], 1), COARSE_TILE, COARSE_REACH, STRIDE)
        return in_tiles(self.fine, mapped, FINE_TILE, FINE_REACH).add_(coarse).relu_()


def lhdr(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with LHDR.

    The authors' script also divides each frame by its largest value. The card's `anchored` would undo that,
    so it is left out.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The authors' `params.pth`.

    Returns:
        Relative linear light.
    """
    with opened(weights) as checkpoint:
        network = Lhdr(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: power(network(signal), 1 / OUTPUT_EXPONENT), job.device, STRIDE)
