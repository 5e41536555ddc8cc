"""What the network predicts, how that is scored in training, and how it becomes HDR.

Equations are numbered as in Banterle et al. 2024. A signal is a tensor of batch × RGB × height × width
with values from 0 to 1, encoded by the input's transfer function.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, mse_loss, softplus

from hdrbench.core.encoding import TOP_CODE, Curve
from hdrbench.imaging.colour import decode, encode, linearise, quantise
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.stacks import NEAR_BLACK, merge
from hdrbench.methods.zeroshot.network import UNet
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import Batch
from hdrbench.protocol.camera import clipped


def _rounded(signal: Tensor) -> Tensor:
    """The paper's bracket [·]: clip to the range from 0 to 1, and round to 8 bits."""
    return quantise(signal) / TOP_CODE


def brighten(signal: Tensor, stops: Tensor, curve: Curve) -> Tensor:
    """Re-expose a signal I as [g⁻¹(g(I) · 2^stops)], which is equation 1.

    Args:
        signal: The signal, from 0 to 1.
        stops: The change of exposure.
        curve: The transfer function, which g undoes.

    Returns:
        The new signal, clipped and rounded to 8 bits.

    Example:
        >>> (255 * brighten(torch.tensor([0.2, 0.8]), torch.tensor(2.0), "gamma2.2")).round().tolist()
        [96.0, 255.0]
    """
    return _rounded(encode(decode(signal, curve) * stops.exp2(), curve))


class Objective(nn.Module, ABC):
    """A UNet, with the loss that trains it and the way that its output becomes HDR.

    Args:
        recipe: The method's parameters.
        curve: The transfer function of the inputs.
    """

    INPUTS = 3
    OUTPUTS = 3

    def __init__(self, recipe: Recipe, curve: Curve) -> None:
        super().__init__()
        self.recipe, self.curve = recipe, curve
        self.network = UNet(self.INPUTS, self.OUTPUTS, recipe.channels, recipe.fold)

    def signal(self, codes: np.ndarray) -> Tensor:
        """Turn a frame into a signal on the network's device.

        Args:
            codes: Height × width × RGB, in 8 bits.

        Returns:
            A batch of one.
        """
        return as_tensor(codes).to(self.network.head.weight.device).permute(2, 0, 1)[None] / TOP_CODE

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Compute the training loss.

        Args:
            batch: Frames, and how far to brighten each.

        Returns:
            The mean over the batch's samples.
        """

    @abstractmethod
    def expand(self, codes: np.ndarray) -> np.ndarray:
        """Expand one frame.

        Args:
            codes: Height × width × RGB, in 8 bits.

        Returns:
            Linear light of the same shape, with the input's white at 1.
        """


class Residual(Objective):
    """The paper's method: predict the ratio between two exposures, build a stack with it, and merge that.

    With a base exposure B, a brighter one H, the residual δ = [B / H] and the estimate B̂ = N(H) · H, the
    loss is equations 6 to 8, where Δ is the change from one frame to the next:

        (1 − α) · (MSE(N(H), δ) + L_I(B̂, B)) + α · MSE(ΔB̂, ΔB)
        L_I(x, y) = mean ‖x − y‖₁ + λ · (1 − mean cos(x, y)), over the RGB vectors of the pixels
    """

    def residual(self, signal: Tensor) -> Tensor:
        """Predict N(I), the ratio of the next darker exposure to a signal I.

        Args:
            signal: The signal.

        Returns:
            The ratio for each channel, from 0 to 1.
        """
        return self.network(signal).sigmoid()

    def neighbours(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the two neighbouring exposures as I · N(I) and I / N(I), which is equation 3.

        Args:
            signal: The signal I.

        Returns:
            The darker and the brighter one, neither clipped nor rounded.
        """
        ratio = self.residual(signal)
        return signal * ratio, signal / ratio.clamp(min=NEAR_BLACK)

    def stack(self, codes: np.ndarray) -> dict[float, Tensor]:
        """Predict each exposure of a frame from the one before it, which is equation 12.

        Args:
            codes: Height × width × RGB, in 8 bits.

        Returns:
            The signals by their exposure in stops, with the input at 0.
        """
        stack = {0.0: self.signal(codes)}
        darker, brighter = self.neighbours(stack[0])
        for step in range(1, self.recipe.darker + 1):
            darker = _rounded(darker if step == 1 else self.neighbours(darker)[0])
            stack[-step * self.recipe.stops] = darker
        for step in range(1, self.recipe.brighter + 1):
            brighter = _rounded(brighter if step == 1 else self.neighbours(brighter)[1])
            stack[step * self.recipe.stops] = brighter
        return stack

    def expand(self, codes: np.ndarray) -> np.ndarray:
        """Merge a frame's predicted exposures, which is equation 13.

        Args:
            codes: Height × width × RGB, in 8 bits.

        Returns:
            Linear light of the same shape, with the input's white at 1.
        """
        return merge(self.stack(codes), self.curve)[0].permute(1, 2, 0).contiguous().cpu().numpy()

    def loss(self, batch: Batch) -> Tensor:
        """Compute equation 6, as the class states it.

        Args:
            batch: Frames, and how far to brighten each.

        Returns:
            The mean over the batch's samples.
        """
        base, bright = self._pair(batch.frames, batch)
        estimate, prediction_loss = self._estimate(base, bright, batch.stops)
        static = prediction_loss + self._image_loss(estimate, base)
        if batch.following is None:
            return static
        next_base, next_bright = self._pair(batch.following, batch)
        next_estimate, _ = self._estimate(next_base, next_bright, batch.stops)
        temporal = mse_loss(next_estimate - estimate, next_base - base)
        return static.lerp(temporal, self.recipe.temporal_weight)

    def _pair(self, frames: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The base exposure and the brighter one."""
        base = brighten(frames, batch.shift, self.curve)
        return base, brighten(frames, batch.shift + batch.stops, self.curve)

    def _estimate(self, base: Tensor, bright: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
        """The estimate of `base`, and the loss on what the network itself predicted."""
        ratio = self.residual(bright)
        # Black stays black at any ratio, so it is given the ratio of its unclipped neighbours.
        target = torch.where(bright > 0, base / bright, encode((-stops).exp2(), self.curve))
        return ratio * bright, mse_loss(ratio, _rounded(target))

    def _image_loss(self, estimate: Tensor, target: Tensor) -> Tensor:
        """L_I of equation 7."""
        distance = (estimate - target).abs().sum(1).mean()
        return distance + self.recipe.cosine_weight * (1 - cosine_similarity(estimate, target, 1).mean())


class Exposures(Residual):
    """The paper's end-to-end ablation: predict the darker and the brighter exposure themselves.

    B̂ is predicted from H and Ĥ from B. MSE(B̂, B) + MSE(Ĥ, H) + L_I(Ĥ, H) replaces the residual's loss.
    """

    OUTPUTS = 6

    def neighbours(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the two neighbouring exposures directly.

        Args:
            signal: The signal.

        Returns:
            The darker and the brighter one, not rounded.
        """
        darker, brighter = self.network(signal).sigmoid().chunk(2, 1)
        return darker, brighter

    def _estimate(self, base: Tensor, bright: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
        darker, brighter = self.neighbours(bright)[0], self.neighbours(base)[1]
        squared_errors = mse_loss(darker, base) + mse_loss(brighter, bright)
        return darker, squared_errors + self._image_loss(brighter, bright)


class Gain(Objective):
    """Predict how many stops each clipped channel lies above white, and leave the others as they are.

    A channel that the input had already clipped is known only to be at least that bright, and the loss
    says no more than that. So one pass can reach further than the training pairs do, with no stack.
    """

    INPUTS = 6  # the signal, and the mask of its clipped channels
    SIGNAL_SCALE, SIGNAL_OFFSET = 3, 2.1  # centre the network's input on a signal of 0.7
    INITIAL_STOPS = 0.5  # about what an untrained network predicts
    NEAR_WHITE = 0.15  # a signal within this of white counts as partly clipped
    FEW_SAMPLES = 200  # damps the weight of a crop in which next to nothing clips

    def loss(self, batch: Batch) -> Tensor:
        """Compute the negative log-likelihood of a logistic distribution, with censoring.

        With d = sharpness · (true stops − predicted stops), a channel that brightening has clipped costs
        softplus(d) + softplus(−d). If the input had already clipped it, its true stops are a lower bound,
        and it costs only softplus(d). A crop's sum is divided by its number of clipped channels plus 200.

        Args:
            batch: Crops, and how far to brighten each.

        Returns:
            The mean over the batch's samples.
        """
        light = decode(batch.frames, self.curve) * (batch.shift + batch.stops).exp2()
        bright = _rounded(encode(light, self.curve))
        shortfall = self.recipe.sharpness * (light.clamp(min=1).log2() - self._stops(bright))
        is_exact = batch.frames < 1
        losses = softplus(shortfall) + is_exact * softplus(-shortfall)
        lost = _clipped_channels(bright)
        return ((losses * lost).sum((1, 2, 3)) / (lost.sum((1, 2, 3)) + self.FEW_SAMPLES)).mean()

    def expand(self, codes: np.ndarray) -> np.ndarray:
        """Raise a frame's clipped channels. The network sees only the part of the frame around them.

        Args:
            codes: Height × width × RGB, in 8 bits.

        Returns:
            Linear light of the same shape, with the input's white at 1.
        """
        light = linearise(codes, self.curve)
        mask = clipped(codes)
        if mask.any():
            window = self._around(mask, 0), self._around(mask, 1)
            signal, chosen = self.signal(codes[window]), np.nonzero(mask[window])
            rows, columns = map(torch.from_numpy, chosen)
            stops = self._restrained(self._stops(signal)[0, :, rows, columns], signal[0, :, rows, columns])
            light[window][chosen] *= stops.exp2().T.cpu().numpy()
        return light

    def _stops(self, signal: Tensor) -> Tensor:
        centred = self.SIGNAL_SCALE * signal - self.SIGNAL_OFFSET
        return self.network(torch.cat([centred, _clipped_channels(signal)], 1)) + self.INITIAL_STOPS

    def _restrained(self, stops: Tensor, signal: Tensor) -> Tensor:
        """Limit the predicted stops s to most · tanh(trust · s / most). Both tensors are RGB × pixels.

        A channel cannot stray far from unclipped ones, so `trust` and `most` depend on how many channels
        clip. Those near white count in part, or a contour would show where one more channel clips.
        """
        count = (1 - (1 - signal) / self.NEAR_WHITE).clamp(min=0).sum(0)
        # Weights that interpolate linearly between the settings for one, two and three channels.
        blend = (1 - (count - count.new_tensor([[1], [2], [3]])).abs()).clamp(min=0)
        trust = stops.new_tensor(self.recipe.trust) @ blend
        most = (stops.new_tensor(self.recipe.max_stops).log() @ blend).exp()
        return _clipped_channels(signal) * most * (stops.clamp(min=0) * trust / most).tanh()

    def _around(self, mask: np.ndarray, axis: int) -> slice:
        """The span that the network must see for its result on `mask` to be the whole frame's."""
        first, last = np.flatnonzero(mask.any(1 - axis))[[0, -1]]
        reach, stride = self.network.reach, self.network.stride
        return slice(max(0, first - reach) // stride * stride, last + reach + 1)


def _clipped_channels(signal: Tensor) -> Tensor:
    """1 where a signal is white, and 0 elsewhere."""
    return signal.floor()


OBJECTIVES: dict[str, type[Objective]] = {"residual": Residual, "exposures": Exposures, "gain": Gain}
