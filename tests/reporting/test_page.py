"""What the page holds, without a browser."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from made_up import made_up
from scipy import stats

import hdrbench
from hdrbench.reporting import page_scenes
from hdrbench.reporting.page import write_page

SCORES = {"linear": [20, 22, 25, 21], "good": [23, 26, 28, 25], "odd": [27, 19, 26, 20]}


def embedded(results, folder=Path()):
    text = write_page(results, folder).read_text("utf-8")
    parts = re.findall(r'<script type="application/json" id="(.*?)">(.*?)</script>', text)
    return {name: json.loads(content) for name, content in parts}


def test_each_pair_has_its_difference_and_corrected_p():
    [dataset] = embedded(made_up({"d": {"pu21_psnr": SCORES}}))["data"]["datasets"]
    names, pairs = [method["name"] for method in dataset["methods"]], dataset["metrics"][0]["pairs"]
    assert len(pairs) == 3
    for first, second, mean, interval, p in pairs:
        a, b = SCORES[names[first]], SCORES[names[second]]
        test = stats.ttest_rel(a, b)
        assert mean == pytest.approx(np.mean(a) - np.mean(b), abs=0.005)
        assert interval == pytest.approx(test.confidence_interval().high - mean, abs=0.01)
        assert p == pytest.approx(min(1, 3 * test.pvalue))
    assert dataset["opening"] == "s0"


def test_a_page_is_written_again_only_for_other_results():
    path = write_page(made_up({"d": {"pu21_psnr": SCORES}}), Path())
    path.write_bytes(path.read_bytes() + b"untouched")
    assert write_page(made_up({"d": {"pu21_psnr": SCORES}}), Path()).read_bytes().endswith(b"untouched")
    assert embedded(made_up({"e": {"pu21_psnr": SCORES}}))["data"]["datasets"][0]["name"] == "e"


def test_a_run_that_is_too_large_keeps_its_most_telling_scenes_whole(scenes, monkeypatch):
    hdrbench.run("boost", scenes, "pu21_psnr", out="run", jobs=1)
    results = hdrbench.Results.load("run")
    total = sum(path.stat().st_size for path in Path("run/store/previews").iterdir())

    def frames_of_scenes(budget):
        monkeypatch.setattr(page_scenes, "PICTURE_BYTES", budget)
        Path("report.html").unlink(missing_ok=True)
        parts = embedded(results)
        [dataset] = parts.pop("data")["datasets"]
        assert sum(details["bytes"] for details in parts.values()) <= budget
        first = dataset["scenes"][int(next(iter(parts)).rpartition("-")[2])]
        assert first["name"] == dataset["opening"]
        return [details["input"] and details["input"]["frames"] for details in parts.values()]

    assert frames_of_scenes(total) == [list(range(6))] * 3
    assert frames_of_scenes(0.9 * total) == [list(range(6)), [3], [3]]
    assert frames_of_scenes(100) == [None] * 3


def test_a_run_without_previews_has_its_numbers():
    folder = shutil.copytree(Path(__file__).parents[1] / "format1", Path("old"))
    parts = embedded(hdrbench.Results.load(folder))
    assert parts["data"]["datasets"][0]["metrics"][0]["standings"][0]["mean"] > 0
    assert parts["scene-0-0"]["input"] is None
    assert any(parts["scene-0-0"]["curves"])
