"""The prior's training."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from hdrbench.core.job import Job
from hdrbench.methods.fusion.prior import NEAR_WHITE, Estimate, Prior, enlarged, lift, summary
from hdrbench.methods.fusion.recipe import Recipe
from hdrbench.methods.fusion.views import Views, draw
from hdrbench.training import weights
from hdrbench.training.loop import Log, Source, fit

NEGLIGIBLE = 3e-4  # a mean square error, in stops: about 50 dB of PU21-PSNR
BEYOND_THE_DISPLAY = 0.02  # the weight of errors that it would not show


def loss(estimate: Estimate, views: Views, caution: float) -> Tensor:
    """The logarithm of each view's squared error in stops, as in PSNR, and the likelihood of the doubt."""
    planes = enlarged(torch.cat(estimate, 1), views.factor).permute(0, 2, 3, 1)
    view, *_ = near = (views.signal.amax(1) > NEAR_WHITE).nonzero(as_tuple=True)
    signal, truth = (part.permute(0, 2, 3, 1)[near] for part in (views.signal, views.stops))
    stops, softness, doubt = planes[near].split([3, 1, 1], 1)
    stops, peak = lift(stops, softness, signal), views.peak.flatten()[view, None]
    shown = torch.where(truth > peak, (stops - peak).clamp(max=0), stops - truth)
    errors = (shown.square() + BEYOND_THE_DISPLAY * (stops - truth).abs()).mean(1)
    ours, untouched = (
        (part.new_zeros(len(planes)).index_add(0, view, part) / planes[0, ..., 0].numel() + NEGLIGIBLE).log()
        for part in (errors, truth.minimum(peak).square().mean(1))
    )
    fidelity = (ours + caution * (ours - untouched).relu()).mean()
    clipped = signal.floor()
    surprise = ((shown.detach().abs() + 0.01) * (-doubt).exp() + doubt) * clipped
    return fidelity + 0.1 * surprise.sum() / (clipped.sum() + 100)


def train(
    training: Sequence[Source], validation: Sequence[Source], recipe: Recipe, job: Job, log: Log
) -> weights.Save:
    network = weights.seeded(partial(Prior, recipe), job)

    def loss_of(views: Views) -> Tensor:
        views = Views(*(part.to(job.device) for part in views[:3]), views.factor)  # type: ignore
        with torch.autocast(views.signal.device.type, torch.bfloat16, recipe.bfloat16):
            estimate = network(summary(views.signal, views.factor))
        return loss(estimate, views, recipe.caution)

    fit(network, partial(draw, recipe), loss_of, (training, validation), recipe, job, log)
    return partial(weights.save, network)
