"""A stored result is reused only on evidence: never when it is stale, and always when it is not."""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from material import lamp_video, write_frames
from safetensors.numpy import save_file

import hdrbench
from hdrbench import Results

LIFT = """
import os, sys
from pathlib import Path
import numpy as np
import hdrbench
from safetensors.numpy import load_file
{top_level}

def lift(sdr, {parameters}):
    top = {top}
    return sdr.linearised().map(lambda frame: frame + top * (frame == 1))
"""


@pytest.fixture(autouse=True)
def scene():
    write_frames(Path("data/one"), lamp_video(frames=2))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(str(text))


def plugin(top, top_level="", parameters="", name="mine.py"):
    write(name, LIFT.format(top=top, top_level=top_level, parameters=parameters))


def run(method="mine.py:lift", metric="pu21_psnr", **options):
    """The method's score, and the lifted value of white in its stored output."""
    scores = hdrbench.run(method, "data", metric, out="out", jobs=1, **options)
    label = scores.method.iloc[-1]
    return scores.value.iloc[-1], float(Results.load("out").clip("one", label)[0].max()) - 1


def reused():
    return Results.load("out").run.reused == 2


def as_text(name):
    return lambda top: write(name, top)


def as_module(name):
    return lambda top: write(name, f"TOP = {top}")


def as_safetensors(name):
    def save(top):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        save_file({"top": np.float32([top])}, name)

    return save


READ = "float(Path({}).read_text())"
WAYS = {
    "by its path": (as_text("best.txt"), {"top": READ.format("'best.txt'")}, {}),
    "at the top level": (
        as_text("best.txt"),
        {"top": "TOP", "top_level": "TOP = " + READ.format("'best.txt'")},
        {},
    ),
    "by a default argument": (as_text("a/b"), {"top": READ.format("file"), "parameters": "file='a/b'"}, {}),
    "in a folder": (
        as_safetensors("w/1"),
        {"top": "load_file(f'{folder}/1')['top']", "parameters": "folder"},
        {"lift.folder": "w"},
    ),
    "in a list": (
        as_safetensors("w/1"),
        {"top": "load_file(files[0])['top']", "parameters": "files"},
        {"lift.files": ["w/1"]},
    ),
    "unseen": (as_safetensors("best"), {"top": "load_file('be' + 'st')['top']"}, {}),
    "unseen at the top level": (
        as_safetensors("best"),
        {"top": "TOP", "top_level": "TOP = load_file('be' + 'st')['top']"},
        {},
    ),
    "from src": (
        as_module("src/level.py"),
        {"top": "TOP", "top_level": "sys.path.insert(0, 'src')\nfrom level import TOP"},
        {},
    ),
    "by a late import": (as_module("late.py"), {"top": "__import__('la' + 'te').TOP"}, {}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_changed_checkpoint_or_module_is_seen(way, capfd):
    save, code, overrides = WAYS[way]
    plugin(**code)
    save(1)
    first = run(overrides=overrides)
    assert (run(overrides=overrides), reused()) == (first, True)
    save(2)
    capfd.readouterr()
    second = run(overrides=overrides)
    assert (first[1], second[1]) == (1, 2)
    assert second[0] != first[0]
    assert len(re.findall(r"Redoing 1 job\(s\) of lift.*: .* changed\.", capfd.readouterr().err)) == 1


def test_a_checkpoint_beside_the_card_is_seen():
    plugin("load_file(Path(__file__).with_name('best.safetensors'))['top']", name="project/mine.py")
    write("project/card.toml", 'entry = "mine.py:lift"')
    for top in (1, 2):
        as_safetensors("project/best.safetensors")(top)
        assert run("project/card.toml")[1] == top


def test_an_environment_variable_is_seen(monkeypatch):
    plugin("float(os.environ['TOP'])")
    for top in (1, 2):
        monkeypatch.setenv("TOP", str(top))
        assert run()[1] == top


def test_a_package_that_the_caller_has_imported_is_loaded_again(monkeypatch):
    monkeypatch.syspath_prepend(Path("site").absolute())
    write("site/callers_lab/__init__.py", "from .level import TOP")
    write("site/callers_lab/level.py", "TOP = 1")
    importlib.invalidate_caches()
    importlib.import_module("callers_lab")
    plugin("callers_lab.TOP", "import callers_lab")
    for top in (2, 3):
        write("site/callers_lab/level.py", f"TOP = {top}")
        assert run()[1] == top


def test_comments_docstrings_and_unused_code_cost_nothing():
    write("helper.py", "def top():\n    return 1\n")
    plugin("helper.top()", "import helper")
    first = run()
    write(
        "helper.py",
        '"""Help."""\n\ndef top():\n    """One."""\n    return 1  # one\n\ndef other():\n    pass\n',
    )
    unused = (
        "@hdrbench.per_frame\ndef unused(frame):\n    import never\n\nif __name__ == '__main__':\n    print()"
    )
    plugin("(helper.top())", f"import helper\n{unused}")
    write("never.py", "")
    assert (run(), reused()) == (first, True)


def test_a_moved_project_keeps_its_results_and_follows_its_own_files():
    write("project/best.txt", 1)
    plugin(READ.format("__file__).with_name('best.txt'"), name="project/mine.py")
    run("project/mine.py:lift")
    shutil.copytree("project", "copy")
    run("copy/mine.py:lift")
    assert reused()
    write("copy/best.txt", 2)
    assert run("copy/mine.py:lift")[1] == 2


def test_a_plugin_that_is_edited_during_the_run_is_not_stored_as_the_edit(capfd):
    edit = "Path(__file__).write_text(Path(__file__).read_text().replace('= 1 ' + '+', '= 2 +'))"
    plugin(f"1 + 0 * {edit}")
    assert run()[1] == 1
    assert "mine.py changed during the run" in capfd.readouterr().err
    assert run()[1] == 2


@pytest.mark.parametrize("top", ["np.random.default_rng().uniform(1, 2)", "{2: 1}[len(sdr)]"])
def test_a_method_that_the_test_picture_cannot_check_is_reused_only_if_it_lists_its_files(top, capfd):
    plugin(top)
    run()
    run()
    assert not reused()
    assert "a test picture cannot show that it is unchanged" in capfd.readouterr().err
    write("card.toml", 'entry = "mine.py:lift"\nneeds = ["card.toml"]')
    assert run("card.toml") == run("card.toml")
    assert reused()


def test_an_interrupted_run_of_such_a_method_still_resumes(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    plugin("np.random.default_rng().uniform(1, 2)")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hdrbench.engine.scoring.score", interrupted)
        run()
    (output,) = Path("out/store/predictions").iterdir()
    record = (output / "record.json").read_text()
    first = run()
    assert (output / "record.json").read_text() == record
    assert run() != first


def test_a_checkpoint_that_the_code_names_is_seen_even_if_the_test_picture_misses_it():
    plugin("load_file(Path('weights') / 'best.safetensors')['top'] * (len(sdr) == 2)")
    for top in (1, 2):
        as_safetensors("weights/best.safetensors")(top)
        assert run()[1] == top


def test_force_does_everything_again_unless_the_command_is_wrong():
    random_on_scenes = "np.random.default_rng().uniform(1, 2) if len(sdr) == 2 else 0"
    plugin(random_on_scenes)
    first = run()
    plugin("1", parameters="needed")
    with pytest.raises(hdrbench.InputError, match="needed"):
        run(force=True)
    plugin(random_on_scenes)
    assert run() == first
    assert run(force=True) != first


def test_a_plugins_file_is_executed_once_for_a_run():
    write_frames(Path("data/two"), lamp_video(1, frames=2))
    plugin("1", "with open('loads', 'a') as loads:\n    loads.write('x')\nagain = lambda sdr: lift(sdr)")
    run(["mine.py:lift", "mine.py:again"])
    assert Path("loads").read_text() == "x"


@pytest.mark.parametrize("way", ["in a list", "unseen", "from src"])
def test_a_metric_follows_its_files_too(way, capfd):
    save, code, overrides = WAYS[way]
    metric = LIFT.replace("lift(sdr, ", "lift(test, reference, ").rpartition("return")[0] + "return top * 1.0"
    write(
        "mine.py",
        metric.format(**{"top_level": "", "parameters": ""} | code).replace("['top']", "['top'][0]"),
    )
    for top, is_reused in ((1, False), (1, True), (2, False)):
        save(top)
        assert (run("boost", "mine.py:lift", overrides=overrides)[0], reused()) == (top, is_reused)
    assert re.search("Redoing 2 job.* the metric lift.* changed", capfd.readouterr().err)


def test_changed_data_is_named(capfd):
    run("boost")
    hdrbench.io.write_exr("data/one/f0.exr", lamp_video(5)[0])
    run("boost")
    assert "Redoing 2 job(s) of linear, boost: the files of their scenes" in capfd.readouterr().err


TRAINING = """
from pathlib import Path

def trains(sdr, job):
    top = float(Path("start.txt").read_text())
    job.folder.mkdir(parents=True, exist_ok=True)
    steps = job.folder / "steps"
    with steps.open("a") as file:
        file.write("x")
    job.progress(0.5)
    if len(steps.read_text()) < 2:
        raise KeyboardInterrupt
    return sdr.linearised().map(lambda frame: frame + top * (frame == 1))
"""


@pytest.mark.parametrize(
    ("edit", "resumes"),
    [
        (lambda: write("mine.py", TRAINING + "# a comment\ndef unused():\n    pass"), True),
        (lambda: write("mine.py", TRAINING.replace("top *", "2 * top *")), False),
        (lambda: write("start.txt", 2), False),
    ],
)
def test_an_interrupted_training_resumes_only_if_its_causes_hold(edit, resumes, capfd):
    write("mine.py", TRAINING)
    write("start.txt", 1)
    with pytest.raises(KeyboardInterrupt):
        run("mine.py:trains")
    edit()
    if not resumes:
        with pytest.raises(KeyboardInterrupt):
            run("mine.py:trains")
        assert "its checkpoints are not used, since" in capfd.readouterr().err
    assert run("mine.py:trains")[1] == (1 if resumes else 2)


@pytest.mark.slow
def test_our_own_code_counts_where_it_shapes_a_result():
    package = Path(hdrbench.__file__).parent
    shutil.copytree(package, "tree/hdrbench")
    for cards in ("methods", "datasets"):
        Path("tree", cards).symlink_to(package.parent / cards)

    def after(file="__init__.py", old="", new=""):
        path = Path("tree/hdrbench", file)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        options = "--dataset", "data", "--method", "akyuz", "--metric", "psnr", "--out", "out", "--jobs", "1"
        command = "-m", "hdrbench", "run", *options
        environment = os.environ | {"PYTHONPATH": "tree", "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, *command], env=environment, capture_output=True, text=True, check=True
        )
        return done.stderr

    after()
    with Path("tree/hdrbench/imaging/colour/curves.py").open("a") as colour:
        colour.write("\n# a comment\ndef never_called_at_all():\n    return 1\n")
    assert "2 of 2 jobs" in after()
    said = after("methods/anchoring.py", "frame / ", "frame**2 / ")
    assert "of akyuz: hdrbench's methods/anchoring.py changed" in said
    before = Results.load("out").scores.value
    said = after("imaging/colour/curves.py", '"gamma2.2": 2.2', '"gamma2.2": 2.6')
    assert "imaging/colour/curves.py changed" in said
    assert (Results.load("out").scores.value != before).all()
