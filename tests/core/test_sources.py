"""The hashes of our own code follow its import statements, so they must be able to follow every one."""

import re
from pathlib import Path

from hdrbench.core.sources import PACKAGE, our_code
from hdrbench.engine import plan


def test_our_modules_import_one_another_by_their_full_names():
    unfollowed = re.compile(r"^\s*from (\.\S* import|hdrbench\S* import \*)", re.MULTILINE)
    assert not [file for file in PACKAGE.rglob("*.py") if unfollowed.search(file.read_text("utf-8"))]


def test_a_step_depends_on_what_it_reaches_and_on_nothing_else():
    rendering = {Path(file).stem for file in our_code(*plan.RENDERING)}
    training = {Path(file).stem for file in our_code("hdrbench.methods.zeroshot:zeroshot")}
    assert {"camera", "curves", "exr", "ycbcr", "pans"} <= rendering
    assert {"checkpoints", "network", "curves"} <= training
    assert not {"checkpoints", "evaluation"} & rendering
    assert not {"exr", "store", "evaluation"} & training
