"""Checkpoints in the format that torch wrote before version 1.6."""

import os
import pickle
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hdrbench import InputError
from hdrbench.methods.published.checkpoint import opened, read_torch
from hdrbench.methods.published.legacy_torch import DTYPES, read_legacy_torch

PATH = Path("old.pth")


def save(content):
    torch.save(content, PATH, _use_new_zipfile_serialization=False)


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
def test_views_of_one_storage_come_back_as_saved(dtype):
    whole = torch.arange(24).reshape(2, 3, 4).to(dtype)
    saved = {"whole": whole, "turned": whole.permute(2, 0, 1), "part": whole[1, ::2], "one": whole[1, 1, 1]}
    save(saved | {"empty": torch.zeros(0, 3, dtype=dtype), "epoch": 3})
    read = read_legacy_torch(PATH)
    assert (read.pop("epoch"), read.pop("empty").shape) == (3, (0, 3))
    torch.testing.assert_close(read, saved, rtol=0, atol=0)


def test_parameters_and_a_state_dict_are_read():
    layer = torch.nn.BatchNorm2d(3)
    for content in (layer.state_dict(), dict(layer.named_parameters())):
        save(content)
        torch.testing.assert_close(read_torch(PATH), dict(content))


def test_code_is_never_run():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    save({"weight": Payload()})
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        read_legacy_torch(PATH)
    assert not Path("ran").exists()


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_file_that_is_cut_anywhere_is_refused_by_name(share):
    save(torch.nn.Conv2d(3, 4, 3).state_dict())
    content = PATH.read_bytes()
    PATH.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=r"old\.pth: damaged"), opened(PATH):
        pass
