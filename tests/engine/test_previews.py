"""Previews hold the light that was scored. They are decoded here by FFmpeg's decoder and by Pillow."""

from io import BytesIO
from itertools import accumulate, pairwise

import av
import numpy as np
import pytest
import torch
from PIL import Image

from hdrbench import Clip
from hdrbench.engine import previews as making
from hdrbench.metrics.picture import Picture
from hdrbench.results import previews

WHITE = 50.0


def gather(folder, frames, gain=WHITE, limits=(0.0, 1000.0)):
    """The previews of a scene and of one output, for an input whose left half clips."""
    codes = np.full((len(frames), *frames[0].shape), 128, np.uint8)
    codes[:, :, : codes.shape[2] // 2] = 255
    paths = {None: folder / "scene.npz", "mine": folder / "mine.npz"}
    gathered = making.Previews(Clip.of(codes), WHITE, paths)
    for index, frame in enumerate(frames):
        picture = Picture(torch.from_numpy(frame), gain, limits)
        for label in (None, "mine", "not wanted"):
            gathered.add(index, label, picture, None)
    gathered.save()
    return [previews.read(path) for path in paths.values()]


def decoded(arrays, kind, start=0):
    decoder, video = av.CodecContext.create("h264", "r"), arrays[f"{kind}-video"].tobytes()
    spans = list(pairwise(accumulate(arrays[f"{kind}-packets"].tolist(), initial=0)))[start:]
    packets = [*(av.Packet(video[begin:end]) for begin, end in spans), None]
    return [frame.to_ndarray(format="rgb24") for packet in packets for frame in decoder.decode(packet)]


def light(codes):
    return WHITE * previews.KNEE * np.expm1(np.asarray(codes) / 255 * np.log1p(previews.TOP / previews.KNEE))


def flat(levels, height=17, width=41):
    return [np.full((height, width, 3), level, np.float32) for level in levels]


def test_video_has_every_frame_in_order_on_the_display(tmp_path):
    levels = np.geomspace(0.2, 30, 25)
    frames = flat(levels)
    scene, mine = gather(tmp_path, frames, gain=2 * WHITE)
    assert mine["frames"].tolist() == list(range(25))
    assert mine["size"].tolist() == [41, 17]
    shown = [light(frame).mean() for frame in decoded(mine, "output")]
    assert shown == pytest.approx(np.minimum(2 * WHITE * levels, 1000), rel=0.08)
    assert len(decoded(mine, "output", previews.KEY_INTERVAL)) == 25 - previews.KEY_INTERVAL
    assert light(decoded(scene, "input")[3][8, [4, 36], 1]) == pytest.approx([50, 11], rel=0.08)
    assert (decoded(scene, "clipped")[3][8, :41, 0] > 127).tolist() == [True] * 20 + [False] * 21
    assert frames[0][0, 0, 0] == np.float32(0.2), "the scored frame was changed"


def test_histograms_count_all_frames_of_a_clip_that_is_cut_short(tmp_path, monkeypatch):
    monkeypatch.setattr(making, "MOST_FRAMES", 4)
    _, mine = gather(tmp_path, flat([2.1] * 6))
    assert len(decoded(mine, "output")) == len(mine["frames"]) == 4
    assert mine["output-counts"].sum() == 6 * 17 * 41
    assert previews.STOPS[0] + np.flatnonzero(mine["output-counts"]) / 4 == [1]


@pytest.mark.parametrize(
    ("height", "width", "size"), [(1, 1, (1, 1)), (2, 3000, (768, 1)), (900, 30, (26, 768))]
)
def test_a_still_is_a_jpeg_that_is_never_enlarged(tmp_path, height, width, size):
    _, mine = gather(tmp_path, flat([3], height, width))
    still, poster = (Image.open(BytesIO(mine[name].tobytes())) for name in ("output-0", "output-poster"))
    assert still.size == size
    assert max(poster.size) <= making.POSTER_SIDE
    assert light(still).mean() == pytest.approx(3 * WHITE, rel=0.04)


def test_a_damaged_preview_is_empty(tmp_path):
    gather(tmp_path, flat([1, 2]))
    path = tmp_path / "mine.npz"
    assert previews.is_readable(path)
    path.write_bytes(path.read_bytes()[:-30])
    assert previews.read(path) == previews.read(None) == {}
