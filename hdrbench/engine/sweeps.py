"""Sweeps: running several values of a parameter side by side.

Each value of a method's parameter makes a method of its own. Each value of the camera's or the display's
makes a dataset of its own, since scores under two protocols do not belong in one table.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from hdrbench.core.errors import InputError
from hdrbench.core.plugins import label
from hdrbench.datasets import Dataset
from hdrbench.methods.method import Method
from hdrbench.protocol.definitions import Protocol
from hdrbench.results.folder import Results

Sweep = Mapping[str, Sequence[Any]]  # the values of each PART.PARAMETER


@dataclass(frozen=True)
class Variant:
    """What a sweep made of a dataset or a method.

    Attributes:
        name: The dataset's or the method's own name.
        values: The value of each swept PART.PARAMETER. It is empty if none of its parameters is swept.
    """

    name: str
    values: dict[str, Any]


def _combinations(sweep: Sweep) -> list[dict[str, Any]]:
    """List every combination of values. An empty sweep has one, which changes nothing."""
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def swept_methods(methods: Sequence[Method], sweep: Sweep) -> Iterator[tuple[Method, Variant]]:
    """Repeat each method for every combination of its swept parameters.

    Args:
        methods: The run's methods.
        sweep: The values of each METHOD.PARAMETER.

    Yields:
        Each method to run, and which variant it is.
    """
    names = [method.name for method in methods]
    for key in sweep:
        if key.rpartition(".")[0] not in names:
            raise InputError(
                f"cannot sweep '{key}': write camera.PARAMETER, display.PARAMETER, or METHOD.PARAMETER "
                f"for one of {', '.join(names)}"
            )
    for method in methods:
        own = {key: values for key, values in sweep.items() if key.rpartition(".")[0] == method.name}
        for values in _combinations(own):
            parameters = {key.rpartition(".")[2]: value for key, value in values.items()}
            yield replace(method, overrides=method.overrides | parameters), Variant(method.name, values)


def swept_datasets(
    dataset: Dataset, protocol: Protocol, sweep: Sweep
) -> Iterator[tuple[Dataset, Protocol, Variant]]:
    """Repeat a dataset for every combination of its protocol's swept parameters.

    Args:
        dataset: The dataset.
        protocol: Its protocol.
        sweep: The values of each camera.PARAMETER or display.PARAMETER.

    Yields:
        Each dataset to run, under a name that shows its values, with its protocol and which variant it is.
    """
    for values in _combinations(sweep):
        name = label(dataset.name, {}, values)
        scenes = tuple(replace(scene, dataset=name) for scene in dataset.scenes)
        renamed = replace(dataset, name=name, scenes=scenes)
        yield renamed, protocol.changed(values), Variant(dataset.name, values)


def with_swept_values(
    results: Results, datasets: Mapping[str, Variant], methods: Mapping[str, Variant]
) -> Results:
    """Add a sweep's values to a run's record, and to its scores as one column for each parameter.

    Args:
        results: The run's results.
        datasets: The variant that each dataset is, by its name in the results.
        methods: The same for the methods.

    Returns:
        The results with the values. A column is empty in the rows that its parameter does not apply to.
    """
    run, scores = results.run.model_copy(deep=True), results.scores.copy()
    for column, variants, records in (("dataset", datasets, run.datasets), ("method", methods, run.methods)):
        value_by_name: dict[str, dict[str, Any]] = {}
        for name, variant in variants.items():
            if variant.values:
                records[name].name, records[name].swept = variant.name, variant.values
            for key, value in variant.values.items():
                value_by_name.setdefault(key, {})[name] = value
        for key, values in value_by_name.items():
            scores[key] = scores[column].map(values)
    return replace(results, run=run, scores=scores)
