"""From results to a paper's tables. A published number and a measured one never share a column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from hdrbench.commands.reproduce.paper import PaperTable
from hdrbench.reporting import figures
from hdrbench.reporting.columns import ARROWS, Column, column
from hdrbench.reporting.provenance import conditions
from hdrbench.reporting.stats import ALPHA, MIN_SCENES, paired_p
from hdrbench.reporting.table import LETTERS_LEGEND, Cell, Table, lettered_cell
from hdrbench.results.folder import Results


@dataclass
class Sheet:
    """One of a paper's tables, and what was done for it."""

    number: str
    card: PaperTable
    methods: dict[str, str]  # by row, as results label them
    datasets: list[str]  # those asked for
    missing: Mapping[str, str]  # why a method or a dataset could not be had
    results: Results | None = None

    @property
    def name(self) -> str:
        return f"{'Figure' if self.card.kind == 'histograms' else 'Table'} {self.number}"

    def parts(self) -> dict[str, list[str]]:
        """The measured datasets of each table to print. Only those of one protocol are pooled."""
        measured = self.results.record["datasets"] if self.results else {}
        if self.card.kind == "means":
            return {name: [name] * (name in measured) for name in (*self.card.published, *self.datasets)}
        groups: dict[str, list[str]] = {}
        for name, dataset in measured.items():
            groups.setdefault(dataset["protocol"]["hash"], []).append(name)
        parts: dict[str, list[str]] = {name: [] for name in self.card.published}
        return parts | {" + ".join(group): group for group in groups.values()}

    def rows(self, datasets: Sequence[str], metric: str) -> pd.DataFrame:
        """One metric's scores, with the datasets' scenes pooled."""
        assert self.results
        rows = self.results.scores[self.results.scores.dataset.isin(datasets)]
        rows = rows[rows.metric == metric]
        return rows.assign(scene=rows.dataset + "/" + rows.scene)

    def columns(self, datasets: Sequence[str]) -> dict[str, Column]:
        if not (self.results and datasets):
            return {}
        ranked, about = list(dict.fromkeys(self.methods.values())), self.results.run.metrics
        return {
            heading: column(metric, about[metric], self.rows(datasets, metric), ranked)
            for heading, metric in self.card.columns.items()
            if metric
        }

    def why_not(self, part: str, datasets: Sequence[str], method: str, metric: str) -> str:
        if not metric:
            return "this metric has no public model"
        if not datasets:
            absent = [
                self.missing[name]
                for name in self.datasets
                if name in self.missing and name in part.split(" + ")
            ]
            return absent[0] if absent else "these data were not among those run"
        assert self.results
        failed = (
            job for job in self.results.failures if job["method"] == method and job["dataset"] in datasets
        )
        cause = next((f"{method} failed on {job['scene']}: {job['failure']}" for job in failed), "")
        return cause or self.missing.get(method) or f"{metric} is undefined for these data"


def tables(sheet: Sheet, provenance: str) -> Iterator[Table]:
    for part, datasets in sheet.parts().items() if sheet.card.kind != "histograms" else ():
        yield _table(sheet, part, datasets, provenance)


def _table(sheet: Sheet, part: str, datasets: list[str], provenance: str) -> Table:
    published, measured = sheet.card.published.get(part, {}), sheet.columns(datasets)
    asked = bool(datasets) or any(name in sheet.datasets for name in part.split(" + "))
    rows = sheet.methods if asked else {row: sheet.methods[row] for row in published}
    cards = sheet.results.record["methods"] if sheet.results else {}
    seen = {m for m in rows.values() if set(datasets) & set(cards.get(m, {}).get("trained_on", ()))}
    columns = {"method": [Cell(row) for row in rows]}
    if asked:
        columns["ours"] = [Cell(method + " †" * (method in seen)) for method in rows.values()]
    reasons: dict[str, int] = {}

    def own(heading: str, method: str) -> Cell:
        if heading in measured and method in measured[heading].standings:
            return lettered_cell(measured[heading], method)
        reason = sheet.why_not(part, datasets, method, sheet.card.columns[heading])
        return Cell(f"n/a ({reasons.setdefault(reason, len(reasons) + 1)})")

    for place, heading in enumerate(sheet.card.columns):
        if published:
            columns[f"{heading}, published"] = [
                Cell(published[r].split()[place] if r in published else "–") for r in rows
            ]
        if asked:
            arrow = ARROWS[measured[heading].about.better] if heading in measured else ""
            columns[f"{heading}{arrow}, measured"] = [own(heading, method) for method in rows.values()]

    title = f"{sheet.name}, {part}: {sheet.card.title}"
    caption = f"{title}." + " Published numbers are the paper's, under its own conditions." * bool(published)
    notes = [f"({number}) Not measured: {reason.rstrip('.')}." for reason, number in reasons.items()]
    notes += ["† Trained or tuned on these data."] * bool(seen) + list(sheet.card.notes) * bool(published)
    if sheet.results and datasets:
        about = [sheet.results.record["datasets"][name] for name in datasets]
        protocol, count = about[0]["protocol"], sum(len(dataset["scenes"]) for dataset in about)
        caption += f" Measured on {count} scene(s), protocol {protocol['name']} ({protocol['hash']}). "
        metrics = [found.metric for found in measured.values()]
        caption += f"{LETTERS_LEGEND} {conditions(sheet.results.run, datasets[0], metrics)} {provenance}"
        notes += [
            protocol["assumptions"],
            *dict.fromkeys(note for dataset in about for note in dataset["notes"]),
        ]
        notes += [note for found in measured.values() for note in found.notes]
        notes += [
            f"{found.test}." for found in measured.values() if found.test and sheet.card.kind == "pooled"
        ]
    return Table(title, caption, columns, list(filter(None, notes)))


def draw(sheet: Sheet, folder: Path) -> list[str]:
    """Gives the names of the files."""
    labels, names = {m: row if row == m else f"{row} ({m})" for row, m in sheet.methods.items()}, []
    for place, (part, datasets) in enumerate([pair for pair in sheet.parts().items() if pair[1]], 1):
        assert sheet.results
        path = folder / f"figure-{sheet.name.lower().replace(' ', '-').removeprefix('figure-')}-{place}.pdf"
        path.unlink(missing_ok=True)
        if sheet.card.kind == "pooled":
            columns = [replace(found, metric=heading) for heading, found in sheet.columns(datasets).items()]
            figures.ranking(path, f"{sheet.name}, {part}: measured", columns, labels)
        elif sheet.card.kind == "histograms":
            figures.histograms(path, sheet.results, datasets, labels)
        names += [path.name] * path.exists()
    return names


def conclusions(sheets: Sequence[Sheet]) -> Iterator[Table]:
    rows = []
    for sheet in sheets:
        for claim in sheet.card.claims:
            for part, datasets in sheet.parts().items():
                if datasets and {claim.better, claim.worse} <= sheet.methods.keys():
                    found, pair = (
                        sheet.columns(datasets)[claim.metric],
                        [sheet.methods[r] for r in (claim.better, claim.worse)],
                    )
                    rows.append(
                        (
                            f"{sheet.name}: {claim.says}",
                            part,
                            claim.metric,
                            *_verdict(found, pair),
                        )
                    )
    if rows:
        headings = "the paper's conclusion", "dataset", "metric", "lead", "p", "here"
        caption = (
            "The paper's conclusions. The lead is that of the side it favours. p is from a two-sided paired "
            f"t-test over scenes, with no correction; a verdict needs p < {ALPHA}."
        )
        yield Table(
            "The paper's conclusions",
            caption,
            {h: [Cell(row[i]) for row in rows] for i, h in enumerate(headings)},
        )


def _verdict(found: Column, pair: list[str]) -> tuple[str, str, str]:
    values = found.values
    if not set(pair) <= set(values):
        return "–", "–", "not measured"
    leads = (values[pair[0]] - values[pair[1]]).to_numpy() * (-1 if found.about.better == "lower" else 1)
    if len(leads := leads[np.isfinite(leads)]) < MIN_SCENES:
        return found.number(leads.mean() if len(leads) else np.nan), "–", "too few scenes"
    p = paired_p(leads, found.rounding)
    verdict = "undecided" if p >= ALPHA else "holds" if leads.mean() > 0 else "reversed"
    return f"{leads.mean():+.{found.about.decimals}f}", f"{p:.2g}", verdict
