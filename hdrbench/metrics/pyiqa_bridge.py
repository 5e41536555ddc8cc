"""Any image metric of the pyiqa package, on PU21-encoded frames."""

import math
import sys
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import version
from typing import Any

import pyiqa
import torch
from pyiqa.default_model_configs import DEFAULT_CONFIGS

from hdrbench.core.errors import InputError, running, unknown
from hdrbench.metrics.base import VERSION, Metric
from hdrbench.metrics.encoding import BRIGHTEST, pu21
from hdrbench.metrics.meter import Footage, FrameMean, Meter
from hdrbench.metrics.picture import Picture

# pyiqa takes only [0, 1]. Dividing by the top of the scale, and not by SDR's white, keeps the highlights.
TOP = float(pu21(torch.tensor(BRIGHTEST)))
OF_FOLDERS = ("fid", "inception_score")  # these compare sets of pictures


def describe(name: str) -> Metric:
    """Describe one of pyiqa's metrics. This loads its weights, so that a download fails before any work.

    Args:
        name: pyiqa's name for it.

    Returns:
        The metric `pyiqa:NAME`.
    """
    known = {key: c for key, c in DEFAULT_CONFIGS.items() if not any(word in key for word in OF_FOLDERS)}
    if name not in known:
        raise unknown("pyiqa metric of single pictures", name, known)
    model, release = _model(name, "cpu"), f"pyiqa {version('pyiqa')}"
    return Metric(
        f"pyiqa:{name}",
        f"pyiqa's {name} of PU21-encoded RGB.",
        "lower" if model.lower_better else "higher",
        entry="pyiqa_bridge:meter",
        citation="Chen and Mo 2022, IQA-PyTorch, which names each metric's authors",
        title=f"PU21-{name.upper()}",
        decimals=4,
        of_regions=model.metric_mode == "FR",
        needs_reference=model.metric_mode == "FR",
        version=f"{VERSION}, {release}",
        range=_bounds(model.score_range),
        conditions=f"{release}, on PU21-encoded RGB with 10,000 cd/m² at 1",
        parameters={"name": name},
    )


def _bounds(written: str | None) -> tuple[float | None, float | None]:
    """pyiqa writes them as '0, ~1'. One that is only usual is no bound."""
    low, _, high = (word.strip() for word in (written or "").partition(","))
    return _number(low), _number(high)


def _number(word: str) -> float | None:
    try:
        number = float(word)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


@cache
def _model(name: str, device: str) -> Any:
    try:
        with redirect_stdout(sys.stderr):
            return pyiqa.create_metric(name, device=torch.device(device))
    except Exception as error:
        raise InputError(
            f"pyiqa:{name} cannot be loaded, perhaps for lack of its weights: {error}"
        ) from error


def meter(footage: Footage, name: str) -> Meter:
    """Make the meter of one of pyiqa's metrics.

    Args:
        footage: The scene.
        name: pyiqa's name for the metric.

    Returns:
        A meter that gives it PU21-encoded RGB, with 10,000 cd/m² at 1.
    """

    def measure(*pair: Picture) -> float:
        model = _model(name, str(pair[0].frame.device))
        given = pair if model.metric_mode == "FR" else pair[:1]
        batches = [(picture.pu_rgb / TOP).float().clamp(max=1).permute(2, 0, 1)[None] for picture in given]
        with running(f"pyiqa:{name}"):
            return float(model(*batches))

    return FrameMean(footage, measure)
