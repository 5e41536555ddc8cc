import pickle

import colour
import numpy as np
import pytest
import torch
from material import lamp_video, sdr_codes
from safetensors.torch import save_file
from torch import nn

from hdrbench import Clip, InputError, Job, from_torch
from hdrbench.core.errors import BadOutput

CODES = sdr_codes(lamp_video(frames=3))
SDR, SIGNAL = Clip.of(CODES), CODES / np.float32(255)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Dropout(), nn.Conv2d(4, 3, 5, padding=2)
    )


def directly(network, signal=SIGNAL):
    with torch.no_grad():
        return network.eval()(torch.from_numpy(signal).movedim(-1, 1)).movedim(1, -1).numpy()


def frames(method, sdr=SDR, **arguments):
    return np.array(list(method(sdr, job=Job(), **arguments)))


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


@pytest.mark.parametrize("options", [{}, {"batch": 2}, {"tile": 16, "overlap": 3, "multiple": 1, "batch": 9}])
def test_batches_and_tiles_give_what_the_network_gives(network, options):
    np.testing.assert_allclose(frames(from_torch(network, **options)), directly(network), atol=1e-5)


def test_weights_that_change_are_followed(network):
    method = from_torch(network)
    before = frames(method)
    network[3].bias.data += 1
    np.testing.assert_allclose(frames(method), before + 1, atol=1e-5)
    np.testing.assert_array_equal(frames(pickle.loads(pickle.dumps(method))), frames(method))


def test_the_module_is_left_as_it_was_even_if_it_fails(network):
    network(torch.rand(2, 3, 4, 4)).sum().backward()
    network[2].eval()
    network[0].bias.requires_grad_(False)

    def state():
        parameters = [(p.grad.tolist(), p.requires_grad, p.device, p.stride()) for p in network.parameters()]
        values = [tensor.tolist() for tensor in network.state_dict().values()]
        return [module.training for module in network.modules()], parameters, values

    before = state()
    frames(from_torch(network))
    with pytest.raises(RuntimeError):
        frames(from_torch(network, input=lambda signal: signal[:, :2]))
    assert state() == before
    assert torch.is_grad_enabled()


def test_another_device_gets_a_copy(network):
    seen = []
    network.register_forward_pre_hook(
        lambda module, given: seen.append((module[0].weight.device, given[0].device))
    )
    with pytest.raises(
        RuntimeError, match="meta"
    ):  # the only other device that every machine has holds no values
        from_torch(network)(SDR, job=Job(device="meta"))[0]
    assert {device.type for device in seen[0]} == {"meta"}
    assert network[0].weight.is_cpu


def test_a_tensor_that_the_network_caches_can_still_be_trained_with():
    cache, weight = {}, torch.ones(1, requires_grad=True)
    network = Function(lambda x: x * (cache.setdefault("ones", torch.ones(1)) * weight))
    frames(from_torch(network))
    network(torch.ones(2)).sum().backward()
    assert weight.grad == 2


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(("multiple", "size"), [(None, (64, 64)), (4, (40, 56))])
def test_a_network_with_a_stride_is_given_mirrored_frames(skip, multiple, size):
    def forward(x):
        return nn.Upsample(scale_factor=4)(nn.AvgPool2d(4)(x)) + (x if skip else 0)

    padded = np.pad(SIGNAL, [(0, 0), (0, size[0] - 37), (0, size[1] - 53), (0, 0)], "symmetric")
    made = frames(from_torch(Function(forward), multiple=multiple))
    np.testing.assert_allclose(made, directly(Function(forward), padded)[:, :37, :53], atol=1e-6)


def as_rec709(light):
    return colour.RGB_to_RGB(light, "ITU-R BT.2020", "ITU-R BT.709")


@pytest.mark.parametrize(
    ("options", "light", "absolute"),
    [
        ({"input": "linear"}, SIGNAL**2.2, False),
        ({"output": "log"}, np.exp(SIGNAL), False),
        ({"output": "srgb"}, colour.models.eotf_sRGB(SIGNAL), False),
        (
            {"input": lambda x: 2 * x - 1, "output": torch.exp, "scale": "absolute"},
            np.exp(2 * SIGNAL - 1),
            True,
        ),
        ({"output": "pq", "primaries": "rec2020"}, as_rec709(colour.models.eotf_ST2084(SIGNAL)), True),
        ({"output": "hlg", "primaries": "rec2020"}, as_rec709(colour.models.eotf_BT2100_HLG(SIGNAL)), True),
    ],
)
def test_encodings(options, light, absolute):
    made = from_torch(nn.Identity(), **options)(SDR)
    assert (abs(np.array(list(made)) - light) <= 2e-4 * abs(light).max(-1, keepdims=True)).all()
    assert made.absolute == absolute


def test_other_precisions_and_networks_that_view_or_change_their_input(network):
    np.testing.assert_allclose(frames(from_torch(network.double())), directly(network.float()), atol=1e-5)
    careless = Function(lambda x: x.view(len(x), -1).mul_(2).view(x.shape))
    np.testing.assert_allclose(frames(from_torch(careless, tile=16, multiple=1, overlap=2)), 2 * SIGNAL)


def test_a_checkpoint_is_loaded_into_a_copy(network):
    method, state = from_torch(network), {key: value.clone() for key, value in network.state_dict().items()}
    before = frames(method)
    state["3.bias"] += 1
    torch.save({"epoch": 3, "state_dict": {f"module.{key}": value for key, value in state.items()}}, "a.pt")
    save_file(state, "b.safetensors")
    for file in ("a.pt", "b.safetensors"):
        np.testing.assert_allclose(frames(method, weights=file), before + 1, atol=1e-5)
    np.testing.assert_array_equal(frames(method), before)
    with pytest.raises(InputError, match=r"a\.pt: is not a checkpoint of this network"):
        from_torch(nn.Conv2d(3, 3, 1))(SDR, weights="a.pt")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: (x, x), "gave a tuple"),
        (lambda x: x[:, :1], "gave shape"),
        (lambda x: 1 / (x - x), "infinite"),
    ],
)
def test_a_wrong_output_is_named(function, words):
    with pytest.raises(BadOutput, match=words):
        frames(from_torch(Function(function), output="pq"))


@pytest.mark.parametrize(
    "options", [{"output": "nits"}, {"input": "pq"}, {"batch": 0}, {"primaries": "2020"}]
)
def test_a_wrong_argument_is_named(options):
    with pytest.raises(InputError, match=f"from_torch: {next(iter(options))}"):
        from_torch(nn.Identity(), **options)
    with pytest.raises(InputError, match="needs an instance"):
        from_torch(nn.Identity)
