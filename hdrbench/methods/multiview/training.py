"""The multi-view CNN's training."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from hdrbench.core.errors import reading
from hdrbench.core.job import Job
from hdrbench.methods.multiview.loss import loss
from hdrbench.methods.multiview.network import Autoencoder
from hdrbench.methods.multiview.patches import draw_pair
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.training import weights
from hdrbench.training.loop import Log, Source, fit

VGG16_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # as torchvision and timm number them


def start_from_vgg16(network: Autoencoder, path: Path) -> None:
    with reading(
        path, *weights.FAILURES, problem="is not a VGG16 in safetensors, such as timm/vgg16.tv_in1k"
    ):
        tensors = load_file(path)
        for layer, number in zip(network.convolutions, VGG16_LAYERS, strict=True):
            layer.load_state_dict({kind: tensors[f"features.{number}.{kind}"] for kind in ("weight", "bias")})


def train(
    training: Sequence[Source], validation: Sequence[Source], recipe: Recipe, job: Job, log: Log
) -> weights.Save:
    network = weights.seeded(partial(Autoencoder, recipe), job)
    if recipe.vgg16:
        start_from_vgg16(network, Path(recipe.vgg16).expanduser())

    def draw(pictures: list[Tensor], random: np.random.Generator) -> Tensor:
        return torch.stack([torch.stack(draw_pair(pictures, recipe, random)) for _ in range(recipe.batch)], 1)

    def loss_of(batch: Tensor) -> Tensor:
        linear, target = batch.to(job.device)
        return loss(network(linear), target, linear)

    fit(network, draw, loss_of, (training, validation), recipe, job, log)
    return partial(weights.save, network)
