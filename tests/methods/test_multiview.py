import colorsys
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from material import lamp_video, sdr_codes
from safetensors.torch import load_file, save_file
from scipy import ndimage

import hdrbench
from hdrbench import Clip, InputError, Job
from hdrbench.methods.autoencoders import EPSILON
from hdrbench.methods.lookup import find_method
from hdrbench.methods.multiview import multiview, patches, predict, training
from hdrbench.methods.multiview.loss import intensity, loss
from hdrbench.methods.multiview.network import Autoencoder, blend
from hdrbench.methods.multiview.recipe import Recipe
from hdrbench.training import loop
from hdrbench.training.trained_file import description

SMALL = {"encoder": [[8], [8]], "patch": 32, "smallest_crop": 32, "batch": 2, "steps": 24, "texture": 0}
SHIPPED = find_method("multiview")


@pytest.fixture(autouse=True)
def short_validation(monkeypatch):
    monkeypatch.setattr(loop, "VALIDATION_BATCHES", 4)
    monkeypatch.setattr(loop, "REPORTS", 3)


def train(method, dataset, out, seed=0, **changes):
    overrides = {f"{method}.{key}": value for key, value in (SMALL | changes).items()}
    return hdrbench.train(method, dataset, out=out, seed=seed, overrides=overrides)


@pytest.mark.slow
def test_the_papers_network_is_hdrcnns_and_starts_from_vgg16():
    network = Autoencoder(Recipe())
    arrays = [tensor for name, tensor in network.state_dict().items() if "num_batches" not in name]
    assert (len(arrays), sum(tensor.numel() for tensor in arrays)) == (80, 29_447_332)
    numbers = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
    layers = zip(numbers, network.convolutions, strict=True)
    save_file(
        {
            f"features.{n}.{k}": torch.full(t.shape, n + 0.0)
            for n, c in layers
            for k, t in c.state_dict().items()
        },
        "vgg.st",
    )
    training.start_from_vgg16(network, Path("vgg.st"))
    assert (network.encoder[2][1].weight == 12).all()
    with pytest.raises(InputError, match="is not a VGG16"):
        training.start_from_vgg16(network, SHIPPED.weights[0])


def test_the_blend_is_equations_4_and_5():
    linear = torch.tensor([0.5, 0.95, 0.975, 1])
    blended = blend(linear, torch.full((4,), 3 + EPSILON).log())
    assert blended.tolist() == pytest.approx([0.5, 0.95, (0.975 + 3) / 2, 3], rel=1e-5)


def test_the_loss_looks_only_within_the_mask():
    target = torch.from_numpy(lamp_video()).permute(0, 3, 1, 2)
    linear, truth = target.clamp(max=1), (target + EPSILON).log()
    shifted = (target + EPSILON) / (target + EPSILON).sum(1, keepdim=True)
    torch.testing.assert_close(intensity(truth), truth - shifted)
    assert float(loss(truth + (linear < 0.95), target, linear)) == pytest.approx(0, abs=1e-6)
    assert float(loss(truth + 1, target, linear)) > 0.5 * float((linear == 1).float().mean())


@given(st.integers(0, 99), st.floats(-30, 30), st.floats(-0.3, 0.3))
def test_colour_changes_are_those_of_hsv(seed, hue, saturation):
    light = torch.from_numpy(np.random.default_rng(seed).uniform(0.01, 9, (3, 1, 1)))
    h, s, v = colorsys.rgb_to_hsv(*light.sqrt().flatten().tolist())
    expected = np.square(colorsys.hsv_to_rgb((h + hue / 360) % 1, np.clip(s + saturation, 0, 1), v))
    np.testing.assert_allclose(patches.recolour(light, hue, saturation).flatten(), expected, atol=1e-9)


def test_textured_highlights_are_chosen():
    target = lamp_video()[0]
    level = np.log1p(target.mean(-1))
    detail = level - ndimage.gaussian_filter(level, 10, mode="nearest", radius=15)
    edges = sum(abs(ndimage.sobel(detail, axis, mode="mirror")) for axis in (0, 1))
    expected = (edges * ((target.max(-1) - 0.95) / 0.05).clip(0, 1)).mean()
    assert patches.texture_score(torch.from_numpy(target).permute(2, 0, 1)) == pytest.approx(
        expected, rel=1e-4
    )

    picture, random = torch.linspace(1, 2, 256).repeat(3, 64, 1), np.random.default_rng(0)
    picture[..., 128:] *= torch.rand(64, 128, generator=torch.manual_seed(0)) ** 8 * 99
    recipe = Recipe(patch=32, smallest_crop=32, crop=(0, 0))
    for linear, drawn in (patches.draw_pair([picture], recipe, random) for _ in range(9)):
        assert patches.texture_score(drawn) > 0.1
        assert 0.02 < (drawn > 1).float().mean() < 0.2
        assert linear.max() <= 1


@pytest.mark.parametrize(
    "changes", [{"encoder": ((4, 4), (4, 4, 4), (4,))}, {"encoder": ((4,), (4, 4)), "fold": 2}]
)
def test_tiles_change_nothing(changes):
    torch.manual_seed(0)
    network, linear = (
        Autoencoder(Recipe(**changes)).double().eval(),
        torch.rand(3, 141, 203, dtype=torch.float64),
    )
    linear[:, :, :70] /= 2
    whole = blend(linear, network(linear[None])[0])
    torch.testing.assert_close(
        predict(network, linear[None], 2 * network.stride)[0], whole, rtol=1e-12, atol=0
    )


def test_the_shipped_weights_mend_highlights_and_nothing_else():
    video = lamp_video()
    sdr = Clip.of(sdr_codes(video))
    output, linear = np.array(list(SHIPPED.load()(sdr, job=Job()))), np.array(list(sdr.linearised()))
    np.testing.assert_array_equal(output[linear < 0.95], linear[linear < 0.95])
    assert abs(np.log(output / video)).mean() < 0.7 * abs(np.log(linear / video)).mean()
    about = description(SHIPPED.weights[0])
    assert (
        about["trained_on"] == list(SHIPPED.card.trained_on) == ["polyhaven-train", "polyhaven-train-extra"]
    )
    assert Recipe(**about["recipe"]) == Recipe(**SHIPPED.card.training)
    assert SHIPPED.weights[0].stat().st_size < 5e6


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("size", [(1, 1), (37, 53)])
def test_any_size_and_level_is_finite(size, level):
    output = multiview(Clip.of([np.full((*size, 3), level, np.uint8)]), Job(), SHIPPED.weights[0])[0]
    assert output.shape == (*size, 3)
    assert np.isfinite(output).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["multiview", "multiview-paper"])
def test_training_learns_and_its_file_is_a_method(scenes, cli, method):
    file = train(method, scenes, "out", steps=150, learning_rate=0.01)
    losses, about = pd.read_csv("out/loss.csv"), description(file)
    assert losses.training.iloc[-1] < losses.training[0]
    assert Path("out/loss.png").stat().st_size
    assert sorted(about["scenes"]["training"] + about["scenes"]["validation"]) == ["one", "three", "two"]
    out = cli(
        "run", "--dataset", scenes, "--method", file, "--metric", "pu21_psnr_clipped", "--out", "run"
    ).out
    means = hdrbench.Results.load("run").scores.groupby("method").value.mean()
    assert means[f"{method}-trained"] > means["linear"]
    assert f"{method}-trained †" in out
    assert "Trained or tuned on this dataset" in out


@pytest.mark.slow
def test_the_papers_method_says_how_to_get_weights_and_then_uses_them(scenes, cli, monkeypatch):
    monkeypatch.setenv("HDRBENCH_WEIGHTS", "weights")
    assert (
        "hdrbench train multiview-paper" in cli("run", "--dataset", scenes, "--method", "multiview-paper").err
    )
    values = []
    for seed in (0, 1):
        Path("weights/multiview-paper").mkdir(parents=True, exist_ok=True)
        train("multiview-paper", scenes, f"{seed}", seed).replace(
            "weights/multiview-paper/multiview-paper.safetensors"
        )
        values.append(hdrbench.run("multiview-paper", scenes, "pu21_psnr", jobs=1).value.sum())
    assert values[0] != values[1]
    grey = Clip.of([np.full((4, 4, 3), 51, np.uint8)])
    assert find_method("multiview-paper").load()(grey, job=Job())[0] == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda tensors, about: about.clear(), "not a file that"),
        (lambda tensors, about: about.update(method="os:system"), "does not have"),
        (lambda tensors, about: about.update(format=99), "later hdrbench"),
        (lambda tensors, about: tensors.pop("last_fuse.bias"), "last_fuse.bias"),
    ],
)
def test_other_files_are_refused(scenes, cli, spoil, words):
    tensors, about = load_file(SHIPPED.weights[0]), description(SHIPPED.weights[0])
    spoil(tensors, about)
    save_file(tensors, "other.safetensors", {"hdrbench": json.dumps(about)})
    outcome = cli("run", "--dataset", scenes, "--method", "other.safetensors")
    assert outcome.status == 2
    assert "other.safetensors" in outcome.err
    assert words in outcome.err
