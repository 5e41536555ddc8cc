"""The printed table: means, significance groups, and all that a reader must know about them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import ascii_letters
from typing import Any

import numpy as np
import pandas as pd

from hdrbench.protocol import DEFAULT_PPD
from hdrbench.results import Results
from hdrbench.stats import ALPHA, MIN_SCENES, compare

ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
LEGEND = (
    "Means over scenes. Methods that share a letter do not differ significantly "
    f"(paired t-tests, Bonferroni, p < {ALPHA}); a is the best group."
)


@dataclass
class Column:
    metric: str
    better: str | None
    means: dict[str, float]
    cells: dict[str, str]
    test: str = ""
    notes: list[str] = field(default_factory=list)


def tables(results: Results, width: float = math.inf) -> str:
    """Markdown with one table a dataset, continued below where it is wider than `width`."""
    return "\n\n".join(_table(results, dataset, width) for dataset in results.record["datasets"])


def _table(results: Results, name: str, width: float) -> str:
    record, rows = results.record, results.scores[results.scores.dataset == name]
    dataset, methods = record["datasets"][name], record["methods"]
    protocol = dataset["protocol"]
    failed = set(rows.method[rows.status == "failed"])
    ranked = [label for label, card in methods.items() if not card["sees_reference"] and label not in failed]

    columns: list[Column] = []
    undefined = []
    for metric, about in record["metrics"].items():
        values = rows[rows.metric == metric].pivot(index="scene", columns="method", values="value")
        values = values.drop(columns=list(failed)).dropna(axis=1, how="all")
        if values.empty:
            undefined.append(metric)
        else:
            columns.append(_column(metric, about, values, ranked))
            if conditions := about.get("conditions"):
                ppd = protocol["display"].get("ppd", DEFAULT_PPD)
                columns[-1].notes.insert(0, f"{metric}: {conditions.format(ppd=f'{ppd:g}')}.")
    order = [*ranked, *(label for label in methods if label not in ranked)]
    if leading := next((column for column in columns if column.better), None):
        means = pd.Series(leading.means).reindex(ranked)
        order[: len(ranked)] = means.sort_values(ascending=leading.better == "lower", kind="stable").index

    count = len(dataset["scenes"])
    notes = list(_run_notes(results, name))
    notes += [note for column in columns for note in column.notes]
    if undefined:
        notes.append(f"Undefined for every scene here: {', '.join(undefined)}.")
    if count < MIN_SCENES:
        notes.append(f"Too few scenes for statistics: {count}, where {MIN_SCENES} are needed.")
    elif len(ranked) < 2:
        notes.append("No statistics: they need two ranked methods.")
    tests = [column.test for column in columns if column.test]

    title = f"## {_text(name)}: {count} scene{'s' * (count != 1)}, protocol {_text(protocol['name'])}"
    grid = [["method", *(_text(label) + " †" * (name in methods[label]["trained_on"]) for label in order)]]
    grid += [
        [
            _text(c.metric) + ARROWS[c.better],
            *("failed" if m in failed else c.cells.get(m, "–") for m in order),
        ]
        for c in columns
    ]
    parts = [f"{title} ({protocol['hash']}), seed {record['settings']['seed']}", *_blocks(grid, width)]
    if tests:
        parts += [
            f"{LEGEND}\nRepeated-measures ANOVA, with Greenhouse–Geisser's correction:",
            _bullets(tests),
        ]
    return "\n\n".join([*parts, "Notes:", _bullets(notes)])


def _column(metric: str, about: dict[str, Any], values: pd.DataFrame, ranked: list[str]) -> Column:
    """`values` is scenes by methods. All methods are averaged over the same scenes."""
    complete = values.dropna()
    means = complete.mean().to_dict()
    cells = {
        method: "–" if math.isnan(mean) else f"{mean:.{about['decimals']}f}" for method, mean in means.items()
    }
    column = Column(metric, about["better"], means, cells)
    if left_out := list(values.index.difference(complete.index)):
        column.notes.append(f"{metric} is undefined for {', '.join(left_out)}; its means leave those out.")
    rivals = complete[[method for method in ranked if method in complete]]
    if not about["better"] or rivals.shape[1] < 2 or len(values) < MIN_SCENES:
        return column

    finite = rivals[np.isfinite(rivals).all(axis=1)]
    if perfect := list(rivals.index.difference(finite.index)):
        column.notes.append(f"{metric} is infinite for {', '.join(perfect)}; its tests leave those out.")
    if len(finite) < MIN_SCENES:
        column.notes.append(f"{metric}: too few scenes are left for statistics ({len(finite)}).")
        return column
    found = compare({method: finite[method].to_numpy() for method in finite}, about["better"] == "higher")
    letters = {m: "".join(_letter(i) for i, group in enumerate(found.groups) if m in group) for m in cells}
    room = max(map(len, letters.values()))
    column.cells = {method: f"{cell} {letters[method]:<{room}}" for method, cell in cells.items()}
    test = found.anova
    column.test = (
        f"{metric}: F({test.df[0]}, {test.df[1]}) = {test.f:.2f}, p = {test.p:.2g}; "
        f"ε = {test.epsilon:.2f}, corrected p = {test.p_corrected:.2g}"
    )
    return column


def _letter(index: int) -> str:
    return ascii_letters[index] if index < len(ascii_letters) else f"({index + 1})"


def _run_notes(results: Results, name: str) -> Iterator[str]:
    dataset = results.record["datasets"][name]
    yield f"Protocol: {dataset['protocol']['summary']}. {dataset['protocol']['assumptions']}".strip()
    yield from dataset["notes"]
    yield from _scene_notes(dataset["scenes"])
    for label, card in results.record["methods"].items():
        if card["sees_reference"]:
            yield f"{label} sees the reference, so it is not ranked."
        if card.get("outputs"):
            yield f"{label} was made elsewhere, and is taken to come from these inputs."
        if name in card["trained_on"]:
            yield f"† {label} was trained or tuned on {name}."
        for pinned in card.get("downloads", []):
            if card["weights_sha256"].get(pinned["file"], pinned["sha256"]) != pinned["sha256"]:
                yield f"{label}: its {pinned['file']} is not the published file of that name."
    jobs = [job for job in results.record["jobs"] if job["dataset"] == name]
    yield from dict.fromkeys(f"{job['method']}: {note}." for job in jobs for note in job.get("notes", []))
    yield from (describe_failure(job) for job in results.failures if job["dataset"] == name)


def describe_failure(job: dict[str, Any]) -> str:
    return f"{job['method']} failed on {job['scene']}: {job['failure']}"


def _scene_notes(scenes: dict[str, Any]) -> list[str]:
    """Each remark once, with the scenes that it is about."""
    about = defaultdict(list)
    for name, scene in scenes.items():
        for note in scene["notes"]:
            about[note].append(name)
    return [
        f"{'Every scene' if len(names) == len(scenes) > 1 else ', '.join(names)}: {note}."
        for note, names in about.items()
    ]


def _text(words: str) -> str:
    """Escape what Markdown would act on. It leaves an underscore within a word alone."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(words.splitlines()))


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _blocks(grid: list[list[str]], width: float) -> list[str]:
    """Columns of cells as Markdown tables, each of which starts with the first column."""
    sizes = [max(map(len, column)) for column in grid]
    first, *others = (
        [f" {cell:{'>' if i else '<'}{size}} " for cell in column]
        for i, (column, size) in enumerate(zip(grid, sizes, strict=True))
    )
    first.insert(1, "-" * len(first[0]))
    blocks = [[first]]
    for column in others:
        column.insert(1, "-" * (len(column[0]) - 1) + ":")
        if len(blocks[-1]) > 1 and sum(len(c[0]) + 1 for c in [*blocks[-1], column]) >= width:
            blocks.append([first])
        blocks[-1].append(column)
    return ["\n".join(f"|{'|'.join(row)}|" for row in zip(*block, strict=True)) for block in blocks]
