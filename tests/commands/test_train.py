import os
from pathlib import Path

import pandas as pd
import pytest
import torch
from material import lamp_video, write_frames
from safetensors.torch import load_file

import hdrbench
from hdrbench import InputError
from hdrbench.commands import train as command
from hdrbench.io import write_exr
from hdrbench.methods.fusion.training import drawing
from hdrbench.training import checkpoints, loop
from hdrbench.training.folder import TrainingFolder
from hdrbench.training.trained_file import description

FORMAT_1 = Path(__file__).parents[1] / "format1-fusion.safetensors"
SMALL = {
    "multiview": {
        "encoder": [[8], [8]],
        "patch": 32,
        "smallest_crop": 32,
        "batch": 2,
        "steps": 2,
        "texture": 0,
    },
    "fusion": {
        **{"widths": [16, 16], "sides": [32], "steps": 4, "field": [0.5, 1], "bfloat16": False},
        **{"tone_widths": [16], "tone_steps": 4, "tone_batch": 3},
        **{"graphics_widths": [16], "graphics_steps": 4, "graphics_batch": 3},
    },
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 1)
    monkeypatch.setattr(loop, "REPORTS", 0)
    monkeypatch.setattr(drawing, "LINES", 8)


def train(method, dataset, out="out", seed=0, **changes):
    overrides = {f"{method}.{key}": value for key, value in (SMALL[method] | changes).items()}
    return hdrbench.train(method, dataset, out=out, seed=seed, overrides=overrides)


@pytest.mark.parametrize(("method", "steps_before"), [("multiview", 1), ("fusion", 6)])
def test_training_is_seeded_and_resumes_exactly(scenes, monkeypatch, capfd, method, steps_before):
    whole, other = (load_file(train(method, scenes, f"seed{seed}", seed)) for seed in (0, 1))
    assert not any(torch.equal(other[name], whole[name]) for name in whole if whole[name].ndim == 4)
    saved = []

    def save_and_stop(self, taken):
        self.save(taken)
        saved.append(taken)
        if len(saved) == steps_before:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints.Checkpoints, "save_if_due", save_and_stop)
        train(method, scenes)
    assert not Path(f"out/{method}.safetensors").exists()
    file = train(method, scenes)
    assert f"resuming at step {saved[-1]}" in capfd.readouterr().err
    torch.testing.assert_close(load_file(file), whole, rtol=0, atol=0)
    assert list(Path("out").glob("*.safetensors")) == [file]
    assert file.stat().st_mode == Path("out/training.json").stat().st_mode


@pytest.mark.slow
def test_each_of_fusions_networks_learns_and_the_file_is_a_method(scenes, monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 6)
    monkeypatch.setattr(loop, "REPORTS", 2)
    file = train("fusion", scenes, steps=80, tone_steps=80, graphics_steps=60)
    losses = pd.read_csv("out/loss.csv").groupby("network").validation
    assert (losses.last() < losses.first()).to_dict() == {"highlights": True, "tone": True, "graphics": True}
    assert len(hdrbench.run(file, scenes, "pu21_psnr", protocol="wild", jobs=1)) >= 6


def test_a_training_can_start_from_a_file_of_an_earlier_version(scenes):
    earlier = description(FORMAT_1)
    shape = {"widths": earlier["recipe"]["widths"], "tails": earlier["recipe"].get("tails", False)}
    file = train("fusion", scenes, start=str(FORMAT_1), steps=0, tone_steps=1, graphics_steps=1, **shape)
    tensors, about = load_file(file), description(file)
    assert all(torch.equal(tensors[f"highlights.{name}"], old) for name, old in load_file(FORMAT_1).items())
    assert about["started_from"] == earlier
    assert set(about["trained_on"]) == {*earlier["trained_on"], "scenes"}
    with pytest.raises(InputError, match="other widths"):
        train("fusion", scenes, "wider", start=str(FORMAT_1), widths=[16, 17])
    with pytest.raises(InputError, match="tone network has 0 steps"):
        train("fusion", scenes, "idle", tone_steps=0)


def test_several_datasets_are_pooled(scenes, cli):
    write_frames(Path("more/four"), lamp_video(4))
    settings = [
        word for key, value in SMALL["multiview"].items() for word in ("--set", f"multiview.{key}={value}")
    ]
    assert cli("train", "multiview", "--dataset", scenes, "--dataset", "more", *settings).status == 0
    about = description(Path("trained/multiview/multiview.safetensors"))
    assert about["trained_on"] == ["scenes", "more"]
    assert sorted(about["scenes"]["training"] + about["scenes"]["validation"]) == [
        "four",
        "one",
        "three",
        "two",
    ]


def test_old_weights_are_never_handed_back_after_a_change(scenes, monkeypatch):
    card, frame = Path("mine.toml"), scenes / "one/f0.exr"
    card.write_text('root = "scenes"')
    written = train("multiview", card).stat().st_mtime_ns

    frame.touch()
    card.write_text('root = "scenes"\nsummary = "Only words"')
    assert train("multiview", card).stat().st_mtime_ns == written
    with pytest.raises(InputError, match="other settings"):
        train("multiview", card, steps=3)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="other code"):
        patch.setattr(command, "our_code", lambda *entries: {"edited.py": "0"})
        train("multiview", card)

    card.write_text('root = "scenes"\nprimaries = "rec2020"')
    with pytest.raises(InputError, match="other dataset cards"):
        train("multiview", card)

    card.write_text('root = "scenes"')
    before = frame.stat()
    write_exr(frame, lamp_video(9)[0])
    os.utime(frame, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="other data"):
        train("multiview", card)


def test_a_resumed_training_replaces_the_losses_that_it_repeats():
    for losses in ((0.5, 0.6), (0.3, 0.4)):
        folder = TrainingFolder(Path("out"), [])
        folder.require_made_from({})
        folder.log("tone", 10, *losses)
    assert pd.read_csv("out/loss.csv").values.tolist() == [["tone", 10, 0.3, 0.4]]
    assert Path("out/loss.png").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["boost"], "no weights to train"),
        (["multiview", "--set", "multiview.step=3"], "Did you mean 'steps'"),
        (["multiview", "--scene", "one"], "two scenes"),
        (["multiview", "--out", "scenes/out"], "mix with"),
        (["multiview", "--out", "."], "other files"),
        (["multiview", "--dataset", "demo", "--root", "scenes"], "single dataset"),
        (["fusion", "--set", "fusion.start=gone.safetensors"], "no such file"),
    ],
)
def test_bad_requests_are_named(scenes, cli, arguments, words):
    outcome = cli("train", *arguments, "--dataset", scenes)
    assert outcome.status == 2
    assert words in outcome.err
