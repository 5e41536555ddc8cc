"""What the tests and the examples in docstrings share."""

import numpy as np
import pytest

from hdrbench.core.cores import wait_without_spinning

wait_without_spinning()  # several test processes share the cores

# It cannot be imported without the extra that it wraps.
collect_ignore = ["hdrbench/metrics/pyiqa_bridge.py"]


@pytest.fixture(autouse=True)
def away_from_the_users_files(tmp_path, monkeypatch):
    """Run each test and example in an empty folder, with no datasets or weights."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HDRBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("HDRBENCH_WEIGHTS", str(tmp_path / "weights"))


@pytest.fixture(autouse=True)
def usual_printing():
    """Print arrays as users see them. Importing colour-science switches NumPy to an older style."""
    np.set_printoptions(legacy=False)
