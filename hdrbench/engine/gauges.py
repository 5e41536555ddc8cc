"""Finding out what a metric is at the start of a run, so that its stored scores can be checked."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from hdrbench.core.settings import digest
from hdrbench.core.store import Store
from hdrbench.engine.evidence import Evidence, Witness, home_of
from hdrbench.engine.plan import code_causes
from hdrbench.metrics import Metric


@dataclass(frozen=True)
class Gauge:
    """A metric as it is at the start of a run.

    Attributes:
        metric: The metric.
        version: A hash of everything that decides its values.
        evidence: The code and files that it uses, if it is a function in a user's file.
    """

    metric: Metric
    version: str
    evidence: Evidence | None = None

    @classmethod
    def of(cls, metric: Metric, store: Store) -> Gauge:
        """Examine a metric. A user's is tried on the test picture, and watched meanwhile.

        Args:
            metric: The metric.
            store: The run's store.

        Returns:
            Its gauge.
        """
        evidence = None
        if entry := metric.parameters.get("entry"):
            from hdrbench.engine.probing import probe_metric

            witness = Witness(entry, Path(), metric.parameters["arguments"], store)
            with witness.watching():
                probe = probe_metric(metric)
            evidence = replace(witness.evidence(), probe=probe)
        parameters = {key: value for key, value in metric.parameters.items() if key != "entry"}
        code = code_causes(store, f"hdrbench.metrics.{metric.entry}")
        return cls(metric, digest(metric.version, parameters, code, evidence and asdict(evidence)), evidence)

    @property
    def home(self) -> Path | None:
        """The folder that the paths in its evidence start from."""
        return home_of(self.metric.parameters.get("entry"), Path())
