import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from material import lamp_video, sdr_codes, write_frames, write_pngs
from PIL import Image

import hdrbench
from hdrbench import InputError, Results, open_clip
from hdrbench.io import write_exr


def tree(folder="."):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"protocol": "banterle2024"},
        {"protocol": "hanji2022"},
        {"protocol": "wild"},
        {"overrides": {"camera.h264_crf": 28}},
    ],
)
@pytest.mark.slow
def test_the_inputs_are_those_of_a_run(scenes, options):
    write_exr(scenes / "still.exr", lamp_video()[0])
    table = hdrbench.render(scenes, "inputs", **options)
    hdrbench.run("linear", scenes, "pu21_psnr", out="out", jobs=1, **options)
    results = Results.load("out")
    assert list(table.file[-14:-11]) == ["one/f5.png", "still.png", "three/f0.png"]
    for row in table.itertuples():
        np.testing.assert_array_equal(Image.open(f"inputs/{row.file}"), results.clip(row.scene)[row.frame])
    protocol = json.loads(Path("inputs/hdrbench.json").read_text())["protocol"]
    assert protocol == results.record["datasets"]["scenes"]["protocol"]


def test_exposures_and_references_explain_the_codes(tmp_path, cli):
    video = lamp_video() * np.float32([1, 9, 9, 9, 2, 2])[:, None, None, None]
    write_frames(tmp_path / "été 1", video, first=599)
    assert cli("render", "été 1", "inputs", "--references", "exposed", "--fps", 24).status == 0
    table, exposed = pd.read_csv("inputs/exposures.csv"), np.array(list(open_clip("exposed")))
    assert (table.file[0], table.time[3]) == ("f599.png", 0.125)
    np.testing.assert_allclose(exposed, video * table.exposure.to_numpy()[:, None, None, None], rtol=1e-6)
    np.testing.assert_allclose(list(open_clip("inputs")), 255 * exposed.clip(max=1) ** (1 / 2.2), atol=0.501)


@pytest.mark.slow
def test_a_method_run_elsewhere_scores_as_it_does_here(scenes):
    hdrbench.render(scenes, "inputs")
    for scene in ("one", "two", "three"):
        hdrbench.expand(f"inputs/{scene}", f"outputs/{scene}", "boost")
    scores = hdrbench.run(["boost", "mine=outputs"], scenes, frames=5, jobs=1)
    np.testing.assert_allclose(
        *(scores.value[scores.method == name] for name in ("mine", "boost")), atol=1e-3
    )


def test_numbered_stills_need_saying(tmp_path):
    write_frames(tmp_path / "stills", lamp_video())
    Path("stills/f3.exr").unlink()
    with pytest.raises(InputError, match=r"(?s)gap.*--as-dataset"):
        hdrbench.render("stills", "inputs")
    assert list(hdrbench.render("stills", "inputs", as_dataset=True).scene) == ["f0", "f1", "f2", "f4", "f5"]


def test_an_earlier_output_is_replaced_whole_and_only_when_asked(cli):
    assert cli("render", "demo", "inputs", "--frames", 2, "--scene", "s*").status == 0
    assert "--overwrite" in cli("render", "demo", "inputs").err
    assert cli("render", "demo", "inputs", "--frames", 1, "--scene", "stage", "--overwrite").status == 0
    assert sorted(tree()) == [
        "inputs",
        "inputs/exposures.csv",
        "inputs/hdrbench.json",
        "inputs/stage",
        "inputs/stage/000000.png",
    ]
    Path("inputs/stage/result.exr").write_text("precious")
    assert "stage/result.exr" in cli("render", "demo", "inputs", "--overwrite").err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scenes", "scenes"], "would overwrite"),
        (["scenes", "scenes/inputs"], "would overwrite"),
        (["scenes/one", ".", "--overwrite"], "would overwrite"),
        (["scenes", "sdr", "--overwrite"], "did not write"),
        (["scenes", "sdr/f0.png"], "not a folder"),
        (["scenes", "sdr/f0.png/below"], "cannot be written"),
        (["scenes", "a", "--references", "a"], "would overwrite"),
        (["sdr", "a"], "holds SDR"),
        (["missing.exr", "a"], "missing.exr"),
        (["polyhavn", "a"], "Did you mean 'polyhaven'"),
        (["scenes", "a", "--set", "boost.level=3"], "boost.level"),
        (["scenes", "a", "--references", "b"], "two/f4.exr: damaged"),
    ],
)
def test_bad_requests_change_nothing(scenes, cli, arguments, words):
    write_pngs("sdr", sdr_codes(lamp_video()))
    (scenes / "two/f4.exr").write_bytes((scenes / "two/f4.exr").read_bytes()[:-500])
    before, outcome = tree(), cli("render", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err
    assert tree() == before
