"""The files of a bundle: the scores, the user's cards and code, and what is needed to measure them again."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from os.path import normpath
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.method_card import MethodCard
from hdrbench.core.errors import InputError, reading
from hdrbench.engine.backends import EXTRAS
from hdrbench.reporting.baseline import Baseline
from hdrbench.reporting.bibliography import bibliography
from hdrbench.reporting.bundling.anonymity import Anonymiser, import_root
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.markdown import bullets
from hdrbench.reporting.merging import merge
from hdrbench.reporting.provenance import command_of
from hdrbench.reporting.text import tables
from hdrbench.results.folder import NAMES, Results, as_csv
from hdrbench.results.record import Origin, RunRecord

LARGEST_FILE = 100 * 10**6  # bytes, which is about what conferences accept as supplementary material
UPWARD_PATH = re.compile(r'(?<![^="@])\.\.[\\/][^"@]*')  # an argument, or a part of one, that starts with ..
UNRECORDED = ""  # in place of a hash, for a card of a dataset or metric: `check.py` shows if it changed
README = """# Scores measured with hdrbench {version}

`table.md` has the results. To check them, install that version of hdrbench and run:

    python check.py

It runs the code in `code/`, measures every score again, and compares it with the one in this bundle.
`hdrbench report .` makes the statistics and figures from the scores alone, and runs none of that code.

| File | Content |
|---|---|
| `scores.csv`, `frames.csv` | The score of each scene, and of each frame |
| `run.json` | The settings, protocols, versions and cards behind them |
| `code/` | The authors' cards, code and checkpoints, with paths made relative and user names removed |
| `cards/` | The cards of the built-in methods and datasets that were used |
| `check.json`, `baselines/` | The commands that `check.py` repeats, and the scores that it expects |
| `references.bib` | The sources of the methods, metrics and datasets |
"""


@dataclass
class Contents:
    """What goes into a bundle, and what could not.

    Attributes:
        files: The content of each file, by its path in the archive.
        edited: The user's files from which a path or a name was taken out.
        left_out: For each file or folder that the check needs and the archive lacks, what it is.
        hidden: The names of the hidden files that the run read, which are never included.
        unchecked: The methods and metrics that were given as Python objects, and so cannot be repeated.
    """

    files: dict[str, bytes] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        """What the author and the reviewer must both be told."""
        lines = [f"Not included, and needed at {place}: {what}." for place, what in self.left_out.items()]
        if self.hidden:
            lines.append(
                f"Not included, since they are hidden or in a hidden folder: {', '.join(self.hidden)}."
            )
        if self.unchecked:
            lines.append(f"Given as Python objects, and so not measured again: {', '.join(self.unchecked)}.")
        return lines


def contents(runs: Sequence[Results]) -> Contents:
    """Gather the files of a bundle.

    Args:
        runs: All that one folder has scored, the latest run first.

    Returns:
        The files, in which no text has an absolute path or the user's name.

    Raises:
        InputError: If the run did not record its code, or a file has changed since it ran.
    """
    runs = [_without_cluster(results) for results in runs]
    merged = merge(runs)
    if any(results.run.working_directory is None for results in runs):
        raise InputError(f"{merged.folder}: does not record its code, as 0.3.0 did not. Run it again first.")
    start = Path(str(merged.run.working_directory))
    read = {Path(path): sha256 for results in runs for path, sha256 in _own_files(results.run)}
    hashes = {path: sha256 for path, sha256 in read.items() if not _is_hidden(path, start)}
    data = dict(pair for results in runs for pair in _own_data(results.run))
    anonymiser = Anonymiser(start, [*hashes, *data])

    found = Contents(
        left_out={str(anonymiser.place(path)): anonymiser.text(what) for path, what in data.items()}
    )
    found.hidden = [anonymiser.text(path.name) for path in read if path not in hashes]
    for path, sha256 in hashes.items():
        _add_own_file(found, path, sha256, anonymiser)
    found.unchecked = anonymiser.value(list(dict.fromkeys(name for r in runs for name in _live(r.run))))
    public = _anonymous(merged, anonymiser)
    texts = {
        "README.md": f"{README.format(version=public.run.versions['hdrbench'])}\n{bullets(found.caveats)}\n",
        "table.md": tables(public) + "\n",
        "scores.csv": as_csv(public.scores, NAMES),
        "frames.csv": as_csv(public.frames, NAMES),
        "run.json": json.dumps({"format": public.run.format} | public.record, indent=1) + "\n",
        "references.bib": bibliography(public.run),
        "check.py": Path(__file__).with_name("check.py").read_text("utf-8"),
        **_check_files(runs, list(hashes), found, anonymiser),
        **dict(_built_in_cards(merged.run)),
    }
    found.files |= {name: text.encode() for name, text in texts.items()}
    return found


def _own_files(run: RunRecord) -> Iterator[tuple[str, str]]:
    """The path and hash of each card, source file and checkpoint of the user's that the run read."""
    built_in, overrides = MethodCard.built_in(), json.dumps([run.settings.overrides, run.settings.sweep])
    for label, method in run.methods.items():
        # Published weights are not the user's to pass on, and a reviewer's run fetches them.
        published = {download["sha256"] for download in method.downloads}
        for path, sha256 in method.files.items():
            is_chosen = _plain(label) not in built_in or Path(path).name in overrides
            if is_chosen and sha256 not in published:
                yield path, sha256
    for metric in run.metrics.values():
        yield from metric.files.items()
    for spec in (*run.settings.datasets, *run.settings.metrics):
        if spec.endswith(".toml"):
            yield str(_typed_path(spec, run)), UNRECORDED


def _plain(label: str) -> str:
    """A method's or metric's name, without the parameters that follow it."""
    return label.partition("(")[0]


def _typed_path(spec: str, run: RunRecord) -> Path:
    """A path from the run's command, made absolute without following links."""
    return Path(normpath(Path(str(run.working_directory), Path(spec).expanduser())))


def _is_hidden(path: Path, working_directory: Path) -> bool:
    """Tokens and passwords live in hidden files and folders. Those above the project do not count."""
    below = (part for part in (path, *path.parents) if not working_directory.is_relative_to(part))
    return any(part.name.startswith(".") for part in below)


def _without_cluster(results: Results) -> Results:
    """A backend's settings name the author's cluster and account, and change no score."""
    settings = results.run.settings
    kept = {key: value for key, value in settings.overrides.items() if key.partition(".")[0] not in EXTRAS}
    settings = settings.model_copy(update={"overrides": kept, "backend": None})
    return replace(results, run=results.run.model_copy(update={"settings": settings}))


def _own_data(run: RunRecord) -> Iterator[tuple[Path, str]]:
    """The user's folders of pictures, which are never bundled, each with what it is."""
    for label, dataset in run.datasets.items():
        name = dataset.name or label
        if dataset.root and not dataset.suite and not _is_built_in(name, run):
            yield _as_typed(Path(dataset.root), run), f"the dataset {name}"
    roots = [dataset.root for dataset in run.datasets.values() if dataset.root]
    for label, method in run.methods.items():
        # Outputs that were released with a dataset come with it.
        if method.outputs and not any(Path(method.outputs).is_relative_to(root) for root in roots):
            yield _as_typed(Path(method.outputs), run), f"the outputs of {label}"


def _as_typed(folder: Path, run: RunRecord) -> Path:
    """The record has a folder's resolved path, but the command may reach it through a link."""
    for spec in (*run.settings.datasets, *(method.partition("=")[2] for method in run.settings.methods)):
        typed = _typed_path(spec, run)
        if spec and typed.resolve() == folder:
            return typed
    return folder


def _is_built_in(dataset: str, run: RunRecord) -> bool:
    return dataset in DatasetCard.built_in() and dataset in (run.settings.datasets or [dataset])


def _live(run: RunRecord) -> list[str]:
    methods = [name for name, method in run.methods.items() if method.live]
    return methods + [name for name, metric in run.metrics.items() if str(metric.version).startswith("live")]


def _add_own_file(found: Contents, path: Path, sha256: str, anonymiser: Anonymiser) -> None:
    place = anonymiser.place(path)
    advice = "Run its method again, or run what you want to send into a new folder."
    if not path.is_file():
        raise InputError(f"{path}: is gone since the run. {advice}")
    with reading(path, OSError, problem="cannot be read"):
        if path.stat().st_size > LARGEST_FILE:
            found.left_out[str(place)] = f"a file of over {LARGEST_FILE // 10**6} MB, with SHA-256 {sha256}"
            return
        content = path.read_bytes()
    if sha256 not in (UNRECORDED, hashlib.sha256(content).hexdigest()):
        raise InputError(f"{path}: has changed since the run, so it did not give these scores. {advice}")
    if b"\0" in content or not _is_utf8(content):
        if anonymiser.gives_away(content):
            found.left_out[str(place)] = "a binary file that holds a path or a user name"
        else:
            found.files[str(place)] = content
        return
    # A card's paths are followed from the card, and those in code from the working directory.
    rewritten = anonymiser.text(content.decode(), place.parent if path.suffix == ".toml" else None).encode()
    found.files[str(place)] = rewritten
    if rewritten != content:
        found.edited.append(str(place))


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _anonymous(results: Results, anonymiser: Anonymiser) -> Results:
    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        columns = [name for name in table if pd.api.types.infer_dtype(table[name]) == "string"]
        new = {
            name: {text: anonymiser.text(text) for text in table[name].dropna().unique()} for name in columns
        }
        return table.assign(**{name: table[name].map(new[name]) for name in columns})

    run = RunRecord.model_validate(anonymiser.value(results.record))
    return Results(Path(), run, renamed(results.scores), renamed(results.frames))


def _check_files(
    runs: Sequence[Results], sources: Sequence[Path], found: Contents, anonymiser: Anonymiser
) -> dict[str, str]:
    """`check.json`, which `check.py` follows, and the baseline of each run."""
    texts, repeats = {}, []
    for number, results in enumerate(runs, start=1):
        baseline = Baseline.of(_anonymous(results, anonymiser))
        scores = [row for row in baseline.scores if not set(row[2:4]) & set(found.unchecked)]
        baseline = baseline.model_copy(update={"scores": scores})
        if not baseline.is_empty:
            name = f"baselines/{number}.json"
            texts[name] = baseline.text()
            repeats.append({"arguments": anonymiser.value(_arguments(results.run)), "baseline": name})
    imported = dict.fromkeys(import_root(path) for path in sources if path.suffix == ".py")
    plan = {
        "working_directory": str(anonymiser.working_directory),
        "python_path": [str(anonymiser.place(folder)) for folder in imported],
        "needs": list(found.left_out),
        "unchecked": found.unchecked,
        "runs": repeats,
    }
    return texts | {"check.json": json.dumps(plan, indent=1) + "\n"}


def _arguments(run: RunRecord) -> list[str]:
    """The run's command, without what a reviewer cannot have, and with no path that leaves the project."""
    live, settings = set(map(_plain, _live(run))), run.settings
    changes: dict[str, Any] = {
        "methods": [spec for spec in settings.methods if spec not in live],
        "metrics": [spec for spec in settings.metrics if spec not in live],
        "overrides": {
            key: value for key, value in settings.overrides.items() if key.rpartition(".")[0] not in live
        },
    }
    if settings.methods and not changes["methods"]:
        changes["methods"] = [DEFAULT_VERSUS]  # with none, a run would take the default methods
    if len(settings.datasets) == 1 and settings.datasets[0].endswith(".toml"):
        changes["root"] = next(iter(run.datasets.values())).root  # its card may rely on $HDRBENCH_DATA
    elif all(_is_built_in(dataset.name or name, run) for name, dataset in run.datasets.items()):
        changes["root"] = None  # the reviewer has a copy of their own
    origin = Origin(settings=settings.model_copy(update=changes), versions=run.versions, command=run.command)
    _, *words = shlex.split(command_of(origin))

    return [UPWARD_PATH.sub(lambda found: str(_typed_path(found[0], run)), word) for word in words]


def _built_in_cards(run: RunRecord) -> Iterator[tuple[str, str]]:
    methods = set(map(_plain, run.methods))
    datasets = {
        name for label, dataset in run.datasets.items() for name in (dataset.name or label, *dataset.sources)
    }
    for kind, used in ((MethodCard, methods), (DatasetCard, datasets)):
        for name, path in kind.built_in().items():
            if name in used:
                yield str(PurePosixPath("cards", kind.folder, path.name)), path.read_text("utf-8")
