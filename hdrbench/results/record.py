"""The typed content of `run.json`.

Every field that a later release added has a default, and keys that are not listed here are kept, so a
record of any released format loads whole.
"""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1


class Record(BaseModel):
    """The base of every part of a run's record."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class RequestRecord(Record):
    """The options that the run was given."""

    methods: list[str] = Field(default_factory=list)
    datasets: list[str] = Field(default_factory=list)
    metrics: list[str] = Field(default_factory=list)
    scenes: list[str] = Field(default_factory=list)
    overrides: dict[str, Any] = Field(default_factory=dict)
    protocol: str | None = None
    frames: int | None = None
    seed: int = 0


class Origin(Record):
    """One of the runs that merged results came from."""

    settings: RequestRecord
    versions: dict[str, str]
    command: str | None = None


class ProtocolRecord(Record):
    """The protocol that a dataset ran under."""

    name: str
    hash: str
    summary: str = ""
    assumptions: str = ""
    camera: dict[str, Any] | None = None
    display: dict[str, Any] = Field(default_factory=dict)
    absolute: bool = False


class SceneRecord(Record):
    """A scene's SDR input. Its size is None if it could not be rendered."""

    input: str  # its key in the store
    preview: str | None = None  # likewise
    length: int | None = None
    height: int | None = None
    width: int | None = None
    fps: float | None = None
    curve: str | None = None
    grid: tuple[int, int] | None = None
    clipped: float | None = None  # the share of its pixels
    seconds: float | None = None  # that rendering took
    notes: list[str] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)
    folder: Path | None = None  # of its run, where results were merged


class SuiteRecord(Record):
    """The suite that a dataset is a track of."""

    name: str
    version: int | str
    hash: str
    quick: bool = False  # only its quick subset was run


class DatasetRecord(Record):
    """The part of a dataset that was run."""

    protocol: ProtocolRecord
    scenes: dict[str, SceneRecord]
    notes: list[str] = Field(default_factory=list)
    root: str | None = None
    citation: str = ""
    bibtex: str = ""
    suite: SuiteRecord | None = None
    sources: dict[str, str] = Field(
        default_factory=dict
    )  # the datasets that a track draws on, with citations
    name: str | None = None  # its own, where merging or a sweep had to give it another
    swept: dict[str, Any] = Field(default_factory=dict)  # its values of the parameters of --sweep
    runs: list[Origin] = Field(default_factory=list)  # where results were merged


class MethodRecord(Record):
    """A method's card, with the parameters and weights that it ran with."""

    summary: str = ""
    citation: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)
    bibtex: str = ""
    name: str | None = None  # its own, where a sweep had to give it another
    swept: dict[str, Any] = Field(default_factory=dict)  # its values of the parameters of --sweep
    seed: int | None = None  # of its run, where results were merged
    trained_on: list[str] = Field(default_factory=list)
    trained_under: list[str] = Field(default_factory=list)  # the protocols whose cameras it was trained with
    sees_reference: bool = False
    stored: bool = True
    spread: str = "rounding"
    outputs: str | None = None  # the folder of outputs that were made elsewhere
    downloads: list[dict[str, Any]] = Field(default_factory=list)
    weights_sha256: dict[str, str] = Field(default_factory=dict)
    fingerprint: str | None = None
    from_leaderboard: bool = False  # its scores came with the package, and were not measured in this run


class MetricRecord(Record):
    """What a metric measures, and how its values are shown."""

    name: str
    version: int | str
    summary: str = ""
    citation: str = ""
    better: Literal["higher", "lower"] | None = None
    decimals: int = 4
    conditions: str = ""
    title: str = ""  # as a paper would print it, such as "PU21-PSNR"
    unit: str = ""
    precision: float = 0.0  # how far rounding alone can move a score
    bibtex: str = ""


class JobRecord(Record):
    """One method on one scene."""

    dataset: str
    scene: str
    method: str
    key: str | None = None  # this and the next three are keys in the store
    prediction: str | None = None
    preview: str | None = None
    fit: str | None = None
    failure: str | None = None
    metric_failures: dict[str, str] = Field(
        default_factory=dict
    )  # the cause for each metric that failed alone
    notes: list[str] = Field(default_factory=list)
    seconds: dict[str, float] | None = None  # by stage
    device: str | None = None
    threads: int | None = None
    folder: Path | None = None  # of its run, where results were merged


class RunRecord(Record):
    """Everything that is known about a run, apart from its scores."""

    format: int = FORMAT
    settings: RequestRecord = Field(default_factory=RequestRecord)
    versions: dict[str, str] = Field(default_factory=dict)
    platform: str = ""
    command: str | None = None  # where it was not `hdrbench run`
    methods: dict[str, MethodRecord]
    metrics: dict[str, MetricRecord]
    datasets: dict[str, DatasetRecord]
    jobs: list[JobRecord]
    reused: int = 0  # the number of jobs whose scores were already stored
