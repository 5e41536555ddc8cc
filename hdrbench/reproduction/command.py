"""Planning and running a paper's tables, which share one store."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from hdrbench import __version__
from hdrbench.cards import DatasetCard
from hdrbench.datasets.lookup import find_dataset
from hdrbench.errors import InputError, JobsFailed, unknown
from hdrbench.estimates import estimate
from hdrbench.methods.lookup import find_methods
from hdrbench.metrics import Metric
from hdrbench.plan import Trial
from hdrbench.progress import say
from hdrbench.reporting import text
from hdrbench.reporting.merging import merge
from hdrbench.reporting.page import write_page
from hdrbench.reporting.summary import describe_failure
from hdrbench.reproduction import typesetting
from hdrbench.reproduction.paper import Paper, find_paper
from hdrbench.reproduction.typesetting import Sheet
from hdrbench.request import Request, resolve
from hdrbench.results import NAMES, Results
from hdrbench.runner import Work, claim
from hdrbench.settings import Names, listed
from hdrbench.store import Store, write_texts


def reproduce(
    paper: str | PathLike[str],
    tables: int | str | Iterable[int | str] = (),
    datasets: Names = (),
    *,
    practical: bool = False,
    plan: bool = False,
    out: str | PathLike[str] | None = None,
    show: Callable[[str], None] = lambda page: None,
    **options: Any,
) -> pd.DataFrame:
    """Do what `hdrbench reproduce` does, and return the measured scores. `show` is given what it prints.

    `options` are `run`'s protocol, frames, overrides, seed, device, jobs, backend and keep_predictions.
    """
    name, card = find_paper(fspath(paper))
    base = Request.parse({key: value for key, value in options.items() if value is not None}, "reproduce")
    numbers = list(map(str, [tables] if isinstance(tables, int | str) else tables))
    for number in set(numbers) - card.tables.keys():
        raise unknown("table", number, card.tables)
    chosen = {number: table for number, table in card.tables.items() if number in numbers or not numbers}
    roles = _roles(card, listed(datasets), practical, base.protocol)
    roles = {role: specs for role, specs in roles.items() if any(t.data == role for t in chosen.values())}
    folder = Path(out or Path("runs") / name).expanduser()

    missing: dict[str, str] = {}
    found = {spec: _dataset(spec, base, missing) for specs in roles.values() for spec in specs}
    rows = {number: card.methods(table, practical) for number, table in chosen.items()}
    specs = list(dict.fromkeys(spec for methods in rows.values() for spec in methods.values()))
    own = {key: value for key, value in base.overrides.items() if key.partition(".")[0] in specs}
    methods = dict(zip(specs, find_methods(specs, own), strict=True))
    for method in methods.values():
        try:
            if any(found.values()) and not plan:
                method.fetch()
            method.data_files()
        except InputError as error:
            missing[method.label] = " ".join(str(error).split())

    # The plan has the paths. Tables are passed on, so they only name what was lacking.
    lacking = {name: f"the files of {name} were not at hand" for name in missing}
    sheets, requests = [], []
    for number, table in chosen.items():
        labels = {row: methods[spec].label for row, spec in rows[number].items()}
        asked = [found[spec] or Path(spec).stem for spec in roles[table.data]]
        if not asked:
            for reasons in (missing, lacking):
                reasons.update(dict.fromkeys(table.published, card.data[table.data].unpublished))
        sheets.append(Sheet(number, table, labels, asked or list(table.published), lacking))
        ready = [spec for spec in rows[number].values() if methods[spec].label not in missing]
        overrides = {k: v for k, v in base.overrides.items() if k not in own or k.partition(".")[0] in ready}
        metrics = list(filter(None, table.columns.values())) or ["pu21_psnr"]
        for protocol in dict.fromkeys(roles[table.data].values()):
            if here := [
                spec for spec, wanted in roles[table.data].items() if wanted == protocol and found[spec]
            ]:
                changes = {"methods": ready, "datasets": here, "metrics": metrics, "overrides": overrides}
                request = base.model_copy(update=changes | {"protocol": protocol or None})
                requests.append((sheets[-1], request, resolve(request)))

    for _, _, parts in requests:
        claim(folder, parts)
    store = Store.claim(folder.absolute())
    with store.held():
        works = [(sheet, Work.of(request, parts, store)) for sheet, request, parts in requests]
        (show if plan else say)(_plan(name, sheets, [work for _, work in works], missing, store))
        if plan:
            return pd.DataFrame(columns=[*NAMES, "value", "status"])
        command = _command(fspath(paper), numbers, listed(datasets), practical, base)
        done = [(sheet, _stamped(work.do(folder), command)) for sheet, work in works]
        for sheet in sheets:
            own_runs = [results for other, results in done if other is sheet]
            sheet.results = merge(own_runs) if own_runs else None
        page, scores = _write(card, sheets, [results for _, results in done], folder, command)
    show(page)
    say(f"The tables are in {folder / 'tables.md'} and tables.tex.")
    if failures := {describe_failure(job) for _, results in done for job in results.failures}:
        raise JobsFailed("\n".join(sorted(failures)))
    return scores


def _roles(
    card: Paper, given: Sequence[str], practical: bool, protocol: str | None
) -> dict[str, dict[str, str]]:
    """The datasets of each role, with the protocol of each."""
    stated: dict[str, list[str]] = {role: [] for role in card.data}
    for spec in given:
        role, _, rest = spec.partition("=")
        stated[role if role in stated and rest else next(iter(stated))].append(
            rest if role in stated and rest else spec
        )
    return {
        role: {
            spec: protocol or data.practical.get(spec, data.protocol)
            for spec in stated[role] or (data.practical if practical else data.paper)
        }
        for role, data in card.data.items()
    }


def _dataset(spec: str, request: Request, missing: dict[str, str]) -> str | None:
    """Its name, if it is here. Only the absence of one of our own is no error."""
    try:
        return find_dataset(spec, None, [], request.frames).name
    except InputError as error:
        if spec not in DatasetCard.built_in():
            raise
        missing[spec] = " ".join(str(error).replace(", or name its folder with --root", "").split())
        return None


def _plan(
    name: str, sheets: Sequence[Sheet], works: Sequence[Work], missing: Mapping[str, str], store: Store
) -> str:
    lacking: dict[str, tuple[Trial, dict[str, Metric]]] = {}
    for trial, metrics in (pair for work in works for pair in work.lacking()):
        lacking.setdefault(trial.key, (trial, {}))[1].update({metric.name: metric for metric in metrics})
    trials = {trial.key: trial for work in works for trial in work.trials}
    counts = pd.DataFrame(
        [(t.method.label, key not in lacking) for key, t in trials.items()], columns=["method", "stored"]
    )
    lines = [f"Plan for {name}: {', '.join(sheet.name for sheet in sheets)}."]
    lines += [
        f"  {method}: {len(jobs)} jobs, {jobs.sum()} stored"
        for method, jobs in counts.groupby("method", sort=False).stored
    ]
    cost = estimate([(trial, list(metrics.values())) for trial, metrics in lacking.values()], store)
    lines.append(f"{len(trials)} jobs, of which {len(lacking)} are to do: {cost}.")
    return "\n".join([*lines, *(f"Missing: {reason}" for reason in dict.fromkeys(missing.values()))])


def _command(
    paper: str, numbers: Sequence[str], datasets: Sequence[str], practical: bool, request: Request
) -> str:
    options = [("table", n) for n in numbers] + [("dataset", spec) for spec in datasets]
    options += [
        (key, str(value)) for key in ("protocol", "frames", "seed") if (value := getattr(request, key))
    ]
    options += [("set", f"{key}={json.dumps(value)}") for key, value in request.overrides.items()]
    words = [word for key, value in options for word in (f"--{key}", value)]
    return shlex.join(["hdrbench", "reproduce", paper, *["--practical"] * practical, *words])


def _stamped(results: Results, command: str) -> Results:
    return replace(results, record=results.record | {"command": command})


def _write(
    card: Paper, sheets: Sequence[Sheet], runs: Sequence[Results], folder: Path, command: str
) -> tuple[str, pd.DataFrame]:
    provenance = f"Made by hdrbench {__version__} with: {command}"
    tables = list(typesetting.conclusions(sheets))
    pages = [
        f"# {text.escaped(card.summary)}\n\n{text.escaped(card.citation)}\n",
        *map(text.markdown, tables),
    ]
    for sheet in sheets:
        own, files = list(typesetting.tables(sheet, provenance)), typesetting.draw(sheet, folder)
        tables += own
        pages += map(text.markdown, own)
        if files or not own:
            links = (
                ", ".join(f"[{file}]({file})" for file in files)
                or "Not drawn, since none of its data are here."
            )
            pages.append(f"## {sheet.name}: {text.escaped(sheet.card.title)}\n\n{links}\n")
    page, scores = "\n".join(pages), pd.DataFrame(columns=[*NAMES, "value", "status"])
    write_texts(folder, {"tables.md": page, "tables.tex": text.latex_document(tables)})
    if runs:
        merged = merge(runs)
        whole = replace(merged, record=runs[0].record | merged.record)
        whole.save(text.tables(whole))
        write_page(whole, folder)
        scores = whole.scores
    return page, scores
