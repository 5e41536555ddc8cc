"""HDR-VDP-2 and HDR-VDP-3, written from their published models and checked against their authors' code."""

from functools import partial
from typing import Any

import torch

from hdrbench.core.errors import InputError
from hdrbench.metrics.arrays import as_videos
from hdrbench.metrics.hdrvdp.model import Model, Percept, Prediction
from hdrbench.metrics.hdrvdp.version2 import Version2
from hdrbench.metrics.hdrvdp.version3 import Version3
from hdrbench.metrics.meter import Footage, FrameMean, Value
from hdrbench.metrics.picture import Picture
from hdrbench.metrics.registry import hdrvdp2, hdrvdp3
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
    """Compute every output of HDR-VDP for one pair of pictures.

    Version 2 is HDR-VDP 2.2.1 (Mantiuk et al. 2011; Narwaria et al. 2015). Version 3 is HDR-VDP 3.0.7 with
    the task "quality" (Mantiuk et al. 2023).

    Args:
        test: An array or a tensor of linear Rec.709 in cd/m², as height × width × 3, with at least 17 pixels
            a side.
        reference: The same of the ground truth.
        version: 2 or 3.
        ppd: Pixels per degree of visual angle.
        maps: Whether to compute visibility as well as quality.
        native: Whether to take the pictures as being in the primaries of version 3's own display, which is
            its encoding rgb-native.
        check_units: Whether to refuse a picture that never exceeds 1, which is rarely in cd/m².

    Returns:
        The quality, and with `maps` the probabilities of seeing a difference.

    Example:
        >>> reference = torch.linspace(1, 400, 32).expand(32, 3, 32).mT
        >>> predict(reference, reference).q_jod
        10.0
        >>> clipped = predict(reference.clamp(max=100), reference)
        >>> clipped.q_jod < 9.5, clipped.p_map.shape
        (True, (32, 32))
    """
    if version not in (2, 3) or (native and version == 2):
        raise InputError("HDR-VDP has the versions 2 and 3, and only 3 has a native encoding")
    tests, references = as_videos(test, reference, check_units, keep_gradients=False)
    (hdrvdp2 if version == 2 else hdrvdp3).require_size("the test", *tests.shape[1:3])
    if len(tests) > 1:
        raise InputError(f"predict takes one pair of pictures, not {len(tests)} frames")
    model = Version2(checked_ppd(ppd)) if version == 2 else Version3(checked_ppd(ppd), native)
    return _compare(Picture(tests[0]), Picture(references[0]), model, maps)


def _perceive(picture: Picture, model: Model) -> Percept:
    return model.perceive(torch.stack(picture.shown(picture.frame).unbind(-1)))


@torch.no_grad()
def _compare(test: Picture, reference: Picture, model: Model, maps: bool) -> Prediction:
    return model.compare(_perceive(test, model), reference.derived(_perceive, model), maps)


class _Quality(FrameMean):
    """The mean of one `output` of a version's predictions. Outputs of one version share the work."""

    def __init__(self, version: type[Model], output: str, footage: Footage) -> None:
        super().__init__(footage, lambda test, reference: getattr(self._predict(test, reference), output))
        self.model = version(footage.ppd)

    def _predict(self, test: Picture, reference: Picture) -> Prediction:
        return test.derived(_compare, reference, self.model, self.footage.keep_map is not None)

    def add(self, index: int, test: Picture, reference: Picture) -> Value:
        if self.footage.keep_map:
            self.footage.keep_map(index, self._predict(test, reference).p_map, reference)
        return super().add(index, test, reference)


q2 = partial(_Quality, Version2, "q")
q3 = partial(_Quality, Version3, "q")
jod3 = partial(_Quality, Version3, "q_jod")
