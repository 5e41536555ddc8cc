"""A run's folder: its scores, and what is needed to get them again."""

import json
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError, reading, unknown
from hdrbench.core.store import Store
from hdrbench.results.record import FORMAT, RunRecord

if TYPE_CHECKING:
    from hdrbench.imaging.clip import Clip

NAMES = ["dataset", "scene", "method", "metric"]
# A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text.
FORMULA_START = r"^([=+\-@\t\r'])"


@dataclass(frozen=True)
class Results:
    folder: Path
    run: RunRecord
    scores: pd.DataFrame  # NAMES, value, and status: ok, undefined or failed
    frames: pd.DataFrame  # NAMES, frame and value

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Results":
        folder = Path(folder).expanduser()
        with reading(folder / "run.json", ValueError, KeyError, TypeError):
            record = json.loads((folder / "run.json").read_bytes())
            if record["format"] > FORMAT:
                raise InputError(
                    f"{folder}: has format {record['format']}, from a later hdrbench. Upgrade it."
                )
            run = RunRecord.model_validate(record)
        return cls(folder, run, _read_csv(folder / "scores.csv"), _read_csv(folder / "frames.csv"))

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of run.json as plain dictionaries and lists. `run` has the same with types."""
        return self.run.model_dump(mode="json", exclude_unset=True)

    def save(self, table: str) -> None:
        texts = {
            "frames.csv": as_csv(self.frames, NAMES),
            "scores.csv": as_csv(self.scores, NAMES),
            "table.md": table + "\n",
            "run.json": json.dumps({"format": FORMAT} | self.record, indent=1, default=str) + "\n",
        }
        write_texts(self.folder, texts)

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [job for job in self.record["jobs"] if job["failure"]]

    def preview(self, entry: dict[str, Any]) -> Path | None:
        """The file of a job's or a scene's. In merged results, that may be in another run's folder."""
        key = entry.get("preview")
        return key and Store(Path(entry.get("folder") or self.folder) / "store").preview(key)

    def clip(self, scene: str, method: str | None = None, dataset: str | None = None) -> "Clip":
        """A method's stored output; without a method, the scene's SDR input."""
        from hdrbench.results.stored_clips import open_arrays, open_prediction

        datasets = self.record["datasets"]
        dataset = dataset or next((name for name in datasets if scene in datasets[name]["scenes"]), "")
        scenes = datasets[dataset]["scenes"] if dataset in datasets else {}
        if scene not in scenes:
            raise unknown("scene", scene, set(self.scores.scene))
        store = Store(self.folder / "store")
        sdr = open_arrays(store.input(scenes[scene]["input"]), "sdr")
        if method is None:
            return sdr
        jobs = [job for job in self.record["jobs"] if (job["dataset"], job["scene"]) == (dataset, scene)]
        keys = {job["method"]: job["prediction"] for job in jobs if job["prediction"]}
        if method not in keys:
            raise unknown("stored output", method, keys)
        return open_prediction(store.prediction(keys[method]), sdr)


def as_csv(table: pd.DataFrame, texts: list[str]) -> str:
    names = {name: table[name].astype(str).str.replace(FORMULA_START, r"'\1", regex=True) for name in texts}
    return table.assign(**names).to_csv(index=False, lineterminator="\n")


def _read_csv(path: Path) -> pd.DataFrame:
    with reading(path, ValueError, KeyError):
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(NAMES, str) | {"value": float},
            keep_default_na=False,
            na_values={"value": ""},
        )
        return table.assign(**{name: table[name].str.removeprefix("'") for name in NAMES})
