"""Renewing the leaderboard, by running the suite or from runs that are already finished."""

import math
from collections.abc import Sequence
from pathlib import Path

from hdrbench.catalog.method_card import MethodCard
from hdrbench.commands.run import benchmark
from hdrbench.core.errors import InputError, JobsFailed, unknown
from hdrbench.core.progress import say
from hdrbench.datasets.suites import OPEN
from hdrbench.engine.request import Request
from hdrbench.methods.lookup import Readiness, find_method, readiness
from hdrbench.metrics import DEFAULT_METRICS
from hdrbench.results.folder import Results
from hdrbench.results.leaderboard import FOLDER, Entry, StoredScene, has_leaderboard, load_leaderboard
from hdrbench.results.record import MethodRecord

# The default metrics are stored too, because `--dataset polyhaven` computes those.
METRICS = tuple(dict.fromkeys([*OPEN.metrics, *DEFAULT_METRICS]))
DEFAULT_OUT = Path("runs/leaderboard")
SIGNIFICANT_DIGITS = 9  # more than float32 holds


def renew(
    methods: Sequence[str] = (),
    tracks: Sequence[str] = (),
    metrics: Sequence[str] = (),
    *,
    out: Path = DEFAULT_OUT,
    to: Path = FOLDER,
    device: str = "auto",
    jobs: int | None = None,
) -> None:
    """Score built-in methods on the suite, and store their scores. All other stored scores are kept.

    Args:
        methods: The methods' names. By default, every one that is ready here and needs no training.
        tracks: The tracks to run. By default, all.
        metrics: The metrics to compute. By default, the suite's and those of a plain run.
        out: The run's folder. The same call resumes from it after an interruption.
        to: The leaderboard's folder.
        device: The torch device, or "auto".
        jobs: The number of worker processes.
    """
    _require_built_in(methods)
    request = {
        "suite": OPEN.name,
        "tracks": list(tracks),
        "methods": list(methods) or _usual_methods(),
        "metrics": list(metrics or METRICS),
        "out": out,
        "device": device,
        "jobs": jobs,
        "keep_predictions": False,
        "leaderboard": False,
    }
    results = benchmark(Request.parse(request, "leaderboard"))
    store_scores(results, methods, to)
    if results.failures:
        raise JobsFailed(f"{len(results.failures)} job(s) failed, and are not stored. See {out / 'table.md'}")


def store_scores(results: Results, methods: Sequence[str] = (), to: Path = FOLDER) -> None:
    """Store the scores that a run measured for built-in methods. All other stored scores are kept.

    Only scenes that were run exactly as the suite has them are taken, and only methods whose parameters were
    not changed. Each method's outcome is printed.

    Args:
        results: A run of the suite, or of `polyhaven`.
        methods: The methods to take. By default, all that the run has.
        to: The leaderboard's folder.
    """
    _require_built_in(methods)
    identities = _suite_scenes(results)
    if not identities:
        raise InputError(
            f"{results.folder}: has no scene as version {OPEN.version} of the suite {OPEN.name} has it. "
            "Run the suite with its own frames and camera settings."
        )
    if missing := [name for name in methods if name not in results.run.methods]:
        raise InputError(f"{results.folder}: has no scores of {', '.join(missing)}")
    entries = load_leaderboard(to)
    for name in methods or results.run.methods:
        record = results.run.methods[name]
        if record.from_leaderboard:
            continue
        if not _is_as_shipped(name, record):
            say(f"{name}: left out, since it is not a built-in method with its own parameters.")
            continue
        entry = _continued(entries.get(name), name, record)
        _add_scores(entry, results, name, identities)
        entry.save(name, to)
        say(f"{name}: {_coverage(entry)}.")


def _require_built_in(methods: Sequence[str]) -> None:
    known = MethodCard.built_in()
    if strangers := [name for name in methods if name not in known]:
        raise unknown("built-in method", strangers[0], known)


def _usual_methods() -> list[str]:
    """Those that can run here, apart from the ablations and the slow ones. The user is told of the rest."""
    usual, left_out = [], []
    for name, path in MethodCard.built_in().items():
        if path.parent.name == "ablations":
            continue
        state = readiness(name)
        if state is not Readiness.READY:
            left_out.append(f"{name} ({state.value})")
        elif find_method(name).card.spread == "training":  # it would take days for the suite
            left_out.append(f"{name} (trains on each clip)")
        else:
            usual.append(name)
    if left_out:
        say(f"Left out unless named with --method: {', '.join(left_out)}.")
    return usual


def _suite_scenes(results: Results) -> dict[tuple[str, str], tuple[str, str]]:
    """The track and the identity of each dataset's scenes that are the suite's own."""
    track_of = {identity: track.name for track in OPEN.tracks for identity in track.identities().values()}
    return {
        (name, scene_name): (track_of[scene.identity], scene.identity)
        for name, dataset in results.run.datasets.items()
        if has_leaderboard(name, dataset)
        for scene_name, scene in dataset.scenes.items()
        if scene.identity and scene.identity in track_of
    }


def _is_as_shipped(name: str, record: MethodRecord) -> bool:
    if name not in MethodCard.built_in() or record.outputs:
        return False
    card = find_method(name).card.model_dump(mode="json")
    recorded = record.model_dump(mode="json")
    return all(recorded.get(key) == card[key] for key in ("entry", "parameters"))


def _continued(stored: Entry | None, name: str, record: MethodRecord) -> Entry:
    """The entry to add to. Scores of other weights or parameters must not stand beside the new ones."""
    method = record.model_copy(update={"fingerprint": None})
    if stored is None:
        return Entry(suite_hash=OPEN.hash, method=method)
    if (stored.method.parameters, stored.method.weights_sha256) != (method.parameters, method.weights_sha256):
        say(f"{name}: its weights or parameters have changed, so its earlier scores are dropped.")
        return Entry(suite_hash=OPEN.hash, method=method)
    return stored.model_copy(update={"method": method})


def _add_scores(
    entry: Entry, results: Results, method: str, identities: dict[tuple[str, str], tuple[str, str]]
) -> None:
    entry.versions = results.run.versions
    for metric, record in results.run.metrics.items():
        if entry.metrics.get(metric) != record.version:
            for scene in entry.scenes.values():
                scene.scores.pop(metric, None)
        entry.metrics[metric] = record.version
    own = results.scores[results.scores.method == method]
    for row in own.to_dict("records"):
        if (row["dataset"], row["scene"]) not in identities:
            continue
        track, identity = identities[row["dataset"], row["scene"]]
        scores = entry.scenes.setdefault(identity, StoredScene(track=track, scene=row["scene"])).scores
        if row["status"] == "failed":
            scores.pop(row["metric"], None)
        elif math.isfinite(row["value"]):
            scores[row["metric"]] = float(f"{row['value']:.{SIGNIFICANT_DIGITS}g}")
        else:
            scores[row["metric"]] = None


def _coverage(entry: Entry) -> str:
    """How many scenes of each track have every one of the entry's metrics."""
    complete = {key for key, scene in entry.scenes.items() if scene.scores.keys() >= entry.metrics.keys()}
    counts = []
    for track in OPEN.tracks:
        identities = set(track.identities().values())
        counts.append(f"{track.name} {len(identities & complete)}/{len(identities)}")
    return f"{len(entry.metrics)} metric(s) are stored for {', '.join(counts)} scenes"
