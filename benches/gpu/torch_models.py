"""The denoisers' steps in plain PyTorch, since a GPU machine may not have diffusers.

The weights are random. Each model must have the published number of parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

F = torch.nn.functional
Tensor = Any


class Network:
    """Each weight is made at its first use."""

    def __init__(self) -> None:
        self.weights: dict[str, tuple[Tensor, Tensor]] = {}

    def parameters(self) -> int:
        return sum(t.numel() for pair in self.weights.values() for t in pair if t is not None)

    def layer(self, name: str, x: Tensor, shape: list[int], bias: bool = True) -> Tensor:
        if name not in self.weights:
            weight = 0.01 * torch.randn(shape, dtype=x.dtype, device=x.device)
            if len(shape) == 4:
                weight = weight.contiguous(memory_format=torch.channels_last)
            self.weights[name] = weight, weight.new_zeros(shape[0]) if bias else None
        return self.weights[name]

    def linear(self, name: str, x: Tensor, width: int, bias: bool = True) -> Tensor:
        return F.linear(x, *self.layer(name, x, [width, x.shape[-1]], bias))


class UNet(Network):
    """`depths` are the transformer blocks at each level, and then in the middle."""

    def __init__(self, widths: list[int], depths: list[int], heads: Callable[[int], int]) -> None:
        super().__init__()
        self.widths, self.depths, self.heads = widths, depths, heads

    def conv(self, name: str, x: Tensor, width: int, taps: int = 3, stride: int = 1) -> Tensor:
        return F.conv2d(x, *self.layer(name, x, [width, x.shape[1], taps, taps]), stride, taps // 2)

    def group_norm(self, name: str, x: Tensor) -> Tensor:
        return F.group_norm(x, 32, *self.layer(name, x, [x.shape[1]]))

    def layer_norm(self, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], *self.layer(name, x, [x.shape[-1]]))

    def resnet(self, name: str, x: Tensor, when: Tensor, width: int) -> Tensor:
        h = self.conv(name + "a", F.silu(self.group_norm(name + "b", x)), width)
        h = h + self.linear(name + "c", when, width)[:, :, None, None]
        h = self.conv(name + "d", F.silu(self.group_norm(name + "e", h)), width)
        return h + (x if x.shape[1] == width else self.conv(name + "f", x, width, 1))

    def attention(self, name: str, x: Tensor, context: Tensor | None) -> Tensor:
        h, width = self.layer_norm(name + "n", x), x.shape[-1]
        source, heads = h if context is None else context, (self.heads(width), -1)
        q, k, v = (
            self.linear(name + role, tokens, width, False).unflatten(2, heads).transpose(1, 2)
            for role, tokens in (("q", h), ("k", source), ("v", source))
        )
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.linear(name + "o", mixed, width)

    def transformer(self, name: str, x: Tensor, text: Tensor, depth: int) -> Tensor:
        width = x.shape[1]
        h = self.conv(name + "g", self.group_norm(name + "h", x), width, 1).flatten(2).mT
        for at in (f"{name}.{index}" for index in range(depth)):
            h = self.attention(at + "i", self.attention(at + "j", h, None), text)
            both = self.linear(at + "k", self.layer_norm(at + "l", h), 8 * width)
            value, gate = both.chunk(2, -1)
            h = h + self.linear(at + "m", value * F.gelu(gate), width)
        return x + self.conv(name + "p", h.mT.unflatten(2, x.shape[2:]), width, 1)

    def __call__(self, latents: Tensor, text: Tensor, *conditions: Tensor) -> Tensor:
        embedded = (
            self.linear(f"time{i}b", F.silu(self.linear(f"time{i}a", condition, 1280)), 1280)
            for i, condition in enumerate(conditions)
        )
        when, last = F.silu(sum(embedded)), len(self.widths) - 1

        def block(name: str, x: Tensor, width: int, depth: int) -> Tensor:
            x = self.resnet(name, x, when, width)
            return self.transformer(name, x, text, depth) if depth else x

        skips = [self.conv("in", latents, self.widths[0])]
        for level, width in enumerate(self.widths):
            for i in range(2):
                skips.append(block(f"down{level}{i}", skips[-1], width, self.depths[level]))
            if level < last:
                skips.append(self.conv(f"halve{level}", skips[-1], width, stride=2))
        x = block("middle2", block("middle1", skips[-1], 1280, self.depths[-1]), 1280, 0)
        for level, width in reversed(list(enumerate(self.widths))):
            for i in range(3):
                x = torch.cat([x, skips.pop()], 1)
                x = block(f"up{level}{i}", x, width, self.depths[level])
            if level > 0:
                x = self.conv(f"double{level}", F.interpolate(x, scale_factor=2.0), width)
        return self.conv("out", F.silu(self.group_norm("last", x)), 4)


class Transformer(Network):
    def rms_norm(self, name: str, x: Tensor) -> Tensor:
        return F.rms_norm(x, x.shape[-1:], self.layer(name, x, [x.shape[-1]], False)[0])

    def heads(self, name: str, qkv: Tensor) -> list[Tensor]:
        q, k, v = qkv.unflatten(2, (3, -1, 128)).unbind(2)
        return [self.rms_norm(name + "q", q), self.rms_norm(name + "k", k), v]

    def attend(self, qkv: list[Tensor], angles: Tensor) -> Tensor:
        cos, sin = angles[:, : qkv[0].shape[1], None]

        def rotated(x: Tensor) -> Tensor:
            return x * cos + x.unflatten(3, (-1, 2)).flip(4).flatten(3) * sin

        q, k, v = (x.transpose(1, 2) for x in (rotated(qkv[0]), rotated(qkv[1]), qkv[2]))
        return F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


def swiglu(both: Tensor) -> Tensor:
    gate, value = both.chunk(2, -1)
    return F.silu(gate) * value


def modulated(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:]) * (1 + scale) + shift


class Klein(Transformer):
    def __call__(self, latents: Tensor, text: Tensor, timestep: Tensor, angles: Tensor) -> Tensor:
        def project(name: str, x: Tensor, widths: int = 1) -> Tensor:
            return self.linear(name, x, 3072 * widths, False)

        when = F.silu(project("time2", F.silu(project("time1", timestep))))
        streams = {"t": project("text", text), "p": project("in", latents)}
        vectors = {s: project("modulation" + s, when, 6).chunk(6, -1) for s in streams}
        for block in range(5):
            parts = [
                self.heads(f"{block}{s}", project(f"{block}{s}a", modulated(x, *vectors[s][:2]), 3))
                for s, x in streams.items()
            ]
            mixed = self.attend([torch.cat(pair, 1) for pair in zip(*parts, strict=True)], angles)
            for s, part in zip(streams, mixed.tensor_split([text.shape[1]], 1), strict=True):
                x = streams[s] + vectors[s][2] * project(f"{block}{s}b", part)
                hidden = swiglu(project(f"{block}{s}c", modulated(x, *vectors[s][3:5]), 6))
                streams[s] = x + vectors[s][5] * project(f"{block}{s}d", hidden)
        x = torch.cat(list(streams.values()), 1)
        shift, scale, gate = project("modulation", when, 3).chunk(3, -1)
        for name in (f"single{block}" for block in range(20)):
            qkv, both = project(name + "a", modulated(x, shift, scale), 9).tensor_split([9216], 2)
            mixed = self.attend(self.heads(name, qkv), angles)
            x = x + gate * project(name + "b", torch.cat([mixed, swiglu(both)], 2))
        x = modulated(x[:, text.shape[1] :], *project("last", when, 2).chunk(2, -1))
        return self.linear("out", x, 128, False)


class ZImage(Transformer):
    def block(self, name: str, x: Tensor, when: Tensor | None, angles: Tensor) -> Tensor:
        a, b, c, d = [1.0] * 4 if when is None else self.linear(name, when, 15360).chunk(4, -1)
        qkv = self.linear(name + "a", self.rms_norm(name + "b", x) * a, 11520, False)
        mixed = self.linear(name + "c", self.attend(self.heads(name, qkv), angles), 3840, False)
        x = x + b * self.rms_norm(name + "d", mixed)
        hidden = swiglu(self.linear(name + "e", self.rms_norm(name + "f", x) * c, 20480, False))
        return x + d * self.rms_norm(name + "g", self.linear(name + "h", hidden, 3840, False))

    def __call__(self, latents: Tensor, text: Tensor, timestep: Tensor, angles: Tensor) -> Tensor:
        when = self.linear("time2", F.silu(self.linear("time1", timestep, 1024)), 256)
        self.layer("padding tokens", text, [2, 3840], False)
        x = self.linear("in", latents, 3840)
        text = self.linear("text", self.rms_norm("text norm", text), 3840)
        for block in range(2):
            x = self.block(f"noise{block}", x, when, angles)
            text = self.block(f"context{block}", text, None, angles)
        x = torch.cat([x, text], 1)
        for block in range(30):
            x = self.block(f"main{block}", x, when, angles)
        scale = self.linear("last", F.silu(when), 3840)
        return self.linear("out", F.layer_norm(x, [3840]) * (1 + scale), 64)


@dataclass(frozen=True)
class Step:
    network: UNet | Klein | ZImage
    parameters: int
    shapes: list[list[int]]

    def inputs(self, dtype: torch.dtype, device: str) -> list[Tensor]:
        """Also makes the weights."""
        inputs = [torch.randn(shape, dtype=dtype, device=device) for shape in self.shapes]
        if inputs[0].ndim == 4:
            inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
        self.network(*inputs)
        if (count := self.network.parameters()) != self.parameters:
            raise SystemExit(f"this model has {count} parameters, not {self.parameters}")
        return inputs


# At the sizes of plans.py. A UNet's step is two rows.
STEPS = {
    "sd15-f16": Step(
        UNet([320, 640, 1280, 1280], [1, 1, 1, 0, 1], lambda _: 8),
        859_520_964,
        [[2, 4, 64, 64], [2, 77, 768], [2, 320]],
    ),
    "sdxl-f16": Step(
        UNet([320, 640, 1280], [0, 2, 10, 10], lambda width: width // 64),
        2_567_463_684,
        [[2, 4, 128, 128], [2, 77, 2048], [2, 320], [2, 2816]],
    ),
    "klein-4b": Step(
        Klein(), 3_875_544_576, [[1, 4096, 128], [1, 512, 7680], [1, 1, 256], [2, 4608, 128]]
    ),
    "z-image-turbo": Step(
        ZImage(), 6_154_908_736, [[1, 4096, 64], [1, 32, 2560], [1, 1, 256], [2, 4128, 128]]
    ),
}
