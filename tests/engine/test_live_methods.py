"""Methods that are given as objects, and one method with several checkpoints."""

from pathlib import Path

import numpy as np
import pytest
import torch
from material import lamp_video, write_frames

import hdrbench
from hdrbench import InputError, Results
from hdrbench.methods.lookup import find_method, find_methods

NETWORK = """
import torch
from pathlib import Path

def lift(sdr, weights):
    top = float(Path(weights).read_text())
    return sdr.linearised().map(lambda frame: frame + top * (frame == 1))

network = torch.nn.Conv2d(3, 3, 1, bias=False)
"""


@pytest.fixture(autouse=True)
def project():
    write_frames(Path("data/one"), lamp_video(frames=2))
    Path("mine.py").write_text(NETWORK)
    for top, name in enumerate(("w/epoch=2.pt", "w/epoch=10.pt", "a/best.pt", "b/best.pt"), 1):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(str(top))


def peaks(methods, **options):
    scores = hdrbench.run(methods, "data", "pu21_psnr", out="out", **options)
    return {label: float(Results.load("out").clip("one", label)[0].max()) for label in scores.method[1:]}


def test_a_function_is_run_as_it_is_at_each_call():
    state = {"top": 1}

    @hdrbench.per_frame
    def lift(frame, extra=0):
        return frame + (state["top"] + extra) * (frame == 1)

    assert peaks(lift) == {"lift": 2}
    state["top"] = 2
    assert peaks({"mine": lift}, overrides={"mine.extra": 1}) == {"mine(extra=1)": 4}
    assert peaks(lift) == {"lift": 3}
    assert Results.load("out").run.settings.methods == ["lift"]
    assert Results.load("out").run.methods["lift"].live


def test_a_module_is_scored_with_its_present_weights():
    network = torch.nn.Conv2d(3, 3, 1, bias=False)
    for weight in (1.0, 2.0):
        torch.nn.init.constant_(network.weight, weight)
        assert peaks(network) == {"Conv2d": 3 * weight}
    assert network.training


def test_each_checkpoint_is_a_method_that_depends_on_its_own_file():
    assert peaks("mine.py:lift@w/*.pt", jobs=1) == {"lift-epoch=2": 2, "lift-epoch=10": 3}
    Path("w/epoch=10.pt").write_text("7")
    assert peaks("mine.py:lift@w/*.pt", jobs=1) == {"lift-epoch=2": 2, "lift-epoch=10": 8}
    assert Results.load("out").run.reused == 2


def test_a_module_in_a_file_takes_a_checkpoint():
    torch.save({"weight": torch.full((3, 3, 1, 1), 2.0)}, "state.pt")
    assert peaks("net=mine.py:network@state.pt", jobs=1) == {"net": 6}


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("mine.py:lift@*/best.pt", ["lift-a", "lift-b"]),
        ("ours=mine.py:lift@*/best.pt", ["ours-a", "ours-b"]),
        ("ours=mine.py:lift@w/epoch=2.pt", ["ours"]),
        ("mine.py:lift@w/epoch=2.pt", ["lift-epoch=2"]),
        ("fusion@a/best.pt", ["fusion-best"]),
        ("ours=mine.py:lift", ["ours"]),
    ],
)
def test_the_names_of_checkpoints(spec, names):
    methods = find_methods([spec], {})
    assert [method.label for method in methods] == names
    assert not any(method.outputs for method in methods)


def test_a_label_and_a_folder_are_still_outputs_made_elsewhere():
    for folder in ("boost", "me@home"):
        Path(folder).mkdir()
        assert find_method(f"theirs={folder}").outputs == Path(folder).resolve()


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("mine.py:lift@none*.pt", "no file matches"),
        ("mine.py:lift@w/*", "2 checkpoints"),
        (np.ones(1), "not array"),
    ],
)
def test_a_wrong_spelling_is_named(spec, words):
    with pytest.raises(InputError, match=words):
        find_method(spec)
