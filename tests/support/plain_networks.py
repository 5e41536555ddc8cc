"""The published networks layer by layer, as their descriptions have them, with nothing folded or skipped.

Each takes its tensors by name and a 1 × RGB × height × width signal, and gives the network's raw output.
"""

import torch
from torch import cat
from torch.nn import functional as F


def conv(w, name, x, stride=1, dilation=1):
    weight = w[f"{name}.weight"]
    return F.conv2d(
        x, weight, w.get(f"{name}.bias"), stride, dilation * ((weight.shape[-1] - 1) // 2), dilation
    )


def up(x):
    return F.interpolate(x, scale_factor=2.0)


def expandnet(w, x):
    x = (x - x.min()) / (x.max() - x.min())
    local = mid = F.pad(x, [10] * 4)
    whole = F.interpolate(x, 256, mode="bilinear")
    for i in range(2):
        local = F.selu(conv(w, f"local_net.{i}.0", local))
    for i in range(3):
        mid = F.selu(conv(w, f"mid_net.{i}.0", mid, dilation=2))
    for i in range(6):
        whole = F.selu(conv(w, f"glob_net.{i}.0", whole, 2))
    whole = F.conv2d(whole, w["glob_net.6.weight"], w["glob_net.6.bias"]).expand(-1, -1, *mid.shape[2:])
    joined = cat([local, conv(w, "mid_net.3", mid, dilation=2), whole], 1)
    return conv(w, "end_net.1", F.selu(conv(w, "end_net.0.0", joined))).sigmoid()[..., 10:-10, 10:-10]


def hdrcnn(w, x):
    arrays = iter(w.values())

    def layer(h, function=F.conv2d, stride=1):
        weight = next(arrays).permute(3, 2, 0, 1).contiguous()
        return function(h, weight, next(arrays), stride, (weight.shape[-1] - 1) // 2)

    def norm(h):
        beta, gamma, mean, variance = (next(arrays) for _ in range(4))
        return F.batch_norm(h, mean, variance, gamma, beta).relu()

    def fuse(h):
        return layer(cat([h, ((skips.pop() / 255) ** 2 + 1 / 255).log()], 1))

    skips = [255 * x]
    h = skips[0].flip(1) - torch.tensor([103.939, 116.779, 123.68])[:, None, None]
    for count in (2, 2, 3, 3, 3):
        for _ in range(count):
            h = layer(h).relu()
        skips.append(h)
        h = F.max_pool2d(h, 2)
    h = norm(layer(h))
    for _ in range(5):
        h = fuse(norm(layer(h, F.conv_transpose2d, 2)))
    return fuse(norm(layer(h)))


def maskhdr(w, x):
    def block(name, h, mask, stride=1):
        weight = w[f"{name}.conv.input_conv.weight"].abs()
        spread = F.conv2d(mask, weight, None, stride, weight.shape[-1] // 2)
        return conv(w, f"{name}.conv.input_conv", h * mask, stride), spread / (
            weight.sum((1, 2, 3))[:, None, None] + 1e-6
        )

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    h, mask, skips = (x - mean) / deviation, 1 - ((x - 0.95) / 0.05).clamp(0, 1), []
    for i in range(1, 8):
        skips.append(h)
        h, mask = block(f"enc_{i}", h, mask, 2)
        h = h.relu()
    for i in range(7, 0, -1):
        skip = skips.pop()
        h, mask = block(f"dec_{i}", cat([up(h), skip], 1), cat([up(mask), torch.ones_like(skip)], 1))
        h = F.leaky_relu(h, 0.2) if i > 1 else h
    return h


def agcm(w, x, condition):
    h = condition
    for i in range(0, 20, 4):
        h = F.leaky_relu(F.avg_pool2d(conv(w, f"classifier.model.{i}", h), 3, 2, 1), 0.2)
        if i < 16:
            h = F.instance_norm(
                h, None, None, *(w[f"classifier.model.{i + 3}.{k}"] for k in ("weight", "bias"))
            )
    v = conv(w, "classifier.model.20", h).mean((2, 3))
    for name, key in (("first", "conv_first"), ("HR", "HRconv"), ("last", "conv_last")):
        scale, shift = (
            F.linear(v, w[f"cond_{k}_{name}.weight"], w[f"cond_{k}_{name}.bias"])[..., None, None]
            for k in ("scale", "shift")
        )
        x = conv(w, key, x) * (1 + scale) + shift
        x = x if name == "last" else x.relu()
    return x


def le(w, x):
    h = conv(w, "conv_first", x, 2).relu()
    for i in range(16):
        h = h + conv(w, f"recon_trunk.{i}.conv2", conv(w, f"recon_trunk.{i}.conv1", h).relu())
    return conv(w, "conv_last", conv(w, "HRconv", F.pixel_shuffle(conv(w, "upconv", h), 2).relu()).relu())


def hg(w, x):
    def block(name, h):
        keys = "running_mean", "running_var", "weight", "bias"
        return F.batch_norm(conv(w, f"{name}.0", h), *(w[f"{name}.1.{key}"] for key in keys)).relu()

    skips = [block("conv1", x)]
    skips.append(block("conv2", F.max_pool2d(skips[0], 2)))
    for stem in ("conv3_", "conv4_", "conv5_", "conv_code"):
        skips.append(block(f"{stem}2", F.max_pool2d(block(f"{stem}1", skips[-1]), 2)))
    h = skips.pop()
    for i in range(1, 6):
        h = conv(
            w, f"conv{i + 5}", cat([F.pixel_shuffle(conv(w, f"Up_conv{i}.0", h), 2).relu(), skips.pop()], 1)
        )
    return conv(w, "conv_last", cat([h, x], 1))


def hdrtvnet_plus(both, x, condition):
    first, w = ({k.removeprefix(p): v for k, v in both.items() if k.startswith(p)} for p in ("AGCM.", "LE."))

    def leaky(names, h, strided=0):
        for i, name in enumerate(names):
            h = conv(w, name, F.leaky_relu(h, 0.1) if i else h, 1 + (i < strided))
        return h

    def sft(name, h, c):
        scale, shift = (leaky([f"{name}.SFT_{k}_conv{i}" for i in (0, 1)], c) for k in ("scale", "shift"))
        return h * (1 + scale) + shift

    def trunk(t, h, c):
        for name in (f"recon_trunk{t}.{i}" for i in range(4 if t == 3 else 1)):
            inner = conv(w, f"{name}.conv1", sft(f"{name}.sft1", h, c)).relu()
            h = h + conv(w, f"{name}.conv2", sft(f"{name}.sft2", inner, c))
        return h

    def down(i, h):
        return conv(w, f"down_conv{i}", h, 2).relu()

    def rise(i, h):
        return F.pixel_shuffle(conv(w, f"up_conv{i}.0", h), 2).relu()

    z = agcm(first, x, condition)
    context = F.leaky_relu(leaky([f"cond_first.{i}" for i in (0, 2, 4)], z), 0.1)
    c1, c2, c3, c4 = (leaky([f"CondNet{n + 1}.{i}" for i in (0, 2, 4)], context, n) for n in range(4))
    f0 = conv(w, "HR_conv1", sft("SFT_layer1", conv(w, "conv_first", z).relu(), c1)).relu()
    f1 = trunk(1, down(1, f0), c2)
    f2 = trunk(2, down(2, f1), c3)
    f3 = down(3, f2)
    h = trunk(5, rise(2, trunk(4, rise(1, trunk(3, f3, c4) + f3) + f2, c3)) + f1, c2)
    return z + conv(w, "conv_last", conv(w, "HR_conv2", sft("SFT_layer2", rise(3, h) + f0, c1)).relu())


def deep_recursive(w, x, sign):
    def block(name, h, stride=1):
        h = conv(w, f"{name}.conv", h, stride)
        if name != "input_conv":
            h = F.batch_norm(h, None, None, w[f"{name}.bn.weight"], w[f"{name}.bn.bias"], True)
        return sign * F.prelu(sign * h, w[f"{name}.act.weight"])

    skips = [2 * x - 1]
    for name in ("input_conv", "conv1", "conv2", "conv3", "conv4"):
        skips.append(block(name, skips[-1], 2))
    h = skips.pop()
    for name in ("deconv4", "deconv5", "deconv6", "deconv7", "output_deconv"):
        h = cat([block(f"{name}.upsample.1", up(h)), skips.pop()], 1)
    return conv(w, "output.conv", h).tanh()


def drtmo(w, x):
    """As 8 × RGB × height × width."""

    def norm(name, h):
        variance, mean = torch.var_mean(h, list(range(2, h.ndim)), correction=0, keepdim=True)
        gamma, beta = (w[f"bn{name}/{key}"].view(mean.shape) for key in ("gamma", "beta"))
        return (h - mean) / (variance + 2e-5).sqrt() * gamma + beta

    skips = [x.flip(1)]
    for i in range(9):
        h = F.conv2d(skips[-1], w[f"c{i}/W"], w[f"c{i}/b"], 2, 1)
        skips.append(F.leaky_relu(norm(f"c{i}", h) if i else h, 0.2))
    h = skips.pop()[:, :, None]
    for i, name in enumerate(["dc00", *(f"dc{i}" for i in range(8))]):
        h = F.conv_transpose3d(h, w[f"{name}/W"], w[f"{name}/b"], (2 if i < 3 else 1, 2, 2), 1)
        skip = skips.pop()[:, :, None].expand(-1, -1, h.shape[2], -1, -1)
        h = cat([norm(name, h).relu(), skip], 1) if skips else (h + skip).sigmoid()
    return h[0].flip(0).transpose(0, 1)
