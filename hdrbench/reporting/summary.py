"""What a dataset's scores come to: means, significance groups, and all that a reader must know about them."""

import json
import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_letters
from typing import Any

import numpy as np
import pandas as pd

from hdrbench.protocol.definitions import DEFAULT_PPD
from hdrbench.reporting.stats import ALPHA, MIN_SCENES, Comparison, compare, half_interval
from hdrbench.results.folder import Results

ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
FLOOR = "linear"
TIE = 1e-6  # relative; closer scores are neither a win nor a loss
LEGEND = (
    "Means over scenes. Methods that share a letter do not differ significantly "
    f"(paired t-tests, Bonferroni, p < {ALPHA}); a is the best group."
)
REPEATED = {"methods": "method", "datasets": "dataset", "metrics": "metric", "scenes": "scene"}
SINGLE = ("root", "protocol", "frames", "transfer", "primaries", "fps", "view", "grid", "ppd", "seed")


@dataclass
class Standing:
    mean: float
    interval: float  # half of it
    letters: str = ""
    place: int = 0  # 1 for the best and 2 for the next, as printed
    record: tuple[int, int, int] | None = None  # wins, ties and losses against the floor


@dataclass
class Column:
    metric: str
    better: str | None
    decimals: int
    count: int  # of the scenes in its means
    standings: dict[str, Standing]
    comparison: Comparison | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def heading(self) -> str:
        return self.metric + ARROWS[self.better]

    def number(self, value: float) -> str:
        return "–" if math.isnan(value) else f"{value:.{self.decimals}f}"

    @property
    def test(self) -> str:
        if not self.comparison:
            return ""
        test = self.comparison.anova
        return (
            f"{self.metric}: F({test.df[0]}, {test.df[1]}) = {test.f:.2f}, p = {test.p:.2g}; "
            f"ε = {test.epsilon:.2f}, corrected p = {test.p_corrected:.2g}"
        )


@dataclass
class Summary:
    name: str
    title: str
    caption: str
    labels: dict[str, str]  # each method as tables show it, the best first
    ranked: list[str]
    failed: set[str]
    columns: list[Column]
    notes: list[str]
    seconds: dict[str, float]  # a frame, with any training on the clip


def summaries(results: Results) -> list[Summary]:
    return [_summary(results, name) for name in results.record["datasets"]]


def _summary(results: Results, name: str) -> Summary:
    record, rows = results.record, results.scores[results.scores.dataset == name]
    dataset, present = record["datasets"][name], set(rows.method)
    methods = {label: card for label, card in record["methods"].items() if label in present}
    protocol, failed = dataset["protocol"], set(rows.method[rows.status == "failed"])
    ranked = [label for label, card in methods.items() if not card["sees_reference"] and label not in failed]

    columns: list[Column] = []
    undefined = []
    for metric, about in record["metrics"].items():
        own = rows[rows.metric == metric]
        values = own[~own.method.isin(failed)].pivot(index="scene", columns="method", values="value")
        if not (values := values.dropna(axis=1, how="all")).empty:
            columns.append(column(metric, about, values, ranked))
            if conditions := about.get("conditions"):
                ppd = protocol["display"].get("ppd", DEFAULT_PPD)
                columns[-1].notes.insert(0, f"{metric}: {conditions.format(ppd=f'{ppd:g}')}.")
        elif len(own):
            undefined.append(metric)
    if leading := next((column for column in columns if column.better), None):
        means = pd.Series({m: s.mean for m, s in leading.standings.items()}).reindex(ranked)
        ranked = list(means.sort_values(ascending=leading.better == "lower", kind="stable").index)
    order = [*ranked, *(label for label in methods if label not in ranked)]

    count = len(dataset["scenes"])
    notes = [*_run_notes(results, name, methods), *(note for column in columns for note in column.notes)]
    if undefined:
        notes.append(f"Undefined for every scene here: {', '.join(undefined)}.")
    if count < MIN_SCENES:
        notes.append(f"Too few scenes for statistics: {count}, where {MIN_SCENES} are needed.")
    elif len(ranked) < 2:
        notes.append("No statistics: they need two ranked methods.")
    runs = dataset.get("runs") or [record]
    title = (
        f"{name}: {count} scene{'s' * (count != 1)}, protocol {protocol['name']} ({protocol['hash']}), seed "
    )
    title += ", ".join(dict.fromkeys(str(run["settings"]["seed"]) for run in runs))
    labels = {m: m + " †" * (dataset.get("name", name) in methods[m]["trained_on"]) for m in order}
    caption = f"{title}. {LEGEND} {conditions_of(results, name, columns)} {_provenance(runs)}"
    caption += " † Trained or tuned on this dataset." * (list(labels.values()) != order)
    return Summary(name, title, caption, labels, ranked, failed, columns, notes, _seconds(results, name))


def column(metric: str, about: dict[str, Any], values: pd.DataFrame, ranked: Sequence[str]) -> Column:
    """`values` is scenes by methods. All methods are averaged over the same scenes."""
    complete, better = values.dropna(), about["better"]
    standings = {
        m: Standing(float(complete[m].mean()), half_interval(complete[m].to_numpy())) for m in complete
    }
    found = Column(metric, better, about["decimals"], len(complete), standings)
    if left_out := list(values.index.difference(complete.index)):
        found.notes.append(f"{metric} is undefined for {', '.join(left_out)}; its means leave those out.")
    rivals, sign = complete[[m for m in ranked if m in complete]], 1 if better == "higher" else -1
    if not better or rivals.shape[1] < 2 or rivals.empty:
        return found

    printed = {m: sign * round(standings[m].mean, found.decimals) for m in rivals}
    for method in rivals:
        standings[method].place = 1 + len({other for other in printed.values() if other > printed[method]})
        if FLOOR in rivals and method != FLOOR:
            own, floor = sign * rivals[method].to_numpy(), sign * rivals[FLOOR].to_numpy()
            tied = np.isclose(own, floor, rtol=TIE, atol=0)
            standings[method].record = (
                int((~tied & (own > floor)).sum()),
                int(tied.sum()),
                int((~tied & (own < floor)).sum()),
            )
    if len(values) < MIN_SCENES:
        return found

    finite = rivals[np.isfinite(rivals).all(axis=1)]
    if perfect := list(rivals.index.difference(finite.index)):
        found.notes.append(f"{metric} is infinite for {', '.join(perfect)}; its tests leave those out.")
    if len(finite) < MIN_SCENES:
        found.notes.append(f"{metric}: too few scenes are left for statistics ({len(finite)}).")
        return found
    found.comparison = compare({method: finite[method].to_numpy() for method in finite}, better == "higher")
    for index, group in enumerate(found.comparison.groups):
        for method in group:
            standings[method].letters += _letter(index)
    return found


def conditions_of(results: Results, name: str, columns: Sequence[Column]) -> str:
    protocol, metrics = results.record["datasets"][name]["protocol"], results.record["metrics"]
    versions = ", ".join(f"{c.metric} {metrics[c.metric]['version']}" for c in columns)
    ppd = protocol["display"].get("ppd", DEFAULT_PPD)
    viewing = f" HDR-VDP at {ppd:g} pixels per degree." * any(c.metric.startswith("hdrvdp") for c in columns)
    return f"The protocol: {protocol['summary']}. Metric versions: {versions}.{viewing}"


def _provenance(runs: Sequence[dict[str, Any]]) -> str:
    made = (f"Made by hdrbench {run['versions']['hdrbench']} with: {_command(run)}" for run in runs)
    return "; ".join(dict.fromkeys(made))


def command_line(
    words: Sequence[str], options: Sequence[tuple[str, Any]], overrides: Mapping[str, Any]
) -> str:
    """What to type for it. Options without a value are left out."""
    options = [*options, *(("set", f"{key}={json.dumps(value)}") for key, value in overrides.items())]
    return shlex.join(
        ["hdrbench", *words, *(w for key, value in options if value for w in (f"--{key}", str(value)))]
    )


def _command(run: dict[str, Any]) -> str:
    if "command" in run:
        return run["command"]
    settings = run["settings"] | {"grid": "x".join(map(str, run["settings"].get("grid") or ()))}
    options = [(option, value) for key, option in REPEATED.items() for value in settings[key]]
    return command_line(
        ["run"], options + [(key, settings.get(key)) for key in SINGLE], settings["overrides"]
    )


def _seconds(results: Results, name: str) -> dict[str, float]:
    scenes, totals = results.record["datasets"][name]["scenes"], defaultdict(list)
    for job in results.record["jobs"]:
        if job["dataset"] == name and job["seconds"] and (length := scenes[job["scene"]]["length"]):
            totals[job["method"]].append((sum(job["seconds"].values()), length))
    return {method: float(np.divide(*np.sum(pairs, 0))) for method, pairs in totals.items()}


def _letter(index: int) -> str:
    return ascii_letters[index] if index < len(ascii_letters) else f"({index + 1})"


def _run_notes(results: Results, name: str, methods: dict[str, Any]) -> Iterator[str]:
    dataset = results.record["datasets"][name]
    yield f"Protocol: {dataset['protocol']['summary']}. {dataset['protocol']['assumptions']}".strip()
    yield from dataset["notes"]
    yield from _scene_notes(dataset["scenes"])
    for label, card in methods.items():
        if card["sees_reference"]:
            yield f"{label} sees the reference, so it is not ranked."
        if card.get("outputs"):
            yield f"{label} was made elsewhere, and is taken to come from these inputs."
        if dataset.get("name", name) in card["trained_on"]:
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
