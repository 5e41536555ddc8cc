import csv
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from made_up import saved
from material import lamp_video, write_frames

import hdrbench
from hdrbench import InputError
from hdrbench.reporting.summary import summaries

NAMES = ["<b>50% & _x", "=1+1", "<!--<script>alert(1) $x^2$ \\ {#} [a] ~"]


@pytest.fixture
def odd(cli):
    """A run in which everything that a user names has an awkward name."""
    for seed, name in enumerate(NAMES):
        write_frames(
            Path("$a_b$ & <i>", name),
            lamp_video(seed, frames=9)
            * (1 + 4 * (np.arange(9) == 5) * (seed == 1))[:, None, None, None].astype("f4"),
        )
    Path("[50%_$x$].toml").write_text('base = "boost"')
    assert (
        cli(
            "run",
            "--dataset",
            "$a_b$ & <i>",
            "--method",
            "[50%_$x$].toml",
            "--method",
            "landis",
            "--out",
            "odd",
        ).status
        == 0
    )
    return Path("odd")


def run(dataset, /, out, methods="boost", **options):
    hdrbench.run(methods, dataset, "pu21_psnr", out=out, jobs=1, **options)
    return out


@pytest.mark.slow
def test_the_summary_is_that_of_the_scores_and_its_caption_gives_them_again(scenes, cli):
    run(scenes, "one", overrides={"boost.level": 3, "camera.clipped": 0.1}, frames=4)
    rows, scores = hdrbench.report("one").set_index("method"), hdrbench.Results.load("one").scores
    assert rows["mean"].to_dict() == pytest.approx(scores.groupby("method").value.mean().to_dict())
    assert rows.n.tolist() == [3, 3]
    command = summaries(hdrbench.Results.load("one"))[0].provenance.partition("with: hdrbench ")[2]
    cli(*shlex.split(command), "--out", "two")
    assert Path("two/scores.csv").read_text() == Path("one/scores.csv").read_text()


@pytest.mark.slow
def test_runs_merge_only_where_they_can_be_compared(scenes):
    runs = [
        run(scenes, "first"),
        run(scenes, "more", "landis", seed=1),
        run(scenes, "noisy", overrides={"camera.read_noise": 1e-4}),
        run(scenes, "short", frames=2),
    ]
    Path("boost.toml").write_text('base = "boost"\nparameters = { level = 9.0 }')
    rows = hdrbench.report([*runs, run(scenes, "other", "boost.toml")])
    assert rows.groupby("dataset").method.apply(set).to_dict() == {
        "scenes": {"linear", "boost", "landis", "boost [other]"},
        "scenes [noisy]": {"linear", "boost"},
        "scenes [short]": {"linear", "boost"},
    }
    halves = [run(scenes, "a", scenes="t*"), run(scenes, "b", scenes="one")]
    assert hdrbench.report(halves).n.tolist() == [3, 3]


def test_a_report_shows_everything_that_a_folder_has_scored(scenes):
    run(scenes, "one", "boost")
    rows = hdrbench.report(run(scenes, "one", "landis"))
    assert (sorted(rows.method), set(rows.n)) == (["boost", "landis", "linear"], {3})


def test_a_report_needs_only_the_scores_and_spares_other_files(scenes):
    shutil.rmtree(Path(run(scenes, "one"), "store"))
    shutil.rmtree(scenes)
    assert len(hdrbench.report("one")) == 2
    assert len(hdrbench.report(Path(__file__).parents[1] / "format1", out="old"))
    with pytest.raises(InputError, match="other files"):
        hdrbench.report("one", out=".")


@pytest.mark.parametrize("room", [1_000, 5_000])  # enough for none of the files, or for the tables only
def test_a_full_disk_gives_a_message_and_leaves_no_torn_file(room):
    resource = pytest.importorskip("resource")
    folder = saved({"d": {"pu21_psnr": {"linear": [1, 2, 3], "mine": [2, 4, 5]}}})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(InputError, match="report cannot be written"):
            hdrbench.report(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    left = {path.suffix for path in (folder / "report").iterdir()}
    assert left == ({""} if room == 1_000 else {"", ".md", ".csv", ".tex", ".bib"})


@pytest.mark.slow
def test_names_stay_text_in_csv_markdown_and_latex(odd, cli, program):
    assert cli("report", odd).status == 0
    rows = list(csv.reader((odd / "scores.csv").open()))
    assert {row[1] for row in rows[1:]} == {NAMES[0], "'=1+1", NAMES[2]}
    assert r"\$a_b\$ \& \<i\>" in (odd / "report/report.md").read_text()
    subprocess.run(
        [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "tables.tex"],
        cwd=odd / "report",
        check=True,
    )
    texts = {
        path.name: subprocess.check_output([program("pdftotext"), path, "-"], text=True)
        for path in (odd / "report").glob("*.pdf")
    }
    assert len(texts) == 4
    assert "[50%" in texts.pop("tables.pdf")
    assert all("$a_b$ & <i>" in text for text in texts.values())
