"""Doing what a run's store lacks, and collecting the results."""

import errno
import shutil
from dataclasses import dataclass
from pathlib import Path

from hdrbench.core.atomic import read_checked
from hdrbench.core.errors import InputError, JobsFailed
from hdrbench.core.progress import say
from hdrbench.core.store import Store
from hdrbench.engine.collection import gather, record
from hdrbench.engine.plan import Trial, plan
from hdrbench.engine.request import Parts, Request
from hdrbench.metrics import Metric
from hdrbench.results.folder import Results
from hdrbench.results.previews import is_readable
from hdrbench.results.record import RunRecord

SMALLER = "`hdrbench store DIR --prune unused` makes room, and --no-keep-predictions needs less"


@dataclass(frozen=True)
class Work:
    request: Request
    parts: Parts
    store: Store
    trials: list[Trial]

    @classmethod
    def of(cls, request: Request, parts: Parts, store: Store) -> "Work":
        return cls(
            request, parts, store, plan(parts.datasets, parts.protocols, parts.methods, request.seed, store)
        )

    def lacking(self) -> list[tuple[Trial, list[Metric]]]:
        """The trials that lack a score or a preview, with the metrics that they lack."""
        store, wanted = self.store, []
        takes = {trial.take.key: trial.take for trial in self.trials}
        shown = {key for key, take in takes.items() if is_readable(store.preview(take.preview_key))}
        shown = {key for key in shown if read_checked(store.facts(key))}
        for trial in self.trials:
            missing = [m for m in self.parts.metrics if not read_checked(store.score(trial.score_key(m)))]
            if missing or trial.take.key not in shown or not is_readable(store.preview(trial.preview_key)):
                wanted.append((trial, missing))
            shown.add(trial.take.key)  # any one trial makes its take's
        return wanted

    def do(self, out: Path) -> Results:
        wanted, failures = self.lacking(), {}
        if reused := len(self.trials) - len(wanted):
            say(f"Reusing the stored scores of {reused} of {len(self.trials)} jobs.")
        if wanted:
            failures = self._execute(wanted, out)
        about = record(self.request, self.parts, self.trials, failures, self.store) | {"reused": reused}
        return Results(
            out, RunRecord.model_validate(about), *gather(self.trials, self.parts.metrics, self.store)
        )

    def _execute(self, wanted: list[tuple[Trial, list[Metric]]], out: Path) -> dict[str, str]:
        from hdrbench.engine.estimates import estimate
        from hdrbench.engine.execution import execute, open_pool

        request, cost, free = (
            self.request,
            estimate(wanted, self.store),
            shutil.disk_usage(self.store.root).free,
        )
        if not request.keep_predictions:
            cost.predictions = 0
        say(f"{len(wanted)} jobs to do: {cost}, where {free / 1e9:.1f} GB are free.")
        if cost.needed > free:
            raise InputError(
                f"{out}: its disk cannot hold the {cost.needed / 1e9:.2f} GB of inputs. {SMALLER}."
            )
        jobs = request.jobs or (1 if cost.brief and request.backend == "joblib" else None)
        try:
            with open_pool(
                self.store, request.device, jobs, request.backend, self.parts.backend_options
            ) as pool:
                return execute(wanted, pool, request.keep_predictions)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise JobsFailed(f"{out}: the disk is full. Finished jobs are stored; {SMALLER}.") from error
