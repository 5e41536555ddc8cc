"""A stand-in for STU: its folders, names, size, border, gamut and litter, filled with other pictures.

python tests/support/stu_tree.py OUT FRAMES PICTURE...
"""

import sys
from pathlib import Path

import numpy as np
import OpenEXR
from scipy.ndimage import affine_transform

from hdrbench import open_clip
from hdrbench.catalog.dataset_card import DatasetCard

TOP = "HdM-HDR-2014_Original-HDR-Camera-Footage"
CARD = DatasetCard.load(DatasetCard.built_in()["stu"])
# As in the dataset's sample loader.
WIDE_GAMUT_TO_REC709 = np.array(
    [[1.617523, -0.537287, -0.080237], [-0.070573, 1.334613, -0.264040], [-0.021102, -0.226954, 1.248056]]
)


def drifting_view(picture, index):
    """1900×1060 pixels of Rec.709 that slide across a picture."""
    height, width = picture.shape[:2]
    scale = min(0.85 * width / 1900, height / 1060)
    offset = (height - 1060 * scale) / 2, 4 * scale * index
    planes = [
        affine_transform(picture[..., c], [scale, scale], offset, (1060, 1900), order=1, mode="mirror")
        for c in range(3)
    ]
    return np.stack(planes, -1)


def write_sequence(folder, name, picture, frames):
    folder.mkdir(parents=True)
    for index in range(frames):
        camera = drifting_view(picture, index) @ np.linalg.inv(WIDE_GAMUT_TO_REC709).T
        pixels = np.pad(camera.clip(max=60000), ((10, 10), (10, 10), (0, 0))).astype(np.float16)
        path = folder / f"{name}_{CARD.sequences[name][0] + index:06d}.exr"
        OpenEXR.File({"compression": OpenEXR.PIZ_COMPRESSION}, {"RGB": pixels}).write(str(path))
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "Thumbs.db").write_bytes(b"\0")


def build(root, pictures, frames):
    """One sequence for each picture, and the two duplicate folders. Gives the sequences' names."""
    names = list(CARD.sequences)[: len(pictures)]
    for name, picture in zip(names, pictures, strict=True):
        write_sequence(root / TOP / name, name, picture, frames)
    for duplicate in CARD.duplicates:
        write_sequence(root / TOP / duplicate, duplicate.partition("_reconstruction")[0], pictures[0], 1)
    return names


if __name__ == "__main__":
    build(Path(sys.argv[1]), [open_clip(path)[0] for path in sys.argv[3:]], int(sys.argv[2]))
