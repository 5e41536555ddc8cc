"""HDR-VDP-2 and HDR-VDP-3, written from their published models and checked against their authors' code."""

from functools import partial
from typing import Any

import torch

from hdrbench.core.errors import InputError
from hdrbench.metrics import hdrvdp2, hdrvdp3
from hdrbench.metrics.arrays import as_videos
from hdrbench.metrics.hdrvdp.model import Model, Percept, Prediction
from hdrbench.metrics.hdrvdp.version2 import Version2
from hdrbench.metrics.hdrvdp.version3 import Version3
from hdrbench.metrics.meter import Footage, FrameMean
from hdrbench.metrics.picture import Picture
from hdrbench.protocol.definitions import DEFAULT_PPD, checked_ppd

__all__ = ["Prediction", "predict"]


def predict(
    test: Any,
    reference: Any,
    version: int = 3,
    ppd: float = DEFAULT_PPD,
    *,
    maps: bool = True,
    native: bool = False,
    check_units: bool = True,
) -> Prediction:
    """Every output for one pair of height × width × 3 pictures, in linear Rec.709 and cd/m².

    `native` is version 3's encoding rgb-native.
    """
    if version not in (2, 3) or (native and version == 2):
        raise InputError("HDR-VDP has the versions 2 and 3, and only 3 has a native encoding")
    tests, references = as_videos(hdrvdp2 if version == 2 else hdrvdp3, test, reference, check_units)
    if len(tests) > 1:
        raise InputError(f"predict takes one pair of pictures, not {len(tests)} frames")
    model = Version2(checked_ppd(ppd)) if version == 2 else Version3(checked_ppd(ppd), native)
    return _compare(Picture(tests[0]), Picture(references[0]), model, maps)


def _perceive(picture: Picture, model: Model) -> Percept:
    return model.perceive(picture.shown(torch.stack(picture.frame.unbind(-1))))


@torch.no_grad()
def _compare(test: Picture, reference: Picture, model: Model, maps: bool) -> Prediction:
    return model.compare(_perceive(test, model), reference.derived(_perceive, model), maps)


def _meter(kind: type[Model], output: str, footage: Footage) -> FrameMean:
    def measure(test: Picture, reference: Picture) -> float:
        prediction = test.derived(_compare, reference, kind(footage.ppd), footage.keep_map is not None)
        if footage.keep_map and prediction.p_map is not None:
            footage.keep_map(prediction.p_map, reference)
        return getattr(prediction, output)

    return FrameMean(measure)


q2, q3, jod3 = (
    partial(_meter, Version2, "q"),
    partial(_meter, Version3, "q"),
    partial(_meter, Version3, "q_jod"),
)
