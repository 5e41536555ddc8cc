"""A method as the user chose it: its card, its files, and the function that these give."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from glob import glob
from itertools import chain
from pathlib import Path
from typing import Any

from hdrbench.catalog.cards import BUILT_IN
from hdrbench.catalog.download import fetch
from hdrbench.catalog.method_card import MethodCard
from hdrbench.catalog.program import files_among, filled
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import Settings
from hdrbench.core.sources import source_files
from hdrbench.methods import Expand

SUPPLIED = ("job", "reference")
CARD_KEYS = ("mosaic", "anchored")  # which can also be set as parameters
ADAPTER = "hdrbench.methods.adapter:adapter"


@dataclass(frozen=True)
class Method:
    name: str
    card: MethodCard
    folder: Path = Path()  # its card's
    home: Path = Path()  # its folder within $HDRBENCH_WEIGHTS
    overrides: dict[str, Any] = field(default_factory=dict)
    outputs: Path | None = None  # where its outputs lie, if they were made elsewhere

    @property
    def parameters(self) -> dict[str, Any]:
        return self.card.parameters | self.overrides

    @property
    def label(self) -> str:
        """Its name in tables, which shows any departure from its card."""
        return plugins.label(self.name, self.card.parameters, self.overrides)

    @property
    def entry(self) -> str:
        return self.card.entry or ADAPTER

    @property
    def built_in(self) -> bool:
        return self.folder == (BUILT_IN / MethodCard.folder).resolve()

    @property
    def shadowed(self) -> Path | None:
        """The user's own card of the same name, if this is a built-in one that differs."""
        own, used = (folder / f"{self.name}.toml" for folder in (Path(MethodCard.folder), self.folder))
        both = self.built_in and used.is_file() and own.is_file()
        return own if both and own.read_bytes() != used.read_bytes() else None

    def _stated(self, key: str) -> Any:
        """A key of its card that --set can change."""
        if key not in self.parameters:
            return getattr(self.card, key)
        stated = {"entry": self.entry, key: self.parameters[key]}
        return getattr(MethodCard.parse(stated, f"method {self.name}"), key)

    @property
    def scale(self) -> str | None:
        return "input" if self.parameters.get("anchored", self.card.anchored) is True else self.card.scale

    @property
    def weights(self) -> list[Path]:
        """Where its card's weights are, or should be."""
        stated = self._stated("weights") if self.card.weights else ()
        names = [stated] if isinstance(stated, str) else stated
        if self.card.weights and "weights" in self.overrides:
            return [plugins.path_from(Path(), name) for name in names]
        beside = [plugins.path_from(self.folder, name) for name in names]
        return [path if path.exists() else self.home / path.name for path in beside]

    @property
    def _values(self) -> dict[str, Any]:
        return self.parameters | {"card": self.folder, "home": self.home}

    def fetch(self) -> None:
        """Download the weights that it lacks, where they have an address."""
        fetch(
            [pinned for pinned in self.card.downloads if self.home / pinned.file in self.weights], self.home
        )

    def data_files(self) -> list[Path]:
        """What it reads beside its code. Lacking any, it never runs."""
        try:
            for path in self.weights:
                if not path.is_file():
                    raise InputError(f"{path} does not exist")
            command = self.card.command
            folder = command.folder(self._values) if command else self.folder
            files = [
                *self.weights,
                *(file for pattern in self.card.needs for file in self._matching(pattern, folder)),
            ]
            named = (
                command.named_files(self._values)
                if command
                else files_among(self.parameters.values(), Path())
            )
        except InputError as error:
            raise InputError(f"{self.name} cannot run: {error}. {self.card.obtain.strip()}".strip()) from None
        return files + named

    def _matching(self, pattern: str, folder: Path) -> list[Path]:
        pattern = filled(pattern, self._values)
        found = (folder / name for name in sorted(glob(pattern, root_dir=folder, recursive=True)))  # noqa: PTH207
        if files := [path for path in found if path.is_file()]:
            return files
        raise InputError(f"no file matches {folder / pattern}")

    def files(self) -> list[Path]:
        """All whose content decides its output."""
        if self.outputs:
            return []
        data = self.data_files()
        scripts = [str(path) for path in data if path.suffix == ".py" and self.card.command]
        imported = [file for script in scripts for file in source_files(script)]
        code = [source_files(plugins.module_of(entry)) for entry in (self.entry, self.card.fitter) if entry]
        return [*chain(*code), *data, *imported]

    def load(self, fitted: Path | None = None) -> Callable[..., Any]:
        """Import it and check its parameters. The result takes the clip, a `job` and a `reference`."""
        self.data_files()
        function = plugins.load_function(self.entry)
        signature = inspect.signature(function)
        ours = {key for key in CARD_KEYS if key not in signature.parameters}
        mosaic, anchor = (self._stated(k) if k in ours else getattr(self.card, k) for k in CARD_KEYS)
        arguments = {key: value for key, value in self.parameters.items() if key not in ours}
        if self.card.command:
            for key in sorted(arguments.keys() - self.card.parameters.keys()):
                raise InputError(f"method {self.name}: {unknown('parameter', key, self.card.parameters)}")
            arguments = {"command": self.card.command, "values": self._values}
        elif self.card.weights:
            arguments["weights"] = self.weights[0] if isinstance(self.card.weights, str) else self.weights
        if self.card.fitting:
            arguments["weights"] = fitted
        arguments = self._with_recipe(signature, arguments)
        offered = SUPPLIED if self.card.sees_reference else SUPPLIED[:1]
        wanted = [name for name in offered if name in signature.parameters]
        plugins.check_call(f"method {self.name}", signature, 1, arguments | dict.fromkeys(wanted))
        from hdrbench.methods.anchoring import anchored
        from hdrbench.methods.conventions import padded_and_decoded
        from hdrbench.methods.mosaics import by_mosaics

        call = partial(padded_and_decoded, partial(_call, partial(function, **arguments), wanted), self.card)
        return partial(by_mosaics, partial(anchored, call) if anchor else call, mosaic)

    def _with_recipe(self, signature: inspect.Signature, arguments: dict[str, Any]) -> dict[str, Any]:
        """A function with a parameter `recipe` gets the arguments that it does not name as that."""
        kind = signature.parameters["recipe"].annotation if "recipe" in signature.parameters else None
        if not (isinstance(kind, type) and issubclass(kind, Settings)):
            return arguments
        apart = {key: arguments.pop(key) for key in arguments.keys() & signature.parameters}
        return apart | {"recipe": kind.parse(arguments, f"method {self.name}")}

    @property
    def fitting_parameters(self) -> dict[str, Any]:
        own = {key: value for key, value in self.parameters.items() if key not in CARD_KEYS}
        return own | (self.card.fitting.parameters if self.card.fitting else {})

    def load_fitter(self) -> Callable[..., Any]:
        """The result takes the clips and a job, and gives the function that saves the weights."""
        if not self.card.fitter:
            raise InputError(f"method {self.name}: its card has [fitting], but no `fitter`")
        function = plugins.load_function(self.card.fitter)
        signature = inspect.signature(function)
        arguments = self._with_recipe(signature, self.fitting_parameters)
        plugins.check_call(f"the fitter of {self.name}", signature, 2, arguments)
        return partial(function, **arguments)


def _call(function: Expand, wanted: list[str], sdr: Any, **supplied: Any) -> Any:
    return function(sdr, **{name: supplied[name] for name in wanted})
