from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from hdrbench import InputError, Results
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.datasets.lookup import find_dataset
from hdrbench.datasets.suites import OPEN
from hdrbench.protocol.definitions import PROTOCOLS

CARDS = {name: DatasetCard.load(path) for name, path in DatasetCard.built_in().items()}
CLEAN = OPEN.tracks[0]


def test_the_suite_is_frozen():
    """If this fails, raise the suite's version, and renew the leaderboard."""
    assert (OPEN.version, OPEN.hash) == (1, "d9d8a96dce7e")
    sizes = {track.name: len(set(track.identities().values()) - {None}) for track in OPEN.tracks}
    assert sizes == {"clean": 50, "wild": 50, "photos": 9, "graphics": 12}


def test_each_quick_subset_has_enough_scenes_for_statistics():
    for track in OPEN.tracks:
        assert len(set(track.quick) & set(track.identities())) == len(track.quick) >= 3


def test_no_training_file_is_in_the_suite():
    parts = [part.card for track in OPEN.tracks for part in track.parts]
    training = [card for card in CARDS.values() if card.split == "train"]
    tested, trained = ({d.sha256 for card in cards for d in card.downloads} for cards in (parts, training))
    assert {card.split for card in parts} == {"test"}
    assert (len(tested), len(trained), tested & trained) == (59, 67, set())


def test_every_filmed_scene_has_one_tag_of_light_and_one_of_motion():
    motions = Counter()
    for part in (*CLEAN.parts, *OPEN.tracks[2].parts):
        assert list(part.card.tags) == [Path(download.file).stem for download in part.card.downloads]
        for light, motion in part.card.tags.values():
            assert light in {"indoor", "sun", "soft light", "night"}
            motions[motion] += 1
    assert motions == {"pan": 36, "handheld": 8, "still": 15}


def test_identity_is_polyhavens_own_and_changes_with_whatever_changes_a_score(shared):
    scene = find_dataset("polyhaven", shared / "data/polyhaven", ["lebombo_1k"], None).scenes[0]
    default = PROTOCOLS["default"]
    assert scene.identity(default) == CLEAN.identities()["lebombo_1k"]
    others = [
        scene.identity(default.changed({"camera.clipped": 0.1})),
        scene.identity(default.changed({"display.ppd": 60})),
        replace(scene, frames=2).identity(default),
        replace(scene, card=scene.card.model_copy(update={"primaries": "p3"})).identity(default),
    ]
    assert len({scene.identity(default), *others}) == 5
    assert replace(scene, files=(Path("lebombo_1k.exr"),)).identity(default) is None


def test_a_track_names_the_part_that_was_taken_and_its_reductions(shared, monkeypatch):
    monkeypatch.setenv("HDRBENCH_DATA", str(shared / "data"))
    (wild,) = OPEN.datasets(["wild", "photos"], patterns=["desks*", "Desk"], frames=99)
    assert [(scene.dataset, scene.name, scene.frames) for scene in wild.scenes] == [
        ("wild", "desks_av1_hdr10p", 16),
        ("wild", "Desk", 99),
    ]
    assert list(wild.sources) == ["phone-hdr", "openexr-stills"]
    for words in ("2 of its 50 scenes", "at most 480 pixels", "first 16 frames"):
        assert words in " ".join(wild.notes)


def test_typing_errors_are_named_before_anything_is_downloaded():
    with pytest.raises(InputError, match="Did you mean 'wild'"):
        OPEN.datasets(["clean", "wlid"])
    with pytest.raises(InputError, match="--scene nothing matches no scene"):
        OPEN.datasets(patterns=["nothing"])
    assert not Path("data").exists()


@pytest.mark.slow
def test_a_first_run_on_an_empty_machine_downloads_what_it_needs_and_only_once(
    shared, server, cli, monkeypatch
):
    for folder in (shared / "data").iterdir():
        (server.folder / folder.name).symlink_to(folder)
    monkeypatch.setenv("HDRBENCH_MIRROR", server.url)
    command = "run", "--suite", "open", "--quick", "--method", "curve", "--metric", "pu21_psnr"
    assert cli(*command).status == 0

    results = Results.load("runs/open")
    scores = results.scores.query("method == 'curve'")
    assert scores.groupby("dataset").scene.agg(set).to_dict() == {t.name: set(t.quick) for t in OPEN.tracks}
    assert set(scores.status) == {"ok"}
    assert {dataset.suite.hash for dataset in results.run.datasets.values()} == {OPEN.hash}
    assert {path.stem for path in Path("data").glob("*/*")} == {*CLEAN.quick, *OPEN.tracks[2].quick}

    for link in server.folder.iterdir():
        link.unlink()
    again = cli(*command)
    assert again.status == 0
    assert "Downloading" not in again.err
