"""What the work that a run lacks will take, roughly: seconds on one core, and bytes on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from hdrbench.core.store import Store, read_record
from hdrbench.datasets import Scene
from hdrbench.datasets.opening import open_scene
from hdrbench.engine.plan import Take, Trial
from hdrbench.metrics import METRICS, Metric

RENDERING, SCORING = 0.06, 0.02  # seconds a megapixel; the second for each metric, except these
SLOW_METRICS = {"hdrvdp2": 0.25, "hdrvdp3": 0.15, "hdrvdp3_q": 0.15, "cvvdp_jod": 1.0}
WORKER_START = 1.5  # seconds
CHANGED_BYTES, ALL_BYTES = 1.0, 12.4  # a pixel, of a method that mends only highlights and of any other


@dataclass
class Estimate:
    seconds: float = 0
    needed: float = 0  # bytes, without which the run cannot finish
    predictions: float = 0  # bytes
    certain: bool = True  # of a plugin, nothing is known

    @property
    def brief(self) -> bool:
        """Whether it would be over before workers had started."""
        return self.certain and self.seconds < WORKER_START

    def __str__(self) -> str:
        time, size = timedelta(seconds=round(self.seconds)), (self.needed + self.predictions) / 1e9
        return f"about {time} (h:mm:ss) on one core, and {size:.1f} GB of disk"


def _pixels(take: Take, store: Store) -> int:
    """In all the frames of its input. Of a folder of frames, only the first is opened."""
    if record := read_record(store.input(take.key)):
        return record["sdr"]["length"] * record["sdr"]["height"] * record["sdr"]["width"]
    scene = take.scene
    several = len(scene.files) > 1
    clip = open_scene(
        Scene("", "", scene.card.model_copy(update={"grid": None}), scene.files[:1]) if several else scene
    )
    side = take.protocol.camera.square if take.protocol.camera and not clip.curve else None
    return (len(scene.files) if several else len(clip)) * (side or clip.height) * (side or clip.width)


def estimate(wanted: Sequence[tuple[Trial, Sequence[Metric]]], store: Store) -> Estimate:
    total, takes = Estimate(), {trial.take.key: trial.take for trial, _ in wanted}
    pixels = {key: _pixels(take, store) for key, take in takes.items()}
    for key, take in takes.items():
        if not read_record(store.input(key)):
            total.seconds += RENDERING * pixels[key] / 1e6
            total.needed += pixels[key] * (3 if take.scene.files else 15)
    for trial, metrics in wanted:
        card, count = trial.method.card, pixels[trial.take.key]
        total.certain &= trial.method.built_in and all(metric.name in METRICS for metric in metrics)
        total.seconds += (
            sum(SLOW_METRICS.get(m.name.removesuffix("_crf"), SCORING) for m in metrics) * count / 1e6
        )
        if card.stored and not trial.outputs and not read_record(store.prediction(trial.key)):
            total.seconds += card.seconds[0] + card.seconds[1] * count / 1e6
            total.predictions += count * (CHANGED_BYTES if card.mends else ALL_BYTES)
    return total
