from made_up import FAILED, made_up

from hdrbench.reporting.merging import merge
from hdrbench.reporting.notes import failure_lines
from hdrbench.reporting.summary import summaries

LINEAR = [20, 25, 30]


def test_a_success_replaces_a_failure_and_other_failures_keep_their_cause():
    first = made_up({"d": {"pu21_psnr": {"mine": [1, FAILED, 3]}, "dr_error": {"mine": [FAILED, 1, 1]}}})
    second = made_up({"d": {"pu21_psnr": {"mine": [1, 2, 3]}}}, folder="second")
    for runs in ([first, second], [second, first]):
        merged = merge(runs)
        assert [column.shown("mine") for column in summaries(merged)[0].columns] == ["2.00", "failed"]
        assert failure_lines(merged) == ["dr_error failed for mine on s0: it broke"]


def test_another_version_of_a_metric_or_of_a_suite_is_kept_apart():
    def track(version, folder):
        suite = {"suite": {"name": "open", "version": version, "hash": str(version)}}
        return made_up({"clean": {"pu21_psnr": {"linear": LINEAR}}}, about={"clean": suite}, folder=folder)

    assert list(merge([track(1, "old"), track(2, "new")]).run.datasets) == ["clean", "clean [new]"]
    newer = track(1, "new")
    newer.run.metrics["pu21_psnr"].version = 2
    [summary] = summaries(merge([track(1, "old"), newer]))
    assert [column.quantity for column in summary.columns] == ["PU21-PSNR (dB)", "PU21-PSNR [new] (dB)"]


def test_a_row_is_marked_as_stored_only_where_it_was_not_measured():
    scores = {"pu21_psnr": {"linear": LINEAR, "rival": [30, 35, 40]}}
    stored = made_up({"public": scores}, methods={"rival": {"from_leaderboard": True}}, folder="second")
    own, public = summaries(merge([made_up({"own": scores}), stored]))
    assert (own.labels["rival"], public.labels["rival"]) == ("rival", "rival (stored)")


def test_merging_leaves_the_runs_as_they_were():
    runs = [made_up({"d": {"pu21_psnr": {"linear": LINEAR}}}, folder=name) for name in "ab"]
    before = [results.run.model_dump() for results in runs]
    assert merge([merge(runs), runs[1]]).scores.equals(runs[0].scores)
    assert [results.run.model_dump() for results in runs] == before
