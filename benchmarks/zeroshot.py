"""Times zeroshot's training, and its expansion of a 1080p frame beside the paper's network and stack.

python benchmarks/zeroshot.py [HDR_PICTURE_OR_VIDEO]
"""

import sys
import time
from dataclasses import replace
from statistics import median

import numpy as np
import torch

from hdrbench import Clip, Job, open_clip
from hdrbench.datasets.demo import render_clip
from hdrbench.methods.lookup import find_method
from hdrbench.methods.zeroshot.objectives import OBJECTIVES
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.protocol.camera import capture, clipped, meter
from hdrbench.protocol.definitions import Camera


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def tiled(codes, height, width):
    """Repeats a smaller picture, which spreads its highlights so that no margin can be skipped."""
    return np.tile(codes, (height // len(codes) + 1, width // codes.shape[1] + 1, 1))[:height, :width].copy()


@torch.inference_mode()
def expansion_seconds(card, codes, repeats):
    """The weights are untrained, which does not change the work."""
    recipe = Recipe(**find_method(card).parameters)
    model = OBJECTIVES[recipe.predicts](recipe, "gamma2.2")
    model.expand(codes[:256, :256])
    return median(seconds(model.expand, codes) for _ in range(repeats))


def main():
    source = open_clip(sys.argv[1]) if sys.argv[1:] else render_clip("clouds")
    codes = capture(*next(meter([source[0].clip(min=0)], Camera())), Camera())
    print(f"{torch.get_num_threads()} threads; {clipped(codes).mean():.1%} of the pixels are clipped")

    train = find_method("zeroshot").load()
    for height, width, length in (
        (256, 256, 1),
        (256, 256, 48),
        (1080, 1920, 100_000),
        (2160, 3840, 100_000),
    ):
        frame = tiled(codes, height, width)
        clip = replace(Clip.of([frame]), length=length, read=lambda _, frame=frame: frame.copy())
        print(f"training, {length} frames of {width}×{height}: {seconds(train, clip, job=Job()):.1f} s")

    frame = tiled(codes, 1080, 1920)
    ours, paper = expansion_seconds("zeroshot", frame, 9), expansion_seconds("zeroshot-paper", frame, 3)
    print(
        f"a 1080p frame: zeroshot {ours:.3f} s, zeroshot-paper {paper:.1f} s, a ratio of {paper / ours:.0f}"
    )


if __name__ == "__main__":
    main()
