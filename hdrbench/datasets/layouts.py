"""Where the scenes of a dataset lie, by its card's layout."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.core.errors import InputError
from hdrbench.core.files import OURS, entries, is_image, is_video

SEARCH_DEPTH = 4  # folders from the root down to a sequence's frames


def find_scenes(card: DatasetCard, root: Path, notes: list[str]) -> Mapping[str, Path | None]:
    """Find a dataset's scenes, as its card's layout has them.

    Args:
        card: The card.
        root: The dataset's folder, or its one file.
        notes: Receives a sentence on anything that is left out.

    Returns:
        The file or folder of each scene, by name. It is None for a scene that is drawn from no file.
    """
    if card.layout == "rendered":
        return dict.fromkeys(card.scenes)
    if card.layout == "graphics":
        backdrops = {scene: root / file for scene, file in card.backdrops.items()}
        missing = {scene for scene, path in backdrops.items() if not path.exists()}
        return {scene: backdrops.get(scene) for scene in card.scenes if scene not in missing}
    if not root.exists():
        return {}
    if card.layout == "paired":
        return scenes_in(locate(root, card.references), notes)
    if card.layout == "sequences":
        return _sequences(root, card, notes)
    return scenes_in(root, notes)


def scenes_in(root: Path | None, notes: list[str]) -> dict[str, Path]:
    """Find the scenes of a plain folder: each subfolder of frames, each video and each image.

    Args:
        root: The folder, or a single file. None gives no scenes.
        notes: Receives a sentence on anything that is left out.

    Returns:
        The file or folder of each scene, by name.
    """
    if root is None:
        return {}
    found: dict[str, Path] = {}
    others = []
    for path in entries(root) if root.is_dir() else [root]:
        inside = entries(path) if path.is_dir() else [path]
        if any(map(is_image, inside)) or (is_video(path) and not path.is_dir()):
            name = path.name if path.is_dir() else path.stem
            if name in found:
                raise InputError(f"{path} and {found[name].name} would both be the scene '{name}'")
            found[name] = path
            others += [f"{name}/{p.name}" for p in inside if p != path and (p.is_dir() or is_video(p))]
        elif path.name not in OURS:
            others.append(path.name)
    if others:
        notes.append(f"Left out, as neither a picture, a video nor a folder of frames: {', '.join(others)}.")
    return found


def _folders(folder: Path, depth: int) -> Iterator[Path]:
    """`folder`, and those up to `depth` below it."""
    if not folder.is_dir():
        return
    yield folder
    if depth:
        for path in entries(folder):
            yield from _folders(path, depth - 1)


def locate_all(root: Path, pattern: str) -> list[Path]:
    """Find folders at or below a root, since archives unpack into folders of their own.

    Args:
        root: The dataset's folder.
        pattern: A relative path, which may hold shell patterns.

    Returns:
        The matches at the smallest depth that has any.
    """
    for depth in range(SEARCH_DEPTH):
        found = [
            path for base in _folders(root, depth) for path in sorted(base.glob(pattern)) if path.is_dir()
        ]
        if found:
            return found
    return []


def locate(root: Path, pattern: str) -> Path | None:
    """Find the one folder that matches a pattern, as `locate_all` does, and refuse two.

    Args:
        root: The dataset's folder.
        pattern: A relative path.

    Returns:
        The folder, or None if there is none or the pattern is empty.
    """
    found = locate_all(root, pattern) if pattern else []
    if len(found) > 1:
        raise InputError(f"{pattern} is there twice: {found[0]} and {found[1]}. Point --root at one copy.")
    return found[0] if found else None


def frames_in(folder: Path, card: DatasetCard) -> list[Path]:
    """List the frames of a sequence.

    Args:
        folder: The sequence's folder.
        card: The dataset's card.

    Returns:
        The files that have one of the card's suffixes.
    """
    return [path for path in entries(folder) if path.suffix.lower() in card.suffixes]


def _sequences(root: Path, card: DatasetCard, notes: list[str]) -> dict[str, Path]:
    """The folders of frames, wherever below `root` a copy of the dataset has put them."""
    folders = [folder for folder in _folders(root, SEARCH_DEPTH) if frames_in(folder, card)]
    counts = Counter(folder.name for folder in folders)
    if repeats := [name for name in counts if name in card.duplicates]:
        notes.append(f"Left out, as repeats of other sequences: {', '.join(repeats)}.")
    folders = [folder for folder in folders if folder.name not in repeats]
    if not card.sequences:
        return _named_apart(root, folders, counts)
    for name in card.sequences:
        if counts[name] > 1:
            copies = " and ".join(str(folder) for folder in folders if folder.name == name)
            raise InputError(f"{name} is there twice: {copies}. Point --root at one copy.")
    by_name = {folder.name: folder for folder in folders}
    if strangers := [name for name in by_name if name not in card.sequences]:
        notes.append(f"Left out, as not among the dataset's sequences: {', '.join(strangers)}.")
    return {name: by_name[name] for name in card.sequences if name in by_name}


def _named_apart(root: Path, folders: list[Path], counts: Counter[str]) -> dict[str, Path]:
    """Folders that share a name, as in bridge/exr and river/exr, are named by their paths."""
    found: dict[str, Path] = {}
    for folder in folders:
        name = folder.name
        if counts[name] > 1 and folder != root:
            name = "-".join(folder.relative_to(root).parts)
        if name in found:
            raise InputError(f"{folder} and {found[name]} would have the same scene name")
        found[name] = folder
    return found
