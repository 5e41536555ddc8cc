"""The typed content of `run.json`.

Every field that a later release added has a default, and keys that are not listed here are kept, so a
record of any released format loads whole.
"""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hdrbench.core.job import Task

FORMAT = 1


class Record(BaseModel):
    """The base of every part of a run's record."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class RequestRecord(Record):
    """The options that the run was given, under the names of `hdrbench.run`'s parameters."""

    methods: list[str] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)
    metrics: list[str] = Field(default_factory=list)
    scenes: list[str] = Field(default_factory=list)
    overrides: dict[str, Any] = Field(default_factory=dict)
    protocol: str | None = None
    frames: int | None = None
    seed: int = 0
    suite: str | None = None
    tracks: list[str] = Field(default_factory=list)
    quick: bool = False
    sweep: dict[str, list[Any]] = Field(default_factory=dict)


class Origin(Record):
    """One of the runs that merged results came from.

    Attributes:
        settings: Its options.
        versions: The versions of the packages that it ran with.
        command: Its command line, where that was not `hdrbench run`.
    """

    settings: RequestRecord
    versions: dict[str, str]
    command: str | None = None


class ProtocolRecord(Record):
    """The protocol that a dataset ran under: the fields of `Protocol`, with its hash and its task."""

    name: str
    hash: str
    summary: str = ""
    assumptions: str = ""
    camera: dict[str, Any] | None = None
    display: dict[str, Any] = Field(default_factory=dict)
    absolute: bool = False
    task: Task = "known-camera"


class Showing(Record):
    """How a clip was put on the display to be scored.

    Attributes:
        gain: What its frames were multiplied by to give cd/m².
        limits: The least and the most light that the display shows. None if nothing was clamped.
    """

    gain: float
    limits: tuple[float, float] | None = None


class SceneRecord(Record):
    """A scene's SDR input. Its size is None if it could not be rendered.

    Attributes:
        input: Its key in the store.
        preview: The key of its preview.
        identity: A hash of its pinned files, of how they are read, and of the protocol.
        length: The number of frames or views.
        height: The height in pixels.
        width: The width in pixels.
        fps: The frame rate.
        curve: The transfer function that methods were told.
        grid: The rows and columns, if the frames are the views of a camera grid.
        clipped: The share of its pixels that clip.
        seconds: The time that rendering took.
        shown: How its reference was shown. The gain is also the light, in cd/m², of the input's white.
        notes: What had to be assumed or repaired.
        tags: The words that its dataset's card describes it with.
        folder: The folder of its run, where results were merged.
    """

    input: str
    preview: str | None = None
    identity: str | None = None
    length: int | None = None
    height: int | None = None
    width: int | None = None
    fps: float | None = None
    curve: str | None = None
    grid: tuple[int, int] | None = None
    clipped: float | None = None
    seconds: float | None = None
    shown: Showing | None = None
    notes: list[str] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)
    folder: Path | None = None


class SuiteRecord(Record):
    """The suite that a dataset is a track of.

    Attributes:
        name: The suite's name.
        version: Its version.
        hash: A hash of its tracks' scenes and protocols.
        quick: Whether only its quick subset was run.
    """

    name: str
    version: int | str
    hash: str
    quick: bool = False


class DatasetRecord(Record):
    """The part of a dataset that was run.

    Attributes:
        protocol: The protocol that it ran under.
        scenes: Its scenes, by name.
        notes: Which part of the dataset this is, and what was left out.
        root: The folder or file that holds it.
        citation: Whom to credit.
        bibtex: The BibTeX entry that its card gives.
        files: The SHA-256 of its card, by absolute path, if the card is the user's own.
        suite: The suite, if it is a track of one.
        sources: The citation of each dataset that a track draws on.
        name: Its own name, where merging or a sweep had to give it another.
        swept: Its values of the parameters of `--sweep`.
        runs: The runs that it came from, where results were merged.
    """

    protocol: ProtocolRecord
    scenes: dict[str, SceneRecord]
    notes: list[str] = Field(default_factory=list)
    root: str | None = None
    citation: str = ""
    bibtex: str = ""
    files: dict[str, str] = Field(default_factory=dict)
    suite: SuiteRecord | None = None
    sources: dict[str, str] = Field(default_factory=dict)
    name: str | None = None
    swept: dict[str, Any] = Field(default_factory=dict)
    runs: list[Origin] = Field(default_factory=list)


class MethodRecord(Record):
    """A method's card, whose keys `MethodCard` explains, and what the method ran with.

    Attributes:
        parameters: Its card's parameters, with those that the user set.
        name: Its own name, where a sweep had to give it another.
        swept: Its values of the parameters of `--sweep`.
        seed: The seed of its run, where results were merged.
        outputs: The folder of its outputs, if they were made elsewhere.
        weights_sha256: The hash of each of its card's weights, by file name.
        files: The SHA-256 of the user's own cards, code and data that it read, by absolute path.
        fingerprint: A hash of its code, weights, parameters and card.
        live: Whether it was given as a Python object, and not by name.
        from_leaderboard: Whether its scores came with the package, and were not measured in this run.
    """

    summary: str = ""
    citation: str = ""
    bibtex: str = ""
    entry: str = ""
    trained_on: list[str] = Field(default_factory=list)
    trained_under: list[str] = Field(default_factory=list)
    sees_reference: bool = False
    stored: bool = True
    spread: str = "rounding"
    downloads: list[dict[str, Any]] = Field(default_factory=list)
    parameters: dict[str, Any] = Field(default_factory=dict)
    name: str | None = None
    swept: dict[str, Any] = Field(default_factory=dict)
    seed: int | None = None
    outputs: str | None = None
    weights_sha256: dict[str, str] = Field(default_factory=dict)
    files: dict[str, str] = Field(default_factory=dict)
    fingerprint: str | None = None
    live: bool = False
    from_leaderboard: bool = False


class MetricRecord(Record):
    """What a metric measures and how its values are shown, in the fields that `Metric` explains.

    Attributes:
        files: The SHA-256 of the user's own card, code and data that it read, by absolute path.
    """

    name: str
    version: int | str
    summary: str = ""
    citation: str = ""
    bibtex: str = ""
    better: Literal["higher", "lower"] | None = None
    decimals: int = 4
    conditions: str = ""
    title: str = ""
    unit: str = ""
    precision: float = 0.0
    files: dict[str, str] = Field(default_factory=dict)


class JobRecord(Record):
    """One method on one scene.

    Attributes:
        dataset: The dataset's name.
        scene: The scene's name.
        method: The method's label.
        key: The job's key in the store.
        prediction: The key of its output, if that is stored.
        checksum: The checksum of that output. A later run may have replaced it with another.
        preview: The key of its preview.
        fit: The key of the weights that were fitted for it.
        shown: How its output was aligned and shown.
        failure: The cause, if the whole job failed.
        metric_failures: The cause for each metric that failed alone.
        notes: What the user should know about its output.
        seconds: The method's time, by stage.
        device: The torch device that the method ran on.
        threads: The number of torch's threads that it had.
        folder: The folder of its run, where results were merged.
    """

    dataset: str
    scene: str
    method: str
    key: str | None = None
    prediction: str | None = None
    checksum: int | None = None
    preview: str | None = None
    fit: str | None = None
    shown: Showing | None = None
    failure: str | None = None
    metric_failures: dict[str, str] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)
    seconds: dict[str, float] | None = None
    device: str | None = None
    threads: int | None = None
    folder: Path | None = None


class RunRecord(Record):
    """Everything that is known about a run, apart from its scores.

    Attributes:
        format: The version of this record's layout.
        settings: The options that the run was given.
        working_directory: The folder that relative paths in the settings start from.
        versions: The versions of hdrbench, Python and the packages that compute.
        platform: The operating system and the processor.
        command: The command line, where it was not `hdrbench run`.
        methods: The methods, by label.
        metrics: The metrics, by name.
        datasets: The datasets, by name.
        jobs: One for each method and scene.
        reused: The number of jobs whose scores were already stored.
    """

    format: int = FORMAT
    settings: RequestRecord = Field(default_factory=RequestRecord)
    working_directory: str | None = None
    versions: dict[str, str] = Field(default_factory=dict)
    platform: str = ""
    command: str | None = None
    methods: dict[str, MethodRecord]
    metrics: dict[str, MetricRecord]
    datasets: dict[str, DatasetRecord]
    jobs: list[JobRecord]
    reused: int = 0
