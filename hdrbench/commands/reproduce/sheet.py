"""One table or figure of a paper, with the results that were measured for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hdrbench.commands.reproduce.paper import Data, PaperTable
from hdrbench.methods.method import Method
from hdrbench.reporting.columns import Column, column
from hdrbench.results.folder import Results

JOINER = " + "  # between the names of datasets that share a table
FIGURE_PREFIX = "figure-"  # of the key of a figure that has the same number as a table


@dataclass
class Sheet:
    """One of a paper's tables or figures, and what was done for it.

    Attributes:
        number: What `--table` calls it.
        card: Its part of the paper's card.
        data: The card's description of its datasets.
        methods: The method of each row.
        datasets: The names of the datasets that were asked for.
        missing: Why a method or a dataset could not be had, by its name.
        results: Its results, once it has run on any data.
    """

    number: str
    card: PaperTable
    data: Data
    methods: dict[str, Method]
    datasets: list[str]
    missing: Mapping[str, str]
    results: Results | None = None

    @property
    def name(self) -> str:
        """What the paper calls it, such as "Table 4"."""
        if self.card.is_figure:
            return f"Figure {self.number.removeprefix(FIGURE_PREFIX)}"
        return f"Extra table {self.number}" if self.card.extra else f"Table {self.number}"

    @property
    def labels(self) -> dict[str, str]:
        """For each row, the label of its method in the results."""
        return {row: method.label for row, method in self.methods.items()}

    def measured_parts(self) -> dict[str, list[str]]:
        """Return the datasets that each measured table pools, by its name. They have one protocol."""
        if not self.results:
            return {}
        groups: dict[tuple[str, str | None], list[str]] = {}
        for name, dataset in self.results.run.datasets.items():
            stands_alone = self.card.kind == "means" and name not in self.data.together
            groups.setdefault((dataset.protocol.hash, name if stands_alone else None), []).append(name)
        return {JOINER.join(group): group for group in groups.values()}

    def parts(self) -> dict[str, list[str]]:
        """Return `measured_parts`, and with no datasets the tables that are only published or asked for."""
        parts: dict[str, list[str]] = {name: [] for name in self.card.published}
        parts |= self.measured_parts()
        if self.card.kind == "means":
            measured = self.results.run.datasets if self.results else {}
            parts |= {name: [] for name in self.datasets if name not in measured}
        return parts

    def columns(self, datasets: Sequence[str]) -> dict[str, Column]:
        """Average and test the scores.

        Args:
            datasets: The measured datasets whose scenes are pooled.

        Returns:
            A column for each of the paper's headings that has a metric. There are none without datasets.
        """
        if not (self.results and datasets):
            return {}
        scores = self.results.scores[self.results.scores.dataset.isin(datasets)]
        scores = scores.assign(scene=scores.dataset + "/" + scores.scene)
        ranked, about = list(dict.fromkeys(self.labels.values())), self.results.run.metrics
        return {
            heading: column(metric, about[metric], scores[scores.metric == metric], ranked)
            for heading, metric in self.card.columns.items()
            if metric
        }
