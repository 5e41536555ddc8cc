"""Deciding which stored results may be reused, and saying why the others may not.

A result is reused only if each of its recorded causes is unchanged. Causes are chained by content: a score
depends on the checksum of its output, and an output on a hash of its input. So when a step is done again and
gives the same frames, the later steps are not.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hdrbench.core.settings import digest
from hdrbench.core.store import Store
from hdrbench.engine.evidence import Evidence, evidence_home
from hdrbench.engine.facts import InputFacts, OutputFacts, ScoreFacts, StoredScore
from hdrbench.engine.gauges import Gauge
from hdrbench.engine.plan import Fit, Take, Trial, code_causes, first_difference
from hdrbench.methods.method import Method
from hdrbench.metrics import Metric
from hdrbench.results.previews import is_readable

SCORING = (
    "hdrbench.metrics.evaluation:evaluate",
    "hdrbench.protocol.display:Probes",
    "hdrbench.metrics.base:Metric",
)
LIVE = "it is a Python object, which may have changed"
PROBED = "its output on a test picture changed"
UNPROVEN = (
    "a test picture cannot show that it is unchanged. If its card lists its files in `needs`, those will"
)


class Ledger:
    """The store as one run sees it.

    Args:
        store: The store.
        run: A token that differs from run to run. What this run has made is never doubted.
        gauges: The run's metrics.

    Attributes:
        probes: What each user's method now makes of the test picture, by its label and task. It is None
            if the method gives other values each time.
    """

    def __init__(self, store: Store, run: str = "", gauges: Sequence[Gauge] = ()) -> None:
        self.store, self.run, self.gauges = store, run, {gauge.metric.name: gauge for gauge in gauges}
        self.probes: dict[tuple[str, str], list[float] | None] = {}
        self._read: dict[Path, Any] = {}
        self._changes: dict[str, str | None] = {}
        self._interrupted = store.unfinished()
        self._scoring_code = code_causes(store, *SCORING)

    def refresh(self) -> None:
        """Forget what has been read, after jobs have written to the store."""
        self._read.clear()
        self._changes.clear()

    def forget(self, trials: Iterable[Trial]) -> None:
        """Delete the records of some trials, so that every step of them is done again.

        Args:
            trials: The trials.
        """
        for trial in trials:
            self.store.scores(trial.scores_key).unlink(missing_ok=True)
            for key in (trial.key, trial.take.key, *([trial.fit.key] if trial.fit else [])):
                self.store.facts(key).unlink(missing_ok=True)
                shutil.rmtree(self.store.checkpoints(key), ignore_errors=True)
        self.refresh()

    def input(self, take: Take) -> InputFacts | None:
        """Look up a rendered scene.

        Args:
            take: The scene under its protocol.

        Returns:
            Its record, or None if it must be rendered.
        """
        facts = self._facts(InputFacts, self.store.facts(take.key))
        return facts if facts and facts.causes == take.causes else None

    def fit_causes(self, fit: Fit) -> dict[str, str] | None:
        """List what decides some fitted weights.

        Args:
            fit: The fitting job.

        Returns:
            Its causes, or None until its inputs are rendered.
        """
        inputs = [self.input(take) for take in fit.takes]
        hashes = [facts.input_hash for facts in inputs if facts]
        return {"what it is fitted to": digest(hashes), **fit.causes} if all(inputs) else None

    def fitted(self, fit: Fit) -> OutputFacts | None:
        """Look up some fitted weights.

        Args:
            fit: The fitting job.

        Returns:
            Their record, or None if they must be fitted.
        """
        facts, causes = self._facts(OutputFacts, self.store.facts(fit.key)), self.fit_causes(fit)
        is_valid = facts and causes and not self._doubt(facts, causes, fit.method, fit.method.card.fitter)
        return facts if is_valid else None

    def output_causes(self, trial: Trial) -> dict[str, str] | None:
        """List what is known to decide an output before it is made.

        Args:
            trial: The method on its scene.

        Returns:
            Its causes, or None until its input is rendered and its weights are fitted.
        """
        rendered, fitted = self.input(trial.take), trial.fit and self.fitted(trial.fit)
        if not rendered or (trial.fit and not fitted):
            return None
        causes = {"its input": rendered.input_hash, **trial.causes}
        if fitted:
            causes["its fitted weights"] = str(fitted.checksum)
        if trial.method.card.sees_reference:
            causes["its reference"] = rendered.reference_hash
        if trial.outputs:
            causes["its files"] = digest(*trial.outputs.values())
        return causes

    def output(self, trial: Trial) -> OutputFacts | None:
        """Look up an output. Its frames may have been deleted since it was scored.

        Args:
            trial: A trial of a method that has jobs of its own.

        Returns:
            Its record, or None if it must be made.
        """
        facts = self._facts(OutputFacts, self.store.facts(trial.key))
        return facts if facts and self.output_causes(trial) and not self._doubt_output(trial) else None

    def score_causes(self, trial: Trial) -> dict[str, str] | None:
        """List what decides the scores of an output, apart from the metrics.

        Args:
            trial: The method on its scene.

        Returns:
            Their causes, or None until the output is made.
        """
        rendered, causes = self.input(trial.take), self.output_causes(trial)
        if not (rendered and causes):
            return None
        if trial.method.is_stored:
            if not (output := self.output(trial)):
                return None
            made = digest(output.checksum, output.scale, trial.causes if trial.outputs else None)
            causes = {"its input": rendered.input_hash, "its output": made}
        # Both lists may name one file, of which each step uses its own part.
        code = {name: digest(causes.get(name), found) for name, found in self._scoring_code.items()}
        return causes | {"its reference": rendered.reference_hash} | code

    def scored(self, trial: Trial) -> ScoreFacts | None:
        """Look up the scores of an output.

        Args:
            trial: The method on its scene.

        Returns:
            Their record, or None if there is none that holds. Some metrics in it may be out of date.
        """
        facts = self._facts(ScoreFacts, self.store.scores(trial.scores_key))
        return facts if facts and facts.causes == self.score_causes(trial) else None

    def scores(self, trial: Trial) -> dict[str, StoredScore]:
        """Collect the scores of an output that this run can use.

        Args:
            trial: The method on its scene.

        Returns:
            The scores, by the metric's name.
        """
        stored = facts.scores if (facts := self.scored(trial)) else {}
        return {
            name: score
            for name, gauge in self.gauges.items()
            if (score := stored.get(name)) and score.version == gauge.version
            if score.only_in_run in (None, self.run)
        }

    def lacking(self, trials: Iterable[Trial]) -> list[tuple[Trial, list[Metric]]]:
        """Find the trials that lack a score or a preview.

        Args:
            trials: The trials to look at.

        Returns:
            Each such trial, with the metrics that it lacks.
        """
        wanted, takes_seen = [], set()
        for trial in trials:
            scores, previews = self.scores(trial), [trial.preview_key]
            if trial.take.preview_key not in takes_seen:  # any one trial makes its take's
                takes_seen.add(trial.take.preview_key)
                previews.append(trial.take.preview_key)
            missing = [gauge.metric for name, gauge in self.gauges.items() if name not in scores]
            if missing or not all(is_readable(self.store.preview(key)) for key in previews):
                wanted.append((trial, missing))
        return wanted

    def reason(self, trial: Trial) -> str | None:
        """Explain why a trial that was done before must be done again.

        Args:
            trial: The method on its scene.

        Returns:
            A clause such as "best.pt changed". None if the trial is new, or only lacks new metrics.
        """
        scored = self._facts(ScoreFacts, self.store.scores(trial.scores_key))
        if not (scored or self._facts(OutputFacts, self.store.facts(trial.key))):
            return None
        rendered = self._facts(InputFacts, self.store.facts(trial.take.key))
        if rendered and (changed := first_difference(rendered.causes, trial.take.causes)):
            return changed
        if trial.fit and not self.fitted(trial.fit):
            return "what decides its fitted weights changed"
        if doubt := self._doubt_output(trial):
            return doubt
        if not (scored and (causes := self.score_causes(trial))):
            return None
        outdated = self.gauges.keys() & scored.scores.keys() - self.scores(trial).keys()
        return first_difference(scored.causes, causes) or next(
            (f"the metric {name} changed" for name in sorted(outdated)), None
        )

    def first_change(self, evidence: Evidence, home: Path | None) -> str | None:
        """Check some evidence against the files, once for all the jobs that share it.

        Args:
            evidence: The evidence.
            home: The folder that its paths start from.

        Returns:
            The path of a file that has changed, or None.
        """
        key = digest(evidence.functions, evidence.code, evidence.files, evidence.folders, home)
        if key not in self._changes:
            self._changes[key] = evidence.first_change(home, self.store)
        return self._changes[key]

    def _doubt_output(self, trial: Trial) -> str | None:
        facts, causes = self._facts(OutputFacts, self.store.facts(trial.key)), self.output_causes(trial)
        if not (facts and causes and trial.method.is_stored):
            return None
        if doubt := self._doubt(facts, causes, trial.method, trial.method.entry):
            return doubt
        if facts.run == self.run or facts.evidence is None or facts.evidence.probe is None:
            return None
        from hdrbench.engine.probing import agree

        stored, card = facts.evidence.probe, trial.method.card
        now = self.probes.get((trial.method.label, trial.take.protocol.task), stored)
        if stored and now is not None:
            return None if agree(stored, now) else PROBED
        # The method refuses the picture, or is random. An interrupted run must still be able to go on.
        return None if card.needs or card.weights or facts.run in self._interrupted else UNPROVEN

    def _doubt(self, facts: OutputFacts, causes: Mapping[str, str], method: Method, entry: str) -> str | None:
        if changed := first_difference(facts.causes, causes):
            return changed
        if facts.run == self.run:
            return None
        if method.function is not None:
            return LIVE
        file = facts.evidence and self.first_change(facts.evidence, evidence_home(method, entry))
        return f"{file} changed" if file else None

    def _facts[Facts: (InputFacts, OutputFacts, ScoreFacts)](
        self, kind: type[Facts], path: Path
    ) -> Facts | None:
        if path not in self._read:
            self._read[path] = kind.read(path)
        return self._read[path]
