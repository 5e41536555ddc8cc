import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from material import lamp_video, sdr_codes
from safetensors.torch import save_file

from hdrbench import Clip, InputError, Job
from hdrbench.methods.lookup import find_method, find_methods
from hdrbench.methods.zeroshot import training, zeroshot
from hdrbench.methods.zeroshot.objectives import OBJECTIVES, Gain, Residual, brighten, merge
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.response import estimate_response, with_stated_curve
from hdrbench.methods.zeroshot.tailoring import Batch, TailoredDataset, sample_frames
from hdrbench.training import checkpoints, loop

SMALL = {"channels": [4, 8, 8, 8], "samples": 4, "epochs": 3}


def recipe(card="zeroshot-paper", **changes):
    return Recipe(**find_method(card).parameters | changes)


def as_sdr(video):
    return Clip.of((255 * video.clip(0, 1) ** (1 / 2.2)).round().astype(np.uint8), curve="gamma2.2")


def constant(model, logit):
    torch.nn.init.zeros_(model.network.head.weight)
    torch.nn.init.constant_(model.network.head.bias, logit)
    return model


def test_the_papers_network_has_its_size():
    model = Residual(recipe(), "gamma2.2")
    assert sum(parameter.numel() for parameter in model.parameters()) == 3_542_339 + 3
    assert sum(isinstance(module, torch.nn.Conv2d) for module in model.modules()) == 9


def test_brightening_is_equation_1():
    codes = np.arange(256.0)
    found = brighten(torch.tensor(codes / 255), torch.tensor(2.0), "gamma2.2")
    np.testing.assert_allclose(255 * found, (codes * 4 ** (1 / 2.2)).round().clip(max=255), atol=1e-4)


def test_a_true_stack_merges_to_its_scene():
    light = torch.cat([torch.logspace(-3, 1.15, 200), torch.tensor([1e3, 0])])
    stack = {e: (255 * (light * 2**e).clamp(max=1) ** (1 / 2.2)).round() / 255 for e in (-4, -2, 0, 2, 4)}
    merged = merge(stack, "gamma2.2")
    np.testing.assert_allclose(merged[:-2], light[:-2], rtol=0.06)
    assert merged[-2:].tolist() == pytest.approx([16, 0], abs=1e-3)


def test_the_true_ratio_gives_back_unclipped_light():
    ratio = torch.tensor(2 ** (-2 / 2.2))
    sdr = as_sdr(lamp_video().clip(max=0.9))
    with torch.no_grad():
        found = constant(Residual(recipe(**SMALL), "gamma2.2"), ratio.logit()).expand(sdr[0])
    np.testing.assert_allclose(found, sdr.linearised()[0], rtol=0.03)


def test_the_loss_is_equation_6():
    now, then = np.random.default_rng(0).integers(1, 256, (2, 2, 3, 8, 8)) / 255
    bright_now, bright_then = ((255 * x * 4 ** (1 / 2.2)).round().clip(max=255) / 255 for x in (now, then))
    estimate = 0.5 * bright_now
    cosine = (estimate * now).sum(1) / np.linalg.norm(estimate, axis=1) / np.linalg.norm(now, axis=1)
    static = (
        ((0.5 - now / bright_now) ** 2).mean() + abs(estimate - now).sum(1).mean() + 5 * (1 - cosine.mean())
    )
    temporal = ((0.5 * bright_then - estimate - (then - now)) ** 2).mean()
    batch = Batch(*(torch.tensor(x).float() for x in (now, then, 0, 2)))
    found = constant(Residual(recipe(**SMALL), "gamma2.2"), 0).loss(batch)
    assert found.item() == pytest.approx(0.05 * static + 0.95 * temporal, rel=1e-3)


def test_a_ratio_of_one_at_white_adds_four_stops():
    white = np.full((8, 8, 3), 255, np.uint8)
    with torch.no_grad():
        found = constant(Residual(recipe(**SMALL), "gamma2.2"), 20).expand(white)
    np.testing.assert_allclose(found, 16, rtol=1e-3)


@pytest.mark.parametrize(("card", "bright_share"), [("zeroshot-small", (0.1, 0.3)), ("zeroshot", (0.9, 1))])
def test_the_papers_crops_ignore_brightness(card, bright_share):
    frame = np.full((1, 4, 80, 3), 20, np.uint8)
    frame[:, :, -16:] = 255
    sdr = Clip.of(frame, curve="gamma2.2")
    crops = TailoredDataset([sdr], recipe(card, patch=1, samples=400, batch=400), Job()).batch(0).frames
    assert bright_share[0] <= crops.floor().mean() <= bright_share[1]


@pytest.mark.parametrize(("pooled", "counts"), [(False, [8, 8, 8]), (True, [3, 3, 2])])
def test_joint_training_draws_on_every_clip_for_the_stated_steps(pooled, counts):
    clips = [Clip.of(sdr_codes(lamp_video(height=height))) for height in (20, 37, 40)]
    dataset = TailoredDataset(clips, recipe(samples=8, pooled=pooled, steps=10), Job())
    assert np.bincount([clip for clip, _ in dataset.samples]).tolist() == counts
    assert (dataset.steps, dataset.batch(0).following.shape) == (10, (4, 3, 20, 53))


def blurred_blocks(grey=False):
    """Blocks of flat colour, with one row and column of mixed light between them."""
    colours = np.random.default_rng(0).uniform(0.02, 0.9, (16, 16, 1 if grey else 3)) * np.ones(3)
    sharp = colours.repeat(8, 0).repeat(8, 1)
    sharp[:8, :8] = 4
    return sum(np.roll(sharp, shift, (0, 1)) for shift in ((0, 0), (0, 1), (1, 0), (1, 1)))[None] / 4


def through_sigmoid(light, exponent, shoulder):
    power = light.clip(max=1) ** exponent
    return Clip.of(
        (255 * (1 + shoulder) * power / (power + shoulder)).round().astype(np.uint8), curve="gamma2.2"
    )


@pytest.mark.parametrize(("exponent", "shoulder"), [(0.87, 0.55), (1.12, 0.33), (1 / 2.2, 1e6)])
def test_an_unknown_response_is_undone(exponent, shoulder):
    light = blurred_blocks()
    sdr = through_sigmoid(light, exponent, shoulder)
    calibrated = with_stated_curve(sdr)
    np.testing.assert_array_equal(calibrated[0] == 255, sdr[0] == 255)
    assert abs(np.log2(calibrated.linearised()[0] / light[0].clip(max=1))).mean() < 0.1


def test_without_coloured_edges_the_stated_curve_stands():
    assert estimate_response(as_sdr(np.full((2, 5, 1, 3), 0.3))) is None
    grey = through_sigmoid(blurred_blocks(grey=True), 0.9, 0.6)
    np.testing.assert_allclose(with_stated_curve(grey)[0], grey[0], atol=2)


@pytest.mark.parametrize("task", ["known-camera", "unknown-camera", "rendition"])
@pytest.mark.parametrize("card", ["zeroshot", "zeroshot-small"])
def test_only_the_papers_cards_estimate_a_response_and_only_an_unknown_one(card, task):
    sdr, brief = through_sigmoid(blurred_blocks(), 0.9, 0.6), recipe(card, steps=1, patch=8, channels=[4, 4])
    stated = zeroshot(sdr, Job(), brief.model_copy(update={"estimates_response": False}))[0]
    differs = (zeroshot(sdr, Job(task=task), brief)[0] != stated).any()
    assert differs == (card == "zeroshot-small" and task == "unknown-camera")


def test_frame_sampling():
    frames = np.zeros((13, 2, 2, 3), np.uint8)
    frames[4], frames[9, 0, 0] = 100, 100
    sdr, random = Clip.of(frames, curve="gamma2.2"), np.random.default_rng(0)
    assert sample_frames(sdr, recipe(sampling="s6"), random) == [0, 6, 12]
    drawn = sample_frames(sdr, recipe(samples=2000), random)
    assert set(drawn) == {4, 9}
    assert drawn.count(4) / 2000 == pytest.approx(0.8, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [{}, {"predicts": "exposures"}, {"sampling": "s6", "temporal_weight": 0}, {"patch": 16, "darker": 3}],
)
def test_the_papers_recipe_and_its_ablations_learn(changes):
    sdr = as_sdr(lamp_video(height=24, width=32) / 8)
    chosen = recipe(**SMALL | {"learning_rate": 1e-2, "channels": [8, 8], "epochs": 150} | changes)
    torch.manual_seed(0)
    model = OBJECTIVES[chosen.predicts](chosen, "gamma2.2")
    base = model.signal(sdr[0])

    @torch.no_grad()
    def error():
        return (model.neighbours(brighten(base, torch.tensor(2.0), "gamma2.2"))[0] - base).abs().mean()

    untrained = error()
    training.train(model, TailoredDataset([sdr], chosen, Job()), chosen, Job())
    assert error() < 0.5 * untrained


def test_the_practical_recipe_mends_clipped_channels_and_no_others():
    video = lamp_video()
    sdr = as_sdr(video)
    output = np.stack(list(zeroshot(sdr, Job(), recipe("zeroshot", epochs=100))))
    linear, lost = np.stack(list(sdr.linearised())), np.stack(list(sdr)) == 255
    np.testing.assert_array_equal(output[~lost], linear[~lost])
    assert output[lost].min() >= 1
    assert abs(np.log2(output / video))[lost].mean() < 0.7 * abs(np.log2(linear / video))[lost].mean()


@settings(max_examples=12)
@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([0, 0.3, 5]),
    st.sampled_from(["zeroshot", "zeroshot-paper"]),
)
def test_any_size_and_level_gives_finite_frames(height, width, level, card):
    sdr = as_sdr(np.full((1, height, width, 3), level))
    frame = zeroshot(sdr, Job(), recipe(card, **SMALL))[0]
    assert frame.shape == (height, width, 3)
    assert np.isfinite(frame).all()


@torch.no_grad()
def test_skipping_unclipped_margins_changes_nothing(monkeypatch):
    codes = np.random.default_rng(0).integers(255, size=(301, 333, 3), dtype=np.uint8)
    codes[141:150, 163:170] = 255
    model = Gain(recipe("zeroshot"), "gamma2.2")
    for parameter in model.parameters():
        parameter *= 2.5
    skipping = model.expand(codes)
    monkeypatch.setattr(model.network, "reach", 1000)
    np.testing.assert_allclose(skipping, model.expand(codes), rtol=1e-5)


@torch.no_grad()
def test_no_contour_appears_where_one_more_channel_clips():
    codes = np.full((1, 156, 3), 255, np.uint8)
    codes[0, :, 2] = np.arange(100, 256)
    red = constant(Gain(recipe("zeroshot"), "gamma2.2"), 3).expand(codes)[0, :, 0]
    assert red[-1] > 2 * red[0]
    assert np.diff(np.log2(red)).max() < 0.05


def test_the_practical_recipe_reads_no_more_of_a_longer_clip():
    frame, read = as_sdr(lamp_video())[0], []
    endless = Clip("endless", 10**6, 37, 53, lambda index: read.append(index) or frame, "gamma2.2")
    zeroshot(endless, Job(), recipe("zeroshot", epochs=1))
    assert len(read) == 32


def test_the_seed_decides_the_result():
    sdr = as_sdr(lamp_video())
    first, again, other = (zeroshot(sdr, Job(seed), recipe("zeroshot", epochs=5))[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_a_split_batch_trains_like_a_whole_one(monkeypatch):
    sdr = as_sdr(lamp_video())
    whole = zeroshot(sdr, Job(), recipe(**SMALL))[0]
    monkeypatch.setitem(training.PIXELS_A_PASS, "cpu", 1)
    assert (zeroshot(sdr, Job(), recipe(**SMALL))[0] == whole).mean() > 0.99


def test_training_states_its_cost_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "WORTH_SAYING_SECONDS", 0)
    sdr, chosen, said = as_sdr(lamp_video()), recipe(**SMALL | {"epochs": 8, "learning_rate": 0.01}), []

    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        zeroshot(sdr, Job(folder=tmp_path, progress=interrupt), chosen)
    resumed = zeroshot(sdr, Job(folder=tmp_path, say=said.append), chosen)[0]
    assert said[0] == "resuming at step 4 of 8"
    assert said[1].startswith("4 training steps will take about")
    np.testing.assert_array_equal(resumed, zeroshot(sdr, Job(), chosen)[0])


def test_whole_large_frames_are_refused_before_any_is_read():
    with pytest.raises(InputError, match="banterle2024"):
        zeroshot(Clip("large", 9, 2160, 3840, pytest.fail, "gamma2.2"), Job(), recipe())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("card", ["zeroshot", "zeroshot-paper"])
def test_a_gpu_agrees_with_the_cpu(card):
    sdr = as_sdr(lamp_video())
    cpu, gpu = (zeroshot(sdr, Job(device=device), recipe(card, **SMALL))[0] for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu, cpu, rtol=0.05)


def test_a_damaged_checkpoint_is_not_resumed(tmp_path):
    save_file({"other.weight": torch.zeros(1)}, tmp_path / "training.safetensors")
    (method,), sdr, said = (
        find_methods(["zeroshot"], {"zeroshot.epochs": 2}),
        Clip.of(sdr_codes(lamp_video())),
        [],
    )
    output = method.load()(sdr, job=Job(folder=tmp_path, say=said.append))
    assert "is damaged" in said[0]
    np.testing.assert_array_equal(output[0], method.load()(sdr, job=Job())[0])
