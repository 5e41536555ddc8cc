import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from material import lamp_video, numbered_video, sdr_codes
from PIL import Image

import hdrbench
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.method_card import MethodCard

DOCS = Path(__file__).parent.parent / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def example(page, language, number=0):
    return examples(page, language)[number]


@pytest.mark.slow
def test_the_tutorial_goes_from_nothing_to_a_rank_a_table_and_a_figure(shared, monkeypatch):
    monkeypatch.setenv("HDRBENCH_DATA", str(shared / "data"))
    code = "".join(examples("tutorial.md", "python"))
    assert len(code.splitlines()) <= 40
    small = code.replace("STEPS = 1000", "STEPS = 10")
    exec(small.replace("quick=True", 'quick=True, scenes="Desk", metrics="pu21_psnr"'), {})
    scores = hdrbench.Results.load("paper").scores
    assert {"lift", "linear", "fusion", "expandnet"} <= set(scores[scores.status == "ok"].method)
    assert "Ours" in Path("paper/report/table-suite.tex").read_text("utf-8")
    assert "@" in Path("paper/report/references.bib").read_text("utf-8")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_the_commands_for_converting_run(cli):
    numbered_video("holiday.mp4")
    Image.fromarray(sdr_codes(lamp_video()[0])).save("photo.jpg")
    Path("photos").mkdir()
    shutil.copy("photo.jpg", "photos/IMG_1.jpg")
    for line in "".join(examples("quickstart.md", "sh")).splitlines():
        assert cli(*shlex.split(line)[1:]).status == 0, line
    assert len(hdrbench.open_clip("holiday-hdr.mp4").require_hdr()) == 40
    hdrbench.open_clip("photos-hdr/IMG_1.jpg", hdr=True).require_hdr()


def test_the_api_reference_is_current():
    page = runpy.run_path(str(DOCS / "make_api.py"))["page"]()
    assert page == (DOCS / "api.md").read_text("utf-8"), "run: python docs/make_api.py"


def test_every_public_name_is_listed_and_explained():
    assert {"run", "io", "metrics", "training"} <= set(dir(hdrbench))
    assert all(getattr(hdrbench, name).__doc__ for name in hdrbench.__all__)
    assert callable(hdrbench.io.write_exr)


def test_the_python_example_runs(capsys):
    exec(example("commands.md", "python"), {})
    assert "pu21_pique" in capsys.readouterr().out


def test_the_plugin_and_its_card_give_the_same_scores(scenes, cli):
    Path("mine.py").write_text(example("plugins.md", "python"))
    Path("lift6.toml").write_text(example("plugins.md", "toml"))
    others = ["--method", "lift6.toml", "--method", "mine.py:whole_clip", "--dataset", scenes]
    check, run = (shlex.split(line)[1:] for line in example("plugins.md", "sh").splitlines())
    assert cli(*check).status == 0
    outcome = cli(*run, *others)
    scores = hdrbench.Results.load("runs/scenes").scores.groupby("method").value.apply(list)
    assert "6 frames with the curve gamma2.2" in outcome.err
    assert scores["lift(top=6)"] == scores["lift6"] != scores["linear"] == scores["whole_clip"]


def test_the_dataset_card_is_valid():
    Path("mine.toml").write_text(example("datasets.md", "toml"))
    assert DatasetCard.load(Path("mine.toml")).fps == 24
    Path("theirs.toml").write_text(example("plugins.md", "toml", 1))
    assert MethodCard.load(Path("theirs.toml")).command.is_output("img_001.exr")


def test_the_examples_of_metrics_run(scenes, cli, capfd):
    exec(example("metrics.md", "python"), {})
    assert "(64, 64)" in capfd.readouterr().out
    Path("mine.py").write_text(example("metrics.md", "python", 1))
    assert (
        "gap(power=2) ↓"
        in cli("run", "--dataset", scenes, "--metric", "mine.py:gap", "--set", "gap.power=2").out
    )


def test_links_lead_somewhere():
    for page in (*DOCS.glob("*.md"), DOCS.parent / "README.md"):
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    page.name,
                    anchor,
                )
