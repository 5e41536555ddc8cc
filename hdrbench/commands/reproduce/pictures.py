"""Figures made of pictures: the zero-shot network's exposures, and tone-mapped outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from hdrbench.commands.pictures.sheet import rendered
from hdrbench.core.atomic import replacing
from hdrbench.core.errors import InputError
from hdrbench.core.job import Job
from hdrbench.core.progress import say
from hdrbench.engine.request import Request
from hdrbench.imaging.colour import luminance
from hdrbench.imaging.tensors import as_tensor, pick_device
from hdrbench.methods.method import Method
from hdrbench.methods.zeroshot import calibrated, trained_model
from hdrbench.methods.zeroshot.objectives import Residual, brighten
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.results.folder import REFERENCE, Results

PANEL_INCHES = 2.0
CAPTION_INCHES = 0.3
DOTS_AN_INCH = 200
SCENES_SHOWN = 4
VIEWS_SHOWN = 4
DARKEST = 0.005  # cd/m²: stands in for less light than this, since 0 has no logarithm

Panel = tuple[str, np.ndarray]  # a caption, and height × width × RGB as 8-bit codes or from 0 to 1


@dataclass(frozen=True)
class Photoreceptor:
    """The tone mapping of Reinhard and Devlin 2005, with full light adaptation and no chromatic adaptation.

    A channel I of a pixel with the luminance L becomes I / (I + Lᵐ), after both are divided by `peak`.

    Attributes:
        peak: The luminance that is shown as white.
        contrast: The exponent m.
    """

    peak: float
    contrast: float

    @classmethod
    def fitted(cls, light: Tensor) -> Photoreceptor:
        """Choose m = 0.3 + 0.7 k^1.4, with the key k = (max − mean) / (max − min) of log luminance.

        Args:
            light: Height × width × RGB, in positive linear light.

        Returns:
            The operator for that picture.
        """
        logs = luminance(light).log()
        span = float(logs.max() - logs.min())
        key = float(logs.max() - logs.mean()) / span if span else 0.0
        return cls(float(logs.max().exp()), 0.3 + 0.7 * max(key, 0.0) ** 1.4)

    def __call__(self, light: Tensor) -> Tensor:
        """Tone-map a picture.

        Args:
            light: Height × width × RGB, in positive linear light.

        Returns:
            The response from 0 to 1, which is shown as it is, with no further gamma.

        Example:
            >>> Photoreceptor(peak=100, contrast=0.5)(torch.full((1, 1, 3), 25.0)).round(decimals=3)
            tensor([[[0.6670, 0.6670, 0.6670]]])
        """
        relative = light / self.peak
        response = relative / (relative + luminance(relative)[..., None] ** self.contrast)
        return (2 * response).clamp(max=1)  # grey at the peak has a response of 1/2


def tone_mapped(path: Path, results: Results, datasets: Sequence[str], captions: Mapping[str, str]) -> None:
    """Draw inputs, references and outputs side by side, as Mohan et al. do in their Figures 6 and 9.

    The rows are the scenes that clip most. For a grid they are views on the diagonal of the one that clips
    most. A row's pictures are as the metrics saw them, through one operator that is fitted to its reference.

    Args:
        path: The PNG file.
        results: The results, with the methods' outputs stored.
        datasets: The datasets to choose from.
        captions: The caption of each method, by its label. Those that did not run are left out.
    """
    scenes = _by_clipping(results, datasets)[:SCENES_SHOWN]
    shown = [(dataset, scene, 0) for dataset, scene in scenes]
    if scenes and (grid := results.run.datasets[scenes[0][0]].scenes[scenes[0][1]].grid):
        shown = [(*scenes[0], view) for view in _diagonal(*grid)]
    rows = [_tone_mapped_row(results, *one, captions) for one in shown]
    _save_panels(path, "Tone-mapped after Reinhard and Devlin 2005", [row for row in rows if row])


def _diagonal(rows: int, columns: int) -> list[int]:
    """The indices of views from one corner of a grid to the other: 0, 5, 10 and 15 of 4×4."""
    places = np.linspace((0, 0), (rows - 1, columns - 1), min(VIEWS_SHOWN, max(rows, columns)))
    return [row * columns + column for row, column in places.round().astype(int).tolist()]


def _tone_mapped_row(
    results: Results, dataset: str, scene: str, index: int, captions: Mapping[str, str]
) -> list[Panel]:
    jobs = {job.method: job for job in results.run.jobs if (job.dataset, job.scene) == (dataset, scene)}
    labels = [label for label in captions if label in jobs and not jobs[label].failure]
    try:
        lights = {
            label: as_tensor(results.clip(scene, label, dataset, as_scored=True)[index])
            for label in (REFERENCE, *labels)
        }
    except InputError as error:  # as for an SDR input, which has no reference
        say(f"{scene} is not drawn: {error}")
        return []
    lights = {label: light.clamp(min=DARKEST) for label, light in lights.items()}
    operator = Photoreceptor.fitted(lights[REFERENCE])
    name = f"{scene}, view {index + 1}" if results.run.datasets[dataset].scenes[scene].grid else scene
    row = [(f"{name}: input", results.clip(scene, dataset=dataset)[index])]
    for label, light in lights.items():
        row.append((captions.get(label, label), operator(light).numpy()))
    return row


def exposures(
    path: Path, results: Results, datasets: Sequence[str], method: Method, request: Request
) -> None:
    """Draw residuals and predicted exposures, as Banterle et al. do in their Figures 4, 8 and 9.

    A run does not keep a clip's network, so this trains one on the scene that clips most, and shows its
    middle frame.

    Args:
        path: The PNG file.
        results: The results, which hold the inputs.
        datasets: The datasets to choose from.
        method: A zero-shot method that predicts residuals.
        request: Gives the seed and the device.
    """
    recipe = Recipe.parse(method.parameters, f"the figure of {method.label}'s exposures")
    if recipe.predicts != "residual" or method.card.fitting:
        raise InputError(
            f"{method.label}: exposures are drawn for a method that learns residuals from one clip"
        )
    scenes = _by_clipping(results, datasets)
    if not scenes:
        return
    dataset, scene = scenes[0]
    task = results.run.datasets[dataset].protocol.task
    job = Job(request.seed, pick_device(request.device), say=say, task=task)
    sdr = calibrated(results.clip(scene, dataset=dataset), job, recipe)
    say(f"Training {method.label} on {scene}, to draw its exposures.")
    model = trained_model([sdr], job, recipe)
    assert isinstance(model, Residual)
    middle = len(sdr) // 2
    _save_panels(path, f"{method.label} on {scene}, frame {middle + 1}", _exposure_rows(model, sdr[middle]))


@torch.inference_mode()
def _exposure_rows(model: Residual, codes: np.ndarray) -> list[list[Panel]]:
    stack = dict(sorted(model.stack(codes).items()))
    base = stack[0]

    def multiplied(stops: float) -> Tensor:
        return brighten(base, base.new_tensor(stops), model.curve)

    bright = multiplied(model.recipe.stops)
    residuals = {
        "input B": base,
        f"training input H, {model.recipe.stops:+g} stops": bright,
        "target residual B / H": (base / bright).nan_to_num(),
        "predicted residual N(H)": model.residual(bright),
        "predicted residual N(B)": model.residual(base),
    }
    predicted = {f"{stops:+g} stops, predicted" if stops else "input": stack[stops] for stops in stack}
    plain = {f"{stops:+g} stops, multiplied" if stops else "input": multiplied(stops) for stops in stack}
    return [
        [(caption, signal[0].permute(1, 2, 0).cpu().numpy()) for caption, signal in row.items()]
        for row in (residuals, predicted, plain)
    ]


def _by_clipping(results: Results, datasets: Sequence[str]) -> list[tuple[str, str]]:
    """The dataset and name of each scene that was rendered, from the most clipped to the least."""
    shares = {
        (dataset, name): scene.clipped or 0.0
        for dataset in datasets
        for name, scene in results.run.datasets[dataset].scenes.items()
        if scene.length
    }
    return sorted(shares, key=lambda scene: -shares[scene])


def _save_panels(path: Path, title: str, rows: Sequence[Sequence[Panel]]) -> None:
    if not rows:
        return
    across = max(map(len, rows))
    heights = [PANEL_INCHES * row[0][1].shape[0] / row[0][1].shape[1] for row in rows]
    size = PANEL_INCHES * across, sum(heights) + CAPTION_INCHES * (len(rows) + 1)
    figure = Figure(size, layout="constrained")
    figure.suptitle(title, fontsize="medium", parse_math=False)
    cells = figure.add_gridspec(len(rows), across, height_ratios=heights)
    for down, row in enumerate(rows):
        for place, (caption, picture) in enumerate(row):
            axes = figure.add_subplot(cells[down, place])
            axes.imshow(picture)
            axes.set_title(caption, fontsize="x-small", parse_math=False)
            axes.set_axis_off()
    with replacing(path) as partial:
        partial.write_bytes(rendered(figure, "png", DOTS_AN_INCH))
