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
    """Turn an argument that is one name or several into a list.

    Args:
        names: A name, a path, or an iterable of them.

    Returns:
        The names as strings.

    Example:
        >>> listed("demo")
        ['demo']
    """
    return [fspath(name) for name in ([names] if isinstance(names, str | PathLike) else names)]


def optional(default: Any = None, **constraints: Any) -> Any:
    """Declare a field that is left out of hashes while it has its default, so that it can be added later.

    Args:
        default: The value that gives the behaviour from before the field existed.
        **constraints: Pydantic's limits on the value, such as `ge=0`.

    Returns:
        The pydantic field.
    """
    return Field(default, exclude_if=lambda value: value == default, **constraints)


def digest(*values: Any) -> str:
    """Hash values in a way that is the same on every machine and in every process.

    Args:
        *values: Anything that JSON can hold. The order of a dictionary's keys does not matter.

    Returns:
        The first 20 hexadecimal digits of a SHA-256.
    """
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


class Settings(BaseModel):
    """Values that a user writes. They cannot be changed once made, and unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object) -> Self:
        """Validate what the user wrote.

        Args:
            values: The keys and their values.
            source: The file or command that they came from, which an error names.

        Returns:
            The settings.

        Raises:
            InputError: If a key is unknown or missing, or a value is not allowed.
        """
        strange = values.keys() - cls.model_fields.keys()
        if strange:
            raise InputError(f"{source}: {unknown('key', min(strange), cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {'; '.join(map(_fault, error.errors()))}") from None


def _fault(error: Mapping[str, Any]) -> str:
    key, message = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        return f"{key} is missing"
    return f"{key} = {error['input']!r}: {message}" if key else message
