"""What the tests of the published networks share."""

import os
import shutil
from pathlib import Path

import colour
import numpy as np
import pytest
import torch

from hdrbench import Clip, Job
from hdrbench.methods.lookup import find_methods
from hdrbench.methods.published.checkpoint import Checkpoint


@pytest.fixture(autouse=True)
def no_weights_left():
    """Some are hundreds of megabytes, and pytest keeps its folders."""
    yield
    shutil.rmtree(os.environ["HDRBENCH_WEIGHTS"], ignore_errors=True)


def signal_of(codes):
    return torch.from_numpy(codes).permute(2, 0, 1)[None] / 255


def picture(values):
    return values[0].permute(1, 2, 0).numpy() if torch.is_tensor(values) else values


def built(kind, tensors, *arguments):
    return kind(Checkpoint(Path(), dict(tensors)), *arguments)


def expand(method, codes, **overrides):
    (chosen,) = find_methods([method], {f"{method}.{key}": value for key, value in overrides.items()})
    return chosen.load()(Clip.of([codes]), job=Job())[0]


def same(ours, theirs, relative=0):
    np.testing.assert_allclose(picture(ours), picture(theirs), atol=1e-4, rtol=relative)


def same_light(ours, signal):
    """Against a PQ signal in BT.2020. One step of 16-bit PQ is up to 0.02% of a pixel's light."""
    light = colour.models.eotf_ST2084(picture(signal).clip(0, 1))
    theirs = colour.RGB_to_RGB(light, "ITU-R BT.2020", "ITU-R BT.709")
    assert (abs(ours - theirs) <= 1e-3 * abs(theirs).max(-1, keepdims=True) + 1e-4).all()
