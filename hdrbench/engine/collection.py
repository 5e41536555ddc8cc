"""From the store to a run's results."""

import math
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd

from hdrbench import __version__
from hdrbench.core.atomic import read_checked
from hdrbench.core.store import Store, read_record
from hdrbench.engine.plan import Trial
from hdrbench.engine.request import Parts, Request
from hdrbench.metrics import Metric
from hdrbench.results.folder import NAMES

PACKAGES = ("av", "numpy", "opencv-python-headless", "OpenEXR", "pandas", "pillow", "scipy", "torch")


def gather(
    trials: Sequence[Trial], metrics: Sequence[Metric], store: Store
) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores, frames = [], []
    for trial in trials:
        for metric in metrics:
            names = trial.take.scene.dataset, trial.take.scene.name, trial.method.label, metric.name
            stored = read_checked(store.score(trial.score_key(metric)))
            if stored is None:
                scores.append((*names, math.nan, "failed"))
                continue
            scores.append((*names, stored["value"], "undefined" if math.isnan(stored["value"]) else "ok"))
            frames += [
                (*names, i, value) for i, value in enumerate(stored["frames"]) if not math.isnan(value)
            ]
    return (
        pd.DataFrame(scores, columns=[*NAMES, "value", "status"]),
        pd.DataFrame(frames, columns=[*NAMES, "frame", "value"]),
    )


def record(
    request: Request,
    parts: Parts,
    trials: Sequence[Trial],
    failures: Mapping[str, str],
    store: Store,
) -> dict[str, Any]:
    """The content of run.json."""
    about: dict[str, Any] = {
        d.name: {"root": d.root and str(d.root), "notes": d.notes, "scenes": {}} for d in parts.datasets
    }
    jobs, of_method = [], {trial.method.label: trial for trial in trials}
    for trial in trials:
        scene, protocol = trial.take.scene, trial.take.protocol
        dataset = about[scene.dataset]
        if scene.name not in dataset["scenes"]:
            dataset["protocol"] = protocol.model_dump() | {"hash": protocol.hash}
            rendered = read_checked(store.facts(trial.take.key)) or {}
            facts = {
                key: rendered.get("sdr", {}).get(key)
                for key in ("length", "height", "width", "fps", "curve", "grid")
            }
            facts |= {key: rendered.get(key) for key in ("clipped", "seconds")}
            dataset["scenes"][scene.name] = facts | {
                "input": trial.take.key,
                "preview": trial.take.preview_key,
                "notes": rendered.get("notes", []),
            }
        kept = bool(read_record(store.prediction(trial.key))) and not trial.outputs
        predicted = read_checked(store.facts(trial.key)) or {}
        job: dict[str, Any] = {"dataset": scene.dataset, "scene": scene.name, "method": trial.method.label}
        job |= {"prediction": trial.key if kept else None, "preview": trial.preview_key}
        job |= {"failure": failures.get(trial.key), "notes": predicted.get("notes", [])}
        job |= {"key": trial.key, "fit": trial.fit and trial.fit.key}
        jobs.append(job | {key: predicted.get(key) for key in ("seconds", "device", "threads")})
    return {
        "settings": request.model_dump(mode="json"),
        "versions": {"hdrbench": __version__, "python": platform.python_version()}
        | {package: version(package) for package in PACKAGES},
        "platform": platform.platform(),
        "methods": {label: _describe(trial, store) for label, trial in of_method.items()},
        "metrics": {metric.name: asdict(metric) for metric in parts.metrics},
        "datasets": about,
        "jobs": jobs,
    }


def _describe(trial: Trial, store: Store) -> dict[str, Any]:
    """Its method."""
    method = trial.method
    hashes = {path.name: found for path, found in store.hashes(method.weights).items()}
    own = {
        "parameters": method.parameters,
        "outputs": method.outputs and str(method.outputs),
        "weights_sha256": hashes,
        "fingerprint": trial.fingerprint,
    }
    return method.card.model_dump(mode="json") | own
