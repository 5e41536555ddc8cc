"""What a paper's tables need, what of that is here, and the runs that follow."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.download import absent
from hdrbench.commands.reproduce.paper import Paper, PaperTable
from hdrbench.commands.reproduce.sheet import Sheet
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.store import Store
from hdrbench.datasets.listing import default_root
from hdrbench.datasets.lookup import find_dataset
from hdrbench.engine.estimates import estimate
from hdrbench.engine.plan import Trial
from hdrbench.engine.request import FLOOR, Parts, Request, resolve
from hdrbench.engine.work import Work
from hdrbench.methods.lookup import find_methods
from hdrbench.methods.method import Method
from hdrbench.metrics import Metric

METRIC_OF_FIGURES = "pu21_psnr"  # a run needs some metric, and this one is the cheapest


class PlannedRun(NamedTuple):
    """The run of one sheet's methods under one protocol.

    Attributes:
        sheet: The table or figure that it is for.
        request: The run's options.
        parts: What they name.
    """

    sheet: Sheet
    request: Request
    parts: Parts


@dataclass
class Schedule:
    """All that `reproduce` will do.

    Attributes:
        sheets: The tables and figures.
        runs: The runs that they need.
        missing: How to get each method or dataset that is not here, by its name.
    """

    sheets: list[Sheet] = field(default_factory=list)
    runs: list[PlannedRun] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)


def schedule(
    card: Paper, numbers: Sequence[str], datasets: Sequence[str], practical: bool, base: Request, fetch: bool
) -> Schedule:
    """Work out the runs that some of a paper's tables need. What is not here is left out, with its reason.

    Args:
        card: The paper.
        numbers: The tables that were asked for. An empty list takes all but the figures of exposures,
            which train a network once more.
        datasets: The user's datasets, each as `--dataset` takes it, and optionally after `ROLE=`.
        practical: Whether to use the small recipes and the open datasets.
        base: The options that all the runs share.
        fetch: Whether to download the files that are missing.

    Returns:
        The schedule.
    """
    made, tables = Schedule(), _chosen_tables(card, numbers)
    roles = _protocols_by_role(card, datasets, practical, base.protocol)
    specs = dict.fromkeys(spec for table in tables.values() for spec in roles[table.data])
    names = {spec: _dataset_name(spec, fetch, made.missing) for spec in specs}
    rows = {number: card.methods(table, practical) for number, table in tables.items()}
    methods = _methods([spec for own in rows.values() for spec in own.values()], base)
    fetch_weights = fetch and any(names.values())
    ready = {spec for spec, method in methods.items() if _is_ready(method, fetch_weights, made.missing)}
    # The plan has the paths. Tables are passed on, so they only name what was lacking.
    lacking = {name: f"the files of {name} were not at hand" for name in made.missing}

    for number, table in tables.items():
        data, protocols = card.data[table.data], roles[table.data]
        if not protocols:
            unpublished = dict.fromkeys(table.published, data.unpublished)
            made.missing |= unpublished
            lacking |= unpublished
        asked = [names[spec] or spec for spec in protocols] or list(table.published)
        own_methods = {row: methods[spec] for row, spec in rows[number].items()}
        sheet = Sheet(number, table, data, own_methods, asked, lacking)
        made.sheets.append(sheet)
        shared = _table_request(
            table, [spec for spec in rows[number].values() if spec in ready], methods, base
        )
        for protocol in dict.fromkeys(protocols.values()):
            if here := [spec for spec in protocols if protocols[spec] == protocol and names[spec]]:
                request = shared.model_copy(update={"datasets": here, "protocol": protocol or None})
                made.runs.append(PlannedRun(sheet, request, resolve(request)))
    return made


def _chosen_tables(card: Paper, numbers: Sequence[str]) -> dict[str, PaperTable]:
    if not numbers:
        return {number: table for number, table in card.tables.items() if table.kind != "exposures"}
    if strangers := [number for number in numbers if number not in card.tables]:
        raise unknown("table", strangers[0], card.tables)
    return {number: table for number, table in card.tables.items() if number in numbers}


def _owner(key: str) -> str:
    """The method, metric or part of the protocol that a key of `--set` belongs to."""
    return key.partition(".")[0]


def _methods(specs: Sequence[str], base: Request) -> dict[str, Method]:
    specs = list(dict.fromkeys(specs))
    overrides = {key: value for key, value in base.overrides.items() if _owner(key) in specs}
    return dict(zip(specs, find_methods(specs, overrides), strict=True))


def _table_request(
    table: PaperTable, used: list[str], all_methods: Collection[str], base: Request
) -> Request:
    """The options of a table's runs, without the overrides of other tables' methods."""
    if table.kind == "exposures":  # it needs only the inputs, and trains its own network
        used = [FLOOR]
    unused = set(all_methods) - set(used)
    overrides = {key: value for key, value in base.overrides.items() if _owner(key) not in unused}
    metrics = [metric for metric in table.columns.values() if metric] or [METRIC_OF_FIGURES]
    return base.model_copy(
        update={"methods": used, "metrics": metrics, "overrides": overrides | table.overrides}
    )


def _is_ready(method: Method, fetch: bool, missing: dict[str, str]) -> bool:
    """Whether the method can run. If not, `missing` is told why."""
    fitting = method.card.fitting
    try:
        if fetch:
            method.fetch()
        method.data_files()
        if fitting and fitting.dataset and not _dataset_name(fitting.dataset, fetch, missing):
            raise InputError(f"{method.label} first learns from {fitting.dataset}.")
    except InputError as error:
        missing[method.label] = _one_line(str(error))
        if method.card.downloads and not fetch:
            missing[method.label] += " It will be downloaded."
        return False
    return True


def _protocols_by_role(
    card: Paper, given: Sequence[str], practical: bool, protocol: str | None
) -> dict[str, dict[str, str]]:
    """The datasets of each role, with the protocol of each."""
    stated: dict[str, list[str]] = {role: [] for role in card.data}
    for spec in given:
        role, _, rest = spec.partition("=")
        if role not in stated or not rest:
            role, rest = next(iter(stated)), spec
        stated[role].append(rest)
    roles = {}
    for role, data in card.data.items():
        specs = stated[role] or (data.practical if practical else data.paper)
        roles[role] = {spec: protocol or data.practical.get(spec, data.protocol) for spec in specs}
    return roles


def _dataset_name(spec: str, fetch: bool, missing: dict[str, str]) -> str | None:
    """Its name, if it is here. An absent built-in dataset goes into `missing`; any other is an error."""
    built_in = DatasetCard.built_in()
    try:
        if not fetch and spec in built_in:
            card = DatasetCard.load(built_in[spec])
            if files := absent(card.downloads, default_root(spec, card)):
                raise InputError(
                    f"{len(files)} files of {spec} will be downloaded. Its jobs are not counted here."
                )
        return find_dataset(spec, None, [], None).name
    except InputError as error:
        if spec not in built_in:
            raise
        # `reproduce` has no --root.
        missing[spec] = _one_line(str(error).replace(", or name its folder with --root", ""))
        return None


def _one_line(message: str) -> str:
    return " ".join(message.split())


def describe(
    name: str, sheets: Sequence[Sheet], works: Sequence[Work], missing: Mapping[str, str], store: Store
) -> str:
    """Write the plan: the jobs of each method, what is stored, a rough cost and what is missing.

    Args:
        name: The paper's name.
        sheets: Its tables and figures.
        works: Their runs. A job that several of them share counts once.
        missing: How to get each method or dataset that is not here.
        store: The store that the runs share.

    Returns:
        The lines of the plan.
    """
    to_do: dict[str, tuple[Trial, dict[str, Metric]]] = {}
    for work in works:
        for trial, metrics in work.lacking():
            _, wanted = to_do.setdefault(trial.key, (trial, {}))
            wanted |= {metric.name: metric for metric in metrics}
    labels = {trial.key: trial.method.label for work in works for trial in work.trials}
    stored = Counter(label for key, label in labels.items() if key not in to_do)
    cost = estimate([(trial, list(metrics.values())) for trial, metrics in to_do.values()], store)

    lines = [f"Plan for {name}: {', '.join(sheet.name for sheet in sheets)}."]
    lines += [
        f"  {label}: {jobs} jobs, {stored[label]} stored" for label, jobs in Counter(labels.values()).items()
    ]
    lines.append(f"{len(labels)} jobs, of which {len(to_do)} are to do: {cost}.")
    lines += [f"Missing: {reason}" for reason in dict.fromkeys(missing.values())]
    return "\n".join(lines)
