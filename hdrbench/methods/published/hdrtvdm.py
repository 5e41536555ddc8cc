"""HDRTVDM's luminance-segmented network: a colour mapping, and a small Restormer for each end of the range.

Guo, Fan, Xue and Jiang 2023, "Learning a Practical SDR-to-HDRTV Up-Conversion Using New Dataset and
Degradation Models". The Restormer is that of Zamir et al. 2022.
"""

from itertools import zip_longest
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, gelu, layer_norm

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import REC2020_LUMINANCE
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import NORM_EPSILON, Conv, conv, leaky_chain
from hdrbench.methods.published.modulation import SLOPE, ColourMlp
from hdrbench.methods.published.running import frame_by_frame, from_hdrtv

STRIDE = 4
CELL = 8  # the side of the cells whose means the colour mapping looks at
THRESHOLD = 0.7611  # of luma, between the dark and the bright range
LEAST_LENGTH = 1e-12  # of a query or a key
BAND_SAMPLES, LEAST_ROWS = 1 << 18, 16  # a band of features that fits a CPU's cache


def _bands(features: Tensor) -> list[slice]:
    """The rows of each band."""
    _, channels, height, width = features.shape
    step = max(LEAST_ROWS, BAND_SAMPLES // (channels * width)) if features.is_cpu else height
    return [slice(top, top + step) for top in range(0, height, step)]


def _pixels(features: Tensor) -> Tensor:
    """As a matrix of pixels × channels, which shares the memory of channels-last features."""
    return features[0].permute(1, 2, 0).flatten(0, 1)


def _standardised(features: Tensor, rows: slice) -> tuple[Tensor, slice]:
    """A band with a row of context on each side, after layer normalisation; and its own rows within that.

    The norm's learned scale and shift are folded into the layers that follow.
    """
    above = min(rows.start, 1)
    band = features[:, :, rows.start - above : rows.stop + 1].movedim(1, -1)
    standard = layer_norm(band, band.shape[-1:], eps=NORM_EPSILON).movedim(-1, 1)
    return standard, slice(above, above + rows.stop - rows.start)


def _projections(
    norm: Checkpoint, mix: Checkpoint, spread: Checkpoint, width: int, count: int
) -> nn.ModuleList:
    """A norm's scale and shift, a 1×1 layer and a depthwise 3×3 one, for each of `count` runs of outputs."""
    gamma, beta = norm.take("weight", width), norm.take("bias", width)
    mixes = mix.take("weight", count * width, width, 1, 1).chunk(count)
    kernels = spread.take("weight", count * width, 1, 3, 3).chunk(count)
    return nn.ModuleList(
        nn.Sequential(Conv(part * gamma[:, None, None], part.flatten(1) @ beta), Conv(kernel, groups=width))
        for part, kernel in zip(mixes, kernels, strict=True)
    )


class _Attention(nn.Module):
    """Attention among channels: f + W·softmax(τ·Q̂K̂ᵀ)·V, where Q̂ and K̂ have rows of unit length.

    Q·Kᵀ and the lengths are summed band by band, so Q and K are never held whole. W·softmax(…) is then one
    small matrix. It works in place.
    """

    temperature: Tensor
    other_head: Tensor
    out: Tensor

    def __init__(self, at: Checkpoint, width: int, heads: int) -> None:
        super().__init__()
        self.projections = _projections(at / "norm1.body", at / "attn.qkv", at / "attn.qkv_dwconv", width, 3)
        head = torch.arange(width) // (width // heads)
        self.register_buffer("temperature", at.take("attn.temperature", heads, 1, 1)[head, 0])
        self.register_buffer("other_head", head[:, None] != head)
        self.register_buffer("out", at.take("attn.project_out.weight", width, width, 1, 1).flatten(1))

    def forward(self, features: Tensor) -> Tensor:
        values, products, squares = [], [], []
        features = features.contiguous(memory_format=torch.channels_last)
        for rows in _bands(features):
            standard, own = _standardised(features, rows)
            query, key, value = (_pixels(project(standard)[:, :, own]) for project in self.projections)
            products.append(query.T @ key)
            squares.append(torch.stack([query.square_().sum(0), key.square_().sum(0)]))
            values.append(value)
        query_length, key_length = torch.stack(squares).sum(0).sqrt().clamp(min=LEAST_LENGTH)
        cosines = torch.stack(products).sum(0) / query_length[:, None] / key_length
        mix = self.out @ (cosines * self.temperature).masked_fill(self.other_head, -torch.inf).softmax(1)
        for rows, value in zip(_bands(features), values, strict=True):
            _pixels(features[:, :, rows]).addmm_(value, mix.T)
        return features


class _FeedForward(nn.Module):
    """In place, the gated layer f + W·(GELU(A) ⊙ B), where A and B are projections twice as wide as f."""

    out: Tensor

    def __init__(self, at: Checkpoint, width: int) -> None:
        super().__init__()
        self.projections = _projections(at / "norm2.body", at / "ffn.project_in", at / "ffn.dwconv", width, 4)
        self.register_buffer("out", at.take("ffn.project_out.weight", width, 2 * width, 1, 1).flatten(1))

    def forward(self, features: Tensor) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        bands = _bands(features)
        upcoming = _standardised(features, bands[0])
        for rows, next_rows in zip_longest(bands, bands[1:]):
            standard, own = upcoming
            if next_rows:  # its context is this band's last row, which is about to change
                upcoming = _standardised(features, next_rows)
            # Half of A and of B at a time, to stay in the cache.
            for half, out in enumerate(self.out.chunk(2, 1)):
                gate, value = (self.projections[i](standard)[:, :, own] for i in (half, half + 2))
                _pixels(features[:, :, rows]).addmm_(_pixels(gelu(gate).mul_(value)), out.T)
        return features


def _block(at: Checkpoint, width: int, heads: int) -> nn.Sequential:
    return nn.Sequential(_Attention(at / 0, width, heads), _FeedForward(at / 0, width))


class _Restormer(nn.Module):
    """A U-Net with one block at each of three sizes."""

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()

        def layer(name: str, inputs: int, outputs: int, size: int = 3) -> Conv:
            return conv(at / name, inputs, outputs, size, bias=False)

        self.full_encoder = nn.Sequential(
            layer("patch_embed.proj", 3, 16), _block(at / "encoder_level1", 16, 1)
        )
        self.half_encoder = nn.Sequential(
            layer("down1_2.body.0", 16, 8), nn.PixelUnshuffle(2), _block(at / "encoder_level2", 32, 2)
        )
        self.bottom = nn.Sequential(
            layer("down2_3.body.0", 32, 16),
            nn.PixelUnshuffle(2),
            _block(at / "latent", 64, 4),
            layer("up3_2.body.0", 64, 128),
            nn.PixelShuffle(2),
        )
        self.half_decoder = nn.Sequential(
            layer("reduce_chan_level2", 64, 32, 1),
            _block(at / "decoder_level2", 32, 2),
            layer("up2_1.body.0", 32, 64),
            nn.PixelShuffle(2),
        )
        self.full_decoder = nn.Sequential(_block(at / "decoder_level1", 32, 1), layer("output", 32, 3))

    def forward(self, signal: Tensor) -> Tensor:
        full = self.full_encoder(signal)
        half = self.half_encoder(full)
        half = torch.cat([self.bottom(half), half], 1)
        full = torch.cat([self.half_decoder(half), full], 1)
        del half
        return self.full_decoder(full)


class HdrTvDm(nn.Module):
    """The whole network.

    Args:
        at: One of the authors' checkpoints.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        summary = at / "mid_branch.cond_net"
        summariser = leaky_chain(
            SLOPE,
            conv(summary / "conv1", 3, 16, stride=2),
            conv(summary / "conv2", 16, 16, stride=2, groups=4),
            conv(summary / "conv3", 16, 32, stride=2),
        )
        self.middle = ColourMlp(at / "mid_branch", (3, 32, 64, 64, 32, 3), summariser)
        self.bright, self.dark = _Restormer(at / "bright_branch"), _Restormer(at / "dark_branch")

    def forward(self, signal: Tensor) -> Tensor:
        """Compute middle(x) + bright(x·min(Y/T, 1)) + dark(x·min((1 − Y)/(1 − T), 1)), for luma Y.

        Args:
            signal: x, as 1 × RGB × height × width codes over 255. The sides are multiples of 4, from 8.

        Returns:
            A PQ signal with BT.2020 primaries, not clamped.
        """
        # The authors use BT.2020's weights, although the input is Rec.709.
        luma = (signal.movedim(1, -1) @ signal.new_tensor(REC2020_LUMINANCE[0]))[:, None]
        made = self.middle(signal, avg_pool2d(signal, CELL))
        made += self.bright(signal * (luma / THRESHOLD).clamp_(0, 1))
        return made.add_(self.dark(signal * ((1 - luma) / (1 - THRESHOLD)).clamp_(0, 1)))


def hdrtvdm(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with HDRTVDM's network.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: One of the authors' checkpoints.

    Returns:
        Linear Rec.709 in cd/m², with negative samples for the colours outside it.
    """
    with opened(weights) as checkpoint:
        network = HdrTvDm(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: from_hdrtv(network(signal)), job.device, STRIDE, CELL)
