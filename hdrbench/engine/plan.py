"""A run's plan: its jobs, the key under which each is stored, and the causes that are known beforehand.

A key names a place in the store. What lies there is reused only if its causes are unchanged, which the
ledger decides.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hdrbench.core import plugins
from hdrbench.core.atomic import read_checked, write_checked
from hdrbench.core.errors import InputError
from hdrbench.core.settings import digest
from hdrbench.core.sources import our_code, package_stamp
from hdrbench.core.store import Store
from hdrbench.datasets import Dataset, Scene
from hdrbench.datasets.elsewhere import outputs_for
from hdrbench.datasets.lookup import find_dataset
from hdrbench.methods import ONE_VIEW
from hdrbench.methods.method import Method
from hdrbench.protocol.definitions import Protocol, find_protocol
from hdrbench.results import previews

# The keys of a method's card that cannot change its output. Any other key can, including a new one.
DESCRIPTIVE_KEYS = {
    *("summary", "licence", "citation", "bibtex", "obtain", "made_by", "checked", "cost"),
    *("trained_on", "trained_under", "training_data", "trainer", "training"),
    *("spread", "seconds", "mends", "stored", "base", "downloads"),
}
LOCATING_KEYS = {"entry", "fitter", "weights", "needs", "parameters"}  # what these lead to counts instead

# Where hdrbench's own code for each step begins.
RENDERING = ("hdrbench.datasets.recording:Recording", "hdrbench.protocol.camera:exposed")
CALLING = ("hdrbench.methods.calling:as_on_card", "hdrbench.methods.outputs:checked")
WRAPPERS = ("hdrbench.methods:per_frame", "hdrbench.methods.torch_method:from_torch")
OPENING_OUTPUTS = ("hdrbench.datasets.opening:open_outputs",)

Causes = Mapping[str, str]  # a hash of each thing that decides a result, by what a message calls that thing


@dataclass(frozen=True)
class Take:
    """A scene as one protocol's camera records it.

    Attributes:
        scene: The scene.
        protocol: The protocol.
        key: A hash of the scene's files, of how they are read, and of the camera.
        hashes: The SHA-256 of each of the scene's files, followed by those of its inputs.
        causes: The code that renders it.
    """

    scene: Scene
    protocol: Protocol
    key: str
    hashes: tuple[str, ...]
    causes: Causes

    @property
    def preview_key(self) -> str:
        """The key of the preview of its input and reference."""
        return _preview_key(self.key, self.protocol)


@dataclass(frozen=True)
class Fit:
    """Weights that a method learns from many takes, before its trials.

    Attributes:
        method: The method.
        takes: What it learns from.
        seed: The run's seed.
        key: Its place in the store.
        causes: The fitter's parameters, files and code within hdrbench.
    """

    method: Method
    takes: tuple[Take, ...]
    seed: int
    key: str
    causes: Causes


@dataclass(frozen=True)
class Trial:
    """One method on one take.

    Attributes:
        take: The take.
        method: The method.
        seed: The run's seed.
        key: Its place in the store.
        causes: The method's card, the files that the card names, and its code within hdrbench.
        outputs: The SHA-256 of each of its files, if it was made elsewhere.
        fit: The weights that the method starts from, if it fits any.
    """

    take: Take
    method: Method
    seed: int
    key: str
    causes: Causes
    outputs: Mapping[Path, str] = field(default_factory=dict)
    fit: Fit | None = None

    def __str__(self) -> str:
        return f"{self.method.label} on {self.take.scene.dataset}/{self.take.scene.name}"

    @property
    def scores_key(self) -> str:
        """The key of its scores, which depend on the display too."""
        return digest(self.key, self.take.protocol.display.model_dump())

    @property
    def preview_key(self) -> str:
        """The key of the preview of its output."""
        return _preview_key(self.key, self.take.protocol)


def _preview_key(key: str, protocol: Protocol) -> str:
    return digest(key, protocol.display.model_dump(), previews.VERSION)


def code_causes(store: Store, *entries: str, unused: tuple[str, ...] = ()) -> dict[str, str]:
    """Hash the part of hdrbench that some of its functions can reach.

    Args:
        store: Remembers the answer for as long as hdrbench's files stay the same, to spare parsing them.
        *entries: The functions, each as `module:name`.
        unused: Modules that they import but are known not to call.

    Returns:
        A hash for each file, under a name such as "hdrbench's imaging/colour.py".
    """
    path, key = store.root / "code.json", digest(entries, unused)
    memo = read_checked(path) or {}
    if memo.get("stamp") != package_stamp():
        memo = {"stamp": package_stamp()}
    if key not in memo:
        memo[key] = our_code(*entries, unused=unused)
        write_checked(path, memo)
    return {f"hdrbench's {file}": found for file, found in memo[key].items()}


def plan_takes(dataset: Dataset, protocol: Protocol, store: Store) -> list[Take]:
    """Plan the rendering of a dataset's inputs.

    Args:
        dataset: The dataset, as `Dataset.under` gives it for the protocol.
        protocol: The protocol.
        store: The run's store.

    Returns:
        A take for each scene.

    Raises:
        InputError: If a file differs from the one that its card pins.
    """
    hashes = store.hashes(path for scene in dataset.scenes for path in scene.files + scene.inputs)
    causes, takes = code_causes(store, *RENDERING), []
    for scene in dataset.scenes:
        pinned = {download.file: download.sha256 for download in scene.card.downloads}
        for path in scene.files + scene.inputs:
            if pinned.get(path.name, hashes[path]) != hashes[path]:
                raise InputError(
                    f"{path}: its SHA-256 is not the one pinned for {dataset.name}. Fetch it again."
                )
        own = tuple(hashes[path] for path in scene.files + scene.inputs)
        takes.append(Take(scene, protocol, digest(own, scene.recipe(protocol)), own, causes))
    return takes


def plan_fit(method: Method, takes: Sequence[Take], seed: int, store: Store) -> Fit:
    """Plan the fitting of a method's weights.

    Args:
        method: A method whose card has a `fitter`.
        takes: What it is to learn from.
        seed: The run's seed.
        store: The run's store.

    Returns:
        The job. Variants of one method share it, if they give the fitter the same parameters.
    """
    fitter = method.card.fitter
    key = digest(_portable(fitter), method.fitting_parameters, [take.key for take in takes], seed)
    causes = _file_causes(method, store)
    if plugins.is_ours(fitter):
        causes |= code_causes(store, fitter)
    return Fit(method, tuple(takes), seed, key, causes)


def plan(
    datasets: Sequence[Dataset],
    protocols: Sequence[Protocol],
    methods: Sequence[Method],
    seed: int,
    store: Store,
) -> list[Trial]:
    """Plan a run.

    Args:
        datasets: Its datasets.
        protocols: The protocol of each.
        methods: Its methods.
        seed: Its seed.
        store: Its store.

    Returns:
        A trial for each scene and method, in the order of a table.
    """
    causes = [_method_causes(method, store) for method in methods]
    takes = [plan_takes(*pair, store) for pair in zip(datasets, protocols, strict=True)]
    fits = [_fit_of(method, [take for some in takes for take in some], seed, store) for method in methods]
    trials = []
    for dataset, own_takes in zip(datasets, takes, strict=True):
        # Scenes of two datasets may share a name, so their outputs need a folder each.
        within = dataset.name if len(datasets) > 1 else ""
        elsewhere = {m.label: _outputs(dataset, m.outputs / within, store) for m in methods if m.outputs}
        for take in own_takes:
            for method, own_causes, fit in zip(methods, causes, fits, strict=True):
                outputs = elsewhere[method.label][take.scene.name] if method.outputs else {}
                # Two scenes with the same pixels share a take, but may have different outputs.
                scene = take.scene.name if outputs else None
                key = digest(take.key, take.protocol.task, method.label, seed, scene, fit and fit.key)
                trials.append(Trial(take, method, seed, key, own_causes, outputs, fit))
    return trials


def _outputs(dataset: Dataset, folder: Path, store: Store) -> dict[str, dict[Path, str]]:
    files = outputs_for(dataset, folder)
    hashes = store.hashes(path for own in files.values() for path in own)
    return {scene: {path: hashes[path] for path in own} for scene, own in files.items()}


def _fit_of(method: Method, takes: Sequence[Take], seed: int, store: Store) -> Fit | None:
    if not (fitting := method.card.fitting):
        return None
    if fitting.dataset:
        dataset = find_dataset(fitting.dataset, None, [], None)
        protocol = find_protocol(dataset.card.own_protocol)
        takes = plan_takes(dataset.under(protocol), protocol, store)
    return plan_fit(method, takes, seed, store)


def _method_causes(method: Method, store: Store) -> dict[str, str]:
    card = method.card.model_dump(mode="json", exclude=DESCRIPTIVE_KEYS | LOCATING_KEYS)
    if method.card.command:
        del card["command"]["timeout"]
    if method.outputs:
        entries: tuple[str, ...] = OPENING_OUTPUTS
    elif plugins.is_ours(method.entry):
        entries = (method.entry, *CALLING)
    else:
        entries = (*WRAPPERS, *CALLING)
    stated = {"its card": digest(card, _portable(method.entry)), "its parameters": digest(method.parameters)}
    return stated | _file_causes(method, store) | code_causes(store, *entries, unused=_unused_steps(method))


def _unused_steps(method: Method) -> tuple[str, ...]:
    """The modules of the steps that `as_on_card` leaves out for a method."""
    stated = {"anchored": method.card.anchored, "mosaic": method.card.mosaic} | method.parameters
    unused = []
    if not (method.card.anchored or stated["anchored"]):
        unused.append("hdrbench.methods.anchoring")
    if method.card.mosaic == stated["mosaic"] == ONE_VIEW:
        unused.append("hdrbench.methods.mosaics")
    return tuple(unused)


def _file_causes(method: Method, store: Store) -> dict[str, str]:
    """A program's scripts are left to its evidence, in which comments do not count."""
    files = [file for file in method.data_files() if not (method.card.command and file.suffix == ".py")]
    causes: dict[str, str] = {}
    for path, found in store.hashes(files).items():
        causes[path.name] = digest(causes.get(path.name), found)  # two files may have one name
    return causes


def _portable(entry: str) -> str:
    """Without the folder of its file, so that a project can be moved."""
    return Path(entry).name if plugins.module_of(entry).endswith(".py") else entry


def first_difference(recorded: Causes, now: Causes) -> str | None:
    """Compare the causes of a stored result with those that it would have now.

    Args:
        recorded: The stored causes.
        now: The present ones.

    Returns:
        A clause that names a cause which has changed, or None if none has.
    """
    changed = (name for name in (*now, *recorded) if recorded.get(name) != now.get(name))
    return next((f"{name} changed" for name in changed), None)
