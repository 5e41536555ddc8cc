import pickle
import threading
from fractions import Fraction
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from material import lamp_video, sdr_codes, write_frames, write_pngs
from PIL import Image

from hdrbench import Clip, open_clip
from hdrbench.imaging.clip import Timing


def holding_a_lock(frames):
    lock = threading.Lock()

    def read(index):
        with lock:
            return frames[index]

    return Clip("locked", *frames.shape[:3], read)


@pytest.mark.parametrize(
    "make",
    [
        lambda frames: Clip.of(frames, fps=24, region=lambda index: frames[index, ..., 0] > 1),
        lambda frames: (
            open_clip(write_frames(Path("frames"), frames)).map(lambda frame: 2 * frame).remembering([0])
        ),
        lambda frames: open_clip(write_pngs("codes", sdr_codes(frames))).linearised().starting_at(2),
        holding_a_lock,
    ],
)
def test_any_clip_can_be_pickled(make):
    clip = make(lamp_video())
    copy = pickle.loads(pickle.dumps(clip))
    assert repr(copy) == repr(clip)
    np.testing.assert_array_equal(list(copy), list(clip))
    if clip.region:
        np.testing.assert_array_equal(copy.region(1), clip.region(1))


def test_a_long_clip_prints_in_one_line():
    clip = Clip(
        "a.mp4", 9999, 1080, 1920, print, absolute=True, timing=Timing(Fraction(1), list(range(9999)))
    )
    assert repr(clip) == "<Clip 'a.mp4': 9999 frames of 1920×1080 at 30 fps, HDR (cd/m²)>"


@pytest.mark.parametrize(("absolute", "white"), [(True, 203), (False, 1)])
def test_a_notebook_shows_the_first_frame_at_a_bounded_size(absolute, white):
    frame = np.tile(np.float32([0.18 * white, np.nan, 50 * white]), (64, 1280, 1))
    picture = Image.open(BytesIO(Clip.of([frame, 0 * frame], absolute=absolute)._repr_png_()))
    assert (picture.size, picture.getpixel((9, 9))) == ((640, 32), (118, 0, 255))


def test_the_exact_light_follows_a_cut_and_does_not_survive_a_change():
    frames = lamp_video()
    clip = Clip.of(sdr_codes(frames), exact=frames.__getitem__)
    np.testing.assert_array_equal(clip.starting_at(2).head(2).light(-1), frames[3])
    np.testing.assert_array_equal(clip.map(np.zeros_like).light(0), 0)
