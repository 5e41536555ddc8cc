"""Doing the jobs that a plan lacks, stage by stage: render, fit, run the methods, then score."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hdrbench.core.progress import Effort, say
from hdrbench.core.store import is_whole
from hdrbench.engine import backends, estimates, rendering, running, scoring
from hdrbench.engine.attempts import Order, probe_again
from hdrbench.engine.facts import Verdict
from hdrbench.engine.ledger import Ledger
from hdrbench.engine.plan import Fit, Take, Trial
from hdrbench.engine.pool import Pool
from hdrbench.engine.scoring import Wanted


class Execution:
    """The work of one run.

    Args:
        ledger: Says what is stored already.
        pool: The workers.
        pixels: The pixels in all the frames of each take, by its key, as far as they have been counted.

    Attributes:
        verdicts: What went wrong for each trial, by its key.
    """

    def __init__(self, ledger: Ledger, pool: Pool, pixels: Mapping[str, int] | None = None) -> None:
        self.verdicts: dict[str, Verdict] = defaultdict(Verdict)
        self._ledger, self._pool, self._store = ledger, pool, pool.store
        self._pixels = dict(pixels or {})
        self._rendered: dict[str, Take] = {}  # the takes whose folders are known to be whole
        self._lost: dict[str, str] = {}  # why each take or fit failed

    def run(self, trials: Sequence[Trial], keep_predictions: bool = True) -> None:
        """Store whatever some trials lack.

        Args:
            trials: The trials.
            keep_predictions: If false, outputs are made for a few scenes at a time, and deleted once scored.
        """
        for batch in self._batches(trials, keep_predictions):
            self._render(trial.take for trial in batch)
            self.fit(
                trial.fit for trial in self._unfinished(batch) if trial.fit and self._needs_output(trial)
            )
            made = self._make_outputs(self._unfinished(batch))
            self._score(batch)
            self._drop_transient_inputs()
            for key in () if keep_predictions else made:
                if self.verdicts[key] == Verdict():
                    shutil.rmtree(self._store.prediction(key))

    def fit(self, fits: Iterable[Fit]) -> dict[str, str]:
        """Store the fitted weights that are missing or out of date.

        Args:
            fits: The fitting jobs.

        Returns:
            Why each job that failed did so, by its key.
        """
        ledger, wanted = self._ledger, {fit.key: fit for fit in fits}
        self._render(take for fit in wanted.values() for take in fit.takes if not ledger.input(take))
        due = {}
        for key, fit in wanted.items():
            facts = ledger.fitted(fit)
            if key not in self._lost and not (facts and is_whole(self._store.fitted(key), facts.checksum)):
                due[key] = fit
        self._render(take for fit in due.values() for take in fit.takes)
        for key, fit in due.items():
            if causes := [self._lost[take.key] for take in fit.takes if take.key in self._lost]:
                self._lost[key] = causes[0]
        orders = {
            key: Order(fit, ledger.fit_causes(fit) or {}) for key, fit in due.items() if key not in self._lost
        }
        self._lost |= self._pool.stage("Fitting", running.fit, orders, _fitting_effort).failures
        ledger.refresh()
        return {key: self._lost[key] for key in wanted if key in self._lost}

    def _batches(self, trials: Sequence[Trial], keep_predictions: bool) -> Iterator[list[Trial]]:
        """Enough scenes to keep the workers busy, and few enough for their inputs to fit on the disk."""
        by_take = defaultdict(list)
        for trial in trials:
            by_take[trial.take.key].append(trial)
        fewest = self._pool.workers or backends.MOST_DEFAULT_WORKERS
        batch: list[Trial] = []
        scenes = size = 0
        for own in by_take.values():
            added = estimates.INPUT_BYTES * self._count_pixels(own[0].take)
            # A cluster has the disk for everything, and loses time in its queue at every stage.
            is_large = self._pool.workers is not None and size + added > estimates.BATCH_BYTES
            if scenes >= fewest and (is_large or not keep_predictions):
                yield batch
                batch, scenes, size = [], 0, 0
            batch, scenes, size = batch + own, scenes + 1, size + added
        yield batch

    def _count_pixels(self, take: Take) -> int:
        if take.key not in self._pixels:
            self._pixels[take.key] = estimates.count_pixels(take, self._ledger)
        return self._pixels[take.key]

    def _unfinished(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that have not failed and still lack something. A step done again may have changed nothing."""
        for trial in trials:
            if cause := self._lost.get(trial.take.key) or self._lost.get(trial.fit.key if trial.fit else ""):
                self.verdicts[trial.key].failure = cause
        sound = [trial for trial in trials if not self.verdicts[trial.key].failure]
        return [trial for trial, _ in self._ledger.lacking(sound)]

    def _render(self, takes: Iterable[Take]) -> None:
        wanted = {
            take.key: take for take in takes if take.key not in self._rendered and take.key not in self._lost
        }
        due = {}
        for key, take in wanted.items():
            facts = self._ledger.input(take)
            if not (facts and is_whole(self._store.input(key), facts.checksum)):
                due[key] = take

        def effort(take: Take) -> Effort:
            return estimates.rendering_effort(take, self._count_pixels(take))

        self._lost |= self._pool.stage("Rendering inputs", rendering.render, due, effort).failures
        self._rendered |= {key: take for key, take in wanted.items() if key not in self._lost}
        if due:
            self._ledger.refresh()

    def _needs_output(self, trial: Trial) -> bool:
        if not trial.method.is_stored:
            return False
        facts = self._ledger.output(trial)
        return not (facts and (trial.outputs or is_whole(self._store.prediction(trial.key), facts.checksum)))

    def _make_outputs(self, trials: Sequence[Trial]) -> list[str]:
        """Gives the keys of the outputs that were stored."""
        ledger = self._ledger
        due = {trial.key: trial for trial in trials if self._needs_output(trial)}
        lost = Counter(trial.method.label for trial in due.values() if ledger.output(trial))
        for label, count in lost.items():
            say(f"Redoing {count} job(s) of {label}: its stored outputs were deleted or are damaged.")
        costs = Counter((t.method.label, t.method.card.cost) for t in due.values() if t.method.card.cost)
        for (label, cost), count in costs.items():
            say(f"{label}: {count} to do. {cost}")

        def effort(order: Order[Trial]) -> Effort:
            return estimates.method_effort(order.planned, self._count_pixels(order.planned.take))

        orders = {key: Order(trial, ledger.output_causes(trial) or {}) for key, trial in due.items()}
        elsewhere = {key: order for key, order in orders.items() if order.planned.outputs}
        here = {key: order for key, order in orders.items() if key not in elsewhere}
        checked = self._pool.stage("Checking outputs", running.verify, elsewhere, effort)
        made = self._pool.stage("Running methods", running.predict, here, effort)
        for key, cause in (checked.failures | made.failures).items():
            self.verdicts[key].failure = cause
        ledger.refresh()
        return list(made.results)

    def _score(self, trials: Sequence[Trial]) -> None:
        ledger = self._ledger
        by_scene: dict[str, dict[str, Wanted]] = defaultdict(dict)
        for trial, metrics in ledger.lacking(
            trial for trial in trials if not self.verdicts[trial.key].failure
        ):
            gauges = [ledger.gauges[metric.name] for metric in metrics]
            causes = ledger.score_causes(trial) or {}
            output = ledger.output(trial) if trial.method.is_stored else None
            wanted = Wanted(trial, gauges, causes, output, ledger.scored(trial))
            by_scene[trial.take.preview_key][trial.key] = wanted

        def effort(scene: Sequence[Wanted]) -> Effort:
            metrics = [[gauge.metric for gauge in item.gauges] for item in scene]
            return estimates.scoring_effort(metrics, self._count_pixels(scene[0].trial.take))

        tasks = {key: list(scene.values()) for key, scene in by_scene.items()}
        outcomes = self._pool.stage("Scoring", scoring.score, tasks, effort)
        for verdicts in outcomes.results.values():
            self.verdicts |= verdicts
        for key, cause in outcomes.failures.items():
            self.verdicts |= {trial_key: Verdict(cause) for trial_key in by_scene[key]}
        ledger.refresh()

    def _drop_transient_inputs(self) -> None:
        for key, take in list(self._rendered.items()):
            facts = self._ledger.input(take)
            if facts and facts.is_transient:
                shutil.rmtree(self._store.input(key))
                del self._rendered[key]


def fit(fits: Sequence[Fit], pool: Pool) -> dict[str, str]:
    """Store fitted weights, outside a run.

    Args:
        fits: The fitting jobs.
        pool: The workers.

    Returns:
        Why each job that failed did so, by its key.
    """
    return Execution(Ledger(pool.store, pool.run), pool).fit(fits)


def probe_methods(trials: Iterable[Trial], ledger: Ledger, pool: Pool) -> None:
    """Try users' methods on the test picture, and tell the ledger what they make of it now.

    Args:
        trials: Trials whose stored outputs have a probe, and would otherwise be reused.
        ledger: The run's ledger.
        pool: The workers.
    """
    tasks = {}
    for trial in trials:
        facts = ledger.output(trial)
        if facts and facts.evidence and facts.evidence.probe:
            tasks[trial.method.label, trial.take.protocol.task] = trial, facts.evidence.probe
    by_key = {f"{trial.key}-probe": (trial, probe) for trial, probe in tasks.values()}
    outcomes = pool.stage("Checking for changes", probe_again, by_key, lambda _: Effort("probing", 1))
    for key, (trial, _) in by_key.items():
        ledger.probes[trial.method.label, trial.take.protocol.task] = outcomes.results.get(key, [])


def _fitting_effort(order: Order[Fit]) -> Effort:
    return Effort(f"fitting {order.planned.method.label}", len(order.planned.takes), is_guess=True)
