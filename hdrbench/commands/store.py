"""`store`: what a run's folder holds, and making room in it."""

import shutil
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

import pandas as pd

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.store import MARKER, Store
from hdrbench.results.folder import Results

KINDS = ("inputs", "predictions", "fitted", "checkpoints", "previews", "scores", "logs")
# What goes entirely. Scores are tiny and can cost days, so they always stay.
PRUNED = {"unused": (), "predictions": ("predictions",), "frames": ("predictions", "inputs")}


def _size(path: Path) -> int:
    return sum(
        file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()
    )


def _in_use(folder: Path) -> set[str] | None:
    """The keys of the latest command, if one has finished."""
    if not (folder / "run.json").exists():
        return None
    record = Results.load(folder).record
    entries = [
        *record["jobs"],
        *(s for dataset in record["datasets"].values() for s in dataset["scenes"].values()),
    ]
    return {entry.get(key) for entry in entries for key in ("key", "fit", "input", "prediction", "preview")}


def stored(run: str | PathLike[str], *, prune: str | None = None) -> pd.DataFrame:
    """Do what `hdrbench store` does, and return the bytes of each kind that are left."""
    folder = Path(run).expanduser()
    store = Store(folder / "store")
    if not (store.root / MARKER).exists():
        raise InputError(f"{folder}: has no store of an hdrbench run")
    if prune is not None and prune not in PRUNED:
        raise unknown("--prune", prune, PRUNED)
    rows = []
    with store.held() if prune else nullcontext():
        keys = _in_use(folder)
        for kind in KINDS:
            sizes = {True: 0, False: 0}
            for path in sorted((store.root / kind).glob("*")):
                used = (
                    keys is None or kind in ("scores", "checkpoints") or path.stem.partition("-")[0] in keys
                )
                if prune and (kind in PRUNED[prune] or (prune == "unused" and not used)):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                else:
                    sizes[used] += _size(path)
            rows.append((kind, sizes[True], sizes[False]))
    return pd.DataFrame(rows, columns=["kind", "used", "unused"])
