"""`check`: a run's scores against a committed baseline."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, get_args
from xml.etree import ElementTree

import pandas as pd
from pydantic import NonNegativeFloat

from hdrbench.catalog.method_card import Spread
from hdrbench.core.atomic import write_texts
from hdrbench.core.errors import InputError, reading
from hdrbench.core.settings import Settings
from hdrbench.reporting.text import Cell, Table, bullets, markdown
from hdrbench.results.folder import NAMES, Results

FORMAT = 1
SHOWN = 30  # rows of the Markdown
# By the start of a metric's name, for each kind of spread.
TOLERANCES = {
    "pu21_psnr": (0.002, 0.05, 1.5),
    "psnr": (0.002, 0.05, 1.5),
    "pu21_pique": (0.2, 0.5, 2.0),
    "hdrvdp2": (0.03, 0.1, 1.5),
    "hdrvdp3": (0.001, 0.01, 0.15),
    "smoothness": (0.01, 0.05, 1.0),
    "flicker": (0.001, 0.005, 0.1),
    "dr_error": (0.005, 0.02, 0.3),
}
LAST_DIGITS = 1, 3, 50  # for any other metric, in units of the last digit that tables print


class Baseline(Settings):
    format: int
    protocols: dict[str, str]  # the hash of each dataset's
    tolerances: dict[str, tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]]
    spreads: dict[str, Spread]  # of each method, which says which of the three it gets
    facts: dict[str, Any]  # all else that could explain a drift
    scores: list[tuple[str, str, str, str, str]]  # NAMES, and the value as text, which can be inf or nan

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        with reading(path, ValueError, KeyError, TypeError, problem="is not a baseline"):
            values = json.loads(path.read_bytes())
            if values["format"] > FORMAT:
                raise InputError(f"{path}: has format {values['format']}, from a later hdrbench. Upgrade it.")
            baseline = cls.parse(values, path)
            for *_, metric, value in baseline.scores:
                float(value), baseline.tolerances[metric]
        return baseline

    def text(self) -> str:
        """A score on each line, for a readable diff."""
        head = json.dumps(self.model_dump(exclude={"scores"}), indent=1, ensure_ascii=False).removesuffix(
            "\n}"
        )
        rows = ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in self.scores)
        return f'{head},\n "scores": [\n{rows}\n ]\n}}\n'


@dataclass(frozen=True)
class Verdict:
    rows: (
        pd.DataFrame
    )  # NAMES, baseline, value, change, tolerance, and status: ok, drifted, missing, protocol or new
    differences: list[str]  # of versions and settings

    @property
    def faults(self) -> pd.DataFrame:
        return self.rows[~self.rows.status.isin(["ok", "new"])]

    @property
    def passed(self) -> bool:
        return self.faults.empty

    def markdown(self) -> str:
        counts = self.rows.status.value_counts()
        words = {
            "ok": "within tolerance",
            "protocol": "under a changed protocol",
            "new": "not in the baseline",
        }
        caption = (
            "Scores: "
            + ", ".join(f"{count} {words.get(status, status)}" for status, count in counts.items())
            + "."
        )
        faults = self.faults.iloc[
            (-self.faults.change.abs() / self.faults.tolerance).fillna(-math.inf).argsort(kind="stable")
        ]
        columns = {name: [Cell(_shown(value)) for value in faults[name][:SHOWN]] for name in faults}
        caption += f" The {SHOWN} worst are shown." * (len(faults) > SHOWN)
        page = f"## No drift\n\n{caption}\n" if self.passed else markdown(Table("Drift", caption, columns))
        return page + f"\nWhat differs from the baseline:\n\n{bullets(self.differences)}\n" * bool(
            self.differences
        )

    def junit(self) -> str:
        rows = self.rows[self.rows.status != "new"]
        suite = ElementTree.Element(
            "testsuite", name="hdrbench", tests=str(len(rows)), failures=str(len(self.faults))
        )
        for row in rows.to_dict("records"):
            dataset, scene, method, metric = (_printable(row[name]) for name in NAMES)
            case = ElementTree.SubElement(
                suite, "testcase", classname=f"{dataset}.{method}", name=f"{scene}: {metric}"
            )
            if row["status"] != "ok":
                facts = ", ".join(
                    f"{key} {_shown(row[key])}" for key in ("baseline", "value", "change", "tolerance")
                )
                ElementTree.SubElement(case, "failure", message=f"{row['status']}: {facts}")
        ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_printable, self.differences))
        return ElementTree.tostring(suite, "utf-8", xml_declaration=True).decode() + "\n"


def _printable(text: str) -> str:
    """XML cannot hold control characters."""
    return text if text.isprintable() else repr(text)


def _shown(value: str | float) -> str:
    return value if isinstance(value, str) else "–" if math.isnan(value) else f"{value:.7g}"


def _flat(prefix: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flat(f"{prefix}.{key}", item)
    else:
        yield prefix, value


def _baseline(results: Results) -> Baseline:
    record, tolerances = results.record, {}
    facts = {
        "version": record["versions"],
        "platform": record["platform"],
        "seed": record["settings"]["seed"],
    }
    facts |= {"frames": record["settings"]["frames"]}
    facts |= {key: sorted({job[key] for job in record["jobs"] if job[key]}) for key in ("device", "threads")}
    facts["protocol"] = {
        n: {k: d["protocol"][k] for k in ("name", "camera", "display")} for n, d in record["datasets"].items()
    }
    facts["method"] = {
        m: {k: card.get(k) for k in ("fingerprint", "parameters")} for m, card in record["methods"].items()
    }
    facts["metric"] = {name: {"version": metric["version"]} for name, metric in record["metrics"].items()}
    for name, metric in record["metrics"].items():
        own = tuple(units / 10 ** metric["decimals"] for units in LAST_DIGITS)
        tolerances[name] = next((three for start, three in TOLERANCES.items() if name.startswith(start)), own)
    done = results.scores[results.scores.status != "failed"]
    return Baseline(
        format=FORMAT,
        protocols={name: dataset["protocol"]["hash"] for name, dataset in record["datasets"].items()},
        tolerances=tolerances,
        spreads={label: card.get("spread", "rounding") for label, card in record["methods"].items()},
        facts=dict(pair for key, value in facts.items() for pair in _flat(key, value)),
        scores=[
            *done[NAMES].assign(value=done.value.map("{:.9g}".format)).itertuples(index=False, name=None)
        ],
    )


def _compare(old: Baseline, new: Baseline) -> Verdict:
    before, after = ({row[:4]: float(row[4]) for row in baseline.scores} for baseline in (old, new))
    rows = []
    for names in before | after:
        dataset, _, method, metric = names
        was, now = before.get(names, math.nan), after.get(names, math.nan)
        kind = get_args(Spread).index(old.spreads.get(method, "rounding"))
        tolerance = (new.tolerances | old.tolerances)[metric][kind]
        if names not in before or names not in after:
            status = "missing" if names in before else "new"
        elif old.protocols.get(dataset) != new.protocols[dataset]:
            status = "protocol"
        else:
            status = "ok" if abs(now - was) <= tolerance or str(now) == str(was) else "drifted"
        rows.append((*names, was, now, now - was, tolerance, status))
    differences = [
        f"{key}: {old.facts.get(key)} → {new.facts.get(key)}"
        for key in old.facts | new.facts
        if old.facts.get(key) != new.facts.get(key)
    ]
    return Verdict(
        pd.DataFrame(rows, columns=[*NAMES, "baseline", "value", "change", "tolerance", "status"]),
        differences,
    )


def check(run: str | PathLike[str], baseline: str | PathLike[str], *, update: bool = False) -> Verdict:
    """Do what `hdrbench check` does. The verdict has `passed`, `rows` and `differences`."""
    results, path = Results.load(run), Path(baseline).expanduser()
    current = _baseline(results)
    if update:
        if results.failures:
            raise InputError(f"{run}: has failed jobs, so it cannot be a baseline")
        kept = Baseline.load(path).tolerances if path.exists() else {}
        tolerances = {name: kept.get(name, three) for name, three in current.tolerances.items()}
        write_texts(path.parent, {path.name: current.model_copy(update={"tolerances": tolerances}).text()})
    elif not path.exists():
        raise InputError(f"{path}: no such file. --update writes it.")
    verdict = _compare(Baseline.load(path), current)
    if reused := results.record.get("reused"):
        verdict.differences.append(
            f"{reused} jobs came from the store. Only a new --out folder tests the code."
        )
    write_texts(results.folder, {"check.md": verdict.markdown(), "check.xml": verdict.junit()})
    return verdict
