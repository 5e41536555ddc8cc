"""Synthetic weights for the published networks, saved as their authors save theirs."""

import json
import pickle
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import torch

from hdrbench.methods.lookup import find_method

SHIFTS = "bias", "beta", "mean", "/b", "b_conv2d", "b_deconv2d"
SETS = {
    "hdrcnn": ["eil"],
    "maskhdr": ["san"],
    "hdrtvnet": [None, "jou_le", "jou_hg"],
    "deep-recursive": ["dh", "dh"],
    "drtmo": ["drt", "drt"],
}
REAL = {"expandnet": "weights.pth", "hdrtvnet-plus": "Ensemble_AGCM_LE.pth", "hdrtvnet-plus-hr": "HR.pth"}


def synthetic(shared, name):
    """The tensors, and those that the real file also has."""
    listing = json.loads((shared / f"expected/baselines/{name}_synth.keys.json").read_text())
    random, tensors = np.random.RandomState(0), {}
    for entry in listing["tensors"]:
        key, z = entry["key"], random.standard_normal(entry["shape"])
        if z.ndim > 1:
            z *= listing["gain"] / np.sqrt(z.size / z.shape[listing["out_axis"]])
        else:
            z = (
                0.1 * z
                if key.endswith(SHIFTS)
                else (0.25 if key.endswith("act.weight") else 1) + 0.1 * abs(z)
            )
        tensors[key] = torch.from_numpy(z.astype(np.float32))
    return tensors, {key: torch.zeros(shape) for key, shape in listing.get("not_filled", {}).items()}


def save_pickled(path, content):
    with ZipFile(path, "w") as archive, archive.open("params.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": (1,)})
        pickle.dump(content, file, 2)


def _save(name, tensors, path):
    if name == "eil":
        arrays = np.empty(len(tensors), object)
        arrays[:] = [tensor.numpy() for tensor in tensors.values()]
        save_pickled(path, arrays)
    elif name == "drt":
        with path.open("wb") as file:
            np.savez(file, **{key: tensor.numpy() for key, tensor in tensors.items()})
    else:
        stored = (
            {"model": tensors, "epoch": 3}
            if name == "san"
            else {f"module.{k}": t for k, t in tensors.items()}
        )
        torch.save(stored, path, _use_new_zipfile_serialization=False)


def install(shared, method):
    """Put a method's files into $HDRBENCH_WEIGHTS, and give the tensors of each."""
    paths, found, made = find_method(method).weights, [], {}
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path, name in zip(paths, SETS.get(method, [None]), strict=True):
        if name in made:
            path.symlink_to(made[name])
            found.append(found[-1])
        elif name:
            tensors, others = synthetic(shared, name)
            _save(name, tensors | others, made.setdefault(name, path))
            found.append(tensors)
        else:
            (real,) = Path(shared, "weights").glob(f"*/{REAL.get(method, 'AGCM.pth')}")
            path.symlink_to(real)
            found.append(torch.load(real, "cpu"))
    return found
