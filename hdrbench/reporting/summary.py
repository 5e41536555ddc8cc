"""What a dataset's scores come to. Every table, figure and page is made from these summaries."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from hdrbench.core.errors import unknown
from hdrbench.reporting import provenance
from hdrbench.reporting.columns import DEFAULT_VERSUS, Column, Gap, column
from hdrbench.reporting.notes import run_notes
from hdrbench.reporting.stats import MIN_SCENES, POWER
from hdrbench.results.folder import Results
from hdrbench.results.record import DatasetRecord, ProtocolRecord, RunRecord


class Mark(StrEnum):
    """A caution that follows a method's name. The value is what tables show."""

    TRAINED = "†"
    SAME_CAMERA = "‡"
    STORED = "(stored)"

    @property
    def meaning(self) -> str:
        """The sentence that explains the mark."""
        return {
            Mark.TRAINED: "Trained or tuned on this dataset.",
            Mark.SAME_CAMERA: "Trained on inputs from this protocol's family of cameras.",
            Mark.STORED: "Scores that come with hdrbench, and were not measured in this run.",
        }[self]


@dataclass(frozen=True)
class Row:
    """A method in one dataset's tables.

    Attributes:
        name: Its name in the results.
        marks: The cautions that apply to it here.
        ranked: Whether it competes. It does not if it sees the reference, or has no mean at all.
        sees_reference: Whether it is given the reference, as a ceiling is.
        failed: Whether it failed in every column. `Column.gaps` has the failures of single columns.
        seconds: Its time for a frame, with any training on the clip. None if it was not timed.
    """

    name: str
    marks: tuple[Mark, ...]
    ranked: bool
    sees_reference: bool
    failed: bool
    seconds: float | None

    @property
    def label(self) -> str:
        """Its name with its marks."""
        return " ".join([self.name, *self.marks])


@dataclass(frozen=True)
class Summary:
    """The results of one dataset, or of one track of a suite.

    Attributes:
        name: The dataset's name in the results.
        dataset: Its record, with its scenes, protocol and suite.
        title: Its name, number of scenes, protocol and seed.
        provenance: The protocol in words, the metrics' versions and the command that made the numbers.
        versus: The baseline, from which differences are taken.
        rows: Each method by name: the ranked ones, best first by the leading column, then the others.
        columns: Each metric that has something to show, in the run's order.
        notes: What a reader must know, with the meaning of each mark and the cause of each failure.
    """

    name: str
    dataset: DatasetRecord
    title: str
    provenance: str
    versus: str
    rows: dict[str, Row]
    columns: list[Column]
    notes: list[str]

    @property
    def leading(self) -> Column | None:
        """The column that orders the rows: the first that has a direction and a mean."""
        return _leading(self.columns)

    @property
    def labels(self) -> dict[str, str]:
        """Each method's name with its marks, in the order of the rows."""
        return {name: row.label for name, row in self.rows.items()}

    @property
    def sensitivity(self) -> str:
        """The smallest difference that the leading column can detect, in words. Empty without tests."""
        lead = self.leading
        if lead is None or lead.comparison is None or lead.comparison.detectable is None:
            return ""
        detectable, pairs = lead.comparison.detectable, len(lead.comparison.pairs)
        unit = f" {lead.about.unit}" if lead.about.unit else ""
        text = f"Smallest detectable difference in {lead.metric}: {lead.number(detectable.single)}{unit}"
        if pairs > 1:
            text += f" in one test, and {lead.number(detectable.corrected)}{unit} corrected for {pairs} pairs"
        return (
            f"{text} ({POWER:.0%} power; {lead.count} scenes, over which two methods' difference has a "
            f"standard deviation of {lead.number(detectable.spread)}{unit})."
        )

    def tagged(self, of_column: Column) -> dict[str, pd.DataFrame]:
        """Split a column's scores by the scenes' tags.

        Args:
            of_column: One of this summary's columns.

        Returns:
            For each tag, in alphabetical order, the scores of its scenes, as scenes by methods.
        """
        scenes = defaultdict(list)
        for scene in of_column.values.index:
            for tag in self.dataset.scenes[scene].tags:
                scenes[tag].append(scene)
        return {tag: of_column.values.loc[scenes[tag]] for tag in sorted(scenes)}


def summaries(
    results: Results, versus: str = DEFAULT_VERSUS, among: Collection[str] | None = None
) -> list[Summary]:
    """Summarise each dataset of some results.

    Args:
        results: One run, or merged ones.
        versus: The baseline, from which differences are taken.
        among: The only methods that compete for ranks. By default, all do.

    Returns:
        A summary of each dataset, in the run's order.

    Raises:
        InputError: If the results have no method `versus`.
    """
    require_method(versus, [*results.run.methods, DEFAULT_VERSUS])
    return [_summary(results, name, versus, among) for name in results.run.datasets]


def require_method(name: str, methods: Collection[str]) -> None:
    """Refuse a name that is not one of a table's methods.

    Args:
        name: What the user typed.
        methods: The methods' names, as the results have them.

    Raises:
        InputError: If it is not among them. The message lists them.
    """
    if name not in methods:
        raise unknown("method in these results", name, set(methods))


def explain_marks(rows: Iterable[Row]) -> list[str]:
    """Explain the marks that some methods carry.

    Args:
        rows: The methods of a table.

    Returns:
        Each mark that occurs, followed by its meaning.
    """
    used = {mark for row in rows for mark in row.marks}
    return [f"{mark} {mark.meaning}" for mark in Mark if mark in used]


def _summary(results: Results, name: str, versus: str, among: Collection[str] | None) -> Summary:
    run, scores = results.run, results.scores[results.scores.dataset == name]
    present = set(scores.method)
    methods = [method for method in run.methods if method in present]
    rivals = [m for m in methods if not run.methods[m].sees_reference and (among is None or m in among)]

    of_metric = dict(iter(scores.groupby("metric")))
    measured = [
        column(metric, about, of_metric[metric], rivals, versus)
        for metric, about in run.metrics.items()
        if metric in of_metric
    ]
    columns = [found for found in measured if found.standings or _has_own_failure(found, measured)]
    rows = _rows(results, name, methods, rivals, columns)

    notes = [*explain_marks(rows.values()), *run_notes(results, name, methods)]
    notes += _column_notes(run.datasets[name], columns)
    shown = [found.metric for found in columns]
    if undefined := [found.metric for found in measured if found.metric not in shown]:
        notes.append(f"Undefined for every scene here: {', '.join(undefined)}.")
    notes += _partial_notes(scores, _leading(columns), versus)
    notes += _statistics_notes(len(run.datasets[name].scenes), rows, versus)

    made_by = provenance.made_by(provenance.origins(run, name))
    conditions = provenance.conditions(run, name, shown)
    title = _title(results, name)
    return Summary(name, run.datasets[name], title, f"{conditions} {made_by}", versus, rows, columns, notes)


def _has_own_failure(empty: Column, columns: Sequence[Column]) -> bool:
    """Whether a column with no mean is worth showing: a failure that other columns also show is not."""
    has_means = [found for found in columns if found.standings]
    return any(
        not has_means or any(method in found.standings for found in has_means) for method in empty.gaps
    )


def _leading(columns: Sequence[Column]) -> Column | None:
    return next((found for found in columns if found.sign and found.standings), None)


def _rows(
    results: Results, name: str, methods: Sequence[str], rivals: Sequence[str], columns: Sequence[Column]
) -> dict[str, Row]:
    ranked = [method for method in rivals if any(method in found.standings for found in columns)]
    if lead := _leading(columns):
        merit = {method: lead.sign * standing.mean for method, standing in lead.standings.items()}
        ranked.sort(key=lambda method: merit.get(method, -math.inf), reverse=True)
    seconds = _seconds(results, name)
    rows = {}
    for method in dict.fromkeys([*ranked, *methods]):
        gaps = [found.gaps.get(method) for found in columns]
        rows[method] = Row(
            name=method,
            marks=_marks(results.run, name, method),
            ranked=method in ranked,
            sees_reference=results.run.methods[method].sees_reference,
            failed=Gap.FAILED in gaps and not any(method in found.standings for found in columns),
            seconds=seconds.get(method),
        )
    return rows


def _marks(run: RunRecord, name: str, method: str) -> tuple[Mark, ...]:
    dataset, card = run.datasets[name], run.methods[method]
    applies = {
        Mark.TRAINED: not {dataset.name or name, *dataset.sources}.isdisjoint(card.trained_on),
        Mark.SAME_CAMERA: _camera_family(dataset.protocol) in card.trained_under,
        # In merged runs, a method can be stored for one dataset and measured for another.
        Mark.STORED: card.from_leaderboard
        and (name, method) not in {(j.dataset, j.method) for j in run.jobs},
    }
    return tuple(mark for mark in Mark if applies[mark])


def _camera_family(protocol: ProtocolRecord) -> str:
    """The built-in protocol whose cameras this one uses. Overrides follow a protocol's name in brackets."""
    if protocol.camera and protocol.camera.get("tone"):  # only the wild cameras have a tone curve
        return "wild"
    return protocol.name.partition("(")[0]


def _title(results: Results, name: str) -> str:
    dataset = results.run.datasets[name]
    count, protocol = len(dataset.scenes), dataset.protocol
    scenes = "1 scene" if count == 1 else f"{count} scenes"
    seeds = dict.fromkeys(str(origin.settings.seed) for origin in provenance.origins(results.run, name))
    return f"{name}: {scenes}, protocol {protocol.name} ({protocol.hash}), seed {', '.join(seeds)}"


def _column_notes(dataset: DatasetRecord, columns: Sequence[Column]) -> Iterator[str]:
    for found in columns:
        if found.about.conditions:
            stated = found.about.conditions.replace("{ppd}", provenance.pixels_per_degree(dataset.protocol))
            yield f"{found.metric}: {stated}."
        yield from found.notes


def _partial_notes(scores: pd.DataFrame, lead: Column | None, versus: str) -> Iterator[str]:
    """A method that was run on only some scenes is compared with the baseline on those."""
    if lead is None:
        return
    for method in (name for name, gap in lead.gaps.items() if gap is Gap.PARTIAL):
        own = scores[(scores.metric == lead.metric) & (scores.method == method)].set_index("scene").value
        own = own[own.index.isin(lead.values.index)].dropna()
        note = f"{method} was scored on {len(own)} of {lead.count} scenes, so it is not ranked."
        if len(own) and versus in lead.values:
            mean, baseline = lead.number(own.mean()), lead.number(lead.values[versus][own.index].mean())
            note += f" On those its {lead.metric} is {mean}, and that of {versus} is {baseline}."
        yield note


def _statistics_notes(scenes: int, rows: dict[str, Row], versus: str) -> Iterator[str]:
    if scenes < MIN_SCENES:
        yield f"Too few scenes for statistics: {scenes}, where {MIN_SCENES} are needed."
    elif sum(row.ranked for row in rows.values()) < 2:
        yield "No statistics: they need two ranked methods."
    if versus not in rows:
        yield f"{versus} was not run on this dataset, so there are no differences from it."


def _seconds(results: Results, name: str) -> dict[str, float]:
    """Each timed method's seconds for a frame."""
    scenes = results.run.datasets[name].scenes
    seconds: dict[str, float] = defaultdict(float)
    frames: dict[str, int] = defaultdict(int)
    for job in results.run.jobs:
        if job.dataset == name and job.seconds and (length := scenes[job.scene].length):
            seconds[job.method] += sum(job.seconds.values())
            frames[job.method] += length
    return {method: seconds[method] / frames[method] for method in seconds}
