"""Maps of visible differences, as files."""

from pathlib import Path

import numpy as np

from hdrbench.core.encoding import TOP_CODE
from hdrbench.io import write_exr, write_png
from hdrbench.metrics.picture import Picture

# Blue, cyan, green, yellow and red, from unseen to certainly seen.
RAMP = np.array([[0.2, 0.2, 1], [0.2, 1, 1], [0.2, 1, 0.2], [1, 1, 0.2], [1, 0.2, 0.2]])
DARKEST_SHADE = 90  # the code of black in the reference, at which the colours can still be told apart


class MapWriter:
    """Writes HDR-VDP's maps into a `folder`, with a subfolder for each metric."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, metric: str, index: int, probabilities: np.ndarray, reference: Picture) -> None:
        """Write one frame's probabilities as EXR, and in colour over the reference as PNG.

        Args:
            metric: The metric's name.
            index: The frame's number, which names the files.
            probabilities: Height × width values from 0 to 1.
            reference: The ground truth, which gives the PNG its shading.
        """
        path = self.folder / metric / f"{index:06d}.exr"
        path.parent.mkdir(exist_ok=True)
        write_exr(path, probabilities[..., None].repeat(3, 2))
        context = reference.pu_luminance.cpu().numpy()
        tint = np.stack([np.interp(probabilities, np.linspace(0, 1, len(RAMP)), c) for c in RAMP.T], -1)
        shade = DARKEST_SHADE + (TOP_CODE - DARKEST_SHADE) * context / max(context.max(), 1)
        write_png(path.with_suffix(".png"), (tint * shade[..., None]).astype(np.uint8), "srgb")
