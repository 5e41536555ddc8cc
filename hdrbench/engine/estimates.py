"""What the work that a run lacks will take: seconds on one core, and bytes on disk."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hdrbench.core.atomic import read_checked, write_checked
from hdrbench.core.progress import Effort, duration
from hdrbench.core.store import Store, read_record
from hdrbench.datasets import Scene
from hdrbench.datasets.opening import open_scene
from hdrbench.engine.ledger import Ledger
from hdrbench.engine.plan import Take, Trial
from hdrbench.metrics import CRF, METRICS, Metric

# Seconds for a megapixel. They serve until the run's folder has measurements of its own.
RENDERING_SECONDS, SHOWING_SECONDS, METRIC_SECONDS = 0.1, 0.03, 0.01
SLOW_METRIC_SECONDS = {"hdrvdp2": 0.5, "hdrvdp3": 0.3, "hdrvdp3_q": 0.3, "cvvdp_jod": 2.0}
JOB_SECONDS = 0.005  # for any job, however small
WORKER_START_SECONDS = 4.0

# Bytes for a pixel.
INPUT_BYTES, REFERENCE_BYTES = 3, 10
MENDED_BYTES, DENSE_BYTES = 0.5, 3  # of an output that changes only highlights, and of any other
BATCH_BYTES = 8 << 30  # scenes are worked on a batch at a time, whose inputs take about so much


class Speeds:
    """How long each kind of job has taken in a run's folder, as a factor on its expected time.

    Args:
        store: The run's store.
    """

    def __init__(self, store: Store) -> None:
        self._path = store.root / "speeds.json"
        self._factors: dict[str, float] = (read_checked(self._path) or {}).get("factors", {})

    def corrected(self, effort: Effort) -> Effort:
        """Correct an expectation by what has been measured.

        Args:
            effort: The expectation.

        Returns:
            The same, if its kind has not been timed.
        """
        if effort.kind not in self._factors:
            return effort
        return replace(effort, seconds=effort.seconds * self._factors[effort.kind], is_guess=False)

    def learn(self, factors: Mapping[str, float]) -> None:
        """Store new measurements.

        Args:
            factors: For each kind, its measured time divided by the time that `corrected` gave.
        """
        self._factors |= {
            kind: self._factors.get(kind, 1) * factor for kind, factor in factors.items() if factor
        }
        write_checked(self._path, {"factors": self._factors})


def rendering_effort(take: Take, pixels: int) -> Effort:
    """Expect the time of rendering a scene.

    Args:
        take: The scene under its protocol.
        pixels: The pixels in all of its frames.

    Returns:
        The expectation.
    """
    return Effort(f"rendering {take.scene.dataset}", JOB_SECONDS + RENDERING_SECONDS * pixels / 1e6)


def method_effort(trial: Trial, pixels: int) -> Effort:
    """Expect the time of a method on a scene, from its card.

    Args:
        trial: The method on its scene.
        pixels: The pixels in all of the scene's frames.

    Returns:
        The expectation. It is a guess for a user's method whose card does not state `seconds`.
    """
    method = trial.method
    for_clip, for_megapixel = method.card.seconds
    is_guess = method.runs_users_code and "seconds" not in method.card.model_fields_set
    return Effort(method.label, JOB_SECONDS + for_clip + for_megapixel * pixels / 1e6, is_guess)


def scoring_effort(metrics: Sequence[Sequence[Metric]], pixels: int) -> Effort:
    """Expect the time of scoring a scene.

    Args:
        metrics: For each output, the metrics that it lacks.
        pixels: The pixels in all of the scene's frames.

    Returns:
        The expectation. It is a guess if any metric is not built in.
    """
    names = [metric.name.removesuffix(CRF) for own in metrics for metric in own]
    rate = SHOWING_SECONDS * (len(metrics) + 1) + sum(
        SLOW_METRIC_SECONDS.get(n, METRIC_SECONDS) for n in names
    )
    others = sorted(set(names) - METRICS.keys())
    kind = f"scoring with {', '.join(others)}" if others else "scoring"
    return Effort(kind, JOB_SECONDS * len(metrics) + rate * pixels / 1e6, is_guess=bool(others))


@dataclass
class Estimate:
    """What some work will take.

    Attributes:
        seconds: Its time on one core.
        needed: The bytes of inputs, without which it cannot finish.
        predictions: The bytes of outputs.
        untimed: The kinds of job whose speed is unknown, and which are left out of `seconds`.
        pixels: The pixels in all the frames of each take, by its key.
    """

    seconds: float = 0
    needed: float = 0
    predictions: float = 0
    untimed: set[str] = field(default_factory=set)
    pixels: dict[str, int] = field(default_factory=dict)

    @property
    def is_brief(self) -> bool:
        """Whether it would be over before workers had started."""
        return not self.untimed and self.seconds < WORKER_START_SECONDS

    def __str__(self) -> str:
        time = f"about {duration(self.seconds)} on one core"
        if self.untimed:
            time += f", plus the time of {', '.join(sorted(self.untimed))}, which the first job will measure"
        return f"{time}, and {(self.needed + self.predictions) / 1e9:.1f} GB of disk"

    def add(self, effort: Effort) -> None:
        """Count one job's time.

        Args:
            effort: What is expected of it.
        """
        if effort.is_guess:
            self.untimed.add(effort.kind)
        else:
            self.seconds += effort.seconds


def estimate(
    wanted: Sequence[tuple[Trial, Sequence[Metric]]], store: Store, ledger: Ledger | None = None
) -> Estimate:
    """Estimate the work that a run lacks.

    Args:
        wanted: Each unfinished trial, with the metrics that it lacks.
        store: The run's store.
        ledger: The run's own ledger, if it has one.

    Returns:
        The estimate.
    """
    ledger, speeds, total = ledger or Ledger(store), Speeds(store), Estimate()
    by_take: dict[str, list[tuple[Trial, Sequence[Metric]]]] = {}
    for trial, metrics in wanted:
        by_take.setdefault(trial.take.key, []).append((trial, metrics))
    for key, own in by_take.items():
        take = own[0][0].take
        pixels = total.pixels[key] = count_pixels(take, ledger)
        if not (ledger.input(take) and read_record(store.input(key))):
            total.add(speeds.corrected(rendering_effort(take, pixels)))
            total.needed += pixels * (INPUT_BYTES + (REFERENCE_BYTES if take.scene.is_slow_to_open else 0))
        total.add(speeds.corrected(scoring_effort([metrics for _, metrics in own], pixels)))
        for trial, _ in own:
            is_here = ledger.output(trial) and store.prediction(trial.key).exists()
            if trial.method.is_stored and not trial.outputs and not is_here:
                total.add(speeds.corrected(method_effort(trial, pixels)))
                total.predictions += pixels * (MENDED_BYTES if trial.method.card.mends else DENSE_BYTES)
    largest = INPUT_BYTES * max(total.pixels.values(), default=0)
    total.needed = min(total.needed, max(BATCH_BYTES, largest))
    return total


def count_pixels(take: Take, ledger: Ledger) -> int:
    """Count the pixels in all the frames of a scene's input. Of a folder of frames, only one is opened.

    Args:
        take: The scene under its protocol.
        ledger: Knows the size of what has been rendered.

    Returns:
        The count.
    """
    if facts := ledger.input(take):
        return math.prod(facts.sdr[key] for key in ("length", "height", "width"))
    scene, camera = take.scene, take.protocol.camera
    is_folder = len(scene.files) > 1
    first = Scene("", "", scene.card.model_copy(update={"grid": None}), scene.files[:1])
    clip = open_scene(first if is_folder else scene)
    side = camera.square if camera and not clip.curve else None
    return (len(scene.files) if is_folder else len(clip)) * (side or clip.height) * (side or clip.width)
