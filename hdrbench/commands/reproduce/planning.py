"""What a paper's tables need, what of that is here, and the runs that follow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.download import absent
from hdrbench.commands.reproduce.paper import Paper
from hdrbench.commands.reproduce.typesetting import Sheet
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.store import Store
from hdrbench.datasets.listing import default_root
from hdrbench.datasets.lookup import find_dataset
from hdrbench.engine.estimates import estimate
from hdrbench.engine.plan import Trial
from hdrbench.engine.request import Parts, Request, resolve
from hdrbench.engine.work import Work
from hdrbench.methods.lookup import find_methods
from hdrbench.methods.method import Method
from hdrbench.metrics import Metric


@dataclass
class Schedule:
    sheets: list[Sheet] = field(default_factory=list)
    runs: list[tuple[Sheet, Request, Parts]] = field(default_factory=list)
    missing: dict[str, str] = field(
        default_factory=dict
    )  # how to get each method or dataset that is not here


def schedule(
    card: Paper, numbers: Sequence[str], datasets: Sequence[str], practical: bool, base: Request, fetch: bool
) -> Schedule:
    """`base` has the options that all the runs share."""
    for number in set(numbers) - card.tables.keys():
        raise unknown("table", number, card.tables)
    chosen = {number: table for number, table in card.tables.items() if number in numbers or not numbers}
    made, roles = Schedule(), _roles(card, datasets, practical, base.protocol)
    found = {
        spec: _dataset(spec, fetch, made.missing)
        for role in {t.data for t in chosen.values()}
        for spec in roles[role]
    }
    specs = list(
        dict.fromkeys(spec for table in chosen.values() for spec in card.methods(table, practical).values())
    )
    own = {key: value for key, value in base.overrides.items() if key.partition(".")[0] in specs}
    methods = dict(zip(specs, find_methods(specs, own), strict=True))
    ready = {spec for spec in specs if _is_ready(methods[spec], fetch and any(found.values()), made.missing)}
    # The plan has the paths. Tables are passed on, so they only name what was lacking.
    lacking = {name: f"the files of {name} were not at hand" for name in made.missing}

    for number, table in chosen.items():
        rows, protocols = card.methods(table, practical), roles[table.data]
        if not protocols:
            for reasons in (made.missing, lacking):
                reasons.update(dict.fromkeys(table.published, card.data[table.data].unpublished))
        asked = [found[spec] or spec for spec in protocols] or list(table.published)
        made.sheets.append(
            Sheet(number, table, {row: methods[m].label for row, m in rows.items()}, asked, lacking)
        )
        used = [spec for spec in rows.values() if spec in ready]
        overrides = {k: v for k, v in base.overrides.items() if k not in own or k.partition(".")[0] in used}
        changes = {
            "methods": used,
            "overrides": overrides,
            "metrics": list(filter(None, table.columns.values())) or ["pu21_psnr"],
        }
        for protocol in dict.fromkeys(protocols.values()):
            if here := [spec for spec in protocols if protocols[spec] == protocol and found[spec]]:
                request = base.model_copy(update=changes | {"datasets": here, "protocol": protocol or None})
                made.runs.append((made.sheets[-1], request, resolve(request)))
    return made


def _is_ready(method: Method, fetch: bool, missing: dict[str, str]) -> bool:
    fitting = method.card.fitting
    try:
        if fetch:
            method.fetch()
        method.data_files()
        if fitting and fitting.dataset and not _dataset(fitting.dataset, fetch, missing):
            raise InputError(f"{method.label} first learns from {fitting.dataset}.")
    except InputError as error:
        pinned = " It will be downloaded." * (bool(method.card.downloads) and not fetch)
        missing[method.label] = " ".join(str(error).split()) + pinned
    return method.label not in missing


def _roles(
    card: Paper, given: Sequence[str], practical: bool, protocol: str | None
) -> dict[str, dict[str, str]]:
    """The datasets of each role, with the protocol of each."""
    stated: dict[str, list[str]] = {role: [] for role in card.data}
    for spec in given:
        role, _, rest = spec.partition("=")
        if role not in stated or not rest:
            role, rest = next(iter(stated)), spec
        stated[role].append(rest)
    return {
        role: {
            spec: protocol or data.practical.get(spec, data.protocol)
            for spec in stated[role] or (data.practical if practical else data.paper)
        }
        for role, data in card.data.items()
    }


def _dataset(spec: str, fetch: bool, missing: dict[str, str]) -> str | None:
    """Its name, if it is here. Only the absence of one of our own is no error."""
    try:
        if not fetch and (path := DatasetCard.built_in().get(spec)):
            card = DatasetCard.load(path)
            if files := absent(card.downloads, default_root(spec, card)):
                raise InputError(
                    f"{len(files)} files of {spec} will be downloaded. Its jobs are not counted here."
                )
        return find_dataset(spec, None, [], None).name
    except InputError as error:
        if spec not in DatasetCard.built_in():
            raise
        missing[spec] = " ".join(str(error).replace(", or name its folder with --root", "").split())
        return None


def describe(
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
