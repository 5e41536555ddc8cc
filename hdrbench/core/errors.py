"""Errors that users see."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

DAMAGED = "damaged, truncated or not what its name says"


class InputError(Exception):
    """Bad usage or input. The message names the file or option, and the cause."""


class JobsFailed(Exception):
    """Some jobs of a run failed. The results of the others are saved."""


class BadOutput(Exception):
    """A method gave something other than the HDR frames of its input."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Known: {', '.join(choices) or 'none'}.")


@contextmanager
def running(method: str) -> Iterator[None]:
    """Turn whatever goes wrong within a method into an error that names it and the place."""
    try:
        yield
    except (InputError, JobsFailed):
        raise
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = (
            ""
            if isinstance(error, BadOutput)
            else f" ({type(error).__name__} at {place.filename}:{place.lineno})"
        )
        raise JobsFailed(f"{method} failed: {error}{where}") from error


@contextmanager
def reading(source: object, *failures: type[Exception], problem: str = DAMAGED) -> Iterator[None]:
    """Turn a library's `failures` into an error that names `source`."""
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{source}: {error.strerror}") from error
    except failures as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{source}: {problem} ({cause})") from error
