import re
import shlex
from pathlib import Path

import hdrbench
from hdrbench.cards import DatasetCard

DOCS = Path(__file__).parent.parent / "docs"


def example(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[number]


def test_the_python_example_runs(capsys):
    exec(example("commands.md", "python"), {})
    assert "pu21_pique" in capsys.readouterr().out


def test_the_plugin_and_its_card_give_the_same_scores(scenes, cli):
    Path("mine.py").write_text(example("methods.md", "python"))
    Path("lift6.toml").write_text(example("methods.md", "toml"))
    others = ["--method", "lift6.toml", "--method", "mine.py:whole_clip", "--dataset", scenes]
    outcome = cli(*shlex.split(example("methods.md", "sh"))[1:], *others)
    scores = hdrbench.Results.load("runs/scenes").scores.groupby("method").value.apply(list)
    assert "6 frames with the curve gamma2.2" in outcome.err
    assert scores["lift(top=6)"] == scores["lift6"] != scores["linear"] == scores["whole_clip"]


def test_the_dataset_card_is_valid():
    Path("mine.toml").write_text(example("datasets.md", "toml"))
    assert DatasetCard.load(Path("mine.toml")).fps == 24


def test_the_examples_of_metrics_run(scenes, cli, capfd):
    exec(example("metrics.md", "python"), {})
    assert "(64, 64)" in capfd.readouterr().out
    Path("mine.py").write_text(example("metrics.md", "python", 1))
    assert (
        "gap(power=2) ↓"
        in cli("run", "--dataset", scenes, "--metric", "mine.py:gap", "--set", "gap.power=2").out
    )
