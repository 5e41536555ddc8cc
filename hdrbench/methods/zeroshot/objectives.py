"""What the network predicts, how that is scored in training, and how it becomes HDR."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, mse_loss, softplus

from hdrbench.core.encoding import Curve
from hdrbench.imaging.colour import decode, encode, linearise, quantise
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.stacks import NEAR_BLACK, merge
from hdrbench.methods.zeroshot.network import UNet
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import Batch
from hdrbench.protocol.camera import clipped


def rounded(signal: Tensor) -> Tensor:
    """The paper's bracket: clip, and round to 8 bits."""
    return quantise(signal) / 255


def brighten(signal: Tensor, stops: Tensor, curve: Curve) -> Tensor:
    """Equation 1."""
    return rounded(encode(decode(signal, curve) * stops.exp2(), curve))


class Objective(nn.Module):
    inputs, outputs = 3, 3

    def __init__(self, recipe: Recipe, curve: Curve) -> None:
        super().__init__()
        self.recipe, self.curve = recipe, curve
        self.network = UNet(self.inputs, self.outputs, recipe.channels, recipe.fold)

    def signal(self, codes: np.ndarray) -> Tensor:
        return as_tensor(codes).to(self.network.head.weight.device).permute(2, 0, 1)[None] / 255

    def loss(self, batch: Batch) -> Tensor:
        """A mean over the batch's samples."""
        raise NotImplementedError

    def expand(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Residual(Objective):
    """The paper's method: predict the ratio between two exposures, build a stack with it, and merge that."""

    def neighbours(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """The next darker and the next brighter exposure (equation 3)."""
        ratio = self.network(signal).sigmoid()
        return signal * ratio, signal / ratio.clamp(min=NEAR_BLACK)

    def fit(self, base: Tensor, bright: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
        """The estimate of `base`, and the loss on what the network itself predicted."""
        ratio = self.network(bright).sigmoid()
        # Black stays black at any ratio, so it is given the ratio of its unclipped neighbours.
        target = torch.where(bright > 0, base / bright, encode((-stops).exp2(), self.curve))
        return ratio * bright, mse_loss(ratio, rounded(target))

    def image_loss(self, estimate: Tensor, target: Tensor) -> Tensor:
        """Equation 7."""
        distance = (estimate - target).abs().sum(1).mean()
        return distance + self.recipe.cosine_weight * (1 - cosine_similarity(estimate, target, 1).mean())

    def loss(self, batch: Batch) -> Tensor:
        """Equation 6."""

        def exposures(frames: Tensor) -> tuple[Tensor, Tensor]:
            return brighten(frames, batch.shift, self.curve), brighten(
                frames, batch.shift + batch.stops, self.curve
            )

        base, bright = exposures(batch.frames)
        estimate, direct = self.fit(base, bright, batch.stops)
        static = direct + self.image_loss(estimate, base)
        if batch.following is None:
            return static
        next_base, next_bright = exposures(batch.following)
        next_estimate, _ = self.fit(next_base, next_bright, batch.stops)
        return static.lerp(mse_loss(next_estimate - estimate, next_base - base), self.recipe.temporal_weight)

    def expand(self, codes: np.ndarray) -> np.ndarray:
        stack = {0.0: self.signal(codes)}
        first = self.neighbours(stack[0])
        for side, (count, direction) in enumerate([(self.recipe.darker, -1), (self.recipe.brighter, 1)]):
            signal = stack[0]
            for step in range(1, count + 1):
                signal = rounded((first if step == 1 else self.neighbours(signal))[side])
                stack[direction * step * self.recipe.stops] = signal
        return merge(stack, self.curve)[0].permute(1, 2, 0).contiguous().cpu().numpy()


class Exposures(Residual):
    """The paper's end-to-end ablation: predict the darker and the brighter exposure themselves."""

    outputs = 6

    def neighbours(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        darker, brighter = self.network(signal).sigmoid().chunk(2, 1)
        return darker, brighter

    def fit(self, base: Tensor, bright: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
        darker, brighter = self.neighbours(bright)[0], self.neighbours(base)[1]
        return darker, mse_loss(darker, base) + mse_loss(brighter, bright) + self.image_loss(brighter, bright)


class Gain(Objective):
    """Predict how many stops each clipped channel lies above white, and leave the others as they are.

    A channel that the input had already clipped is known only to be at least that bright, and the loss
    says no more than that. So one pass can reach further than the training pairs do, with no stack.
    """

    inputs = 6
    NEAR_WHITE = 0.15
    FEW_SAMPLES = 200  # damps the weight of a crop in which next to nothing clips

    def stops(self, signal: Tensor) -> Tensor:
        return self.network(torch.cat([3 * signal - 2.1, signal.floor()], 1)) + 0.5

    def loss(self, batch: Batch) -> Tensor:
        """The negative log-likelihood of a logistic distribution, with censoring."""
        light = decode(batch.frames, self.curve) * (batch.shift + batch.stops).exp2()
        bright = rounded(encode(light, self.curve))
        shortfall = self.recipe.sharpness * (light.clamp(min=1).log2() - self.stops(bright))
        losses = softplus(shortfall) + (batch.frames < 1) * softplus(-shortfall)
        lost = bright.floor()
        return ((losses * lost).sum((1, 2, 3)) / (lost.sum((1, 2, 3)) + self.FEW_SAMPLES)).mean()

    def expand(self, codes: np.ndarray) -> np.ndarray:
        light = linearise(codes, self.curve)
        mask = clipped(codes)
        if mask.any():
            window = self._around(mask, 0), self._around(mask, 1)
            signal, chosen = self.signal(codes[window]), np.nonzero(mask[window])
            rows, columns = map(torch.from_numpy, chosen)
            stops = self._restrained(self.stops(signal)[0, :, rows, columns], signal[0, :, rows, columns])
            light[window][chosen] *= stops.exp2().T.cpu().numpy()
        return light

    def _restrained(self, stops: Tensor, signal: Tensor) -> Tensor:
        """A channel cannot stray far from unclipped ones, so the fewer are clipped the less it may.

        Those near white count in part, or a contour would show where one more channel clips.
        """
        count = (1 - (1 - signal) / self.NEAR_WHITE).clamp(min=0).sum(0)
        blend = (1 - (count - count.new_tensor([[1], [2], [3]])).abs()).clamp(min=0)
        trust = stops.new_tensor(self.recipe.trust) @ blend
        most = (stops.new_tensor(self.recipe.max_stops).log() @ blend).exp()
        return signal.floor() * most * (stops.clamp(min=0) * trust / most).tanh()

    def _around(self, mask: np.ndarray, axis: int) -> slice:
        """The span that the network must see for its result on `mask` to be the whole frame's."""
        first, last = np.flatnonzero(mask.any(1 - axis))[[0, -1]]
        reach, stride = self.network.reach, self.network.stride
        return slice(max(0, first - reach) // stride * stride, last + reach + 1)


OBJECTIVES: dict[str, type[Objective]] = {"residual": Residual, "exposures": Exposures, "gain": Gain}
