"""`diagnose`: where a method fails, by kind of pixel and in its worst crops."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path

import pandas as pd
from pydantic import Field, PositiveInt

from hdrbench.commands.diagnosis import presenting
from hdrbench.commands.diagnosis.survey import Survey
from hdrbench.commands.pictures.scene import Run, Scene, dataset_names, how_to_get_pictures, load, sources
from hdrbench.commands.pictures.sheet import rendered
from hdrbench.commands.report import file_stems
from hdrbench.core.atomic import replacing, write_texts
from hdrbench.core.errors import InputError
from hdrbench.core.folders import claim_folder
from hdrbench.core.progress import say
from hdrbench.core.settings import Settings
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.markdown import markdown
from hdrbench.reporting.summary import require_method
from hdrbench.reporting.table import Table
from hdrbench.results.folder import Results, as_csv

MARKER = ".hdrbench-diagnosis"  # it lists the figures, so that the next diagnosis removes only those
MOST_CROPS = 24
PNG_DPI = 200
CROP_COLUMNS = ["dataset", "scene", "frame", "x", "y", "width", "height", "stops", "method", "error"]


class _Options(Settings):
    max_frames: PositiveInt
    crops: int = Field(ge=0, le=MOST_CROPS)


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Where a method fails. Printing it, or showing it in a notebook, gives a table for each dataset.

    Attributes:
        folder: The folder with its files.
        errors: The rows of `errors.csv`: one for each dataset, group of pixels and method.
        crops: The rows of `crops.csv`: one for each of the worst crops and each method.
        tables: The tables, as cells of text.
    """

    folder: Path
    errors: pd.DataFrame
    crops: pd.DataFrame
    tables: Sequence[Table]

    def text(self, width: float = math.inf) -> str:
        """Write the tables as Markdown.

        Args:
            width: The most characters in a line.

        Returns:
            The text.
        """
        return "\n".join(markdown(table, width=width) for table in self.tables)

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.text()


def diagnose(
    runs: Run | Sequence[Run],
    method: str,
    *,
    dataset: str | None = None,
    versus: str = DEFAULT_VERSUS,
    max_frames: int = 8,
    crops: int = 6,
    out: str | PathLike[str] | None = None,
) -> Diagnosis:
    """Find where a method fails, as `hdrbench diagnose` does.

    Its error is given by stops above white, by the size of the clipped area, in shadows, and in colour
    against luminance. It is measured on the run's stored outputs, as the metrics saw them.

    Args:
        runs: A run's folder or its `Results`, or a list of them.
        method: The method's name in the results.
        dataset: One dataset, or one track of a suite. By default, each in turn.
        versus: The method that is set beside it, for scale.
        max_frames: The most frames or views to measure in a scene. They are evenly spaced.
        crops: How many of the worst crops to show for each dataset.
        out: The folder for the tables and figures. By default `diagnosis/METHOD`, in the first run's folder.

    Returns:
        The errors and the worst crops, as data frames.

    Raises:
        InputError: If a name is unknown, an output was not kept, or no scene has a reference.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("oracle", "demo", "pu21_psnr", scenes="window", frames=1, out="mine", jobs=1)
        >>> errors = hdrbench.diagnose("mine", "oracle", crops=0).errors
        >>> errors[errors.group == "clipped"].set_index("method").error.idxmax()
        'linear'
    """
    options = _Options.parse({"max_frames": max_frames, "crops": crops}, "diagnose")
    results, methods = load(runs), list(dict.fromkeys([method, versus]))
    for name in methods:
        require_method(name, results.run.methods)
        if results.run.methods[name].from_leaderboard and all(j.method != name for j in results.run.jobs):
            raise InputError(how_to_get_pictures([name]))
    usable = [_usable_scenes(results, name, methods) for name in dataset_names(results, dataset)]
    if not any(usable):
        raise InputError(f"no scene has both a reference and an output of {' and of '.join(methods)}")
    stems = dict(zip(results.run.methods, file_stems(list(results.run.methods)), strict=True))
    folder = Path(out).expanduser() if out else results.folder / "diagnosis" / stems[method]
    claim_folder(folder, lambda path: (path / MARKER).exists(), sources(results))

    surveys = [Survey.of(scenes, methods, options.max_frames, options.crops) for scenes in usable if scenes]
    tables = [presenting.table(survey) for survey in surveys]
    for survey, table in zip(surveys, tables, strict=True):
        table.notes += _left_out(results, survey.dataset, methods)
    errors = pd.concat([survey.errors for survey in surveys], ignore_index=True)
    diagnosis = Diagnosis(folder, errors, _crop_table(surveys), tables)
    try:
        _write(diagnosis, _figures(surveys))
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error})") from error
    say(f"The tables and figures are in {folder}.")
    return diagnosis


def _obstacle(scene: Scene, methods: Sequence[str]) -> str | None:
    """Why a scene cannot be measured. It is then left out for both methods, so that they compare."""
    for method in methods:
        if method not in scene.jobs:
            return f"{method} was not run"
        if scene.jobs[method].failure:
            return f"{method} failed"
    return None if scene.has_reference else "there is no reference"


def _usable_scenes(results: Results, dataset: str, methods: Sequence[str]) -> list[Scene]:
    scenes = [Scene(results, dataset, name) for name in results.run.datasets[dataset].scenes]
    usable = [scene for scene in scenes if not _obstacle(scene, methods)]
    if scenes and not usable:
        say(f"{dataset} is left out, since {_obstacle(scenes[0], methods)}.")
    return usable


def _left_out(results: Results, dataset: str, methods: Sequence[str]) -> list[str]:
    names = defaultdict(list)
    for name in results.run.datasets[dataset].scenes:
        if obstacle := _obstacle(Scene(results, dataset, name), methods):
            names[obstacle].append(name)
    return [f"Left out, since {obstacle}: {', '.join(scenes)}." for obstacle, scenes in names.items()]


def _crop_table(surveys: Sequence[Survey]) -> pd.DataFrame:
    rows = [
        (survey.dataset, place.scene, place.frame, *place.crop, place.stops, method, error)
        for survey in surveys
        for place in survey.crops
        for method, error in place.errors.items()
    ]
    return pd.DataFrame(rows, columns=CROP_COLUMNS)


def _figures(surveys: Sequence[Survey]) -> dict[str, bytes]:
    """The content of each file, by name."""
    files = {}
    for stem, survey in zip(file_stems([survey.dataset for survey in surveys]), surveys, strict=True):
        drawn = {f"errors-{stem}": presenting.charts(survey)}
        if survey.crops:
            drawn[f"crops-{stem}"] = presenting.crop_sheet(survey)
        for (name, figure), kind in product(drawn.items(), ("pdf", "png")):
            files[f"{name}.{kind}"] = rendered(figure, kind, PNG_DPI)
    return files


def _write(diagnosis: Diagnosis, figures: Mapping[str, bytes]) -> None:
    folder, marker = diagnosis.folder, diagnosis.folder / MARKER
    earlier = marker.read_text("utf-8", "replace").split() if marker.exists() else []
    texts = {
        MARKER: "\n".join(figures),
        "errors.csv": as_csv(diagnosis.errors, ["dataset", "method"]),
        "crops.csv": as_csv(diagnosis.crops, ["dataset", "scene", "method"]),
        "table.md": diagnosis.text(),
    }
    write_texts(folder, texts)
    for name, content in figures.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    for path in folder.iterdir():
        if path.name in earlier and path.name not in figures:
            path.unlink()
