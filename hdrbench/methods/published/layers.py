"""The layers that the published networks share. Pictures are 1 × channels × height × width."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d

from hdrbench.methods.published.checkpoint import Checkpoint

NORM_EPSILON = 1e-5


class Conv(nn.Module):
    """A convolution with fixed weights, into which the linear steps around it can be folded.

    Args:
        weight: Outputs × inputs of a group × height × width.
        bias: One number for each output, if there is a bias.
        **options: `stride`, `padding`, `dilation` and `groups`. The padding defaults to (size − 1) // 2.
    """

    weight: Tensor
    bias: Tensor | None

    def __init__(self, weight: Tensor, bias: Tensor | None = None, **options: int) -> None:
        super().__init__()
        self.register_buffer("weight", weight.contiguous(memory_format=torch.channels_last))
        self.register_buffer("bias", bias)
        self.options = {"padding": (weight.shape[-1] - 1) // 2} | options
        if weight.shape[-1] == 1:
            # Dilation cannot change a 1×1 layer, but keeps torch on one thread from choosing a slow kernel.
            self.options["dilation"] = 2

    def forward(self, features: Tensor) -> Tensor:
        """Convolve.

        Args:
            features: N × inputs × height × width.

        Returns:
            The new features.
        """
        return conv2d(features, self.weight, self.bias, **self.options)

    def affine(self, scale: Tensor, shift: Tensor) -> Conv:
        """Fold a scale and a shift of the output into the layer.

        Args:
            scale: A factor for each output channel.
            shift: What is then added to each.

        Returns:
            One layer that does all three.
        """
        return Conv(self.weight * scale[:, None, None, None], self._shift * scale + shift, **self.options)

    def then(self, other: Conv) -> Conv:
        """Fold the next layer into this one. Neither may have groups.

        Args:
            other: A 1×1 convolution that follows with no activation between.

        Returns:
            One layer that does both.
        """
        mix = other.weight.flatten(1).double()
        bias = (mix @ self._shift.double()).float() + other._shift
        return Conv(torch.tensordot(mix, self.weight.double(), 1).float(), bias, **self.options)

    @property
    def _shift(self) -> Tensor:
        return self.weight.new_zeros(len(self.weight)) if self.bias is None else self.bias

    def split(self, *widths: int) -> list[Conv]:
        """Split the layer by its inputs, so that these need not be concatenated.

        Args:
            *widths: The number of channels in each input.

        Returns:
            A layer for each input. The sum of their outputs is this layer's.
        """
        parts = self.weight.split(list(widths), 1)
        return [Conv(part, None if i else self.bias, **self.options) for i, part in enumerate(parts)]


class Doubling(Conv):
    """A transposed 4×4 convolution of stride 2. Its weight has the inputs first."""

    def forward(self, features: Tensor) -> Tensor:
        """Convolve.

        Args:
            features: N × inputs × height × width.

        Returns:
            The new features, twice as high and twice as wide.
        """
        return conv_transpose2d(features, self.weight, self.bias, 2, 1)

    @classmethod
    def after_nearest(cls, conv: Conv) -> Doubling:
        """Fold nearest-neighbour upsampling by 2 into a layer, which leaves four ninths of the work.

        Args:
            conv: The 3×3 convolution that follows the upsampling.

        Returns:
            One layer that does both.
        """
        taps = conv.weight.new_tensor([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
        return cls((taps @ conv.weight @ taps.T).transpose(0, 1), conv.bias)


def conv(at: Checkpoint, inputs: int, outputs: int, size: int = 3, bias: bool = True, **options: int) -> Conv:
    """Take a convolution from a checkpoint.

    Args:
        at: The part of the checkpoint that has its `weight` and `bias`.
        inputs: The number of input channels.
        outputs: The number of output channels.
        size: The side of its kernel.
        bias: Whether it has a bias.
        **options: As for `Conv`.

    Returns:
        The layer.
    """
    weight = at.take("weight", outputs, inputs // options.get("groups", 1), size, size)
    return Conv(weight, at.take("bias", outputs) if bias else None, **options)


def linear(at: Checkpoint, inputs: int, outputs: int) -> Conv:
    """Take a fully connected layer from a checkpoint.

    Args:
        at: The part of the checkpoint that has its `weight` and `bias`.
        inputs: The length of its input.
        outputs: The length of its output.

    Returns:
        The layer, as a 1×1 convolution.
    """
    return Conv(at.take("weight", outputs, inputs)[..., None, None], at.take("bias", outputs))


def leaky_chain(slope: float, *layers: nn.Module, after_last: bool = True) -> nn.Sequential:
    """Put a leaky ReLU after each layer.

    Args:
        slope: Its slope below 0.
        *layers: The layers, in order.
        after_last: Whether the last layer also gets one.

    Returns:
        The chain.
    """
    parts = [part for layer in layers for part in (layer, nn.LeakyReLU(slope, inplace=True))]
    return nn.Sequential(*(parts if after_last else parts[:-1]))


def as_affine(gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
    """Reduce batch normalisation with stored statistics to a scale and a shift.

    Args:
        gamma: The learned scale of each channel.
        beta: The learned shift.
        mean: The stored mean.
        variance: The stored variance.

    Returns:
        The scale and the shift, for `Conv.affine`.
    """
    scale = gamma / (variance + NORM_EPSILON).sqrt()
    return scale, beta - mean * scale


class OwnNorm(nn.Module):
    """Normalisation of each channel by the picture's own statistics. Unlike torch's, it allows one pixel.

    Args:
        gamma: The learned scale of each channel.
        beta: The learned shift.
        epsilon: What is added to the variance.
    """

    gamma: Tensor
    beta: Tensor

    def __init__(self, gamma: Tensor, beta: Tensor, epsilon: float = NORM_EPSILON) -> None:
        super().__init__()
        self.register_buffer("gamma", gamma[:, None, None])
        self.register_buffer("beta", beta[:, None, None])
        self.epsilon = epsilon

    def forward(self, features: Tensor) -> Tensor:
        """Normalise in place.

        Args:
            features: N × channels × height × width. The statistics are over all axes but the channels.

        Returns:
            The same tensor.
        """
        features -= features.mean((0, 2, 3), keepdim=True)
        variance = torch.cat([row.square().mean((2, 3)) for row in features.split(1)]).mean(0)[:, None, None]
        return features.mul_(self.gamma * (variance + self.epsilon).rsqrt()).add_(self.beta)
