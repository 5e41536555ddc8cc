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
            faults = [" ".join([*map(str, e["loc"]), f"({e['msg']})"]) for e in error.errors()]
            raise InputError(f"{source}: wrong or missing {'; '.join(faults)}") from None
