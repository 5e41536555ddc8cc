"""The notes beneath a dataset's table: its assumptions, remarks on scenes and methods, and failures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from hdrbench.results.folder import Results
from hdrbench.results.record import MethodRecord, SceneRecord


def run_notes(results: Results, dataset: str, methods: Sequence[str]) -> list[str]:
    """Gather what the run recorded about a dataset and its methods.

    Args:
        results: One run, or merged ones.
        dataset: The dataset's name in them.
        methods: The methods in its table.

    Returns:
        The notes, each a sentence or a few.
    """
    record = results.run.datasets[dataset]
    notes = [f"Protocol: {record.protocol.summary}. {record.protocol.assumptions}".strip()]
    notes += [*record.notes, *_scene_notes(record.scenes)]
    for name in methods:
        notes += _method_notes(name, results.run.methods[name])
    jobs = [job for job in results.run.jobs if job.dataset == dataset]
    notes += dict.fromkeys(f"{job.method}: {note}." for job in jobs for note in job.notes)
    return notes + failure_lines(results, dataset)


def failure_lines(results: Results, dataset: str | None = None) -> list[str]:
    """Describe the jobs that failed, and the metrics that failed on one method's output.

    Args:
        results: One run, or merged ones.
        dataset: The only dataset to look at. By default, all of them.

    Returns:
        A line for each different failure, which names its scenes. Empty if nothing failed.
    """
    scenes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for job in results.run.jobs:
        if dataset not in (None, job.dataset):
            continue
        if job.failure:
            scenes[f"{job.method} failed", job.failure].append(job.scene)
        for metric, cause in job.metric_failures.items():
            scenes[f"{metric} failed for {job.method}", cause].append(job.scene)
    return [
        f"{what} on {', '.join(dict.fromkeys(names))}: {cause}" for (what, cause), names in scenes.items()
    ]


def _method_notes(name: str, method: MethodRecord) -> Iterator[str]:
    if method.sees_reference:
        yield f"{name} sees the reference, so it is not ranked."
    if method.outputs:
        yield f"{name} was made elsewhere, and is taken to come from these inputs."
    for pinned in method.downloads:
        if method.weights_sha256.get(pinned["file"], pinned["sha256"]) != pinned["sha256"]:
            yield f"{name}: its {pinned['file']} is not the published file of that name."


def _scene_notes(scenes: Mapping[str, SceneRecord]) -> Iterator[str]:
    """Each remark once, with the scenes that it is about."""
    about = defaultdict(list)
    for name, scene in scenes.items():
        for note in scene.notes:
            about[note].append(name)
    for note, names in about.items():
        subject = "Every scene" if len(names) == len(scenes) > 1 else ", ".join(names)
        yield f"{subject}: {note}."
