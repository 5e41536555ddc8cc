import hashlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stu_tree
import tifffile
from material import lamp_video, write_frames
from PIL import Image

import hdrbench
from hdrbench import InputError, Results, open_clip
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.opening import open_scene
from hdrbench.io import write_exr


def find(spec, root=None, patterns=()):
    return find_dataset(str(spec), root, patterns, None)


@pytest.fixture(scope="module")
def stu(tmp_path_factory):
    root = tmp_path_factory.mktemp("stu")
    stu_tree.build(root, [lamp_video()[0]], 2)
    return root


def test_the_stu_card_lists_the_whole_dataset():
    sequences = stu_tree.CARD.sequences
    assert (len(sequences), sum(last - first + 1 for first, last in sequences.values())) == (33, 15121)


def test_stu_loses_its_border_and_gamut(stu):
    frame = open_scene(find("stu", stu).scenes[0])[1]
    np.testing.assert_allclose(frame, stu_tree.drifting_view(lamp_video()[0], 1), rtol=0.01)


def test_stu_is_found_under_a_scene_level_but_not_twice(stu, tmp_path):
    sequence = stu / stu_tree.TOP / "beerfest_lightshow_01"
    shutil.copytree(sequence, tmp_path / "copy/HDR_Camera_Footage/beerfest" / sequence.name)
    assert [scene.name for scene in find("stu", tmp_path / "copy").scenes] == [sequence.name]
    shutil.copytree(sequence, tmp_path / "copy" / sequence.name)
    with pytest.raises(InputError, match="twice"):
        find("stu", tmp_path / "copy")


def test_missing_stu_says_where_to_get_it_and_where_to_put_it(tmp_path, cli):
    outcome = cli("run", "--method", "zeroshot", "--dataset", "stu")
    assert outcome.status == 2
    assert "https://www.hdm-stuttgart.de" in outcome.err
    assert str(tmp_path / "data/stu") in outcome.err
    assert not Path("runs").exists()


@pytest.mark.slow
def test_the_headline_command_on_real_pictures_in_stus_layout(shared, tmp_path, cli):
    pictures = [
        open_clip(shared / f"data/openexr-stills/{name}.exr")[0] for name in ("Desk", "Bonita", "StillLife")
    ]
    names = stu_tree.build(tmp_path / "data/stu", pictures, 3)
    outcome = cli("run", "--method", "zeroshot", "--dataset", "stu", "--jobs", "2")
    results = Results.load("runs/stu")
    assert outcome.status == 0
    assert list(results.scores.scene.unique()) == names
    assert results.clip(names[0], "zeroshot").shape == (3, 512, 512)
    means = results.scores.query("metric == 'pu21_psnr'").groupby("method").value.mean()
    assert means["zeroshot"] > means["linear"] + 1
    for words in (
        "banterle2024",
        "3 of its 33",
        "1591–1593 of 1591–1684",
        "reconstruction_update_2015",
        "F(1, 2)",
    ):
        assert words in outcome.out


def test_any_folder_is_a_dataset(scenes):
    write_exr(scenes / "still.exr", lamp_video()[0])
    Image.new("RGB", (4, 4)).save(scenes / "photo.JPG")
    (scenes / "scan.psd").touch()
    (scenes / "Thumbs.db").touch()
    dataset = find(scenes)
    assert {scene.name: len(scene.files) for scene in dataset.scenes} == {
        "one": 6,
        "two": 6,
        "three": 6,
        "still": 1,
        "photo": 1,
    }
    assert dataset.notes[0].endswith(": scan.psd.")
    write_exr(scenes / "one.exr", lamp_video()[0])
    with pytest.raises(InputError, match="both be the scene 'one'"):
        find(scenes)


def test_a_card_as_windows_saves_it(tmp_path):
    write_frames(tmp_path / "my data/clips/lamp", lamp_video())
    Path("mine.toml").write_bytes("\ufeffroot = 'my data\\clips'\r\nborder = 2\r\nfps = 24\r\n".encode())
    clip = open_scene(find("mine.toml").scenes[0])
    assert (clip.shape, clip.fps) == ((6, 33, 49), 24)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bordr = 1", "Did you mean 'border'"),
        ("border = -1", "border"),
        ("layout = 'paired'", "needs `references`"),
        ("inputs = 'sdr'", "`inputs` needs layout"),
        ("[[downloads]]\nfiel = 'a'", "fiel"),
        ("border = ", "line 1"),
        ("primaries = 'x'", "rec2020"),
    ],
)
def test_a_wrong_card_names_its_key(text, words):
    Path("mine.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=rf"mine\.toml.*{words}"):
        find("mine.toml")


def test_built_in_downloads_are_pinned_as_in_the_manifest(shared):
    manifest = pd.read_csv(shared / "data/MANIFEST.csv", index_col="path")
    folders = set(manifest.index.str.partition("/").get_level_values(0))
    for name in folders - {"formats", "sdr"}:
        downloads = DatasetCard.load(DatasetCard.built_in()[name]).downloads
        expected = manifest[manifest.index.str.startswith(f"{name}/")]
        assert [(f"{name}/{d.file}", d.url, d.sha256) for d in downloads] == list(
            expected[["url", "sha256"]].itertuples(name=None)
        )


@pytest.fixture
def served(server):
    """A folder behind a loopback server, and the card `pinned.toml` that lists its two pictures."""
    folder = write_frames(server.folder / "served", lamp_video(frames=2))
    entries = [
        f"[[downloads]]\nfile = '{path.name}'\nurl = '{server.url}/served/{path.name}'\n"
        f"sha256 = '{hashlib.sha256(path.read_bytes()).hexdigest()}'\n"
        for path in sorted(folder.iterdir())
    ]
    Path("pinned.toml").write_text("".join(entries))
    return folder


def test_only_what_is_needed_is_downloaded_and_only_once(served):
    assert "1 of its 2" in find("pinned.toml", patterns=["f0"]).notes[0]
    assert [path.name for path in Path("data/pinned").iterdir()] == ["f0.exr"]
    (served / "f0.exr").unlink()
    assert len(find("pinned.toml").scenes) == 2


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(b"other"), Path.unlink])
def test_a_bad_download_leaves_no_file(served, spoil, monkeypatch):
    monkeypatch.setattr("hdrbench.catalog.download.PAUSES", (0, 0))
    spoil(served / "f1.exr")
    with pytest.raises(InputError, match=r"f1\.exr: the download failed"):
        find("pinned.toml")
    assert [path.name for path in Path("data/pinned").iterdir()] == ["f0.exr"]


def test_a_changed_file_is_refused_and_kept(served):
    find("pinned.toml")
    write_exr("data/pinned/f0.exr", np.ones((2, 2, 3)))
    with pytest.raises(InputError, match=r"f0\.exr.*SHA-256"):
        hdrbench.run("linear", "pinned.toml")
    assert open_clip("data/pinned/f0.exr").width == 2


def test_a_pan_looks_where_it_should(tmp_path):
    row, column = np.mgrid[:180, :360] + 0.5
    Path("sky").mkdir()
    write_exr("sky/degrees.exr", np.stack([column, 180 - row, 0 * row], -1))
    Path("pans.toml").write_text("layout = 'pans'\nroot = 'sky'")
    clip = open_scene(find("pans.toml").scenes[0])
    centres = [clip[index][127:129, 127:129, :2].mean((0, 1)) for index in (0, 47)]
    np.testing.assert_allclose(centres, [[90, 100], [270, 100]], atol=0.01)
    assert clip[0][0, 127:129, 1].mean() == pytest.approx(100 + np.degrees(np.arctan(255 / 256)), abs=0.01)


@pytest.mark.parametrize("written", [r'"new\table"', r'"new\\table"', r'"new\table\"', r'"\u006eew/table"'])
def test_windows_paths_in_double_quotes(tmp_path, written):
    write_frames(tmp_path / "new/table/lamp", lamp_video())
    Path("mine.toml").write_text(f"root = {written}  # as pasted\n")
    assert [scene.name for scene in find("mine.toml").scenes] == ["lamp"]


@pytest.mark.parametrize("name", ["ubc", "cost", "liu", "sihdr", "sihdr-clip97", "hdrtv1k", "stu-graded"])
def test_missing_datasets_say_where_to_get_them(tmp_path, cli, name):
    outcome = cli("run", "--dataset", name)
    assert outcome.status == 2
    assert "http" in outcome.err
    assert str(tmp_path / "data" / name.removesuffix("-clip97")) in outcome.err


@pytest.mark.parametrize("name", ["ubc", "cost", "liu"])
def test_sequences_of_unknown_names_are_found_at_any_depth(tmp_path, name):
    for folder in ("unpacked/bridge/exr", "unpacked/river/exr", "hallway"):
        write_frames(tmp_path / "data" / name / folder, lamp_video(), first=17)
    Image.new("RGB", (4, 4)).save(tmp_path / "data" / name / "hallway/preview.jpg")
    dataset = find(name)
    found = {scene.name: len(open_scene(scene)) for scene in dataset.scenes}
    assert found == {"hallway": 6, "unpacked-bridge-exr": 6, "unpacked-river-exr": 6}
    assert "--primaries" in dataset.notes[0]


def test_stated_primaries_change_the_scores(scenes):
    plain, wide = (
        hdrbench.run("linear", scenes, "pu21_psnr", primaries=p, jobs=1) for p in (None, "rec2020")
    )
    assert (plain.value != wide.value).all()
    assert "--primaries rec2020" in Path("runs/scenes/table.md").read_text("utf-8")


def test_graded_stu_is_pq_in_rec2020(tmp_path):
    folder = tmp_path / "data/stu-graded/HdM-HDR-2014_Color-Graded-for-HDR/bistro_01"
    folder.mkdir(parents=True)
    for number in (94903, 94904):
        tifffile.imwrite(folder / f"bistro_{number:06d}.tif", np.full((4, 6, 3), 59150, np.uint16))
    clip = open_scene(find("stu-graded").scenes[0])
    assert clip.shape == (2, 4, 6)
    np.testing.assert_allclose(clip[1], 4000, rtol=1e-3)


@pytest.mark.slow
def test_the_real_stills_and_the_real_sdr_clip(shared, monkeypatch):
    monkeypatch.setenv("HDRBENCH_DATA", str(shared / "data"))
    scores = hdrbench.run(
        "oracle", ["openexr-stills", "sdr"], ["pu21_psnr", "pu21_pique"], frames=2, jobs=1
    ).dropna()
    assert (scores.query("method == 'oracle' and metric == 'pu21_psnr'").value > 45).sum() == 6
    assert scores.query("dataset == 'sdr'")[["method", "metric"]].to_numpy().tolist() == [
        ["linear", "pu21_pique"]
    ]
