"""`train`: a method's weights from a dataset of HDR pictures."""

import inspect
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import NonNegativeInt

from hdrbench.core import plugins
from hdrbench.core.atomic import read_json, replacing, write_json
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.files import entries
from hdrbench.core.job import Job
from hdrbench.core.progress import bar, say
from hdrbench.core.settings import Names, Settings, digest, listed
from hdrbench.core.store import Store
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.datasets.opening import open_scene, open_stored
from hdrbench.engine.execution import fit
from hdrbench.engine.plan import plan_fit, plan_takes
from hdrbench.engine.pool import open_pool
from hdrbench.engine.running import FITTED
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.tensors import pick_device
from hdrbench.methods.lookup import find_methods
from hdrbench.methods.method import Method
from hdrbench.protocol.definitions import find_protocol
from hdrbench.protocol.framing import Mended, frame_scene
from hdrbench.training import trained_file
from hdrbench.training.checkpoints import CHECKPOINT

RECORD = "training.json"


class Options(Settings):
    seed: NonNegativeInt


def train(
    method: str | PathLike[str],
    dataset: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    root: str | PathLike[str] | None = None,
    scenes: Names = (),
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Path:
    """Do what `hdrbench train` does, and return the trained file."""
    Options.parse({"seed": seed}, "train")
    (chosen,) = find_methods([fspath(method)], overrides or {})
    if not (chosen.card.trainer or chosen.card.fitter):
        raise InputError(f"{chosen.name} has no weights to train. fusion, multiview and zeroshot have.")
    found = find_dataset(fspath(dataset), Path(root) if root else None, listed(scenes), None)
    require_scenes([found], listed(scenes))
    folder = Path(out or Path("trained") / chosen.name).expanduser()
    result = folder / f"{chosen.name}{trained_file.SUFFIX}"
    (_supervise if chosen.card.trainer else _pretrain)(chosen, found, result, seed, device)
    say(f"Use it as --method {result}")
    return result


def _stamps(dataset: Dataset) -> list[tuple[str, int, int]]:
    return [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for scene in dataset.scenes for f in scene.files]


def _pretrain(chosen: Method, found: Dataset, result: Path, seed: int, device: str) -> None:
    """On the dataset's SDR inputs alone."""
    chosen.load_fitter()
    _claim(result.parent, digest(chosen.fitting_parameters, seed, found.name, _stamps(found)), found.root)
    if result.exists():
        return
    store, protocol = Store(result.parent.absolute() / "store"), find_protocol(found.card.own_protocol)
    store.root.mkdir(exist_ok=True)
    task = plan_fit(chosen, plan_takes(found.under(protocol), protocol, store), seed, store)
    with open_pool(store, device, None) as pool:
        for cause in fit([task], pool).values():
            raise JobsFailed(f"{chosen.name} failed: {cause}")
    (store.fitted(task.key) / FITTED).replace(result)
    shutil.rmtree(store.root)


def _supervise(chosen: Method, found: Dataset, result: Path, seed: int, device: str) -> None:
    trainer, folder = plugins.load_function(chosen.card.trainer), result.parent
    kind = inspect.signature(trainer).parameters["recipe"].annotation
    recipe = kind.parse(chosen.card.training | chosen.overrides, f"the training of {chosen.name}")
    for scene in found.scenes:
        _pictures(scene)  # bad headers show now
    parts = _split(found.name, found.scenes, recipe.validation, seed)

    about: dict[str, Any] = trained_file.about(chosen.entry, recipe.model_dump(mode="json"), seed) | {
        "trained_on": [found.name]
    }
    names = {part: [scene.name for scene in members] for part, members in parts.items()}
    about |= {"scenes": names}
    record = _claim(folder, digest(about, _stamps(found)), found.root)

    def log(step: int, training: float, validation: float) -> None:
        record["losses"] = [*(row for row in record["losses"] if row[0] < step), (step, training, validation)]
        write_json(folder / RECORD, record)
        _plot(folder, pd.DataFrame(record["losses"], columns=["step", "training", "validation"]))
        say(f"Step {step}: loss {training:.4f}, and {validation:.4f} on the validation scenes.")

    for note in (*found.notes, f"Held out for validation: {', '.join(names['validation'])}."):
        say(note)
    if not result.exists():
        with bar(f"Training {chosen.name}", 1) as progress:
            job = Job(seed, pick_device(device), folder, progress, say)
            sources = ([partial(_pictures, scene) for scene in part] for part in parts.values())
            trainer(*sources, recipe, job, log)(result, about)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _pictures(scene: Scene) -> Clip:
    """A whole panorama has more to learn from than a pan over it."""
    clip = open_stored(scene) if scene.card.layout == "pans" else open_scene(scene)
    return frame_scene(clip.require_hdr(), None, Mended())


def _split(name: str, scenes: Sequence[Scene], share: float, seed: int) -> dict[str, list[Scene]]:
    """By whole scenes, so that no picture is in both."""
    if len(scenes) < 2:
        raise InputError(f"{name}: training needs two scenes or more, since one is held out for validation")
    count = min(max(1, round(share * len(scenes))), len(scenes) - 1)
    held = set(np.random.default_rng(seed).permutation(len(scenes))[:count].tolist())
    return {
        "training": [scene for index, scene in enumerate(scenes) if index not in held],
        "validation": [scenes[index] for index in sorted(held)],
    }


def _claim(folder: Path, key: str, source: Path | None) -> dict[str, Any]:
    """The record of a folder that is new, empty, or holds this very training."""
    if source and folder.resolve().is_relative_to(source):
        raise InputError(f"{folder}: lies within the dataset {source}. Choose another --out.")
    record = read_json(folder / RECORD) if folder.is_dir() else None
    if isinstance(record, dict) and record.get("key") == key:
        return record
    if folder.exists() and (not folder.is_dir() or entries(folder)):
        raise InputError(
            f"{folder}: holds other files, or a training with other settings. Choose another --out."
        )
    write_json(folder / RECORD, {"key": key, "losses": []})
    return {"key": key, "losses": []}


def _plot(folder: Path, losses: pd.DataFrame) -> None:
    figure = Figure((6, 4), layout="constrained")
    losses.plot(x="step", ax=figure.subplots(), ylabel="loss", marker=".", grid=True)
    with replacing(folder / "loss.png") as partial_plot, replacing(folder / "loss.csv") as partial_table:
        figure.savefig(partial_plot, format="png")
        losses.to_csv(partial_table, index=False)
