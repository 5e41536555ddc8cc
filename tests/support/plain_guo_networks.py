"""LHDR, HDRTVDM and ITM-LUT layer by layer, with nothing folded or skipped.

Each takes its tensors by name and a 1 × RGB × height × width signal, and gives the network's raw output.
"""

from itertools import product

import torch
from torch import cat
from torch.nn import functional as F


def conv(w, name, x, stride=1):
    weight = w[f"{name}.weight"]
    groups = x.shape[1] // weight.shape[1]
    return F.conv2d(x, weight, w.get(f"{name}.bias"), stride, weight.shape[-1] // 2, 1, groups)


def linear(w, name, x):
    return F.linear(x, w[f"{name}.weight"], w[f"{name}.bias"])


def leaky(x, slope=0.1):
    return F.leaky_relu(x, slope)


def part(w, prefix):
    return {key.removeprefix(prefix): value for key, value in w.items() if key.startswith(prefix)}


def modulated(w, x, v, count):
    for i in range(1, count + 1):
        scale, shift = (linear(w, f"cond_{kind}{i}", v)[..., None, None] for kind in ("scale", "shift"))
        x = leaky(conv(w, f"conv{i}", x) * (1 + scale) + shift)
    return x


def lhdr(tensors, x):
    w, s = part(tensors, "mlp."), ((x - 0.9) / 0.1).clamp(0, 1)
    h = leaky(conv(w, "cond_net.conv1", F.avg_pool2d(x[..., 1:, 1:], 2, 4), 2))
    h = leaky(
        cat([conv(w, f"cond_net.conv2.conv_group_{i}", run) for i, run in enumerate(h.chunk(4, 1), 1)], 1)
    )
    u = modulated(w, x, leaky(conv(w, "cond_net.conv3", h, 2)).mean((2, 3)), 4)

    w = part(tensors, "msnet.")
    d = t = leaky(conv(w, "decompose.conv_h", u))
    for i in range(1, 5):
        t = t + leaky(conv(w, f"local_branch.conv_{i}", t))
    fine = leaky(conv(w, "conv0", conv(w, "local_branch.conv_5", t) + d))
    g = lhdr_unet(part(w, "global_branch."), leaky(conv(w, "decompose.conv_l", u, 2)), s)
    return (fine + leaky(F.pixel_shuffle(conv(w, "upconv0.0", g), 2))).relu()


def lhdr_unet(w, b, s):
    def partial(name, f, m):
        total = F.conv2d(m, torch.ones(1, 32, 3, 3), padding=1)
        n, bias = total.clamp(0, 1), w[f"{name}.bias"][:, None, None]
        y = conv(w, name, f * m) - bias
        return leaky((y * n * 288 / (total + 1e-8) + bias) * n), n.expand_as(m)

    def partial_blocks(name, f, m):
        for i in range(2):
            h, m = partial(f"{name}.{i}.pconv_2", *partial(f"{name}.{i}.pconv_1", f, m))
            f = f + h
        return f, m

    def sft(name, f, guide):
        scale, shift = (
            conv(w, f"{name}.SFT_{kind}_conv2", leaky(conv(w, f"{name}.SFT_{kind}_conv1", guide)))
            for kind in ("scale", "shift")
        )
        return f * (1 + scale) + shift

    def guided_blocks(name, f, guide):
        for i in range(2):
            h = leaky(conv(w, f"{name}.{i}.conv1", sft(f"{name}.{i}.sft1", f, guide)))
            f = f + leaky(conv(w, f"{name}.{i}.conv2", sft(f"{name}.{i}.sft2", h, guide)))
        return f

    m = F.avg_pool2d(conv(w, "mask_est_pconv.1", ((1 - s) / 0.1).clamp(0, 1)), 3, 2, 1)
    q = leaky(conv(w, "cond_com.2", leaky(conv(w, "cond_com.0", s))))
    half = conv(w, "cond_1e.2", leaky(conv(w, "cond_1e.0", q, 2)))
    quarter = conv(w, "cond_2.2", leaky(conv(w, "cond_2.0", q, 2)), 2)
    f1, m = partial_blocks("recon_trunk_f", b, m)
    f2 = leaky(conv(w, "down_conv", f1, 2))
    h, _ = partial_blocks("recon_trunk_mp", f2, F.avg_pool2d(m, 3, 2, 1))
    h = guided_blocks("recon_trunk_ms", h, quarter) + f2
    return guided_blocks("recon_trunk_e", leaky(F.pixel_shuffle(conv(w, "up_conv.0", h), 2)), half) + f1 + b


def transformer_block(w, f):
    def norm(name, h):
        variance, mean = torch.var_mean(h, 1, correction=0, keepdim=True)
        gamma, beta = (w[f"{name}.body.{key}"][:, None, None] for key in ("weight", "bias"))
        return (h - mean) / (variance + 1e-5).sqrt() * gamma + beta

    temperature = w["attn.temperature"]
    thirds = conv(w, "attn.qkv_dwconv", conv(w, "attn.qkv", norm("norm1", f))).chunk(3, 1)
    q, k, v = (third.reshape(len(temperature), -1, f[0, 0].numel()) for third in thirds)
    attention = (F.normalize(q, dim=2) @ F.normalize(k, dim=2).mT * temperature).softmax(2)
    f = f + conv(w, "attn.project_out", (attention @ v).reshape(f.shape))
    gate, value = conv(w, "ffn.dwconv", conv(w, "ffn.project_in", norm("norm2", f))).chunk(2, 1)
    return f + conv(w, "ffn.project_out", F.gelu(gate) * value)


def restormer(w, x):
    def block(name, f):
        return transformer_block(part(w, f"{name}.0."), f)

    e1 = block("encoder_level1", conv(w, "patch_embed.proj", x))
    e2 = block("encoder_level2", F.pixel_unshuffle(conv(w, "down1_2.body.0", e1), 2))
    h = block("latent", F.pixel_unshuffle(conv(w, "down2_3.body.0", e2), 2))
    h = conv(w, "reduce_chan_level2", cat([F.pixel_shuffle(conv(w, "up3_2.body.0", h), 2), e2], 1))
    h = F.pixel_shuffle(conv(w, "up2_1.body.0", block("decoder_level2", h)), 2)
    return conv(w, "output", block("decoder_level1", cat([h, e1], 1)))


def hdrtvdm(tensors, x):
    w, h = part(tensors, "mid_branch."), F.avg_pool2d(x, 8)
    for i in range(1, 4):
        h = leaky(conv(w, f"cond_net.conv{i}", h, 2))
    y = 0.2627 * x[:, 0] + 0.6780 * x[:, 1] + 0.0593 * x[:, 2]
    return (
        modulated(w, x, h.mean((2, 3)), 5)
        + restormer(part(tensors, "bright_branch."), x * (y / 0.7611).clamp(0, 1))
        + restormer(part(tensors, "dark_branch."), x * ((1 - y) / (1 - 0.7611)).clamp(0, 1))
    )


def itmlut_table(tensors, x, branch):
    w, h = part(tensors, f"encoder_img_{branch}.enocoder."), F.avg_pool2d(x, 8)
    for i in (0, 2, 4):
        h = conv(w, str(i), h)
        h = h + leaky(conv(w, f"{i + 1}.conv1", leaky(conv(w, f"{i + 1}.conv0", h), 0.2)), 0.2)
    h, w = conv(w, "6", h).mean((0, 2, 3)), part(tensors, f"lut_gen_{branch}.")
    h = linear(w, "weights_gen.classifier.3", F.hardswish(linear(w, "weights_gen.classifier.0", h)))
    return (h.sigmoid().view(5, 1, 1, 1, 1) * w["basic_luts"]).sum(0)


def trilinear(table, nodes, x):
    p = x[0].flatten(1).contiguous()
    cell = (torch.searchsorted(nodes, p) - 1).clamp(0, 15)
    lower, upper = nodes.gather(1, cell), nodes.gather(1, cell + 1)
    fraction = (p - lower) / (upper - lower + 1e-10)
    shares, total = (1 - fraction, fraction), 0
    for r, g, b in product((0, 1), repeat=3):
        total += table[:, cell[2] + b, cell[1] + g, cell[0] + r] * shares[r][0] * shares[g][1] * shares[b][2]
    return total.reshape(x.shape)


def itmlut(tensors, x):
    u, a = torch.linspace(0, 1, 17).repeat(3, 1), x.mean((0, 2, 3))[:, None]
    bright, dark = ((x - 0.55) / 0.45).clamp(0, 1), ((0.45 - x) / 0.45).clamp(0, 1)
    branches = {
        "b": (bright, u ** (1 / (1.4 + 0.8 * a))),
        "m": (1 - bright - dark, (3 * torch.pi * u - (3 * torch.pi * u).cos() + 1) / (3 * torch.pi + 2)),
        "d": (dark, u ** (2.2 - 0.8 * a)),
    }
    return sum(
        share * trilinear(itmlut_table(tensors, x, z), nodes, x) for z, (share, nodes) in branches.items()
    )
