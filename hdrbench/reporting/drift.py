"""`check`: a run's scores against a committed baseline."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError
from hdrbench.reporting.baseline import Baseline
from hdrbench.reporting.columns import NO_VALUE
from hdrbench.reporting.markdown import bullets, markdown
from hdrbench.reporting.notes import failure_lines
from hdrbench.reporting.table import Cell, Table
from hdrbench.results.folder import NAMES, Results

MOST_ROWS_SHOWN = 30
NUMBERS = ["baseline", "value", "change", "tolerance"]


class Status(StrEnum):
    """What became of one score. Only OK and NEW pass."""

    OK = "ok"
    NEW = "new"
    DRIFTED = "drifted"
    MISSING = "missing"
    FAILED = "failed"
    PROTOCOL = "protocol"


IN_WORDS = {
    Status.OK: "within tolerance",
    Status.NEW: "not in the baseline",
    Status.PROTOCOL: "under a changed protocol",
}


@dataclass(frozen=True)
class Verdict:
    """The outcome of `check`.

    Attributes:
        rows: One for each score of the run or the baseline, with its dataset, scene, method, metric,
            baseline, value, change, tolerance and status: ok, new, drifted, missing, failed or protocol.
        differences: The versions and settings that are not the baseline's.
        failures: The run's failed jobs and metrics, with their causes.
    """

    rows: pd.DataFrame
    differences: list[str]
    failures: list[str] = field(default_factory=list)

    @property
    def faults(self) -> pd.DataFrame:
        """The rows that do not pass."""
        return self.rows[~self.rows.status.isin([Status.OK, Status.NEW])]

    @property
    def passed(self) -> bool:
        """Whether nothing failed, and every score of the baseline is there and within its tolerance."""
        return self.faults.empty and not self.failures

    def markdown(self) -> str:
        """Write the verdict for people, with the scores that moved most for their tolerance."""
        counts = self.rows.status.value_counts().items()
        caption = (
            f"Scores: {', '.join(f'{count} {IN_WORDS.get(status, status)}' for status, count in counts)}."
        )
        if self.passed:
            page = f"## No drift\n\n{caption}\n"
        else:
            excess = (self.faults.change.abs() / self.faults.tolerance).fillna(math.inf)
            worst = self.faults.loc[
                excess.sort_values(ascending=False, kind="stable").index[:MOST_ROWS_SHOWN]
            ]
            if len(worst) < len(self.faults):
                caption += f" The {len(worst)} worst are shown."
            columns = {name: [Cell(_shown(value)) for value in worst[name]] for name in worst}
            page = markdown(
                Table("Failed jobs" if self.failures else "Drift", caption, columns, self.failures)
            )
        if self.differences:
            page += f"\nWhat differs from the baseline:\n\n{bullets(self.differences)}\n"
        return page

    def junit(self) -> str:
        """Write the verdict as JUnit XML, with a test case for each score that was judged."""
        rows = self.rows[self.rows.status != Status.NEW]
        totals = {"name": "hdrbench", "tests": str(len(rows)), "failures": str(len(self.faults))}
        suite = ElementTree.Element("testsuite", totals)
        for row in rows.to_dict("records"):
            dataset, scene, method, metric = (_printable(row[name]) for name in NAMES)
            names = {"classname": f"{dataset}.{method}", "name": f"{scene}: {metric}"}
            case = ElementTree.SubElement(suite, "testcase", names)
            if row["status"] != Status.OK:
                facts = ", ".join(f"{key} {_shown(row[key])}" for key in NUMBERS)
                ElementTree.SubElement(case, "failure", message=f"{row['status']}: {facts}")
        lines = map(_printable, [*self.failures, *self.differences])
        ElementTree.SubElement(suite, "system-out").text = "\n".join(lines)
        return ElementTree.tostring(suite, "utf-8", xml_declaration=True).decode() + "\n"


def check(run: str | PathLike[str], baseline: str | PathLike[str], *, update: bool = False) -> Verdict:
    """Compare a run's scores with a baseline, and write `check.md` and `check.xml` into the run's folder.

    Args:
        run: The run's folder.
        baseline: The JSON file of the scores that it should have.
        update: Whether to write the baseline from this run first. Tolerances in the old file are kept.

    Returns:
        The verdict, with `passed`, `rows`, `differences` and `failures`.

    Raises:
        InputError: If the baseline is missing or has no scores, or if a run with failures is to become one.

    Example:
        >>> import hdrbench
        >>> _ = hdrbench.run("boost", "demo", "pu21_psnr", scenes="window", frames=1, out="fresh", jobs=1)
        >>> _ = hdrbench.check("fresh", "baseline.json", update=True)
        >>> hdrbench.check("fresh", "baseline.json").passed
        True
    """
    results, path = Results.load(run), Path(baseline).expanduser()
    current, failures = Baseline.of(results), failure_lines(results)
    failed = set(results.scores[results.scores.status == "failed"][NAMES].itertuples(index=False, name=None))
    if update:
        if failures or failed:
            raise InputError(f"{run}: has failed jobs, so it cannot be a baseline")
        if current.is_empty:
            raise InputError(f"{run}: has no scores, so it cannot be a baseline")
        _update(path, current)
    elif not path.exists():
        raise InputError(f"{path}: no such file. --update writes it.")
    expected = Baseline.load(path)
    if expected.is_empty:
        raise InputError(f"{path}: has no scores, so nothing can be checked. --update writes it anew.")
    verdict = Verdict(_rows(expected, current, failed), _differences(expected, current), failures)
    write_texts(results.folder, {"check.md": verdict.markdown(), "check.xml": verdict.junit()})
    return verdict


def _update(path: Path, current: Baseline) -> None:
    edited = Baseline.load(path).tolerances if path.exists() else {}
    tolerances = {metric: edited.get(metric, default) for metric, default in current.tolerances.items()}
    write_texts(path.parent, {path.name: current.model_copy(update={"tolerances": tolerances}).text()})


def _rows(old: Baseline, new: Baseline, failed: set[tuple[str, str, str, str]]) -> pd.DataFrame:
    before, after, rows = old.values, new.values, []
    for names in dict.fromkeys([*before, *after, *sorted(failed)]):
        dataset, _, method, metric = names
        was, now = before.get(names, math.nan), after.get(names, math.nan)
        tolerance = (old if metric in old.tolerances else new).tolerance(method, metric)
        if names in failed:
            status = Status.FAILED
        elif names not in before:
            status = Status.NEW
        elif names not in after:
            status = Status.MISSING
        elif old.protocols.get(dataset) != new.protocols[dataset]:
            status = Status.PROTOCOL
        else:
            status = Status.OK if _agree(was, now, tolerance) else Status.DRIFTED
        rows.append((*names, was, now, now - was, tolerance, status.value))
    return pd.DataFrame(rows, columns=[*NAMES, *NUMBERS, "status"])


def _agree(was: float, now: float, tolerance: float) -> bool:
    """Two undefined scores agree, and so do two equal infinities."""
    return (math.isnan(was) and math.isnan(now)) or math.isclose(was, now, rel_tol=0, abs_tol=tolerance)


def _differences(old: Baseline, new: Baseline) -> list[str]:
    return [
        f"{key}: {old.facts.get(key)} → {new.facts.get(key)}"
        for key in old.facts | new.facts
        if old.facts.get(key) != new.facts.get(key)
    ]


def _printable(text: str) -> str:
    """XML cannot hold control characters."""
    return text if text.isprintable() else repr(text)


def _shown(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return NO_VALUE if math.isnan(value) else f"{value:.7g}"
