import pytest

from hdrbench import InputError
from hdrbench.cli.options import given


def test_a_key_cannot_be_set_to_two_values():
    with pytest.raises(InputError, match=r"boost.level twice, as 2 and as 3.*--sweep boost.level=2,3"):
        given({"overrides": ["boost.level=2", "boost.level = 3"]})
    assert given({"overrides": ["boost.level=2"] * 2})["overrides"] == {"boost.level": 2}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.01,0.03, 0.1", [0.01, 0.03, 0.1]),
        ("srgb,sigmoid", ["srgb", "sigmoid"]),
        ("[0.9, 0.6],[1, 2]", [[0.9, 0.6], [1, 2]]),
        ('"a,b","c"', ["a,b", "c"]),
        ("2,best.pt", [2, "best.pt"]),
    ],
)
def test_a_sweep_takes_values_as_typed(text, values):
    assert given({"sweep": [f"a.b={text}"]})["sweep"] == {"a.b": values}
