"""Results built from made-up scores, so that reporting is tested without running anything."""

import math
from pathlib import Path

import pandas as pd

from hdrbench.reporting.text import tables
from hdrbench.results.folder import NAMES, Results
from hdrbench.results.record import RunRecord

FAILED = "failed"  # in place of a score. None stands for a score that was never asked for.
METRICS = {
    "pu21_psnr": {"better": "higher", "decimals": 2, "title": "PU21-PSNR", "unit": "dB", "precision": 1e-4},
    "dr_error": {"better": "lower", "decimals": 2, "title": "DR error", "unit": "stops", "precision": 1e-5},
    "smoothness": {"better": None, "decimals": 2},
}
OTHER_METRIC = {"better": "higher", "decimals": 4}


def made_up(datasets, *, methods=None, about=None, scenes=None, tags=None, folder="run", settings=None):
    """`datasets` is {dataset: {metric: {method: a score for each scene}}}.

    `methods` and `about` add to the records of methods and of datasets, and `tags` has each scene's.
    """
    run = {"settings": settings or {}, "versions": {"hdrbench": "0.4.0"}}
    run |= {"datasets": {}, "methods": {}, "metrics": {}}
    rows, jobs = [], {}
    for dataset, metrics in datasets.items():
        protocol = {"name": "default", "hash": "0123456789ab", "summary": "a made-up camera"}
        record = run["datasets"][dataset] = {"protocol": protocol, "scenes": {}} | (about or {}).get(
            dataset, {}
        )
        for metric, scores in metrics.items():
            run["metrics"][metric] = {"name": metric, "version": 1} | METRICS.get(metric, OTHER_METRIC)
            for method, values in scores.items():
                card = run["methods"][method] = (methods or {}).get(method, {})
                for index, value in enumerate(values):
                    if value is None:
                        continue
                    scene = scenes[index] if scenes else f"s{index}"
                    size = {"length": 1, "height": 8, "width": 8}
                    record["scenes"][scene] = {"input": scene, "tags": (tags or {}).get(scene, []), **size}
                    rows.append((dataset, scene, method, metric, *_value_and_status(value)))
                    if not card.get("from_leaderboard"):
                        job = {"dataset": dataset, "scene": scene, "method": method, "metric_failures": {}}
                        job = jobs.setdefault((dataset, scene, method), job)
                        job["seconds"] = {"method": 0.01 * 2 ** list(run["methods"]).index(method)}
                        if value is FAILED:
                            job["metric_failures"][metric] = "it broke"
    record = RunRecord.model_validate(run | {"jobs": list(jobs.values())})
    scores = pd.DataFrame(rows, columns=[*NAMES, "value", "status"])
    return Results(Path(folder), record, scores, pd.DataFrame(columns=[*NAMES, "frame", "value"]))


def saved(datasets, **options):
    """The folder of such a run."""
    results = made_up(datasets, **options)
    results.save(tables(results))
    return results.folder


def _value_and_status(value):
    if value is FAILED:
        return math.nan, "failed"
    return float(value), "undefined" if math.isnan(value) else "ok"
