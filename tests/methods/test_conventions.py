"""A card's `transfer`, `primaries` and `multiple`, and what `check-method` says without them."""

import re
from pathlib import Path

import colour
import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes

import hdrbench
from hdrbench import Clip, InputError, Job
from hdrbench.catalog.method_card import MethodCard
from hdrbench.catalog.program import Command
from hdrbench.methods.lookup import find_method
from hdrbench.methods.outputs import checked

DOCS = Path(__file__).parents[2] / "docs/plugins.md"
PLUGIN = """
import colour, numpy

def hdr10(frame, white=203):
    light = colour.RGB_to_RGB(frame * white, "ITU-R BT.709", "ITU-R BT.2020")
    return colour.models.eotf_inverse_ST2084(light)

def as_clip(sdr, white=203):
    return sdr.linearised().map(lambda frame: hdr10(frame, white))

def strict(sdr):
    assert (sdr.height, sdr.width) == (48, 64) == sdr[0].shape[:2]
    yield from as_clip(sdr)

def green(sdr):
    return [numpy.full((sdr.height, sdr.width, 3), [-0.2, 1.3, 0.0])] * len(sdr)

def dim(sdr):
    return sdr.linearised().map(lambda frame: frame / 100)
"""
HDR10 = 'transfer = "pq"\nprimaries = "rec2020"\n'
SDR = Clip.of(sdr_codes(lamp_video(frames=2)))


@pytest.fixture(autouse=True)
def plugin(monkeypatch):
    monkeypatch.setattr("hdrbench.commands.check_method.SIDE", 16)
    Path("coded.py").write_text(PLUGIN)


def card(function, keys):
    Path("mine.toml").write_text(f'entry = "coded.py:{function}"\n{keys}')
    return find_method("mine.toml")


@pytest.mark.parametrize("function", ["as_clip", "strict"])
def test_the_input_is_padded_and_the_output_cropped_and_decoded(function):
    method = card(function, HDR10 + "multiple = 16")
    made = list(method.load()(SDR, job=Job()))
    np.testing.assert_allclose(made, 203 * np.array(list(SDR.linearised())), rtol=1e-3)
    assert method.scale == "absolute"


def test_pq_is_clamped_and_colours_outside_rec709_are_kept():
    made, _ = card("green", HDR10).load()(SDR, job=Job())
    expected = colour.RGB_to_RGB([0, 10000, 0], "ITU-R BT.2020", "ITU-R BT.709")
    np.testing.assert_allclose(made[0, 0], expected, rtol=1e-3)


@pytest.mark.parametrize("white", [10, 100, 203, 10000])
def test_undecoded_pq_is_recognised_until_the_card_states_it(white):
    rows = hdrbench.check_method("coded.py:as_clip", overrides={"as_clip.white": white}).set_index("check")
    assert not rows.passed["encoding"]
    assert 'transfer = "pq"' in rows.detail["encoding"]
    card("as_clip", f"{HDR10}parameters = {{ white = {white} }}")
    assert hdrbench.check_method("mine.toml").passed.all()


def test_dim_light_is_not_taken_for_pq():
    assert hdrbench.check_method("coded.py:dim").passed.all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('entry = "coded.py:dim"\nmultiple = 0', "multiple = 0"),
        ('entry = "coded.py:dim"\ntransfer = "st2084"', "'pq'"),
        ('transfer = "pq"\n[command]\narguments = ["sh"]', r"belong under `\[command\]`"),
    ],
)
def test_a_wrong_key_is_refused(text, words):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        find_method("bad.toml")


def test_every_key_of_a_card_has_a_row_in_the_docs():
    rows = re.findall(r"^\| `\[*(\w+)\]*` \|", DOCS.read_text("utf-8"), re.MULTILINE)
    assert {*MethodCard.model_fields, *Command.model_fields} <= set(rows)


def test_the_docs_wrapped_network_is_a_method_and_takes_its_cards_weights():
    Path("wrapped.py").write_text(re.findall(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1])
    torch.save({"weight": torch.zeros(3, 3, 3, 3), "bias": torch.full([3], 0.5807)}, "best.pt")
    Path("best.toml").write_text('entry = "wrapped.py:hdrtv"\nweights = "best.pt"')
    np.testing.assert_allclose(find_method("best.toml").load()(SDR, job=Job())[1], 203, rtol=1e-3)


def test_a_method_may_give_the_tensors_of_mixed_precision():
    sdr = Clip.of(np.zeros((1, 2, 2, 3), np.uint8))
    (frame,) = checked([torch.full((2, 2, 3), 1.5, dtype=torch.bfloat16, requires_grad=True)], sdr)
    assert frame.dtype == np.float32
    assert (frame == 1.5).all()
