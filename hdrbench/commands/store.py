"""`store`: what a run's folder holds, and making room in it."""

import shutil
from contextlib import nullcontext
from os import PathLike
from pathlib import Path

import pandas as pd

from hdrbench.core.errors import InputError, unknown
from hdrbench.core.store import MARKER, Store
from hdrbench.results.history import everything_scored, preview_keys, store_keys

KINDS = ("inputs", "predictions", "fitted", "checkpoints", "previews", "scores", "logs")
ALWAYS_USED = ("scores", "checkpoints")  # they are small, and can stand for days of work
# The kinds that each choice of `prune` deletes entirely.
PRUNED = {"unused": (), "predictions": ("predictions",), "frames": ("predictions", "inputs")}


def stored(run: str | PathLike[str], *, prune: str | None = None) -> pd.DataFrame:
    """Measure what a run's folder stores, and perhaps delete some of it. Scores are never deleted.

    Args:
        run: The run's folder.
        prune: What to delete first. "unused" is whatever neither the latest run nor an interrupted one needs.
            "predictions" is all the methods' outputs, and "frames" is those and the inputs.

    Returns:
        A row for each `kind` of file, with the bytes that are `used` and `unused`.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", frames=1, out="first")
        >>> int(hdrbench.stored("first", prune="frames").set_index("kind").used["inputs"])
        0
    """
    folder = Path(run).expanduser()
    store = Store(folder / "store")
    if not (store.root / MARKER).exists():
        raise InputError(f"{folder}: has no store of an hdrbench run")
    if prune is not None and prune not in PRUNED:
        raise unknown("--prune", prune, PRUNED)
    rows = []
    with store.held() if prune else nullcontext():
        keys = _keys_in_use(folder, store)
        for kind in KINDS:
            used, unused = _split(store.root / kind, None if kind in ALWAYS_USED else keys)
            if prune and kind in PRUNED[prune]:
                _delete(used)
                _delete(unused)
            elif prune == "unused":
                _delete(unused)
            rows.append((kind, sum(map(_size, used)), sum(map(_size, unused))))
    return pd.DataFrame(rows, columns=["kind", "used", "unused"])


def _keys_in_use(folder: Path, store: Store) -> set[str] | None:
    """None if no run has finished, since then everything may be needed."""
    if not (folder / "run.json").exists():
        return None
    latest, *earlier = everything_scored(folder)
    keys = store_keys(latest.run) | store.unfinished()
    for results in earlier:  # a report still shows their previews
        keys |= preview_keys(results.run)
    return keys


def _split(folder: Path, keys: set[str] | None) -> tuple[list[Path], list[Path]]:
    """A folder's entries that are named after one of the keys, and the others."""
    used, unused = [], []
    for path in folder.glob("*"):
        if keys is None or path.stem.partition("-")[0] in keys:
            used.append(path)
        else:
            unused.append(path)
    return used, unused


def _delete(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _size(path: Path) -> int:
    files = path.rglob("*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())
