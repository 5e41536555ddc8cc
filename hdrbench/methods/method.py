"""A method as the user chose it: its card, its files, and the function that these give."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

from hdrbench.catalog.cards import BUILT_IN
from hdrbench.catalog.download import fetch
from hdrbench.catalog.method_card import MethodCard
from hdrbench.catalog.program import files_among, filled
from hdrbench.core import plugins
from hdrbench.core.errors import InputError, unknown
from hdrbench.core.settings import Settings
from hdrbench.core.sources import script_files

CARD_KEYS = ("mosaic", "anchored")  # keys of a card that can also be set as parameters
ADAPTER = "hdrbench.methods.adapter:adapter"


@dataclass(frozen=True)
class Method:
    """A method, with the user's changes to it. Making one loads none of its code.

    Attributes:
        name: Its name, without those changes.
        card: Its card, merged with any base.
        folder: The folder of its card.
        home: Its folder within `$HDRBENCH_WEIGHTS`.
        overrides: The parameters that the user set.
        outputs: Where its outputs lie, if they were made elsewhere.
        function: The function itself, if the user gave an object and not a name.
        card_files: The files that its card and the card's bases were read from.
    """

    name: str
    card: MethodCard
    folder: Path = Path()
    home: Path = Path()
    overrides: dict[str, Any] = field(default_factory=dict)
    outputs: Path | None = None
    function: Callable[..., Any] | None = None
    card_files: tuple[Path, ...] = ()

    @property
    def parameters(self) -> dict[str, Any]:
        """Its card's parameters, with the user's changes."""
        return self.card.parameters | self.overrides

    @property
    def label(self) -> str:
        """Its name in tables, which shows any departure from its card."""
        return plugins.label(self.name, self.card.parameters, self.overrides)

    @property
    def entry(self) -> str:
        """Its function, as `module:function` or `file.py:function`."""
        return self.card.entry or ADAPTER

    @property
    def built_in(self) -> bool:
        """Whether its card, or the base that has its files, comes with hdrbench."""
        return self.folder.is_relative_to((BUILT_IN / MethodCard.folder).resolve())

    @property
    def runs_users_code(self) -> bool:
        """Whether it runs a function or a program that is not a part of hdrbench."""
        return bool(self.card.command) or not plugins.is_ours(self.entry)

    @property
    def is_stored(self) -> bool:
        """Whether it gets jobs of its own. The controls do not, and are computed while they are scored."""
        return self.card.stored or self.runs_users_code

    @property
    def shadowed(self) -> Path | None:
        """The user's own card of the same name, if this is a built-in one that differs from it."""
        own, used = (folder / f"{self.name}.toml" for folder in (Path(MethodCard.folder), self.folder))
        both = self.built_in and used.is_file() and own.is_file()
        return own if both and own.read_bytes() != used.read_bytes() else None

    @property
    def scale(self) -> str | None:
        """What 1 means in its output: "input" for the input's white, "absolute" for 1 cd/m², or None."""
        if self.parameters.get("anchored", self.card.anchored) is True:
            return "input"
        if self.card.scale or not self.runs_users_code or self.card.command:
            return self.card.scale
        return getattr(self._function(), "scale", None)  # `from_torch` states it

    @property
    def weights(self) -> list[Path]:
        """Where its card's weights are, or should be."""
        if not self.card.weights:
            return []
        stated = self._stated("weights")
        names = [stated] if isinstance(stated, str) else stated
        if "weights" in self.overrides:
            return [plugins.path_from(Path(), name) for name in names]
        beside = [plugins.path_from(self.folder, name) for name in names]
        return [path if path.exists() else self.home / path.name for path in beside]

    @property
    def fitting_parameters(self) -> dict[str, Any]:
        """The parameters that its fitter gets."""
        own = {key: value for key, value in self.parameters.items() if key not in CARD_KEYS}
        return own | (self.card.fitting.parameters if self.card.fitting else {})

    def fetch(self) -> None:
        """Download the weights that it lacks, where they have an address."""
        wanted = [pinned for pinned in self.card.downloads if self.home / pinned.file in self.weights]
        fetch(wanted, self.home)

    def data_files(self) -> list[Path]:
        """Return the files that its card names: weights, `needs`, and a program with its arguments.

        Raises:
            InputError: If one is missing, so that the method cannot run.
        """
        command = self.card.command
        try:
            files = self.weights
            if missing := [path for path in files if not path.is_file()]:
                raise InputError(f"{missing[0]} does not exist")
            folder = command.folder(self._placeholders) if command else self.folder
            files += [file for pattern in self.card.needs for file in self._matching(pattern, folder)]
            return files + (command.named_files(self._placeholders) if command else [])
        except InputError as error:
            raise InputError(f"{self.name} cannot run: {error}. {self.card.obtain.strip()}".strip()) from None

    def files(self) -> list[Path]:
        """Return the user's files behind it, as far as they can be known without running it."""
        if self.outputs:
            return []
        files = [*self.data_files(), *files_among(self.parameters.values(), Path())]
        module = plugins.module_of(self.entry)
        scripts = (
            [Path(module)] if module.endswith(".py") else [file for file in files if file.suffix == ".py"]
        )
        return list(dict.fromkeys([*files, *(file for script in scripts for file in script_files(script))]))

    def load(self, fitted: Path | None = None) -> Callable[..., Any]:
        """Import its function, and check its parameters.

        Args:
            fitted: The weights that its fitter made, if its card has `[fitting]`.

        Returns:
            A function of the SDR clip, a `job` and optionally a `reference`, which gives the HDR frames.
        """
        from hdrbench.methods.calling import as_on_card  # it imports torch

        self.data_files()
        function = self._function()
        signature = plugins.signature_of(function)
        for_card = [key for key in CARD_KEYS if key not in signature.parameters]
        card = self.card.model_copy(update={key: self._stated(key) for key in for_card})
        own = {key: value for key, value in self.parameters.items() if key not in for_card}
        arguments = self._with_recipe(signature, self._with_files(own, fitted))
        offered = ("job", "reference") if self.card.sees_reference else ("job",)
        wanted = [name for name in offered if name in signature.parameters]
        plugins.check_call(f"method {self.name}", signature, 1, arguments | dict.fromkeys(wanted))
        return as_on_card(partial(function, **arguments), wanted, card)

    def load_fitter(self) -> Callable[..., Any]:
        """Return its fitter, which takes SDR clips and a job, and gives a function that saves the weights."""
        if not self.card.fitter:
            raise InputError(f"method {self.name}: its card has [fitting], but no `fitter`")
        function = plugins.load_function(self.card.fitter)
        signature = plugins.signature_of(function)
        arguments = self._with_recipe(signature, self.fitting_parameters)
        plugins.check_call(f"the fitter of {self.name}", signature, 2, arguments)
        return partial(function, **arguments)

    def _function(self) -> Callable[..., Any]:
        return as_method(plugins.load_function(self.entry) if self.function is None else self.function)

    def _stated(self, key: str) -> Any:
        """A key of its card that --set can change."""
        if key not in self.parameters:
            return getattr(self.card, key)
        stated = {"entry": self.entry, key: self.parameters[key]}
        return getattr(MethodCard.parse(stated, f"method {self.name}"), key)

    @property
    def _placeholders(self) -> dict[str, Any]:
        return self.parameters | {"card": self.folder, "home": self.home}

    def _matching(self, pattern: str, folder: Path) -> list[Path]:
        pattern = filled(pattern, self._placeholders)
        found = (folder / name for name in sorted(glob(pattern, root_dir=folder, recursive=True)))  # noqa: PTH207
        if files := [path for path in found if path.is_file()]:
            return files
        raise InputError(f"no file matches {folder / pattern}")

    def _with_files(self, arguments: dict[str, Any], fitted: Path | None) -> dict[str, Any]:
        """A program's adapter gets the command, and a function gets its weights."""
        if self.card.command:
            if strange := sorted(arguments.keys() - self.card.parameters.keys()):
                raise InputError(
                    f"method {self.name}: {unknown('parameter', strange[0], self.card.parameters)}"
                )
            return {"command": self.card.command, "values": self._placeholders}
        if self.card.fitting:
            return arguments | {"weights": fitted}
        if self.card.weights:
            return arguments | {
                "weights": self.weights[0] if isinstance(self.card.weights, str) else self.weights
            }
        return arguments

    def _with_recipe(self, signature: inspect.Signature, arguments: dict[str, Any]) -> dict[str, Any]:
        """A function with a parameter `recipe` gets, as that, all the arguments that it does not name."""
        kind = signature.parameters["recipe"].annotation if "recipe" in signature.parameters else None
        if not (isinstance(kind, type) and issubclass(kind, Settings)):
            return arguments
        named = {key: value for key, value in arguments.items() if key in signature.parameters}
        others = {key: value for key, value in arguments.items() if key not in named}
        return named | {"recipe": kind.parse(others, f"method {self.name}")}


def as_method(given: Callable[..., Any]) -> Callable[..., Any]:
    """Make a method of whatever the user gave as one.

    Args:
        given: A function of a clip, or a torch module.

    Returns:
        The function itself, or the module as `from_torch` wraps it by default.
    """
    torch = sys.modules.get("torch")  # whoever has a module has imported it
    if torch is None or not isinstance(given, torch.nn.Module):
        return given
    from hdrbench.methods.torch_method import from_torch

    return from_torch(given)
