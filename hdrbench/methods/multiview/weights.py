"""A trained network as one safetensors file, which carries its recipe and what it saw."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from hdrbench.errors import reading
from hdrbench.methods.multiview.network import Autoencoder
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.store import replacing
from hdrbench.trained import KEY, description

VGG16_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # as torchvision and timm number them
FAILURES = (SafetensorError, KeyError, RuntimeError)


def save(path: Path, network: Autoencoder, about: dict[str, Any]) -> None:
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as partial:
        save_file(tensors, partial, {KEY: json.dumps(about)})


def load(path: Path) -> tuple[Autoencoder, Recipe]:
    recipe = Recipe.parse(description(path)["recipe"], path)
    with (
        reading(path, *FAILURES, problem="does not hold the network that it describes"),
        torch.device("meta"),
    ):
        network = Autoencoder(recipe)
        network.load_state_dict(load_file(path), assign=True)
    return network.to(memory_format=torch.channels_last).eval(), recipe  # type: ignore[call-overload]


def start_from_vgg16(network: Autoencoder, path: Path) -> None:
    with reading(path, *FAILURES, problem="is not a VGG16 in safetensors, such as timm/vgg16.tv_in1k"):
        tensors = load_file(path)
        for layer, number in zip(network.convolutions, VGG16_LAYERS, strict=True):
            layer.load_state_dict({kind: tensors[f"features.{number}.{kind}"] for kind in ("weight", "bias")})
