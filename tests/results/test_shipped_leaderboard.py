"""The stored scores are those of today's methods. If one of these fails, run `hdrbench leaderboard`."""

import hashlib

import pytest

import hdrbench
from hdrbench.catalog.method_card import MethodCard
from hdrbench.datasets.suites import OPEN
from hdrbench.methods.lookup import find_method
from hdrbench.metrics.lookup import find_metrics
from hdrbench.results.leaderboard import FOLDER, load_leaderboard

STORED = sorted(path.stem for path in FOLDER.glob("*.json"))
# One scene of each kind of source, and a method of each kind: a control, our own and a published one.
SAMPLE = [
    ("curve", "wild", "desks_av1_hdr10p"),
    ("curve", "photos", "desert_palms"),
    ("fusion", "clean", "lebombo_1k"),
    ("fusion", "graphics", "cut"),
    ("itmlut", "wild", "Garden"),
]


@pytest.fixture(scope="module")
def entries():
    return load_leaderboard()


@pytest.mark.parametrize("name", STORED)
def test_an_entry_is_of_todays_suite_metrics_parameters_and_weights(entries, name):
    entry, card = entries[name], find_method(name).card
    metrics, _ = find_metrics(list(entry.metrics), {})
    assert entry.metrics == {metric.name: metric.version for metric in metrics}
    assert entry.method.parameters == card.model_dump(mode="json")["parameters"]
    for file, sha256 in entry.method.weights_sha256.items():
        shipped = MethodCard.built_in()[name].with_name(file)
        if shipped.exists():
            assert hashlib.sha256(shipped.read_bytes()).hexdigest() == sha256


@pytest.mark.slow
@pytest.mark.parametrize(("name", "track", "scene"), [case for case in SAMPLE if case[0] in STORED])
def test_a_sample_is_computed_again(entries, shared, monkeypatch, name, track, scene):
    monkeypatch.setenv("HDRBENCH_DATA", str(shared / "data"))
    monkeypatch.setenv("HDRBENCH_WEIGHTS", str(shared / "weights"))
    scores = hdrbench.run(name, suite="open", tracks=track, scenes=scene, leaderboard=False, jobs=1)
    (identity,) = [t.identities()[scene] for t in OPEN.tracks if t.name == track]
    for method in (name, "linear"):
        fresh = (
            scores[(scores.method == method) & (scores.status == "ok")].set_index("metric").value.to_dict()
        )
        stored = entries[method].scenes[identity].scores
        assert fresh == pytest.approx({metric: stored[metric] for metric in fresh}, rel=2e-3, abs=1e-3)
        assert "pu21_psnr" in fresh
