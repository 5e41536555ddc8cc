"""Validated, frozen and hashable settings: the base of cards, protocols and recipes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hdrbench.core.errors import InputError, unknown

Names = str | PathLike[str] | Iterable[str | PathLike[str]]


def listed(names: Names) -> list[str]:
    return [fspath(name) for name in ([names] if isinstance(names, str | PathLike) else names)]


def optional(default: Any = None, **constraints: Any) -> Any:
    """A field that is not dumped at its default, so that adding it changes no hash that does not use it."""
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def digest(*values: Any) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object) -> Self:
        """Validate what the user wrote in `source`."""
        for key in sorted(values.keys() - cls.model_fields.keys()):
            raise InputError(f"{source}: {unknown('key', key, cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {'; '.join(map(_fault, error.errors()))}") from None


def _fault(error: Mapping[str, Any]) -> str:
    key, message = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        return f"{key} is missing"
    return f"{key} = {error['input']!r}: {message}" if key else message
