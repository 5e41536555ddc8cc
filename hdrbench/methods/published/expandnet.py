"""ExpandNet (Marnerides et al. 2018): a local, a dilated and a global branch."""

from functools import partial
from pathlib import Path

from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from hdrbench.core.job import Job
from hdrbench.imaging.clip import Clip
from hdrbench.methods.published.checkpoint import Checkpoint, opened
from hdrbench.methods.published.layers import Conv, conv
from hdrbench.methods.published.running import frame_by_frame
from hdrbench.methods.tiles import in_tiles

REACH, LOCAL_REACH = 8, 2  # how far the dilated and the local branch see, in pixels
GLOBAL_SIDE = 256  # the global branch sees the picture at this size
TILE = 192
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805  # Klambauer et al. 2017


def stretched(image: Tensor) -> Tensor:
    """Stretch a picture to the range from 0 to 1, as the authors do before and after the network.

    Args:
        image: Any tensor.

    Returns:
        (image − min) / (max − min). A constant picture becomes all ones.
    """
    low, high = image.aminmax()
    return (image - low) / (high - low) if high > low else image.new_ones(image.shape)


class _Selu(nn.Module):
    """SELU, in place. torch's own calls expm1, which on a CPU can take longer than the convolutions."""

    def forward(self, features: Tensor) -> Tensor:
        below = features.clamp(max=0).exp_().sub_(1)
        return features.relu_().add_(below, alpha=SELU_ALPHA).mul_(SELU_SCALE)


def _activated(*layers: Conv) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, _Selu())))


class ExpandNet(nn.Module):
    """The network. The 1×1 layer that fuses its three branches is split among them.

    Args:
        at: The authors' checkpoint.
    """

    def __init__(self, at: Checkpoint) -> None:
        super().__init__()
        local, mid, whole = conv(at / "end_net.0.0", 256, 64, 1).split(128, 64, 64)
        # The authors pad the picture with more zeros than any layer reaches, so no layer needs its own.
        self.local = _activated(
            conv(at / "local_net.0.0", 3, 64, padding=0), conv(at / "local_net.1.0", 64, 128, padding=0)
        ).append(local)
        dilated = partial(conv, outputs=64, dilation=2, padding=0)
        self.mid = _activated(*(dilated(at / f"mid_net.{i}.0", 64 if i else 3) for i in range(3)))
        self.mid.append(dilated(at / "mid_net.3", 64).then(mid))
        self.whole = _activated(
            *(conv(at / f"glob_net.{i}.0", 64 if i else 3, 64, stride=2) for i in range(6))
        )
        self.whole.append(conv(at / "glob_net.6", 64, 64, 4, padding=0).then(whole))
        self.last = nn.Sequential(_Selu(), conv(at / "end_net.1", 64, 3, 1))

    def forward(self, signal: Tensor) -> Tensor:
        """Compute sigmoid(conv(SELU(local + dilated + global))).

        Args:
            signal: 1 × RGB × height × width, stretched to the range from 0 to 1.

        Returns:
            Linear light, from 0 to 1.
        """
        whole = self.whole(interpolate(signal, GLOBAL_SIDE, mode="bilinear"))
        spare = REACH - LOCAL_REACH

        def inside(tile: Tensor) -> Tensor:
            features = self.mid(tile).add_(self.local(tile[..., spare:-spare, spare:-spare])).add_(whole)
            return pad(self.last(features).sigmoid_(), [REACH] * 4)

        return in_tiles(inside, pad(signal, [REACH] * 4), TILE, REACH)[..., REACH:-REACH, REACH:-REACH]


def expandnet(sdr: Clip, job: Job, weights: Path) -> Clip:
    """Expand each frame with ExpandNet.

    Args:
        sdr: The input.
        job: Says which device to compute on.
        weights: The authors' `weights.pth`.

    Returns:
        Linear light, with each frame stretched to the range from 0 to 1.
    """
    with opened(weights) as checkpoint:
        network = ExpandNet(checkpoint).to(job.device)
    return frame_by_frame(sdr, lambda signal: stretched(network(stretched(signal))), job.device)
