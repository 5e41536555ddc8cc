"""The UNet that all three of fusion's networks are built on."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, layer_norm, pad, silu

from hdrbench.training.weights import start


class _Block(nn.Conv2d):
    """A residual 3×3 convolution."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(silu(features))


class UNet(nn.Module):
    """A residual UNet whose way up is scaled and shifted by a summary of the whole picture (FiLM).

    A subclass adds its output layers and then calls `initialise`.

    Args:
        first: The layer from the input planes to the features of the first level.
        widths: The channels of each further level, which is half the size of the one before.
        facts: How many numbers about the whole picture join the mean of the lowest level.
        whole_view: Whether the summary is used.
    """

    def __init__(self, first: nn.Conv2d, widths: Sequence[int], facts: int, whole_view: bool = True) -> None:
        super().__init__()
        self.widths, self.whole_view = tuple(widths), whole_view
        self.stride = first.stride[0] * 2 ** len(widths)
        self.first = first
        levels, lowest = list(pairwise([first.out_channels, *widths])), widths[-1]
        self.downs = nn.ModuleList(
            nn.Sequential(nn.SiLU(), nn.Conv2d(outer, inner, 2, 2), _Block(inner)) for outer, inner in levels
        )
        self.ups = nn.ModuleList(
            nn.Sequential(_Block(inner), nn.SiLU(), nn.Conv2d(inner, outer, 1)) for outer, inner in levels
        )
        self.whole = nn.Sequential(
            nn.Linear(lowest + facts, lowest),
            nn.SiLU(),
            nn.Linear(lowest, lowest),
            nn.SiLU(),
            nn.Linear(lowest, 2 * sum(widths)),
        )

    def initialise(self) -> None:
        """Give the convolutions their first values, and put their channels last in memory."""
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and not isinstance(layer, _Block):
                start(layer.weight, partial(nn.init.kaiming_normal_, nonlinearity="linear"))
        self.to(memory_format=torch.channels_last)

    def padded(self, planes: Tensor) -> Tensor:
        """Repeat the last rows and columns until every level has a whole size.

        Args:
            planes: Batch × channels × height × width.

        Returns:
            The planes, with sides that are multiples of the network's stride.
        """
        height, width = planes.shape[2:]
        return pad(planes, (0, -width % self.stride, 0, -height % self.stride), mode="replicate")

    def features(
        self, planes: Tensor, facts: Tensor, hints: Sequence[Tensor | None] = ()
    ) -> tuple[Tensor, Tensor]:
        """Run down and up again.

        Args:
            planes: Batch × channels × height × width, from `padded`.
            facts: Batch × the numbers about the whole picture.
            hints: If given, what to add to each lower level on the way down.

        Returns:
            The features of the first level, and the summary: the lowest level's mean beside the facts.
        """
        skips = [self.first(planes)]
        for depth, down in enumerate(self.downs):
            activate, halve, block = down.children()
            features = halve(activate(skips[-1]))
            hint = hints[depth] if hints else None
            skips.append(block(features if hint is None else features + hint))
        features = skips.pop()
        summary = torch.cat([layer_norm(features.mean((2, 3)), features.shape[1:2]), facts], 1)
        tunings = self.whole(summary).split([2 * width for width in self.widths], 1)
        for up, tuning in zip(self.ups[::-1], tunings[::-1], strict=True):
            scale, shift = tuning[..., None, None].chunk(2, 1)
            if not self.whole_view:
                scale, shift = 0 * scale, 0 * shift  # Muon needs a gradient for every kernel
            features = enlarged(up(shift.addcmul(features, 1 + scale.tanh())), 2) + skips.pop()
        return features, summary


def enlarged(planes: Tensor, factor: int) -> Tensor:
    """Enlarge a batch of planes bilinearly.

    Args:
        planes: Batch × channels × height × width.
        factor: How many times higher and wider.

    Returns:
        The enlarged planes.
    """
    return interpolate(planes, scale_factor=factor, mode="bilinear") if factor > 1 else planes
