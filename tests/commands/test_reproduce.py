import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from material import lamp_video, sdr_codes, write_frames

import hdrbench
from hdrbench import Clip, InputError, Job
from hdrbench.catalog.method_card import MethodCard
from hdrbench.commands.reproduce.paper import Paper, find_paper
from hdrbench.methods import lookup
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import TailoredDataset


@pytest.fixture
def tiny(monkeypatch, scenes):
    """The real cards, but with a few steps, pre-training on the test's scenes, and no downloads."""
    load = MethodCard.load

    def shrunk(path):
        card = load(path)
        few = {"steps": 2, "samples": 6, "patch": 16}
        changes = {
            "parameters": card.parameters
            | {k: min(v, card.parameters[k]) for k, v in few.items() if k in card.parameters}
        }
        if fitting := card.fitting:
            own = {
                "dataset": fitting.dataset and str(scenes),
                "parameters": fitting.parameters | {"steps": 2},
            }
            changes["fitting"] = fitting.model_copy(update=own)
        return card.model_copy(update=changes | ({"downloads": ()} if card.downloads else {}))

    monkeypatch.setattr(MethodCard, "load", shrunk)


def test_every_row_of_the_papers_is_a_method_with_valid_parameters():
    for name in Paper.built_in():
        _, paper = find_paper(name)
        specs = {
            m
            for table in paper.tables.values()
            for p in (False, True)
            for m in paper.methods(table, p).values()
        }
        for found in map(lookup.find_method, specs):
            if found.card.fitter:
                assert callable(found.load()) and callable(found.load_fitter())


@pytest.mark.parametrize("own_data", [False, True])
def test_a_plan_downloads_nothing(cli, scenes, monkeypatch, own_data):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_: pytest.fail(f"it asked for {url}"))
    plan = cli("reproduce", "banterle2024", "--practical", "--plan", *["--dataset", scenes] * own_data)
    assert plan.status == 0
    assert "31 files of polyhaven-train will be downloaded" in plan.out
    assert ("zeroshot-small: " in plan.out) == own_data


def test_without_the_data_it_says_what_is_missing_and_shows_what_was_published(cli):
    plan = cli("reproduce", "banterle2024", "--plan")
    assert "hdm-stuttgart.de" in plan.out
    assert "ldr2hdr.pth" in plan.out
    assert not Path("runs/banterle2024/tables.md").exists()
    page = cli("reproduce", "banterle2024", "--table", 1, "--table", 3).out
    assert re.search(r"OUR +\| +zeroshot-paper \| +35\.26 \| +n/a \(1\)", page)
    assert "Not measured: the files of stu" in page
    assert "21 phone videos were not published" in page
    assert "Table 2" not in page


def test_a_tiny_banterle(tiny, scenes, cli, program):
    options = [
        "--practical",
        "--dataset",
        scenes,
        "--dataset",
        f"sdr={scenes}",
        "--protocol",
        "default",
        "--frames",
        3,
    ]
    options += ["--set", "zeroshot.epochs=1", "--jobs", 1]
    outcome = cli("reproduce", "banterle2024", *options)
    assert outcome.status == 0
    assert "36 jobs, of which 36 are to do" in outcome.err
    assert all(f"Table {number}, scenes" in outcome.out for number in range(1, 10))
    assert "Not measured: the files of maskhdr" in outcome.out
    assert "Table 4: residuals beat exposures" in outcome.out

    scores = hdrbench.Results.load("runs/banterle2024").scores
    means = scores[scores.metric == "pu21_psnr"].groupby("method").value.mean()
    assert means.nunique() == 12
    row = next(
        line for line in outcome.out.splitlines() if line.startswith("| End2End") and "zeroshot" in line
    )
    assert f"{means['zeroshot-small-end2end']:.2f}" in row
    assert len(list(Path("runs/banterle2024/store/fitted").iterdir())) == 3
    assert {path.name for path in Path("runs/banterle2024").glob("*.pdf")} == {
        "figure-table-2-1.pdf",
        "figure-15-1.pdf",
    }
    subprocess.run([program("pdflatex"), "-halt-on-error", "tables.tex"], cwd="runs/banterle2024", check=True)
    again = cli("reproduce", "banterle2024", *options)
    assert "of which 0 are to do" in again.err
    assert again.out == outcome.out
    assert len(hdrbench.report("runs/banterle2024"))


def test_a_tiny_mohan(tiny, scenes):
    Path("grid.toml").write_text(f'root = "{scenes}"\ngrid = "2x3"')
    scores = hdrbench.reproduce("mohan2022", datasets=[scenes, "grids=grid.toml"], practical=True, jobs=1)
    assert set(scores[scores.dataset == "grid"].method) == {"linear", "multiview", "multiview-single"}
    page = Path("runs/mohan2022/tables.md").read_text()
    assert "no public model" in page
    assert "3831483.42" in page


@pytest.mark.parametrize(("pooled", "counts", "steps"), [(False, [8, 8, 8], 30), (True, [3, 3, 2], 10)])
def test_joint_training_draws_on_every_clip(pooled, counts, steps):
    clips = [Clip.of(sdr_codes(lamp_video(height=height))) for height in (20, 37, 40)]
    recipe = Recipe(
        **lookup.find_method("zeroshot-paper").parameters | {"samples": 8, "pooled": pooled, "steps": 10}
    )
    dataset = TailoredDataset(clips, recipe, Job())
    assert np.bincount([clip for clip, _ in dataset.samples]).tolist() == counts
    assert (dataset.steps, dataset.batch(0).following.shape) == (steps, (4, 3, 20, 53))


def test_a_joint_method_is_fitted_again_when_any_scene_changes(tiny, scenes, cli):
    command = "run", "--dataset", scenes, "--method", "zeroshot-small-batch", "--metric", "pu21_psnr"
    cli(*command)
    write_frames(scenes / "four", lamp_video(4))
    assert "3 of 8" in cli(*command).err
    with pytest.raises(InputError, match="only within a run"):
        hdrbench.expand(Clip.of(sdr_codes(lamp_video())), "out", "zeroshot-small-batch")


def test_pretrained_weights_are_a_method_that_fine_tunes(scenes):
    file = hdrbench.train("zeroshot", scenes, overrides={"zeroshot.epochs": 20})
    values = [
        hdrbench.run(
            file, scenes, "pu21_psnr", jobs=1, overrides={"zeroshot-trained.epochs": epochs}
        ).value.to_numpy()
        for epochs in (0, 2)
    ]
    assert values[0][1::2].mean() > values[0][::2].mean()
    assert (values[0][1::2] != values[1][1::2]).all()
    with pytest.raises(InputError, match="untrained"):
        hdrbench.run("zeroshot", scenes, jobs=1, overrides={"zeroshot.epochs": 0})
