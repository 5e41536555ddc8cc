"""ColorVideoVDP, from the cvvdp package."""

import math
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from hdrbench.metrics.lookup import require_extra
from hdrbench.metrics.meter import Footage, Meter
from hdrbench.metrics.picture import Picture

DISPLAY = "standard_hdr_linear"


class ColourVideo(Meter):
    """The meter of `cvvdp_jod`. The package asks for frames itself, so it gets a pass of its own."""

    def __init__(self, footage: Footage) -> None:
        require_extra("cvvdp", "cvvdp_jod")
        self.footage = footage
        self.indices: list[int] = []

    def add(self, index: int, test: Picture, reference: Picture) -> float:
        """Note that the frame counts. It has no value of its own."""
        self.indices.append(index)
        return math.nan

    def result(self) -> float:
        """Return the quality of the clip in JOD, which is 10 for equal clips (Mantiuk et al. 2024)."""
        import pycvvdp

        fps, length = self.footage.fps, len(self.indices)
        pair = lru_cache(maxsize=1)(lambda position: self.footage.pair(self.indices[position]))
        first = pair(0)[0].frame
        model = pycvvdp.cvvdp(DISPLAY, quiet=True, device=first.device)

        def frame(picture: Picture, colorspace: str) -> Tensor:
            light = picture.shown(picture.frame).float().permute(2, 0, 1)[None, :, None]
            return model.display_photometry.source_2_target_colorspace(light, colorspace)

        class Source(pycvvdp.video_source.video_source):
            def get_video_size(self) -> tuple[int, ...]:
                return *first.shape[:2], length

            def get_frames_per_second(self) -> float:
                return fps if length > 1 else 0

            def get_test_frame(self, index: int, device: Any, colorspace: str) -> Tensor:
                return frame(pair(index)[0], colorspace)

            def get_reference_frame(self, index: int, device: Any, colorspace: str) -> Tensor:
                return frame(pair(index)[1], colorspace)

        with torch.no_grad():
            return float(model.predict_video_source(Source())[0])
