"""One pass over a dataset's frames, which sums a method's errors and keeps its worst crops."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import pandas as pd

from hdrbench.commands.diagnosis.errors import class_sums, classify, error_table, pixel_errors
from hdrbench.commands.pictures.crops import SMALLEST_SIDE, Crop, best_crops
from hdrbench.commands.pictures.scene import Scene
from hdrbench.core.progress import bar
from hdrbench.protocol.definitions import Display
from hdrbench.protocol.display import probe_indices
from hdrbench.results.clips import on_display
from hdrbench.results.folder import REFERENCE

CROP_SHARE = 1 / 5  # a crop's side, as a share of the frame's shorter side
SHOWN_QUANTILE = 0.99  # a crop's exposure puts this quantile of its samples within half a stop of white
DARKEST_SHOWN = 2**-8  # of the input's white; no crop is brightened by more than this asks for


@dataclass(frozen=True)
class WorstCrop:
    """A place where a method's error is large.

    Attributes:
        scene: The scene's name.
        frame: The frame's index.
        crop: The place.
        rank: 0 for the worst place of its scene, 1 for the next, and so on.
        errors: Each method's root mean square error there, in PU21 units. The method in question is first.
        stops: The exposure of its pictures, apart from the input's.
        pictures: The 8-bit codes of each method, of "reference", and of the input, whose key is None.
    """

    scene: str
    frame: int
    crop: Crop
    rank: int
    errors: dict[str, float]
    stops: int
    pictures: dict[str | None, np.ndarray]

    @property
    def error(self) -> float:
        """The error of the method in question."""
        return next(iter(self.errors.values()))


@dataclass(frozen=True)
class Survey:
    """Where a method fails on one dataset.

    Attributes:
        dataset: The dataset's name.
        methods: The method, and then the one beside it, unless they are the same.
        extent: How many scenes and frames were measured, in words.
        errors: The table of errors.
        crops: The worst crops, the worst first.
    """

    dataset: str
    methods: Sequence[str]
    extent: str
    errors: pd.DataFrame
    crops: list[WorstCrop]

    @classmethod
    def of(cls, scenes: Sequence[Scene], methods: Sequence[str], max_frames: int, crops: int) -> Survey:
        """Measure some scenes.

        Args:
            scenes: Scenes of one dataset, each with a reference and with an output of every method.
            methods: The method, and any to set beside it.
            max_frames: The most frames to measure in a scene. They are evenly spaced.
            crops: The number of crops to keep. A scene gets a second only when every scene has one.

        Returns:
            The survey.
        """
        dataset, sums, measured, length = scenes[0].dataset, defaultdict(list), 0, 0
        worst: list[WorstCrop] = []
        with bar(f"Measuring {dataset}", len(scenes)) as advance_to:
            for done, scene in enumerate(scenes, start=1):
                indices = probe_indices(len(scene.sdr), Display(probes=max_frames))
                own, places = _measure(scene, methods, indices, crops)
                for method in methods:
                    sums[method].append(own[method])
                worst = sorted([*worst, *places], key=lambda place: (place.rank, -place.error))[:crops]
                measured, length = measured + len(indices), length + len(scene.sdr)
                advance_to(done)
        extent = "1 scene" if len(scenes) == 1 else f"{len(scenes)} scenes"
        if measured < length:
            extent += f", {measured} of {length} frames"
        worst.sort(key=lambda place: -place.error)
        return cls(dataset, methods, extent, error_table(dataset, sums), worst)


def _measure(
    scene: Scene, methods: Sequence[str], indices: Sequence[int], count: int
) -> tuple[dict[str, np.ndarray], list[WorstCrop]]:
    """Each method's sums, and the worst crops of the frame that has the worst of all."""
    reference = scene.aligned(REFERENCE).remembering()
    shown_reference, outputs = on_display(reference, scene.display), {m: scene.scored(m) for m in methods}
    sums: dict[str, np.ndarray] = {}
    worst: list[WorstCrop] = []
    for index in indices:
        codes = scene.sdr[index]
        classes = classify(codes, reference[index])
        counted = reference.region(index) if reference.region else np.ones(classes.shape, bool)
        truth, squared = shown_reference[index], {}
        shown = {method: output[index] for method, output in outputs.items()}
        for method, frame in shown.items():
            errors = pixel_errors(frame, truth)
            sums[method] = sums.get(method, 0) + class_sums(classes[counted], errors[counted])
            squared[method] = errors[..., 0] * counted
        found = _worst_crops(scene, index, codes, shown | {REFERENCE: truth}, squared, count)
        if found and (not worst or found[0].error > worst[0].error):
            worst = found
    return sums, worst


def _worst_crops(
    scene: Scene,
    index: int,
    codes: np.ndarray,
    shown: dict[str, np.ndarray],
    squared: dict[str, np.ndarray],
    count: int,
) -> list[WorstCrop]:
    """By the first method's squared errors. The pictures are of the light that was scored."""
    own, white = next(iter(squared.values())), scene.display.gain
    side = min(*own.shape, max(SMALLEST_SIDE, round(min(own.shape) * CROP_SHARE)))
    # A bell and not a box, so that a small fault lies in the middle of its crop.
    merit = cv2.blur(cv2.blur(own, (side // 2 | 1,) * 2), (side // 2 | 1,) * 2)
    found = []
    for crop in best_crops(merit, side, side, count):
        errors = {method: float(np.sqrt(crop.of(plane).mean())) for method, plane in squared.items()}
        light = {name: crop.of(frame) / white for name, frame in shown.items()}
        brightest = max(float(np.quantile(pixels, SHOWN_QUANTILE)) for pixels in light.values())
        stops = round(-np.log2(max(brightest, DARKEST_SHOWN)))
        pictures: dict[str | None, np.ndarray] = {None: crop.of(codes)}
        pictures |= {name: scene.exposed(pixels, stops) for name, pixels in light.items()}
        found.append(WorstCrop(scene.name, index, crop, 0, errors, stops, pictures))
    found.sort(key=lambda place: -place.error)
    return [replace(place, rank=rank) for rank, place in enumerate(found)]
