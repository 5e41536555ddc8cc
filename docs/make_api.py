"""Write docs/api.md from the docstrings of the public names. Run it as `python docs/make_api.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from griffe import Docstring, DocstringSection

import hdrbench
from hdrbench.metrics import Metric

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

This page is made from the docstrings by `python docs/make_api.py`, and the tests run its examples. The
[glossary](glossary.md) defines its terms. Each built-in [metric](metrics.md) is also a `Metric` object of
the same name in `hdrbench.metrics`.
"""
HEADINGS = {"parameters": "Parameter", "other parameters": "Keyword", "attributes": "Attribute"}


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def _section(section: DocstringSection) -> str:
    kind = section.kind.value
    if kind in HEADINGS:
        rows = [f"| `{item.name}` | {_one_line(item.description)} |" for item in section.value]
        return "\n".join([f"| {HEADINGS[kind]} | Meaning |", "|---|---|", *rows])
    if kind in ("returns", "yields"):
        return f"**{kind.capitalize()}:** " + " ".join(_one_line(item.description) for item in section.value)
    if kind == "raises":
        return "\n\n".join(f"**Raises `{e.annotation}`:** {_one_line(e.description)}" for e in section.value)
    if kind == "admonition" and section.title == "Example":
        return f"```pycon\n{section.value.description}\n```"
    if kind == "admonition":
        return f"**{section.title}:** {section.value.description}"
    return section.value


def _signature(function: Any) -> str:
    """Its parameters with their defaults. The tables say more about them than their types would."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name not in ("self", "cls"):
            parameters.append(parameter.replace(annotation=parameter.empty))
    # A function as a default prints with its address, which differs from run to run.
    return re.sub(r"<function .*? at \w+>", "…", str(inspect.Signature(parameters)))


def _entry(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield f"`{name.rpartition('.')[2]}{_signature(thing)}`"
    docstring = Docstring(inspect.getdoc(thing) or "")
    yield from map(
        _section,
        docstring.parse("google", warnings=False, returns_multiple_items=False, returns_named_value=False),
    )
    if inspect.isclass(thing):
        for key in list(vars(thing)):
            member = getattr(thing, key, None)
            is_documented = inspect.isroutine(member) or isinstance(member, property)
            is_field = key in getattr(thing, "__annotations__", {})
            if is_documented and not is_field and (key == "__call__" or not key.startswith("_")):
                yield from _entry(f"{thing.__name__}.{key}", member, level + 1)


def page() -> str:
    """Return the text of the API reference."""
    parts = [INTRODUCTION.rstrip()]
    for module in (hdrbench, hdrbench.io, hdrbench.metrics, hdrbench.training):
        parts.append(f"## `{module.__name__}`")
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            is_listed_above = module is not hdrbench and name in hdrbench.__all__
            if callable(thing) and not isinstance(thing, Metric | ModuleType) and not is_listed_above:
                parts += _entry(name, thing, 3)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
