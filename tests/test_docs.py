import re
import shlex
from pathlib import Path

import hdrbench
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.method_card import MethodCard

DOCS = Path(__file__).parent.parent / "docs"


def example(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[number]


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
