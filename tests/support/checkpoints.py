"""Weights for the published networks, saved as their authors save theirs."""

import json
import math
import pickle
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import torch

from hdrbench.methods.lookup import find_method
from hdrbench.methods.published import deep_recursive, drtmo, hdrcnn, hdrtvnet, maskhdr
from hdrbench.methods.published.checkpoint import Checkpoint
from hdrbench.methods.published.expandnet import ExpandNet
from hdrbench.methods.published.hdrtvdm import HdrTvDm
from hdrbench.methods.published.hdrtvnet_plus import HdrTvNetPlus
from hdrbench.methods.published.itmlut import ItmLut
from hdrbench.methods.published.lhdr import Lhdr

SHIFTS = "bias", "beta", "mean", "/b", "b_conv2d", "b_deconv2d"
# For each file of a method's weights: the network that it is for.
NETWORKS = {
    "expandnet": [ExpandNet],
    "hdrcnn": [hdrcnn.HdrCnn],
    "maskhdr": [maskhdr.MaskHdr],
    "hdrtvnet": [hdrtvnet.ColourMapping, hdrtvnet.Enhancement, hdrtvnet.Highlights],
    "hdrtvnet-plus": [HdrTvNetPlus],
    "deep-recursive": [partial(deep_recursive.NextExposure, direction=sign) for sign in (1, -1)],
    "drtmo": [drtmo.Exposures] * 2,
    "lhdr": [Lhdr],
    "hdrtvdm": [HdrTvDm],
    "itmlut": [ItmLut],
}
# Likewise, the synthetic weights with which the authors' code made the reference outputs, or None if real.
SYNTHETIC = {
    "hdrcnn": ["eil"],
    "maskhdr": ["san"],
    "hdrtvnet": [None, "jou_le", "jou_hg"],
    "deep-recursive": ["dh", "dh"],
    "drtmo": ["drt", "drt"],
}


class Drawing(Checkpoint):
    """Draws each tensor that a network asks for from torch's generator, and keeps it."""

    def __truediv__(self, name):
        return Drawing(self.path, self.tensors, f"{self.prefix}{name}.")

    def take(self, name, *shape):
        even = torch.rand(shape)
        if name in ("basic_luts", "attn.temperature"):
            tensor = even / 3 if name == "basic_luts" else 1 + 4 * even
        elif len(shape) > 1:  # with a variance of one over the number of inputs
            outputs = shape[-1] if name.isdigit() else shape[1 if name.startswith("dc") else 0]
            tensor = even.sub_(0.5).mul_(math.sqrt(12 * outputs / even.numel()))
        else:
            tensor = 0.2 * even - 0.05 if name.endswith(SHIFTS) else 0.5 + even / 2
        self.tensors[self.prefix + name] = tensor
        return tensor.clone()


def install_seeded(method):
    """Put seeded weights into $HDRBENCH_WEIGHTS, and give the tensors of each file."""
    found = []
    for seed, (path, network) in enumerate(zip(find_method(method).weights, NETWORKS[method], strict=True)):
        torch.manual_seed(seed)
        found.append({})
        network(Drawing(path, found[-1]))
        _save(method, found[-1], path)
    return found


def install(shared, method):
    """Put the weights of the reference outputs into $HDRBENCH_WEIGHTS, and give the tensors of each file."""
    found = []
    for path, name in zip(find_method(method).weights, SYNTHETIC.get(method, [None]), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        if name is None:
            real = "hdrtvnet-plus/AGCM.pth" if method == "hdrtvnet" else f"{path.parent.name}/{path.name}"
            path.symlink_to(Path(shared, "weights", real))
            found.append(torch.load(path, "cpu", weights_only=False))
        elif found and len(set(SYNTHETIC[method])) == 1:
            path.symlink_to(find_method(method).weights[0])
            found.append(found[0])
        else:
            tensors, unused = _synthetic(shared, name)
            _save(method, tensors | unused, path)
            found.append(tensors)
    return found


def _synthetic(shared, name):
    """The tensors that the network uses, and those that the real file also has."""
    listing = json.loads((shared / f"expected/baselines/{name}_synth.keys.json").read_text())
    random, tensors = np.random.RandomState(0), {}
    for entry in listing["tensors"]:
        key, z = entry["key"], random.standard_normal(entry["shape"])
        if z.ndim > 1:
            z *= listing["gain"] / np.sqrt(z.size / z.shape[listing["out_axis"]])
        elif key.endswith(SHIFTS):
            z = 0.1 * z
        else:
            z = (0.25 if key.endswith("act.weight") else 1) + 0.1 * abs(z)
        tensors[key] = torch.from_numpy(z.astype(np.float32))
    return tensors, {key: torch.zeros(shape) for key, shape in listing.get("not_filled", {}).items()}


def save_pickled(path, content):
    with ZipFile(path, "w") as archive, archive.open("params.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": (1,)})
        pickle.dump(content, file, 2)


def _save(method, tensors, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if method == "hdrcnn":
        arrays = np.empty(len(tensors), object)
        arrays[:] = [tensor.numpy() for tensor in tensors.values()]
        save_pickled(path, arrays)
    elif method == "drtmo":
        with path.open("wb") as file:
            np.savez(file, **{key: tensor.numpy() for key, tensor in tensors.items()})
    elif method == "maskhdr":
        torch.save({"model": tensors, "epoch": 3}, path, _use_new_zipfile_serialization=False)
    else:
        stored = {f"module.{key}": tensor for key, tensor in tensors.items()}
        torch.save(stored, path, _use_new_zipfile_serialization=False)
