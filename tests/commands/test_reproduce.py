import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes, write_frames
from scipy.stats import ttest_rel

import hdrbench
from hdrbench import Clip, InputError, Job
from hdrbench.catalog.method_card import MethodCard
from hdrbench.commands.reproduce.paper import Paper, find_paper
from hdrbench.commands.reproduce.pictures import Photoreceptor
from hdrbench.methods.lookup import find_method
from hdrbench.methods.zeroshot.recipe import Recipe
from hdrbench.methods.zeroshot.tailoring import TailoredDataset

OWN_PAPER = """
[data.videos]
practical = { "first" = "", "second" = "" }
together = ["first", "second"]
notes = ["A note on the data."]

[tables.1]
title = "controls"
data = "videos"
rows = { High = "oracle", Low = "boost" }
columns = { PSNR = "pu21_psnr" }
claims = [
    { says = "knowing helps", better = "High", worse = "Low", metric = "PSNR", training = "equal cost" },
    { says = "guessing helps more", better = "Low", worse = "High", metric = "PSNR" },
]
questions = [{ says = "it beats nothing", better = "High", worse = "linear", metric = "PSNR" }]

[tables.B]
title = "a higher peak"
data = "videos"
extra = true
rows = { Low = "boost" }
columns = { PSNR = "pu21_psnr" }
overrides = { "display.headroom" = 1000.0 }
"""


@pytest.fixture
def tiny(monkeypatch, scenes):
    """The real cards, but with a few steps, pre-training on the test's scenes, and no outside weights."""
    load = MethodCard.load

    most = {"samples": 6, "patch": 16, "epochs": 2, "steps": 3}

    def limited(parameters):
        return {key: min(value, most[key]) if key in most else value for key, value in parameters.items()}

    def shrunk(path):
        card, changes = load(path), {}
        if card.downloads:
            changes["downloads"] = ()
        if path.stem.startswith("zeroshot"):
            changes["parameters"] = limited(card.parameters)
        if fitting := card.fitting:
            own = {"dataset": fitting.dataset and str(scenes), "parameters": limited(fitting.parameters)}
            changes["fitting"] = fitting.model_copy(update=own)
        return card.model_copy(update=changes)

    monkeypatch.setattr(MethodCard, "load", shrunk)


def rows_of(page, title):
    """The cells of the table under a heading."""
    section = page.split(f"## {title}")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[2:]]


def steps_of(name, clips):
    """All the steps that the network of one clip is trained for, in a run on these clips."""
    method = find_method(name)
    steps = TailoredDataset(clips[:1], Recipe(**method.parameters), Job()).steps
    if method.card.fitting:
        steps += TailoredDataset(clips, Recipe(**method.fitting_parameters), Job()).steps
    return steps


def test_every_row_of_the_papers_is_a_method_with_valid_parameters():
    specs = set()
    for _, paper in map(find_paper, Paper.built_in()):
        for table in paper.tables.values():
            specs |= {*paper.methods(table, False).values(), *paper.methods(table, True).values()}
    for found in map(find_method, specs):
        if found.card.fitter:
            assert callable(found.load()) and callable(found.load_fitter())


@pytest.mark.parametrize("practical", [False, True])
def test_comparisons_at_equal_cost_have_equal_steps(practical):
    clips = [Clip.of(np.full((12, 2, 2, 3), 99, np.uint8))] * 3
    _, paper = find_paper("banterle2024")
    compared = 0
    for table in paper.tables.values():
        rows = paper.methods(table, practical)
        for question in table.questions:
            if question.training == "equal cost":
                assert steps_of(rows[question.better], clips) == steps_of(rows[question.worse], clips), (
                    question
                )
                compared += 1
    assert compared == 10


@pytest.mark.parametrize(("family", "epochs"), [("zeroshot-paper", 128), ("zeroshot-small", 19)])
def test_the_papers_variants_keep_its_epochs(family, epochs):
    clips = [Clip.of(np.full((48, 2, 2, 3), 99, np.uint8))] * 3
    steps_an_epoch = {"": 32, "-s6": 2, "-4-sample": 1, "-batch": 96, "-small-batch": 32}
    assert {end: steps_of(family + end, clips) / epochs for end in steps_an_epoch} == steps_an_epoch


def test_a_papers_claims_name_only_its_published_rows():
    for _, paper in map(find_paper, Paper.built_in()):
        for table in paper.tables.values():
            published = {row for rows in table.published.values() for row in rows}
            assert all({claim.better, claim.worse} <= published for claim in table.claims)


def test_claims_and_questions_are_corrected_apart_on_pooled_scenes():
    for seed in range(4):
        write_frames(Path("first" if seed < 2 else "second", f"{seed}"), lamp_video(seed))
    Path("own.toml").write_text(OWN_PAPER)
    scores = hdrbench.reproduce("own.toml", practical=True, frames=2, jobs=1)
    page = Path("runs/own/tables.md").read_text()
    values = scores[scores.dataset.isin(["first", "second"])].pivot(
        index="scene", columns="method", values="value"
    )

    holds, reversed_ = rows_of(page, "The paper's conclusions")
    assert holds[:6] == ["Table 1: knowing helps", "oracle", "boost", "equal cost", "first + second", "PSNR"]
    assert float(holds[6]) == pytest.approx((values.oracle - values.boost).mean(), abs=0.006)
    assert float(holds[7]) == pytest.approx(2 * ttest_rel(values.oracle, values.boost).pvalue, rel=0.05)
    assert (holds[8], reversed_[8]) == ("holds", "reversed")
    (question,) = rows_of(page, "Our own questions")
    assert float(question[7]) == pytest.approx(ttest_rel(values.oracle, values.linear).pvalue, rel=0.05)

    conclusions = page.split("## Our own")[0]
    assert "first 2 frames" in conclusions
    assert "A note on the data." in conclusions
    assert "display.headroom=1000" in page.split("## Extra table B")[1]
    assert rows_of(page, "Extra table B")[0][2][:7] not in rows_of(page, "Table 1")[1][2]


@pytest.mark.parametrize("own_data", [False, True])
def test_a_plan_downloads_nothing(cli, scenes, monkeypatch, own_data):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_: pytest.fail(f"it asked for {url}"))
    data = ["--dataset", scenes] if own_data else []
    plan = cli("reproduce", "banterle2024", "--practical", "--plan", "--table", 3, "--table", 8, *data)
    assert plan.status == 0
    assert "31 files of polyhaven-train will be downloaded" in plan.out
    assert "1 files of banterle-windows will be downloaded" in plan.out
    assert ("24 files of polyhaven-extra" in plan.out) != own_data
    assert ("zeroshot-small: " in plan.out) == own_data


def test_without_the_data_it_says_what_is_missing_and_shows_what_was_published(cli):
    plan = cli("reproduce", "banterle2024", "--plan")
    assert "hdm-stuttgart.de" in plan.out
    assert "ldr2hdr.pth" in plan.out
    assert not Path("runs/banterle2024/tables.md").exists()
    page = cli("reproduce", "banterle2024", "--table", 1, "--table", 3).out
    assert re.search(r"OUR +\| +zeroshot-paper \| +35\.26 \| +n/a \(1\)", page)
    assert "Not measured: the files of stu" in page
    assert "only one of the paper's 21 phone videos" in page
    assert "Table 2" not in page


def test_the_card_in_the_docs_is_valid():
    page = (Path(__file__).parents[2] / "docs/papers.md").read_text("utf-8")
    Path("ours.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    _, paper = find_paper("ours.toml")
    assert list(paper.methods(paper.tables["1"], False).values()) == ["zeroshot", "boost", "linear"]


def test_the_tone_mapping_is_reinhard_and_devlins():
    light = torch.tensor([1.0, 1.0, 1.0, 10_000.0])[None, :, None].expand(1, 4, 3)
    operator = Photoreceptor.fitted(light)
    contrast = 0.3 + 0.7 * 0.75**1.4  # the mean of the logarithms lies 3/4 of their range below the top
    assert (operator.peak, operator.contrast) == pytest.approx((10_000, contrast), rel=1e-4)
    np.testing.assert_allclose(operator(light)[0, ::3, 0], [2e-4 / (1e-4 + 1e-4**contrast), 1], rtol=1e-3)


@pytest.mark.slow
def test_a_tiny_banterle(tiny, scenes, cli, program):
    options = ["--practical", "--dataset", scenes, "--dataset", f"sdr={scenes}", "--protocol", "default"]
    options += ["--frames", 2, "--jobs", 1]
    outcome = cli("reproduce", "banterle2024", *options)
    assert outcome.status == 0
    assert re.search(r"\n(\d+) jobs, of which \1 are to do", outcome.err)
    assert all(f"able {number}, scenes" in outcome.out for number in "123456789AB")
    assert "Not measured: the files of maskhdr" in outcome.out
    assert "Table 4: residuals beat exposures" in outcome.out

    scores = hdrbench.Results.load("runs/banterle2024").scores
    scores = scores[(scores.metric == "pu21_psnr") & (scores.dataset == "scenes")]
    means = scores.groupby("method").value.mean()
    assert means[means.index.str.startswith("zeroshot-small")].nunique() >= 10
    row = next(row for row in rows_of(outcome.out, "Table 4, scenes") if row[0] == "End2End")
    assert f"{means['zeroshot-small-end2end']:.2f}" in row[2]
    assert len(list(Path("runs/banterle2024/store/fitted").iterdir())) == 8  # the tuned variants share one
    figures = {path.name for path in Path("runs/banterle2024").glob("figure-*")}
    assert figures == {"figure-table-2-1.pdf", "figure-15-1.pdf"}
    subprocess.run([program("pdflatex"), "-halt-on-error", "tables.tex"], cwd="runs/banterle2024", check=True)
    assert "of which 0 are to do" in cli("reproduce", "banterle2024", *options, "--plan").out


@pytest.mark.slow
def test_repeating_gives_the_same_tables_and_a_folder_that_report_reads(tiny, scenes, cli):
    options = "--practical", "--dataset", scenes, "--protocol", "default", "--frames", 2, "--jobs", 1
    command = "reproduce", "banterle2024", "--table", 5, "--table", "figure-4", *options
    first, again = cli(*command), cli(*command)
    assert "of which 0 are to do" in again.err
    assert again.out == first.out
    assert "[figure-4-1.png](figure-4-1.png)" in first.out
    assert len(hdrbench.report("runs/banterle2024"))


@pytest.mark.slow
def test_a_tiny_mohan(tiny, scenes):
    Path("grid.toml").write_text(f'root = "{scenes}"\ngrid = "2x3"')
    scores = hdrbench.reproduce("mohan2022", datasets=[scenes, "grids=grid.toml"], practical=True, jobs=1)
    assert set(scores[scores.dataset == "grid"].method) == {"linear", "multiview", "multiview-single"}
    page = Path("runs/mohan2022/tables.md").read_text()
    assert "no public model" in page
    assert "3831483.42" in page
    assert {path.name for path in Path("runs/mohan2022").glob("*.png")} == {
        "figure-6-1.png",
        "figure-9-1.png",
    }


def test_a_joint_method_is_fitted_again_when_any_scene_changes(tiny, scenes, cli):
    command = "run", "--dataset", scenes, "--method", "zeroshot-small-batch", "--metric", "pu21_psnr"
    cli(*command)
    write_frames(scenes / "four", lamp_video(4))
    assert "3 of 8" in cli(*command).err
    with pytest.raises(InputError, match="only within a run"):
        hdrbench.expand(Clip.of(sdr_codes(lamp_video())), "out", "zeroshot-small-batch")


@pytest.mark.slow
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
