"""Finding, fetching and refusing the published networks' files."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from checkpoints import install_seeded, save_pickled
from network_checks import expand

import hdrbench
from hdrbench import InputError
from hdrbench.methods.lookup import find_method


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("method", ["expandnet", "hdrcnn", "maskhdr", "deep-recursive", "drtmo"])
@pytest.mark.parametrize("content", ["torch", "npz", "junk", "empty", "list"])
def test_a_file_that_is_no_checkpoint_is_named_and_never_run(scenes, cli, method, content):
    for path in find_method(method).weights:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"<html>Quota exceeded</html>" if content == "junk" else b"")
        if content == "npz":
            save_pickled(path, Payload())
        elif content in ("torch", "list"):
            torch.save({"model": Payload()} if content == "torch" else [1], path)
    outcome = cli("run", "--dataset", scenes, "--method", method)
    assert outcome.status == 2
    assert find_method(method).weights[0].name in outcome.err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.pop("mid_net.3.bias"), "lacks 'mid_net.3.bias'"),
        (lambda t: t.update(extra=torch.ones(1)), "also has extra"),
        (lambda t: t.update({"mid_net.3.bias": torch.ones(2)}), r"has shape \(2,\), not \(64,\)"),
        (lambda t: t["mid_net.3.bias"].fill_(np.nan), "NaN"),
    ],
)
def test_loading_is_strict(change, words):
    (tensors,) = install_seeded("expandnet")
    change(tensors)
    torch.save(tensors, "other.pth")
    with pytest.raises(InputError, match=words):
        expand("expandnet", np.zeros((1, 1, 3), np.uint8), weights="other.pth")


@pytest.mark.parametrize(
    ("method", "words"), [("maskhdr", "drive.google"), ("lanet", "LWT3437"), ("singlehdr", "ce89648")]
)
def test_what_is_missing_is_explained_before_any_work(scenes, cli, method, words):
    outcome = cli("run", "--dataset", scenes, "--method", method)
    assert outcome.status == 2
    assert words in outcome.err
    assert str(Path(os.environ["HDRBENCH_WEIGHTS"], method)) in outcome.err
    assert not Path("runs/scenes/store/inputs").exists()


@pytest.mark.slow
def test_weights_are_downloaded_once_and_other_ones_are_marked(scenes, cli, server):
    (tensors,) = install_seeded("expandnet")
    served = find_method("expandnet").weights[0].rename(server.folder / "weights.pth")
    sha256 = hashlib.sha256(served.read_bytes()).hexdigest()
    pinned = f'file = "weights.pth", url = "{server.url}/weights.pth", sha256 = "{sha256}"'
    Path("near.toml").write_text(f'base = "expandnet"\ntrained_on = ["scenes"]\ndownloads = [{{{pinned}}}]')
    command = "run", "--dataset", scenes, "--method", "near.toml", "--metric", "pu21_psnr"
    first = cli(*command).out
    assert "| near † " in first
    assert "not the published" not in first
    (server.folder / "weights.pth").unlink()
    (path,) = find_method("expandnet").weights
    torch.save({key: tensor * 1.1 for key, tensor in tensors.items()}, path)
    second = cli(*command)
    assert "not the published" in second.out
    assert "Reusing the stored scores of 3 of 6" in second.err


@pytest.mark.slow
def test_all_ranks_what_is_ready_and_names_the_rest(scenes, cli):
    install_seeded("expandnet")
    outcome = cli("run", "--dataset", scenes, "--method", "all", "--frames", 1, "--set", "zeroshot.epochs=2")
    assert outcome.status == 0, outcome.out
    assert {"expandnet", "huo", "multiview"} < set(hdrbench.Results.load("runs/scenes").scores.method)
    assert "hdrcnn (will download)" in outcome.out
    assert "maskhdr (no weights)" in outcome.out
    assert "checked with its real weights" in cli("list", "methods").out
