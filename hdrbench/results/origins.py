"""Where a run's scenes came from, so that frames which were cheap to make need not be stored."""

from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from hdrbench.core.atomic import read_checked, write_checked
from hdrbench.core.errors import InputError
from hdrbench.core.store import Store
from hdrbench.datasets import Scene
from hdrbench.protocol.definitions import Protocol

KIND = "origin"


@dataclass(frozen=True)
class SceneOrigin:
    """All that is needed to render a scene's input again.

    Attributes:
        scene: The scene's files, and how to read them.
        protocol: The protocol that it was recorded under.
        hashes: The SHA-256 that each of its files had, followed by those of its inputs.
    """

    scene: Scene
    protocol: Protocol
    hashes: tuple[str, ...]

    def save(self, store: Store, key: str) -> None:
        """Write it into a store, unless it is there already.

        Args:
            store: The store.
            key: The key of the scene under its protocol.
        """
        stated = _adapter().dump_python(self, mode="json")
        if read_checked(store.facts(key, KIND)) != stated:
            write_checked(store.facts(key, KIND), stated)

    @classmethod
    def load(cls, store: Store, key: str) -> SceneOrigin:
        """Read it from a store, and make sure that the scene's files are as they were.

        Args:
            store: The store.
            key: The key of the scene under its protocol.

        Returns:
            The origin.

        Raises:
            InputError: If it was not stored, or a file is missing or has changed.
        """
        stated = read_checked(store.facts(key, KIND))
        if stated is None:
            raise InputError(f"{store.root.parent}: does not store these frames. Repeat the run to get them.")
        origin = _adapter().validate_python(stated)
        files = origin.scene.files + origin.scene.inputs
        for path in files:
            if not path.is_file():
                raise InputError(
                    f"{path}: is missing, and {store.root.parent} makes these frames from it. "
                    "If it has moved, repeat the run with its new place, which computes nothing."
                )
        found = store.hashes(files)
        for path, recorded in zip(files, origin.hashes, strict=True):
            if found[path] != recorded:
                raise InputError(f"{path}: has changed since it was scored. Repeat the run.")
        return origin


@cache
def _adapter() -> TypeAdapter[SceneOrigin]:
    return TypeAdapter(SceneOrigin)
