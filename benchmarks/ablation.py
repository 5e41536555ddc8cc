"""`fusion` with one part taken out at a time, on its held-out training scenes. Each function is a method.

python benchmarks/ablation.py [FRAMES]

The last table is of two tone curves from outside the training families, which the scenes go through in
place of the protocol's camera.
"""

import sys
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

import hdrbench
from hdrbench import Clip, Job
from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.opening import open_scene
from hdrbench.methods import fusion
from hdrbench.methods.fusion import registration, regrading
from hdrbench.methods.fusion.networks import load_networks
from hdrbench.methods.fusion.tone import Tone, ToneNetwork
from hdrbench.methods.lookup import standalone
from hdrbench.protocol.camera import meter
from hdrbench.protocol.definitions import Camera, Display
from hdrbench.protocol.display import Probes
from hdrbench.training import Pairs
from hdrbench.training.trained_file import description

SHIPPED = standalone("fusion", {})
WEIGHTS, REACH = SHIPPED.weights[0], SHIPPED.parameters["reach"]
HELD_OUT = description(WEIGHTS)["scenes"]["validation"]
PANORAMAS = ["polyhaven-train", "polyhaven-train-extra"]
TRAINING_SETS = [*PANORAMAS, "phone-hdr-train", "phone-photos-train"]


@cache
def _networks():
    return load_networks(WEIGHTS)


def _fusion(sdr, job, reach=REACH):
    with patch.object(fusion, "load_networks", lambda _: _networks()):  # read once, for hundreds of stills
        return fusion.fusion(sdr, job, WEIGHTS, reach)


def _patched(owner, name, stand_in, sdr, job):
    with patch.object(owner, name, stand_in):
        return Clip.of(list(_fusion(sdr, job)))


def _tone_changed(change, sdr, job):
    forward = ToneNetwork.forward
    return _patched(ToneNetwork, "forward", lambda *inputs: tuple(map(change, forward(*inputs))), sdr, job)


def no_filter(sdr, job):
    return _fusion(sdr, job, reach=0)


def no_exposure(sdr, job):
    return _patched(registration, "_stops_darker", lambda *_: 0.0, sdr, job)


def no_motion(sdr, job):
    return _patched(registration, "_camera_motion", lambda *_: np.eye(3), sdr, job)


def no_local_maps(sdr, job):
    def flat(tone):
        return Tone(tone.knots, tone.maps.mean((2, 3), keepdim=True).expand_as(tone.maps))

    return _tone_changed(flat, sdr, job)


def no_shared_table(sdr, job):
    def per_channel(tone):
        own, shared, highlight = tone.knots.unbind(1)
        knots = tone.knots.clone()
        knots[:, 0], knots[:, 1], knots[:, 2] = own + shared, 0, highlight - shared
        return Tone(knots, tone.maps)

    return _tone_changed(per_channel, sdr, job)


def no_highlight_term(sdr, job):
    return _patched(regrading, "SCENE_RAMP", 0 * regrading.SCENE_RAMP, sdr, job)


def hable(light):
    """John Hable's filmic curve, with his exposure bias of 2 and white at 11.2."""

    def shoulder(x):
        return (x * (0.15 * x + 0.05) + 0.004) / (x * (0.15 * x + 0.5) + 0.06) - 0.02 / 0.3

    return shoulder(2 * light) / shoulder(11.2)


def aces(light):
    """Krzysztof Narkowicz's fit of the ACES curve."""
    return light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14)


def compare(parts, protocol, frames):
    methods = ["curve", "fusion", *(f"{__file__}:{part.__name__}" for part in parts)]
    scenes = [s.name for name in PANORAMAS for s in find_dataset(name, None, HELD_OUT, None).scenes]
    options = {"scenes": scenes, "frames": frames, "protocol": protocol, "jobs": 1}
    scores = hdrbench.run(
        methods, PANORAMAS, ["pu21_psnr", "flicker"], out=f"runs/ablation-{protocol}", **options
    )
    print(scores.pivot_table("value", "method", "metric").round(3))


def other_curves():
    """Gains over `linear` in PU21-PSNR, on four stills of each pan."""
    job, rows = Job(task="unknown-camera"), []
    methods = {name: standalone(name, {}).load() for name in ("linear", "curve", "fusion")}
    for scene in (s for name in PANORAMAS for s in find_dataset(name, None, HELD_OUT, None).scenes):
        pan = open_scene(scene)
        for index in range(0, len(pan), 12):
            frame, white = next(meter([pan[index]], Camera()))
            light = frame / np.float32(white)
            for curve in (hable, aces):
                sdr = Clip.of([np.uint8(curve(light).clip(0, 1) ** (1 / 2.2) * 255 + 0.5)])
                scores = {name: _psnr(method(sdr, job=job), light, sdr) for name, method in methods.items()}
                rows.append(pd.Series(scores, name=curve.__name__) - scores["linear"])
    print(pd.DataFrame(rows).groupby(level=0).agg(["mean", "min"]).round(2))


def many_cameras():
    """Gains over `linear` on 300 stills, each with a wild camera of its own. Five pans draw only five."""
    job, rows = Job(task="unknown-camera"), []
    methods = {"linear": standalone("linear", {}).load(), "curve": standalone("curve", {}).load()}
    parts = (no_filter, no_local_maps, no_shared_table, no_highlight_term)  # a still needs no filter
    methods |= {part.__name__: part for part in parts}
    for item in Pairs(TRAINING_SETS, "wild", 128, length=300, scenes=HELD_OUT):
        light, signal = (item[key].permute(1, 2, 0).contiguous().numpy() for key in ("hdr", "sdr"))
        sdr = Clip.of([np.uint8(signal * 255 + 0.5)])
        scores = {name: _psnr(method(sdr, job=job), light, sdr) for name, method in methods.items()}
        rows.append(pd.Series(scores) - scores["linear"])
    gains = pd.DataFrame(rows)
    print(pd.DataFrame({"mean": gains.mean(), "harmed": (gains < -0.5).mean()}).round(2))


def _psnr(output, light, sdr):
    probes = Probes(sdr, Clip.of([light]), Display())
    shown = (
        np.clip(s.clip[0] * s.gain, *s.limits)
        for s in (probes.aligned(output), probes.shown(Clip.of([light])))
    )
    return float(hdrbench.metrics.pu21_psnr(*shown))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else None
    compare([no_filter, no_exposure, no_motion], "default", count)
    compare([no_filter, no_local_maps, no_shared_table, no_highlight_term], "wild", count)
    many_cameras()
    other_curves()
