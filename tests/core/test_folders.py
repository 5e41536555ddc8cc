from pathlib import Path

import pytest

from hdrbench import InputError
from hdrbench.core.folders import claim_folder


def is_marked(folder):
    return (folder / "mark").exists()


def test_a_new_an_empty_and_our_own_folder_are_taken():
    out = Path("a/b")
    claim_folder(out, is_marked)
    assert list(out.iterdir()) == []
    claim_folder(out, is_marked)
    (out / "mark").touch()
    claim_folder(out, is_marked)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("theirs", "holds other files"),
        ("theirs/thesis.tex", "not a folder"),
        ("theirs/thesis.tex/deeper", "cannot be written"),
        ("scenes/out", "mix with"),
        ("link/out", "mix with"),
        ("scenes", "would overwrite"),
    ],
)
def test_other_places_are_refused_and_left_alone(out, cause):
    for folder in ("theirs", "scenes"):
        Path(folder).mkdir()
    Path("theirs/thesis.tex").touch()
    Path("link").symlink_to("scenes")
    before = set(Path().rglob("*"))
    with pytest.raises(InputError, match=cause):
        claim_folder(Path(out), is_marked, [Path("scenes")])
    assert set(Path().rglob("*")) == before
