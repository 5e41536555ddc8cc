import math
from pathlib import Path

import pandas as pd
import pytest

from hdrbench import InputError, Results
from hdrbench.commands.leaderboard import _usual_methods, store_scores
from hdrbench.datasets.suites import OPEN
from hdrbench.methods.lookup import find_method
from hdrbench.results import leaderboard
from hdrbench.results.folder import NAMES
from hdrbench.results.leaderboard import load_leaderboard, with_leaderboard
from hdrbench.results.record import RunRecord

BOARD = Path("board")
IDENTITIES = OPEN.tracks[0].identities()
SCENES = ["lebombo_1k", "forest_slope_1k"]


def made_up(values, scenes=SCENES, dataset="clean", metrics=None):
    """The results of a run in which each method got one value on every scene and metric."""
    metrics = metrics or {"pu21_psnr": 2}
    suite = {"name": "open", "version": 1, "hash": OPEN.hash} if dataset == "clean" else None
    about = {
        "protocol": {"name": "default", "hash": "any"},
        "scenes": {name: {"input": "any", "identity": IDENTITIES[name]} for name in scenes},
        "suite": suite,
    }
    run = {
        "methods": {name: find_method(name).card.model_dump(mode="json") for name in values},
        "metrics": {name: {"name": name, "version": version} for name, version in metrics.items()},
        "datasets": {dataset: about},
        "jobs": [],
    }
    rows = [
        (dataset, scene, method, metric, value, "undefined" if math.isnan(value) else "ok")
        for method, value in values.items()
        for scene in scenes
        for metric in metrics
    ]
    scores = pd.DataFrame(rows, columns=[*NAMES, "value", "status"])
    return Results(Path("run"), RunRecord.model_validate(run), scores, pd.DataFrame())


def joined(results):
    return with_leaderboard(results, BOARD).scores.groupby("method").value.agg(list).to_dict()


@pytest.fixture
def board():
    store_scores(made_up({"linear": 30.0, "boost": 31.0}), to=BOARD)


@pytest.mark.parametrize("dataset", ["clean", "polyhaven"])
def test_stored_rows_are_added_and_marked_and_fresh_ones_win(board, dataset):
    fresh = made_up({"linear": 29.0}, dataset=dataset)
    assert joined(fresh) == {"linear": [29, 29], "boost": [31, 31]}
    methods = with_leaderboard(fresh, BOARD).record["methods"]
    assert [name for name in methods if methods[name].get("from_leaderboard")] == ["boost"]
    assert list(fresh.run.methods) == ["linear"]


def other_suite(results):
    results.run.datasets["clean"].suite.hash = "other"


def other_metric(results):
    results.run.metrics["pu21_psnr"].version = 3


def other_camera(results):
    results.run.datasets["clean"].scenes[SCENES[0]].identity = "other"


@pytest.mark.parametrize("change", [other_suite, other_metric, other_camera])
def test_stored_rows_are_never_mixed_with_other_versions(board, change):
    fresh = made_up({"linear": 29.0})
    change(fresh)
    assert list(joined(fresh)) == ["linear"]


def test_entries_of_another_suite_are_not_read(board):
    path = BOARD / "boost.json"
    path.write_text(path.read_text("utf-8").replace(OPEN.hash, "other"), "utf-8")
    assert list(load_leaderboard(BOARD)) == ["linear"]


def test_a_method_joins_only_once_its_pieces_cover_every_scene(board):
    fresh = made_up({"linear": 29.0}, [*SCENES, "Desk"])
    assert "leaderboard is left out" in with_leaderboard(fresh, BOARD).run.datasets["clean"].notes[0]
    store_scores(made_up({"boost": 35.0}, ["Desk"]), to=BOARD)
    assert joined(fresh)["boost"] == [31, 31, 35]


def test_renewing_some_methods_keeps_the_others(board):
    store_scores(made_up({"linear": 20.0, "boost": 21.0}), ["boost"], BOARD)
    assert joined(made_up({"curve": 1.0})) == {"boost": [21, 21], "curve": [1, 1], "linear": [30, 30]}


@pytest.mark.parametrize("metric_version", [2, 3])
def test_new_weights_or_a_new_metric_drop_the_earlier_scores(board, metric_version):
    piece = made_up({"boost": 35.0}, SCENES[:1], metrics={"pu21_psnr": metric_version})
    if metric_version == 2:
        piece.run.methods["boost"].weights_sha256 = {"boost.safetensors": "new"}
    store_scores(piece, to=BOARD)
    scenes = load_leaderboard(BOARD)["boost"].scenes.values()
    assert [scene.scores for scene in scenes if scene.scores] == [{"pu21_psnr": 35}]


def test_undefined_scores_are_kept_and_failures_are_not(board):
    run = made_up({"curve": math.nan, "boost": 1.0})
    run.scores.loc[run.scores.index[-1], "status"] = "failed"
    store_scores(run, to=BOARD)
    scores = with_leaderboard(made_up({"linear": 29.0}), BOARD).scores
    assert scores.groupby("method").status.agg(set).to_dict() == {"linear": {"ok"}, "curve": {"undefined"}}


def test_only_built_in_methods_on_the_suites_own_scenes_are_stored():
    run = made_up({"boost": 31.0})
    run.run.methods["boost"].parameters = {"level": 9}
    store_scores(run, to=BOARD)
    assert not load_leaderboard(BOARD)
    with pytest.raises(InputError, match="has no scene as version 1"):
        store_scores(made_up({"boost": 31.0}, dataset="mine"), to=BOARD)


@pytest.mark.slow
def test_the_command_stores_a_run_that_a_later_one_is_ranked_against(cli, monkeypatch):
    scenes = "--suite", "open", "--scene", "cartoon", "--metric", "pu21_psnr"
    assert cli("run", *scenes, "--method", "boost", "--no-leaderboard", "--out", "first").status == 0
    assert "graphics 1/12" in cli("leaderboard", "--from", "first", "--to", BOARD).err
    monkeypatch.setattr(leaderboard, "FOLDER", BOARD)
    assert cli("run", *scenes, "--method", "curve", "--versus", "boost", "--out", "second").status == 0
    first, second = (Results.load(name) for name in ("first", "second"))
    stored, measured = (run.scores.query("method == 'boost'").value.item() for run in (second, first))
    assert stored == pytest.approx(measured, rel=1e-8)
    assert second.run.methods["boost"].from_leaderboard


def test_a_renewal_names_the_methods_that_it_leaves_out(capfd):
    usual, said = _usual_methods(), capfd.readouterr().err
    assert "linear" in usual
    for name in ("zeroshot", "zeroshot-paper", "singlehdr"):
        assert name not in usual
        assert f" {name} (" in said
