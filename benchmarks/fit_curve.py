"""Fit the control `curve` on the training sets, and write its card.

    python benchmarks/fit_curve.py methods/curve.toml

For each task it finds the curve with the highest mean PU21-PSNR over the training scenes. The two camera
tasks use the panoramas and the phone clips, and the rendition uses the phone photographs.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.opening import open_input
from hdrbench.datasets.recording import open_reference
from hdrbench.imaging.clip import Clip
from hdrbench.imaging.colour import linearise, luminance
from hdrbench.io.stills.picture import through_jpeg
from hdrbench.methods.controls import KNOTS, curve_gain
from hdrbench.metrics import pu21
from hdrbench.protocol.camera import capture, draw_look, meter, well_exposed
from hdrbench.protocol.definitions import Protocol, find_protocol
from hdrbench.protocol.display import Probes
from hdrbench.protocol.framing import reduced

HDR_SETS, PHOTO_SET = ("polyhaven-train", "polyhaven-train-extra", "phone-hdr-train"), "phone-photos-train"
FRAMES, LONGEST_SIDE = 3, 480  # of each clip
WILD_CAMERAS = 3  # that each scene is recorded with
PIXELS = {"default": 4000, "wild": 1000, "absolute": 30_000}  # sampled from each recording
STEPS, LEARNING_RATE = 150, 0.08
CARD = """summary = "Control: one fixed curve for each task, fitted on the training sets"
entry = "hdrbench.methods.controls:curve"
scale = "input"
licence = "MIT"
stored = false
trained_on = ["polyhaven-train", "polyhaven-train-extra", "phone-hdr-train", "phone-photos-train"]
trained_under = ["wild"]
made_by = "python benchmarks/fit_curve.py methods/curve.toml"
"""


class Pixels(NamedTuple):
    """A sample of one recording, or of many with one more axis in front."""

    codes: Tensor
    light: Tensor  # the linearised input
    truth: Tensor  # the reference, with white at 1
    well_exposed: Tensor
    gain: Tensor  # from white at 1 to cd/m²


def through_camera(protocol: Protocol, random: np.random.Generator) -> Iterator[tuple[Clip, Clip]]:
    """Inputs and references from a few frames of each scene. So few frames are compressed as stills."""
    camera = protocol.camera
    for name in HDR_SETS:
        for scene in find_dataset(name, None, [], None if "polyhaven" in name else 16).scenes:
            clip = reduced(open_reference(scene, protocol), LONGEST_SIDE)
            frames = [clip[round(index)] for index in np.linspace(0, len(clip) - 1, FRAMES)]
            for _ in range(WILD_CAMERAS if protocol.is_wild else 1):
                look, inputs, references = draw_look(camera, random), [], []
                for frame in frames:
                    _, white = next(meter([frame], camera, look))
                    codes = capture(frame, white, camera, look=look)
                    inputs.append(through_jpeg(codes, look.jpeg_quality) if look else codes)
                    references.append(frame / np.float32(white))
                yield Clip.of(inputs), Clip.of(references)


def photos(protocol: Protocol) -> Iterator[tuple[Clip, Clip]]:
    """The two sides of each training photograph."""
    for scene in find_dataset(PHOTO_SET, None, [], None).scenes:
        sdr, reference = open_input(scene), open_reference(scene, protocol)
        yield Clip.of(list(sdr), curve=sdr.curve), Clip.of([reference[0] / protocol.display.white])


def sampled(sdr: Clip, reference: Clip, protocol: Protocol, random: np.random.Generator) -> Pixels:
    """Random pixels of one recording."""
    chosen = random.integers(np.prod(sdr.shape), size=PIXELS[protocol.name])
    codes, truth = (np.reshape(list(clip), (-1, 3))[chosen] for clip in (sdr, reference))
    display = protocol.display
    gain = display.white if protocol.absolute else Probes(sdr, reference, display).display_gain
    parts = codes.astype(np.float32), linearise(codes, sdr.sdr_curve), truth, well_exposed(codes), [[gain]]
    return Pixels(*map(torch.tensor, parts))


def mean_psnr(pixels: Pixels, stops: Tensor, shared: Tensor, protocol: Protocol) -> Tensor:
    """The mean PU21-PSNR of a curve, aligned and displayed as a run would."""
    output, truth = pixels.light * curve_gain(pixels.codes, stops, shared), pixels.truth
    limits = 0.0, float("inf")
    if not protocol.absolute:
        ratios = luminance(truth) / luminance(output).clamp(min=1e-9)
        output = output * ratios.where(pixels.well_exposed, torch.nan).nanmedian(1).values[:, None, None]
        limits = protocol.display.black, protocol.display.peak
    test, reference = (pu21((light * pixels.gain).clamp(*limits)) for light in (output, truth))
    return (10 * torch.log10(256**2 / (test - reference).square().mean((1, 2)))).mean()


def fit(protocol: Protocol) -> str:
    """The table of the card for a protocol's task."""
    random = np.random.default_rng(0)
    pairs = photos(protocol) if protocol.absolute else through_camera(protocol, random)
    samples = [sampled(sdr, reference, protocol, random) for sdr, reference in pairs]
    pixels = Pixels(*map(torch.stack, zip(*samples, strict=True)))
    stops, shared = torch.zeros(len(KNOTS), requires_grad=True), torch.zeros((), requires_grad=True)
    of_linear = mean_psnr(pixels, stops, shared, protocol).item()
    optimiser = torch.optim.Adam([stops, shared], LEARNING_RATE, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        psnr = mean_psnr(pixels, stops, shared, protocol)
        (-psnr).backward()
        optimiser.step()
        schedule.step()
        shared.data.clamp_(0, 1)
    print(f"{protocol.task}: {psnr.item() - of_linear:+.2f} dB over linear on {len(samples)} recordings")
    if not protocol.absolute:  # alignment leaves the level free, so mid-grey is put where the input has it
        stops = stops - stops[KNOTS.index(128)]
    listed = ", ".join(f"{value:.3f}" for value in stops.tolist())
    parameter = protocol.task.replace("-", "_")
    return f"\n[parameters.{parameter}]\nstops = [{listed}]\nshared = {shared.item():.2f}\n"


if __name__ == "__main__":
    tables = [fit(find_protocol(name)) for name in PIXELS]
    Path(sys.argv[1]).write_text(CARD + "".join(tables), encoding="utf-8")
