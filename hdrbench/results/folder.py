"""A run's folder: its scores, and what is needed to get them again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError, reading, unknown
from hdrbench.core.store import Store
from hdrbench.results.record import FORMAT, JobRecord, RunRecord, SceneRecord

if TYPE_CHECKING:
    from hdrbench.imaging.clip import Clip

NAMES = ["dataset", "scene", "method", "metric"]
REFERENCE = "reference"  # stands for the ground truth where a method's name is asked for
# A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text.
FORMULA_START = r"^([=+\-@\t\r'])"
PRINTED_ROWS = 40


@dataclass(frozen=True, repr=False)
class Results:
    """The results of a run. Printing them, or showing them in a notebook, gives a table of means.

    Attributes:
        folder: The run's folder.
        run: The content of `run.json`.
        scores: One row for each `dataset`, `scene`, `method` and `metric`, with its `value` and its `status`,
            which is "ok", "undefined" or "failed".
        frames: The same for each `frame` that has a value of its own.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", frames=1, out="first")
        >>> results = hdrbench.Results.load("first")
        >>> scene = results.scores.scene[0]
        >>> float(results.clip(scene, "boost")[0].max())
        2.0
        >>> results.clip(scene, "reference", as_scored=True).absolute
        True
    """

    folder: Path
    run: RunRecord
    scores: pd.DataFrame
    frames: pd.DataFrame

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Results:
        """Read the results of the latest run in a folder.

        Args:
            folder: The run's folder, as this or any earlier release wrote it.

        Returns:
            Its results.
        """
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
        """The content of `run.json` as plain dictionaries and lists. `run` has the same with types."""
        return self.run.model_dump(mode="json", exclude_unset=True)

    def save(self, table: str) -> None:
        """Write the scores, the record and a table into the folder. None appears until all are written.

        Args:
            table: The text of `table.md`.
        """
        record = {"format": FORMAT} | self.run.model_dump(mode="json", exclude_unset=True)
        texts = {
            "frames.csv": as_csv(self.frames, _text_columns(self.frames)),
            "scores.csv": as_csv(self.scores, _text_columns(self.scores)),
            "table.md": table + "\n",
            "run.json": json.dumps(record, indent=1, default=str) + "\n",
        }
        write_texts(self.folder, texts)

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The entries of `record["jobs"]` that have a `failure` or any `metric_failures`."""
        return [job for job in self.record["jobs"] if job.get("failure") or job.get("metric_failures")]

    def preview(self, entry: JobRecord | SceneRecord | Mapping[str, Any]) -> Path | None:
        """Find the file of reduced frames that a report shows.

        Args:
            entry: A job or a scene, from `run` or from `record`.

        Returns:
            The file, which for merged results may be in another run's folder. None if there is no preview.
        """
        fields = dict(entry)
        return self._store(fields.get("folder")).preview(fields["preview"]) if fields.get("preview") else None

    def clip(
        self, scene: str, method: str | None = None, dataset: str | None = None, *, as_scored: bool = False
    ) -> "Clip":  # noqa: UP037  (Clip is not imported at run time, and `inspect.signature` evaluates it)
        """Open a scene's input, its reference or a method's output. No method of the user's is run.

        References, and the inputs of large scenes, are not stored. They are read from the dataset again.

        Args:
            scene: The scene's name.
            method: A method's label, or "reference". By default, the SDR input.
            dataset: The dataset. By default, the first that has a scene of that name.
            as_scored: Whether to give the light that the metrics saw: in cd/m², aligned, and within the
                display's range. The input is then linearised, and shown at the reference's exposure.

        Returns:
            The clip. Unless it is `as_scored`, the input has 8-bit codes, the reference has the input's
            white at 1, and an output is on its method's own scale.

        Raises:
            InputError: If a name is unknown, or the frames were deleted and cannot be made again.
        """
        from hdrbench.results.clips import SceneClips, on_display

        dataset = self._dataset_of(scene, dataset)
        about = self.run.datasets[dataset].scenes[scene]
        jobs = {job.method: job for job in self.run.jobs if (job.dataset, job.scene) == (dataset, scene)}
        clips, showing = SceneClips(self._store(about.folder), about.input), about.shown
        if method is None:
            clip = clips.sdr.linearised() if as_scored else clips.sdr
        elif method in jobs:
            job, task = jobs[method], self.run.datasets[dataset].protocol.task
            clip = clips.output(job, self.run.methods[method], task, self._store(job.folder))
            showing = job.shown
        elif method == REFERENCE:
            clip = clips.reference
        else:
            raise unknown("method", method, [*jobs, REFERENCE])
        if not as_scored:
            return clip
        if showing is None:
            raise InputError(f"{self.folder}: does not record how {scene} was shown. Repeat the run.")
        return on_display(clip, showing)

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._means().to_string(max_rows=PRINTED_ROWS)}"

    def _repr_html_(self) -> str:
        return self._means().to_html()

    def _heading(self) -> str:
        scenes = sum(len(dataset.scenes) for dataset in self.run.datasets.values())
        return (
            f"Results in {self.folder}: the means of {len(self.run.methods)} method(s) on {scenes} scene(s)"
        )

    def _means(self) -> pd.DataFrame:
        """As text, with a row for each dataset and method. A mean never hides a failure."""
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for (dataset, method, metric), rows in self.scores.groupby(
            ["dataset", "method", "metric"], sort=False
        ):
            if (rows.status == "failed").any():
                text = "failed"
            elif rows.value.isna().all():
                text = "–"
            else:
                text = f"{rows.value.mean():.{self.run.metrics[metric].decimals}f}"
            cells.setdefault((dataset, method), {})[metric] = text
        return pd.DataFrame.from_dict(cells, orient="index").fillna("–")

    def _store(self, folder: str | Path | None) -> Store:
        return Store(Path(folder or self.folder) / "store")

    def _dataset_of(self, scene: str, dataset: str | None) -> str:
        datasets = self.run.datasets
        if dataset is not None and dataset not in datasets:
            raise unknown("dataset", dataset, datasets)
        searched = [dataset] if dataset else list(datasets)
        holding = [name for name in searched if scene in datasets[name].scenes]
        if not holding:
            raise unknown("scene", scene, {known for name in searched for known in datasets[name].scenes})
        return holding[0]


def as_csv(table: pd.DataFrame, texts: list[str]) -> str:
    """Write a table as CSV that is safe to open in a spreadsheet.

    Args:
        table: The table.
        texts: Its columns that hold users' text.

    Returns:
        The file's content.
    """
    names = {
        name: table[name].astype("string").str.replace(FORMULA_START, r"'\1", regex=True) for name in texts
    }
    return table.assign(**names).to_csv(index=False, lineterminator="\n")


def _read_csv(path: Path) -> pd.DataFrame:
    with reading(path, ValueError, KeyError):
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(NAMES, str) | {"value": float},
            keep_default_na=False,
            na_values={"value": ""},
        )
        return table.assign(**{name: table[name].str.removeprefix("'") for name in _text_columns(table)})


def _text_columns(table: pd.DataFrame) -> list[str]:
    """The names, and any that a sweep has added."""
    return [name for name in table if name in NAMES or pd.api.types.is_string_dtype(table[name].dropna())]
