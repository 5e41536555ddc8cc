from pathlib import Path

import numpy as np
import pytest
from material import lamp_video, sdr_codes

import hdrbench
from hdrbench import Clip, Job
from hdrbench.methods.lookup import find_method

LIFT = """
import hdrbench
from helpers.level import TOP

@hdrbench.per_frame
def {name}(frame, note=""):
    return frame + TOP * (frame == 1)
"""


def plugin(folder, name, top):
    Path(folder, "helpers").mkdir(parents=True, exist_ok=True)
    Path(folder, "helpers/level.py").write_text(f"TOP = {top}")
    Path(folder, "mine.py").write_text(LIFT.format(name=name))
    return f"{folder}/mine.py:{name}"


def means(methods, scenes, **options):
    return hdrbench.run(methods, scenes, "pu21_psnr", jobs=1, **options).groupby("method").value.mean()


def test_an_edit_to_what_a_plugin_imports_is_seen(scenes):
    before = means(plugin("a", "lift", 0), scenes)
    after = means(plugin("a", "lift", 1), scenes)
    assert before.lift == before.linear < after.lift


def test_two_plugins_keep_their_own_helpers(scenes):
    scores = means([plugin("a", "flat", 0), plugin("b", "lift", 1)], scenes)
    assert scores.flat == scores.linear < scores.lift


@pytest.mark.parametrize("key", ['needs = ["*.bin"]', 'parameters = { note = "my.bin" }'])
def test_a_changed_checkpoint_is_seen(scenes, cli, key):
    Path("card.toml").write_text(f'entry = "{plugin("a", "lift", 1)}"\n{key}')
    for content, reused in (("1", ""), ("1", "6 of 6"), ("2", "3 of 6")):
        Path("my.bin").write_text(content)
        assert reused in cli("run", "--dataset", scenes, "--method", "card.toml", "--metric", "pu21_psnr").err


def test_cards_in_the_users_own_folder_have_names(scenes, cli):
    Path("methods").mkdir()
    Path("methods/strong.toml").write_text('base = "boost"\nparameters = { level = 1.5 }')
    Path("methods/loop.toml").write_text('base = "loop.toml"')
    Path("methods/linear.toml").write_text('base = "boost"')
    scores = means(["strong", "boost"], scenes, overrides={"boost.level": 1.5})
    assert scores.strong == scores["boost(level=1.5)"] > scores.linear
    listing = cli("list", "methods").out
    assert "strong" in listing
    assert "bad card" in listing
    assert "its own `base`" in cli("run", "--method", "loop").err
    assert "methods/linear.toml is not used" in cli("run", "--dataset", scenes, "--frames", 1).err


def test_an_installed_package_can_offer_methods(scenes, cli, monkeypatch):
    for name, text in {
        "lab-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lab\nVersion: 1",
        "lab-1.dist-info/entry_points.txt": "[hdrbench.methods]\nbare = lab.run:lift\ncarded = lab.run:lift",
        "lab/__init__.py": "",
        "lab/level.py": "TOP = 0",
        "lab/run.py": LIFT.format(name="lift").replace("helpers", ""),
        "lab/carded.toml": 'entry = "lab.run:lift"\ntrained_on = ["scenes"]',
    }.items():
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_text(text)
    monkeypatch.syspath_prepend(Path("site").resolve())
    before = means("bare", scenes)
    Path("site/lab/level.py").write_text("TOP = 1")
    assert before.bare == before.linear < means("bare", scenes).bare
    assert "carded †" in cli("run", "--dataset", scenes, "--method", "carded", "--frames", 1).out


@pytest.mark.parametrize(
    "body", ["sdr.linearised().map(lambda f: f / f.mean())", "(f / f.mean() for f in sdr.linearised())"]
)
def test_anchoring_gives_each_frame_its_exposure_back(body):
    Path("mine.py").write_text(f"def stretch(sdr):\n    return {body}")
    Path("mine.toml").write_text('entry = "mine.py:stretch"\nanchored = true')
    sdr = Clip.of(sdr_codes(lamp_video() * np.arange(1, 7)[:, None, None, None] / 4))
    output = find_method("mine.toml").load()(sdr, job=Job())
    np.testing.assert_allclose(list(output), list(sdr.linearised()), rtol=1e-5)


@pytest.mark.parametrize(
    ("result", "failed", "words"),
    [
        ("frame * 3", [], "two runs agree"),
        ("frame[:-1]", ["size"], "has shape"),
        ("frame[..., ::-1]", ["channels"], "BGR"),
        ("frame[::-1]", ["channels"], "flipped"),
        ("frame / (frame.max() > 0)", ["extremes"], "NaN"),
        ("frame / (frame.mean() + 1e-9)", ["exposure"], "anchored = true"),
        ("frame + numpy.random.default_rng().random(frame.shape) / 50", ["determinism"], "job.seed"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_one_command_finds_the_usual_mistakes(cli, result, failed, words):
    Path("mine.py").write_text(
        f"import hdrbench, numpy\n@hdrbench.per_frame\ndef mine(frame):\n    return {result}"
    )
    outcome = cli("check-method", "mine.py:mine")
    assert [line.split()[0] for line in outcome.out.splitlines() if "FAILED" in line] == failed
    assert outcome.status == bool(failed)
    assert words in outcome.out


@pytest.mark.slow
def test_workers_keep_two_plugins_apart_and_make_the_same_random_network(scenes):
    Path("net.py").write_text(
        "import torch\nTOP = float(torch.rand(()))\n"
        "def net(sdr):\n    return sdr.linearised().map(lambda f: f + TOP * (f == 1))"
    )
    methods = [plugin("a", "flat", 0), "net.py:net", plugin("b", "lift", 1)]
    one, two = (hdrbench.run(methods, scenes, "pu21_psnr", out=f"{jobs}", jobs=jobs) for jobs in (1, 2))
    np.testing.assert_allclose(one.value, two.value, atol=1e-4)
