"""What a run stores, and the clips that its results give."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from material import lamp_video, sdr_codes, write_frames

import hdrbench
from hdrbench import InputError, Results
from hdrbench.core import cores
from hdrbench.engine import scoring, worker
from hdrbench.io import packing, write_exr

SHAPE = 5, 7, 3
FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)
DENSE = (
    "import numpy\ndef dense(sdr):\n    return sdr.linearised().map(lambda f: f + numpy.roll(f, 1, 0) ** 4)"
)


@given(arrays(np.float32, SHAPE, elements=FINITE), arrays(np.uint8, SHAPE))
def test_small_frames_are_packed_exactly(frame, codes):
    np.testing.assert_array_equal(packing.unpack_output(packing.pack_output(frame, codes), codes), frame)
    for array in (frame, codes, frame[..., 0]):
        np.testing.assert_array_equal(packing.unpack_frame(packing.pack_frame(array)), array)


@pytest.mark.parametrize(("noise", "bits"), [(0, 12), (0.02, 9)])
def test_a_dense_output_takes_a_quarter_of_its_size(noise, bits):
    light = np.exp(np.sin(np.mgrid[:200, :300, :3].sum(0) / 30) - 1).astype(np.float32)
    gain = np.linspace(1, 3, 300)[:, None] + np.random.default_rng(0).normal(0, noise, light.shape)
    codes = sdr_codes(light)
    frame = ((codes / 255) ** 2.2 * gain).astype(np.float32)
    frame[0, :4, 0] = 0, -1.234, np.finfo(np.float32).tiny, np.finfo(np.float32).max
    packed = packing.pack_output(frame, codes)
    back = packing.unpack_output(packed, codes)
    assert len(packed) < frame.nbytes / 4
    assert np.isfinite(back).all()
    back[0, 3, 0] = frame[0, 3, 0]
    np.testing.assert_allclose(back, frame, rtol=2.0**-bits, atol=0)


def test_any_tone_curve_is_packed_exactly_and_in_no_room():
    codes = sdr_codes(lamp_video(0, 1, 400, 600)[0])
    frame = (codes / np.float32(255)) ** np.float32([2.0, 2.2, 2.4]) * 203
    packed = packing.pack_output(frame, codes)
    np.testing.assert_array_equal(packing.unpack_output(packed, codes), frame)
    assert len(packed) < 5000


def run(out, **options):
    Path("mine.py").write_text(DENSE)
    methods, metrics = ["mine.py:dense", "boost", "oracle"], ["pu21_psnr", "smoothness", "flicker"]
    hdrbench.run(methods, "scenes", **{"metrics": metrics, "scenes": "one", "jobs": 1, "out": out} | options)
    return Results.load(out)


@pytest.mark.parametrize("protocol", ["default", "wild"])
def test_clips_as_scored_give_the_scores(scenes, protocol):
    hdrbench.run(
        ["curve", "ceiling", "landis"], scenes, "pu21_psnr", scenes="one", protocol=protocol, out="out"
    )
    results = Results.load("out")
    reference = np.stack(list(results.clip("one", "reference", as_scored=True)))
    assert reference.max() == pytest.approx(1400)
    for row in results.scores.query("metric == 'pu21_psnr'").itertuples():
        shown = np.stack(list(results.clip("one", row.method, as_scored=True)))
        assert hdrbench.metrics.pu21_psnr(shown, reference) == pytest.approx(row.value, abs=1e-4)
    white = results.run.datasets["scenes"].scenes["one"].shown.gain
    expected = (white * results.clip("one").linearised()[2]).clip(0.02, 1400)
    np.testing.assert_allclose(results.clip("one", as_scored=True)[2], expected, rtol=1e-6)


def test_a_large_input_is_not_kept_and_nothing_else_changes(scenes, monkeypatch):
    kept = run("kept")
    monkeypatch.setattr(worker, "LARGE_PIXELS", 0)
    monkeypatch.setattr(scoring, "THREADED_PIXELS", 0)
    monkeypatch.setattr(scoring, "thread_limit", lambda: 3)
    dropped = run("dropped")
    assert not list(Path("dropped/store/inputs").iterdir())
    assert dropped.scores.equals(kept.scores)
    for method in (None, "reference", "dense", "oracle"):
        np.testing.assert_array_equal(list(dropped.clip("one", method)), list(kept.clip("one", method)))
    (output,) = Path("dropped/store/predictions").iterdir()
    made = output.stat().st_ino
    run("dropped", metrics="pu21_ssim")
    assert output.stat().st_ino == made


def test_frames_are_never_made_from_a_file_that_has_changed_or_moved(scenes):
    results = run("out")
    shutil.move(scenes, "moved")
    with pytest.raises(InputError, match=r"f0\.exr: is missing"):
        results.clip("one", "reference")
    shutil.move("moved", scenes)
    write_exr(scenes / "one/f2.exr", lamp_video(7)[2])
    with pytest.raises(InputError, match=r"f2\.exr: has changed"):
        results.clip("one", "reference")


def test_an_output_that_a_later_run_replaced_is_not_passed_off(scenes):
    earlier = run("out")
    Path("mine.py").write_text(DENSE.replace("4", "6"))
    hdrbench.run("mine.py:dense", "scenes", "psnr", scenes="one", out="out", jobs=1)
    with pytest.raises(InputError, match="a later run has replaced"):
        earlier.clip("one", "dense")


def test_outputs_made_elsewhere_are_clips_too(scenes):
    write_frames(Path("theirs/one"), lamp_video(4))
    hdrbench.run("theirs=theirs", "scenes", "psnr", scenes="one", out="out", jobs=1)
    np.testing.assert_array_equal(
        Results.load("out").clip("one", "theirs")[1], hdrbench.open_clip("theirs/one")[1]
    )


def test_results_print_briefly_and_escape_their_names(scenes):
    hdrbench.run("<b>=boost", scenes, "pu21_psnr", out="out", jobs=1)
    results = Results.load("out")
    mean = f"{results.scores.value[results.scores.method != 'linear'].mean():.2f}"
    assert len(repr(results)) < 300
    assert mean in repr(results)
    assert mean in results._repr_html_()
    assert "&lt;b&gt;" in results._repr_html_()


@pytest.mark.parametrize(
    ("stated", "share", "limit"), [("1", None, 1), ("", None, 4), ("8", 2, 2), ("3,1", 9, 3)]
)
def test_threads_stay_within_the_users_limit(monkeypatch, stated, share, limit):
    monkeypatch.setattr(cores, "core_count", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", stated)
    with cores.sharing_cores(share):
        assert cores.thread_limit() == limit
