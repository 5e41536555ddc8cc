"""A benchmark suite for inverse tone mapping."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdrbench.checkup import check_method
    from hdrbench.clip import Clip
    from hdrbench.errors import InputError, JobsFailed
    from hdrbench.expansion import expand
    from hdrbench.housekeeping import stored
    from hdrbench.io import open_clip
    from hdrbench.methods import Job, per_frame
    from hdrbench.metrics.lookup import metric
    from hdrbench.pairs import score
    from hdrbench.protocol import pixels_per_degree
    from hdrbench.rendering import render
    from hdrbench.reporting.command import report
    from hdrbench.reporting.drift import check
    from hdrbench.reproduction.command import reproduce
    from hdrbench.results import Results
    from hdrbench.runner import run
    from hdrbench.training import train

__version__ = "0.3.0"
__all__ = [
    "Clip",
    "InputError",
    "Job",
    "JobsFailed",
    "Results",
    "check",
    "check_method",
    "expand",
    "metric",
    "open_clip",
    "per_frame",
    "pixels_per_degree",
    "render",
    "report",
    "reproduce",
    "run",
    "score",
    "stored",
    "train",
]

# Resolved on first use, so that `hdrbench --help` does not wait for torch.
_HOMES = {
    "Clip": "clip",
    "InputError": "errors",
    "Job": "methods",
    "JobsFailed": "errors",
    "Results": "results",
    "check": "reporting.drift",
    "check_method": "checkup",
    "expand": "expansion",
    "metric": "metrics.lookup",
    "open_clip": "io",
    "per_frame": "methods",
    "pixels_per_degree": "protocol",
    "render": "rendering",
    "report": "reporting.command",
    "reproduce": "reproduction.command",
    "run": "runner",
    "score": "pairs",
    "stored": "housekeeping",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hdrbench' has no attribute {name!r}")
    return getattr(import_module(f"hdrbench.{_HOMES[name]}"), name)
