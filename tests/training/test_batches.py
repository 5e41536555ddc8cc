import sys
from typing import NamedTuple

import cv2
import numpy as np
import pytest
import torch

from hdrbench.training.batches import drawn_ahead, spare_cores


class Batch(NamedTuple):
    number: torch.Tensor
    picture: torch.Tensor


def draw(number):
    noise = np.random.default_rng(number).random((300, 400, 3), np.float32)
    return Batch(torch.tensor(number), torch.from_numpy(cv2.resize(noise, (800, 600))).permute(2, 0, 1))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems draw in the training process")
def test_other_processes_draw_the_same_batches_in_the_same_order():
    expected = [draw(number) for number in range(5, 12)]
    for batch, wanted in zip(drawn_ahead(draw, range(5, 12), workers=2), expected, strict=True):
        assert batch.number == wanted.number
        assert torch.equal(batch.picture, wanted.picture)


def test_training_on_the_cpu_keeps_its_cores():
    assert spare_cores("cpu") == 0
