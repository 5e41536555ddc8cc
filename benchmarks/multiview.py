"""Times `multiview` on a 1080p frame that clips all over, beside a network of ExpandNet's layers.

python benchmarks/multiview.py

ExpandNet (Marnerides et al. 2018) has random weights here, which take the same time as trained ones.
"""

from timeit import repeat

import numpy as np
import torch
from torch import nn
from torch.nn.functional import interpolate

from hdrbench import Clip, Job
from hdrbench.methods.lookup import find_method


def layer(*arguments, **options):
    return nn.Sequential(nn.Conv2d(*arguments, **options), nn.SELU(inplace=True))


class ExpandNet(nn.Module):
    def __init__(self):
        super().__init__()
        dilated = {"kernel_size": 3, "dilation": 2, "padding": 2}
        self.local = nn.Sequential(layer(3, 64, 3, padding=1), layer(64, 128, 3, padding=1))
        self.mid = nn.Sequential(
            *(layer(n, 64, **dilated) for n in (3, 64, 64)), nn.Conv2d(64, 64, **dilated)
        )
        self.whole = nn.Sequential(*(layer(n, 64, 3, 2, 1) for n in (3, *[64] * 5)), nn.Conv2d(64, 64, 4))
        self.end = nn.Sequential(layer(256, 64, 1), nn.Conv2d(64, 3, 1), nn.Sigmoid())

    def forward(self, image):
        whole = self.whole(interpolate(image, 256, mode="bilinear")).expand(-1, -1, *image.shape[2:])
        return self.end(torch.cat([self.local(image), self.mid(image), whole], 1))


def best(work, times):
    return min(repeat(work, number=1, repeat=times))


if __name__ == "__main__":
    codes = np.random.default_rng(0).integers(256, size=(1080, 1920, 3), dtype=np.uint8)
    output, peer = find_method("multiview").load()(Clip.of([codes]), job=Job()), ExpandNet().eval()
    image = torch.from_numpy(codes).permute(2, 0, 1)[None] / 255
    ours = best(lambda: output[0], 5)
    with torch.inference_mode():
        for layout in (torch.contiguous_format, torch.channels_last):
            network, given = peer.to(memory_format=layout), image.contiguous(memory_format=layout)
            theirs = best(lambda: network(given), 2)  # noqa: B023
            print(f"{ours:.2f} s against {theirs:.1f} s in {layout}: {theirs / ours:.1f} times as fast")
