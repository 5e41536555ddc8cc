"""Validated, frozen and hashable settings: the base of cards, protocols and recipes."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hdrbench.errors import InputError, unknown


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
    key = ".".join(map(str, error["loc"]))
    return (
        f"{key} is missing" if error["type"] == "missing" else f"{key} = {error['input']!r}: {error['msg']}"
    )
