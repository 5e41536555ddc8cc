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
    """Make the error for a name that does not exist, with the nearest one that does.

    Args:
        kind: What the name should stand for, such as "method".
        name: What the user wrote.
        known: The names that exist.

    Returns:
        The error, for the caller to raise.

    Example:
        >>> print(unknown("method", "bost", ["linear", "boost"]))
        unknown method 'bost'. Did you mean 'boost'? Known: boost, linear.
    """
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"unknown {kind} '{name}'.{hint} Known: {', '.join(choices) or 'none'}.")


@contextmanager
def running(method: str) -> Iterator[None]:
    """Turn whatever goes wrong within a method into a `JobsFailed` that names the method and the line.

    Args:
        method: The name of the method that the block runs.
    """
    try:
        yield
    except InputError, JobsFailed:
        raise
    except BadOutput as error:
        raise JobsFailed(f"{method} failed: {error}") from error
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} at {place.filename}:{place.lineno}"
        raise JobsFailed(f"{method} failed: {error} ({where})") from error


@contextmanager
def reading(source: object, *failures: type[Exception], problem: str = DAMAGED) -> Iterator[None]:
    """Turn a library's errors into an `InputError` that names the file.

    Args:
        source: The file that the block reads.
        *failures: The errors by which the library reports bad content. A missing or unreadable file is
            always caught.
        problem: What the message says is wrong with the file.
    """
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{source}: {error.strerror}") from error
    except failures as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{source}: {problem} ({cause})") from error
