"""PyTorch's times on its first GPU: torch_times.py eager|compiled|products|attention

The step is Stable Diffusion 1.5's UNet on two rows at 512x512, with random weights. It is written
here in plain PyTorch, since a GPU machine may not have diffusers.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

F = torch.nn.functional
WIDTHS = [320, 640, 1280, 1280]
PUBLISHED_PARAMETERS = 859_520_964
Tensor = Any


class UNet:
    """Each weight is made at its first use."""

    def __init__(self) -> None:
        self.weights: dict[str, tuple[Tensor, Tensor]] = {}

    def layer(self, name: str, x: Tensor, shape: list[int], bias: bool = True) -> Tensor:
        if name not in self.weights:
            weight = 0.01 * torch.randn(shape, dtype=x.dtype, device=x.device)
            if len(shape) == 4:
                weight = weight.contiguous(memory_format=torch.channels_last)
            self.weights[name] = weight, weight.new_zeros(shape[0]) if bias else None
        return self.weights[name]

    def linear(self, name: str, x: Tensor, width: int, bias: bool = True) -> Tensor:
        return F.linear(x, *self.layer(name, x, [width, x.shape[-1]], bias))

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
        source = h if context is None else context
        q, k, v = (
            self.linear(name + role, tokens, width, False).unflatten(2, (8, -1)).transpose(1, 2)
            for role, tokens in (("q", h), ("k", source), ("v", source))
        )
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.linear(name + "o", mixed, width)

    def transformer(self, name: str, x: Tensor, text: Tensor) -> Tensor:
        width = x.shape[1]
        h = self.conv(name + "g", self.group_norm(name + "h", x), width, 1).flatten(2).mT
        h = self.attention(name + "i", self.attention(name + "j", h, None), text)
        both = self.linear(name + "k", self.layer_norm(name + "l", h), 8 * width)
        value, gate = both.chunk(2, -1)
        h = h + self.linear(name + "m", value * F.gelu(gate), width)
        return x + self.conv(name + "p", h.mT.unflatten(2, x.shape[2:]), width, 1)

    def __call__(self, latents: Tensor, timestep: Tensor, text: Tensor) -> Tensor:
        when = F.silu(self.linear("time2", F.silu(self.linear("time1", timestep, 1280)), 1280))

        def block(name: str, x: Tensor, width: int, attends: bool) -> Tensor:
            x = self.resnet(name, x, when, width)
            return self.transformer(name, x, text) if attends else x

        skips = [self.conv("in", latents, WIDTHS[0])]
        for level, width in enumerate(WIDTHS):
            for i in range(2):
                skips.append(block(f"down{level}{i}", skips[-1], width, level < 3))
            if level < 3:
                skips.append(self.conv(f"halve{level}", skips[-1], width, stride=2))
        x = block("middle2", block("middle1", skips[-1], 1280, True), 1280, False)
        for level, width in reversed(list(enumerate(WIDTHS))):
            for i in range(3):
                x = block(f"up{level}{i}", torch.cat([x, skips.pop()], 1), width, level < 3)
            if level > 0:
                x = self.conv(f"double{level}", F.interpolate(x, scale_factor=2.0), width)
        return self.conv("out", F.silu(self.group_norm("last", x)), 4)


def prepared_step(device: str) -> tuple[UNet, list[Tensor]]:
    shapes = [2, 4, 64, 64], [2, 320], [2, 77, 768]
    inputs = [torch.randn(shape, dtype=torch.float16, device=device) for shape in shapes]
    inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
    unet = UNet()
    unet(*inputs)
    count = sum(t.numel() for pair in unet.weights.values() for t in pair if t is not None)
    if count != PUBLISHED_PARAMETERS:
        sys.exit(f"this UNet has {count} parameters, not {PUBLISHED_PARAMETERS}")
    return unet, inputs


def median_seconds(run: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / repeats)
    return statistics.median(times[5:])


def product(size: int) -> None:
    x, weight = (torch.randn(size, size, dtype=torch.float16, device="cuda") for _ in range(2))
    seconds = median_seconds(lambda: F.linear(x, weight), 5)
    rate = 2 * size**3 / seconds / 1e12
    print(f"gemm {size}x{size} to {size} {1e3 * seconds:9.3f} ms {rate:9.2f} TFLOP/s")


def attention(queries: int, keys: int, heads: int) -> None:
    shapes = [[1, heads, tokens, 128] for tokens in (queries, keys, keys)]
    q, k, v = (torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in shapes)
    seconds = median_seconds(lambda: F.scaled_dot_product_attention(q, k, v))
    rate = 4 * queries * keys * heads * 128 / seconds / 1e12
    shape = f"1x{queries} on {keys}, {heads} heads of 128"
    print(f"attention {shape}, bf16 {1e3 * seconds:9.3f} ms {rate:9.2f} TFLOP/s")


def main(mode: str) -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    if mode == "products":
        for size in 4096, 8192:
            product(size)
        return
    if mode == "attention":
        # The same as in check.rs.
        for shape in (4096, 4096, 30), (4096, 12_800, 24), (20_000, 20_000, 6):
            attention(*shape)
        return
    unet, inputs = prepared_step("cuda")
    step = torch.compile(unet.__call__, mode="reduce-overhead") if mode == "compiled" else unet
    print(f'{{"seconds": {{"steps": [{median_seconds(lambda: step(*inputs))}]}}}}')


if __name__ == "__main__":
    main(sys.argv[1])
