"""report.html: one file that works offline."""

import json
import math
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from hdrbench.core.atomic import replacing
from hdrbench.core.settings import digest
from hdrbench.reporting.columns import DEFAULT_VERSUS, Column
from hdrbench.reporting.summary import Summary, summaries
from hdrbench.reporting.table import LETTERS_LEGEND, group_letters
from hdrbench.results import previews
from hdrbench.results.folder import Results

PAGE, WEB = "report.html", Path(__file__).with_name("web")
PICTURE_BYTES, CURVE_POINTS = 27e6, 1.2e6  # with these the page stays under 50 MB
FEW_FRAMES = 3
SCENE = '<script type="application/json" class="frames">{}</script>\n'


def write_page(results: Results, folder: Path, versus: str = DEFAULT_VERSUS) -> Path:
    """A page that already shows these results is left alone."""
    parts = {path.name: path.read_text("utf-8") for path in WEB.iterdir()}
    record = {key: value for key, value in results.record.items() if key != "reused"}
    stamp = f"<!-- hdrbench {digest(record, results.scores.to_csv(), parts, versus)} -->\n".encode()
    if (path := folder / PAGE).is_file():
        with path.open("rb") as file:
            if file.readline() == stamp:
                return path
    found, room = summaries(results, versus), CURVE_POINTS / max(1, len(results.frames))
    data = {"knee": previews.KNEE, "top": previews.TOP, "error": previews.LARGEST_ERROR}
    parts["data"] = _json(data | {"datasets": [_dataset(results, summary, room) for summary in found]})
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as page:
        page.write(stamp.decode())
        for place, piece in enumerate(parts["page.html"].split("@@")):
            if piece == "pictures":  # a scene at a time, so that memory does not grow with their number
                page.writelines(SCENE.format(_json(frames)) for frames in _pictures(results, found))
            else:
                page.write(parts[piece] if place % 2 else piece)
    return path


def _json(value: Any) -> str:
    return json.dumps(_finite(value), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def _dataset(results: Results, summary: Summary, room: float) -> dict[str, Any]:
    """Methods and metrics are referred to by their places, so that no name is a key."""
    methods, metrics = list(summary.labels), [column.metric for column in summary.columns]
    scores, frames = (table[table.dataset == summary.name] for table in (results.scores, results.frames))
    values = scores.set_index(["scene", "metric", "method"]).value.to_dict()
    framed = [metric for metric in metrics if metric in set(frames.metric.unique())]
    plotted = framed[: max(1, int(room * len(framed)))]
    curves = dict(iter(frames[frames.metric.isin(plotted)].groupby(["scene", "metric"])))

    def scene(name: str, facts: dict[str, Any]) -> dict[str, Any]:
        tables = {
            metric: curves[name, metric]
            .pivot(index="frame", columns="method", values="value")
            .reindex(range(facts["length"] or 1 + curves[name, metric].frame.max()), columns=methods)
            for metric in plotted
            if (name, metric) in curves
        }
        return {
            "name": name,
            "size": [facts["width"], facts["height"], facts["length"]],
            "values": [
                [values.get((name, metric, method), math.nan) for method in methods] for metric in metrics
            ],
            "curves": [
                tables[c.metric].round(c.about.decimals + 1).T.to_numpy().tolist()
                if c.metric in tables
                else None
                for c in summary.columns
            ],
        }

    return {
        **{key: getattr(summary, key) for key in ("name", "title", "notes")},
        "caption": f"{summary.title}. {LETTERS_LEGEND} {summary.provenance}",
        "methods": [
            {
                "name": m,
                "label": label,
                "ranked": summary.rows[m].ranked,
                "failed": summary.rows[m].failed,
                "seconds": summary.rows[m].seconds,
            }
            for m, label in summary.labels.items()
        ],
        "metrics": [
            {
                **{key: getattr(column, key) for key in ("heading", "count", "test")},
                "better": column.about.better,
                "decimals": column.about.decimals,
                "standings": [_standing(column, m) if m in column.standings else None for m in methods],
                "groups": [list(map(methods.index, group)) for group in column.comparison.groups]
                if column.comparison
                else [],
            }
            for column in summary.columns
        ],
        "scenes": list(starmap(scene, results.record["datasets"][summary.name]["scenes"].items())),
    }


def _standing(column: Column, method: str) -> dict[str, Any]:
    standing, difference = column.standings[method], column.difference(method)
    return {
        "mean": standing.mean,
        "interval": standing.interval,
        "place": standing.place,
        "letters": group_letters(column, method),
        "record": difference and (difference.wins, difference.ties, difference.losses),
    }


def _pictures(results: Results, found: list[Summary]) -> Iterator[list[dict[str, Any]]]:
    jobs = {(job["dataset"], job["scene"], job["method"]): job for job in results.record["jobs"]}
    scenes = [
        (
            [facts, *(jobs.get((summary.name, name, method), {}) for method in summary.labels)],
            sum(row.ranked for row in summary.rows.values()),
        )
        for summary in found
        for name, facts in results.record["datasets"][summary.name]["scenes"].items()
    ]
    budget = PICTURE_BYTES / len(scenes)
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(lambda s: _frames(list(map(results.preview, s[0])), s[1], budget), scenes)


def _frames(files: list[Path | None], ranked: int, budget: float) -> list[dict[str, Any]]:
    """Those of a scene's stored frames that fit, starting from where the methods differ most."""
    shared, *outputs = map(previews.read, files)
    spread = {}
    for number in map(int, shared.get("frames", [])):
        samples = [arrays[f"sample-{number}"] for arrays in outputs[:ranked] if arrays]
        spread[number] = float(np.std(samples, 0).mean()) if samples else 0.0
    numbers = sorted(spread, key=spread.__getitem__, reverse=True)
    wanted = [(shared, kind) for kind in ("input", "reference", "clipped")]
    wanted += [(arrays, kind) for kind in ("output", "error") for arrays in outputs]
    stored = [[arrays.get(f"{kind}-{number}") for arrays, kind in wanted] for number in numbers]
    files_of = [[b"" if jpeg is None else jpeg.tobytes() for jpeg in row] for row in stored]

    def excess() -> float:
        return sum(len(file) for row in files_of for file in row) / budget

    if excess() > 1:
        stored, files_of = stored[:FEW_FRAMES], files_of[:FEW_FRAMES]
        scale = min(1, (2 / excess()) ** 0.6)  # the lower quality about halves them
        while excess() > 1 and scale > 0.02:
            files_of = [
                [b"" if jpeg is None else previews.shrunk(jpeg, scale) for jpeg in row] for row in stored
            ]
            scale *= 0.9 / excess() ** 0.6
    frames = []
    for number, row in sorted(zip(numbers, files_of, strict=False)):
        sdr, reference, clipped, *others = (b64encode(file).decode() for file in row)
        frame = {
            "number": number,
            "spread": spread[number],
            "input": sdr,
            "reference": reference,
        }
        frames.append(
            frame | {"clipped": clipped, "outputs": others[: len(outputs)], "errors": others[len(outputs) :]}
        )
    return frames
