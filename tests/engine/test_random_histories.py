"""After any history of edits, kills and reruns, a folder gives what a fresh one does."""

import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from material import lamp_video, write_frames
from safetensors.numpy import save_file

import hdrbench
from hdrbench import Results
from hdrbench.io import write_exr

PLUGIN = """
import sys
import numpy as np
from safetensors.numpy import load_file
sys.path.insert(0, "src")
import helper

SEEN = np.load("seen.npy")

def mine(sdr, power=1):
    unseen = load_file("un" + "seen")["value"]
    top = {top} + helper.TOP + SEEN + unseen
    return sdr.linearised().map(lambda f: f + top * np.roll(f, 1, 0) ** power)

def measure(test, reference):
    return float(np.abs(test - reference).mean() * np.loadtxt("weight.txt"))
"""


class Killed(BaseException):
    pass


@contextmanager
def killed_at(monkeypatch, rename):
    """Everything in a run's folder appears by a rename, so a kill falls between two renames."""
    left, replace = iter(range(rename)), Path.replace

    def dying(self, target):
        if next(left, None) is None:
            raise Killed
        return replace(self, target)

    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(Path, "replace", dying)
        yield


class Project:
    def __init__(self, random):
        self.random = random
        self.options = {"methods": ["mine.py:mine"], "metrics": ["pu21_psnr", "mine.py:measure"]}
        Path("src").mkdir()
        for seed, name in enumerate("ab"):
            write_frames(Path("data", name), lamp_video(seed, 2, 24, 24))
        for edit in (self.code, self.helper, self.seen, self.unseen, self.metric_file):
            edit()

    def value(self):
        """Of so few that edits are often undone."""
        return int(self.random.integers(1, 3))

    def code(self):
        Path("mine.py").write_text(PLUGIN.format(top=self.value()) + f"# {self.random.random()}")

    def helper(self):
        Path("src/helper.py").write_text(f"TOP = {self.value()}")

    def seen(self):
        np.save("seen.npy", np.float32(self.value()))

    def unseen(self):
        save_file({"value": np.float32([self.value()])}, "unseen")

    def metric_file(self):
        Path("weight.txt").write_text(str(self.value()))

    def data(self):
        write_exr("data/a/f1.exr", lamp_video(self.value(), 2, 24, 24)[1])

    def settings(self):
        choices = [{}, {"mine.power": 2}, {"display.peak": 600}, {"camera.clipped": 0.1}]
        self.options["overrides"] = choices[self.random.integers(len(choices))]

    def selection(self):
        self.options["methods"] = ["mine.py:mine", "oracle"][: self.value()]
        self.options["metrics"] = ["pu21_psnr", "mine.py:measure", "pu21_ssim"][: self.value() + 1]
        self.options["keep_predictions"] = self.value() == 1

    def prune(self):
        with suppress(hdrbench.InputError):  # a kill may have left no store, or half of a run's files
            hdrbench.stored("out", prune=self.random.choice(["unused", "predictions", "frames"]))

    def damage(self):
        files = sorted(path for path in Path("out/store").rglob("*.*") if path.is_file())
        for index in self.random.integers(len(files), size=3) if files else ():
            files[index].write_bytes(files[index].read_bytes()[:-3])

    def edit(self):
        edits = [self.code, self.helper, self.seen, self.unseen, self.metric_file, self.data]
        edits += [self.settings, self.selection, self.prune, self.damage]
        edits[self.random.integers(len(edits))]()

    def run(self, out):
        return hdrbench.run(datasets="data", out=out, jobs=1, **self.options)


@pytest.mark.parametrize(
    ("seed", "rounds"), [(0, 5), *(pytest.param(seed, 12, marks=pytest.mark.slow) for seed in (1, 2, 3))]
)
def test_a_folder_with_a_history_gives_what_a_fresh_one_does(seed, rounds, monkeypatch):
    random = np.random.default_rng(seed)
    project = Project(random)
    for _ in range(rounds):
        for _ in range(random.integers(3)):
            project.edit()
            with killed_at(monkeypatch, random.integers(25)):
                project.run("out")
        project.edit()
        pd.testing.assert_frame_equal(project.run("out"), project.run("fresh"), check_exact=True)
        pd.testing.assert_frame_equal(
            Results.load("out").frames, Results.load("fresh").frames, check_exact=True
        )
        shutil.rmtree("fresh")
