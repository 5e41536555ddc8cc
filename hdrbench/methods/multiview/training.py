"""The multi-view CNN's training."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from hdrbench.core.errors import reading
from hdrbench.core.job import Job
from hdrbench.datasets import Scene
from hdrbench.imaging.tensors import as_tensor
from hdrbench.methods.multiview.loss import loss
from hdrbench.methods.multiview.network import Autoencoder
from hdrbench.methods.multiview.patches import draw_pair
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.training import weights
from hdrbench.training.crops import open_pictures
from hdrbench.training.loop import Log, fit_supervised

VGG16_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # as torchvision and timm number them
PICTURES_HELD, STEPS_A_ROUND = 32, 100  # a large dataset is read a few pictures at a time


def start_from_vgg16(network: Autoencoder, path: Path) -> None:
    """Copy VGG16's convolutions into the encoder.

    Args:
        network: An autoencoder with the paper's encoder.
        path: A safetensors file with torchvision's or timm's names.
    """
    with reading(
        path, *weights.FAILURES, problem="is not a VGG16 in safetensors, such as timm/vgg16.tv_in1k"
    ):
        tensors = load_file(path)
        for layer, number in zip(network.convolutions, VGG16_LAYERS, strict=True):
            layer.load_state_dict({kind: tensors[f"features.{number}.{kind}"] for kind in ("weight", "bias")})


class _Batches:
    """Patches of pictures at their full size. A batch depends only on the seed and its number."""

    def __init__(self, scenes: Sequence[Scene], recipe: Recipe, seed: Sequence[int]) -> None:
        self.scenes, self.recipe, self.seed = scenes, recipe, seed
        self.clip = lru_cache(maxsize=PICTURES_HELD)(lambda index: open_pictures(scenes[index]).remembering())
        self.pictures = lru_cache(maxsize=1)(self._pictures_of_round)

    def _pictures_of_round(self, number: int) -> list[Tensor]:
        random = np.random.default_rng([*self.seed, 0, number])
        clips = map(self.clip, random.permutation(len(self.scenes))[:PICTURES_HELD].tolist())
        return [as_tensor(clip[int(random.integers(len(clip)))]).permute(2, 0, 1) for clip in clips]

    def __call__(self, step: int) -> Tensor:
        pictures, random = self.pictures(step // STEPS_A_ROUND), np.random.default_rng([*self.seed, 1, step])
        pairs = [torch.stack(draw_pair(pictures, self.recipe, random)) for _ in range(self.recipe.batch)]
        return torch.stack(pairs, 1)


def train(
    training: Sequence[Scene], validation: Sequence[Scene], recipe: Recipe, job: Job, log: Log
) -> weights.Save:
    """Train the autoencoder.

    Args:
        training: The scenes to learn from.
        validation: The scenes that are held out.
        recipe: The network and its training.
        job: The seed, the device and the folder for checkpoints.
        log: Takes the losses at intervals.

    Returns:
        The function that saves the network.
    """
    network = weights.seeded(partial(Autoencoder, recipe), job)
    if recipe.vgg16:
        start_from_vgg16(network, Path(recipe.vgg16).expanduser())

    def loss_of(batch: Tensor) -> Tensor:
        linear, target = batch.to(job.device)
        return loss(network(linear), target, linear)

    batches = _Batches(training, recipe, [job.seed, 0]), _Batches(validation, recipe, [job.seed, 1])
    fit_supervised(network, batches, loss_of, recipe, job, partial(log, "autoencoder"))
    return partial(weights.save, network)
