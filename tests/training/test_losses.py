import numpy as np
import pytest
import torch

from hdrbench import InputError, metrics
from hdrbench.training.losses import LogLoss, PU21L1Loss, PU21L2Loss, SSIMLoss

TARGET = torch.rand(2, 3, 19, 23, dtype=torch.float64, generator=torch.manual_seed(0)) * 8 + 0.01
OUTPUT = TARGET.clamp(max=3) ** 0.9
every_loss = pytest.mark.parametrize("loss", [PU21L1Loss(), PU21L2Loss(), SSIMLoss(), LogLoss()], ids=repr)


def test_the_losses_are_their_equations():
    test, reference = (100 * batch.movedim(1, -1).numpy() for batch in (OUTPUT, TARGET))
    psnr = metrics.pu21_psnr(test[0], reference[0])
    assert -10 * PU21L2Loss(100)(OUTPUT[:1], TARGET[:1]).log10().item() == pytest.approx(psnr)
    assert 1 - SSIMLoss(100)(OUTPUT, TARGET).item() == pytest.approx(metrics.pu21_ssim(test, reference))
    absolute = np.abs(metrics.pu21(test) - metrics.pu21(reference)).mean() / 256
    assert PU21L1Loss(100)(OUTPUT, TARGET).item() == pytest.approx(absolute)
    logarithmic = np.mean(np.log((test + 1) / (reference + 1)) ** 2)
    assert LogLoss(0.01)(OUTPUT, TARGET).item() == pytest.approx(logarithmic)


@every_loss
@pytest.mark.parametrize("scale", [1, 0, -1, 1e6])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_an_exact_match_costs_nothing_and_has_a_finite_gradient(loss, scale, dtype):
    output = (scale * TARGET).to(dtype).requires_grad_()
    with torch.autocast("cpu"):
        value = loss(output, output.detach())
    value.backward()
    assert value.item() == 0
    assert output.grad.isfinite().all()


@every_loss
def test_the_gradient_is_right(loss):
    output, direction = OUTPUT.clone().requires_grad_(), TARGET.flip(-1) - 4
    loss(output, TARGET).backward()
    up, down = (loss(OUTPUT + step * direction, TARGET).item() for step in (1e-8, -1e-8))
    assert (output.grad * direction).sum().item() == pytest.approx((up - down) / 2e-8, rel=1e-3)


@every_loss
@pytest.mark.parametrize(("level", "sign"), [(-0.5, -1), (1000.0, 1)])
def test_an_output_outside_the_range_is_pulled_back(loss, level, sign):
    output = torch.full((1, 3, 8, 8), level, requires_grad=True)
    loss(output, torch.ones(1, 3, 8, 8)).backward()
    assert (output.grad.sign() == sign).all()


@every_loss
def test_a_mask_chooses_the_pixels(loss):
    first = torch.zeros(2, 19, 23, dtype=torch.bool)
    assert loss(OUTPUT, TARGET, first).item() == 0
    first[0] = True
    for mask in (first, first[:, None], first[:, None].expand(TARGET.shape)):
        assert loss(OUTPUT, TARGET, mask).item() == pytest.approx(loss(OUTPUT[:1], TARGET[:1]).item())


def test_channels_last_is_refused():
    with pytest.raises(InputError, match="N × 3 × H × W"):
        PU21L1Loss()(OUTPUT.movedim(1, -1), TARGET.movedim(1, -1))
