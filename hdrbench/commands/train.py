"""`train`: a method's weights from datasets of HDR pictures."""

import inspect
import shutil
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from hdrbench.core import plugins
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.job import Job
from hdrbench.core.progress import bar, say
from hdrbench.core.settings import Names, Settings, listed
from hdrbench.core.sources import our_code, script_files
from hdrbench.core.store import Store
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.lookup import find_dataset, require_scenes
from hdrbench.engine.execution import fit
from hdrbench.engine.plan import plan_fit, plan_takes
from hdrbench.engine.pool import open_pool
from hdrbench.engine.running import FITTED
from hdrbench.imaging.tensors import exact_arithmetic, pick_device
from hdrbench.methods.lookup import find_methods
from hdrbench.methods.method import Method
from hdrbench.protocol.definitions import find_protocol
from hdrbench.training import trained_file
from hdrbench.training.checkpoints import CHECKPOINT
from hdrbench.training.crops import open_pictures
from hdrbench.training.folder import TrainingFolder

# The keys of a dataset's card that cannot change a pixel.
PROSE = {"summary", "licence", "citation", "bibtex", "obtain", "assumptions", "tags", "root", "downloads"}
RECORDING = "hdrbench.datasets.recording:Recording"
LOOP = "hdrbench.training.loop:fit"


class _Options(Settings):
    seed: NonNegativeInt


def train(
    method: str | PathLike[str],
    dataset: Names,
    *,
    out: str | PathLike[str] | None = None,
    root: str | PathLike[str] | None = None,
    scenes: Names = (),
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Path:
    """Train a method's weights. The same call resumes an interrupted training, or returns a finished one.

    Args:
        method: "fusion", "multiview", a zero-shot method, or a card that is based on one of them.
        dataset: One or several datasets of HDR pictures or clips, each a name, a card or a folder.
        out: The folder for the weights and the losses. By default, trained/<method>.
        root: Where the files of a single named dataset are, if not in the usual place.
        scenes: Patterns for the names of the scenes to use. By default, all of them.
        overrides: Changes to the recipe, by keys such as "fusion.steps".
        seed: The seed of the first weights, of the training views and of the held-out scenes.
        device: A torch device, or "auto" for a GPU where there is one.

    Returns:
        The trained file, which can be given wherever a method is asked for.

    Raises:
        InputError: If the folder holds a training with other settings, data or code.

    Example:
        >>> train("multiview", ["polyhaven-train", "polyhaven-train-extra"])  # doctest: +SKIP
        PosixPath('trained/multiview/multiview.safetensors')
    """
    _Options.parse({"seed": seed}, "train")
    (chosen,) = find_methods([fspath(method)], overrides or {})
    if not (chosen.card.trainer or chosen.card.fitter):
        raise InputError(f"{chosen.name} has no weights to train. fusion, multiview and zeroshot have.")
    datasets = _find_datasets(listed(dataset), Path(root) if root else None, listed(scenes))
    folder = Path(out or Path("trained") / chosen.name).expanduser()
    result = folder / f"{chosen.name}{trained_file.SUFFIX}"
    if chosen.card.trainer:
        _train_on_hdr(chosen, datasets, result, seed, pick_device(device))
    else:
        _train_on_sdr(chosen, datasets, result, seed, device)
    say(f"Use it as --method {result}")
    return result


def _find_datasets(names: Sequence[str], root: Path | None, patterns: Sequence[str]) -> list[Dataset]:
    if not names:
        raise InputError("train needs a --dataset")
    if root and len(names) > 1:
        raise InputError("--root goes with a single dataset")
    datasets = [find_dataset(name, root, patterns, None) for name in dict.fromkeys(names)]
    require_scenes(datasets, patterns)
    return datasets


def _claim(
    path: Path, entry: str, settings: Mapping[str, Any], datasets: Sequence[Dataset]
) -> TrainingFolder:
    """Open the output folder, provided that whatever it holds was made from exactly this."""
    folder = TrainingFolder(path, [dataset.root for dataset in datasets if dataset.root])
    scenes = [scene for dataset in datasets for scene in dataset.scenes]
    files = [file for scene in scenes for file in (*scene.files, *scene.inputs)]
    named = [Path(value).expanduser() for value in settings.values() if isinstance(value, str)]
    folder.require_made_from(
        {
            "settings": [settings, folder.hashes_of([file for file in named if file.is_file()])],
            "dataset cards": [dataset.card.model_dump(mode="json", exclude=PROSE) for dataset in datasets],
            "data": [[(scene.dataset, scene.name) for scene in scenes], folder.hashes_of(files)],
            "code": _code_of(entry, folder),
        }
    )
    return folder


def _code_of(entry: str, folder: TrainingFolder) -> list[Any]:
    """Hashes of the code that reads scenes and of the trainer. Ours leave out comments and unused parts."""
    if plugins.is_ours(entry):
        return [our_code(entry, RECORDING)]
    script = Path(inspect.getfile(plugins.load_function(entry)))
    return [our_code(RECORDING, LOOP), folder.hashes_of(script_files(script))]


def _train_on_sdr(chosen: Method, datasets: Sequence[Dataset], result: Path, seed: int, device: str) -> None:
    """Pre-train a zero-shot method, which sees only the datasets' SDR inputs."""
    chosen.load_fitter()
    _claim(result.parent, chosen.card.fitter, chosen.fitting_parameters | {"seed": seed}, datasets)
    if result.exists():
        return
    store, takes = Store(result.parent.absolute() / "store"), []
    store.root.mkdir(exist_ok=True)
    for dataset in datasets:
        protocol = find_protocol(dataset.card.own_protocol)
        takes += plan_takes(dataset.under(protocol), protocol, store)
    task = plan_fit(chosen, takes, seed, store)
    with open_pool(store, device, None) as pool:
        failures = fit([task], pool)
    if failures:
        raise JobsFailed(f"{chosen.name} failed: {next(iter(failures.values()))}")
    (store.fitted(task.key) / FITTED).replace(result)
    shutil.rmtree(store.root)


def _train_on_hdr(chosen: Method, datasets: Sequence[Dataset], result: Path, seed: int, device: str) -> None:
    trainer = plugins.load_function(chosen.card.trainer)
    recipe_type = inspect.signature(trainer).parameters["recipe"].annotation
    recipe = recipe_type.parse(chosen.card.training | chosen.overrides, f"the training of {chosen.name}")
    settings, names = recipe.model_dump(mode="json"), [dataset.name for dataset in datasets]
    scenes = [scene for dataset in datasets for scene in dataset.scenes]
    for scene in scenes:
        open_pictures(scene)  # so that a bad header shows before any training
    training, validation = _hold_out(scenes, recipe.validation, seed, " and ".join(names))
    scene_names = {"training": [s.name for s in training], "validation": [s.name for s in validation]}
    about = trained_file.about(chosen.entry, settings, seed) | {"trained_on": names, "scenes": scene_names}
    if chosen.card.trained_under:
        about["trained_under"] = chosen.card.trained_under
    if settings.get("start"):
        about = trained_file.continuing(about, Path(settings["start"]).expanduser())
    folder = _claim(result.parent, chosen.card.trainer, settings | {"seed": seed}, datasets)

    def log(network: str, step: int, loss: float, held_out_loss: float) -> None:
        folder.log(network, step, loss, held_out_loss)
        say(f"{network}, step {step}: loss {loss:.4f}, and {held_out_loss:.4f} on the validation scenes.")

    for dataset in datasets:
        for note in dataset.notes:
            say(f"{dataset.name}: {note}")
    say(f"Held out for validation: {', '.join(scene_names['validation'])}.")
    if not result.exists():
        with bar(f"Training {chosen.name}", 1) as progress, exact_arithmetic(device):
            save = trainer(training, validation, recipe, Job(seed, device, folder.path, progress, say), log)
        save(result, about)
    for checkpoint in folder.path.glob(f"*{CHECKPOINT}"):
        if checkpoint != result:
            checkpoint.unlink()


def _hold_out(
    scenes: Sequence[Scene], share: float, seed: int, source: str
) -> tuple[list[Scene], list[Scene]]:
    """Split by whole scenes, so that no picture is both trained and validated on."""
    if len(scenes) < 2:
        raise InputError(f"{source}: training needs two scenes or more, since one is held out for validation")
    count = min(max(1, round(share * len(scenes))), len(scenes) - 1)
    held = set(np.random.default_rng(seed).permutation(len(scenes))[:count].tolist())
    return [s for index, s in enumerate(scenes) if index not in held], [scenes[i] for i in sorted(held)]
