"""PyTorch's times on its first GPU.

torch_times.py products | attention | eager MODEL PRECISION | compiled MODEL PRECISION
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch_models import STEPS, F

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}


def median_seconds(run: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / repeats)
    return statistics.median(times[5:])


def product(size: int, precision: str) -> None:
    x, weight = (torch.randn(size, size, device="cuda") for _ in range(2))
    dtype = (TYPES | {"fp8": torch.float8_e4m3fn, "int8": torch.int8})[precision]
    x, weight, one = x.to(dtype), weight.to(dtype), torch.ones((), device="cuda")
    run = {
        "fp8": lambda: torch._scaled_mm(x, weight.T, one, one, out_dtype=torch.bfloat16),
        "int8": lambda: torch._int_mm(x, weight.T),
    }.get(precision, lambda: F.linear(x, weight))
    seconds = median_seconds(run, 5)
    rate = 2 * size**3 / seconds / 1e12
    print(f"gemm {size}x{size} to {size}, {precision} {1e3 * seconds:9.3f} ms {rate:9.2f} TFLOP/s")


def attention(queries: int, keys: int, heads: int) -> None:
    shapes = [[1, heads, tokens, 128] for tokens in (queries, keys, keys)]
    q, k, v = (torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in shapes)
    seconds = median_seconds(lambda: F.scaled_dot_product_attention(q, k, v))
    rate = 4 * queries * keys * heads * 128 / seconds / 1e12
    shape = f"1x{queries} on {keys}, {heads} heads of 128"
    print(f"attention {shape}, bf16 {1e3 * seconds:9.3f} ms {rate:9.2f} TFLOP/s")


def main(mode: str, model: str = "", precision: str = "") -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    # Our f32 has no TF32 either.
    torch.backends.cudnn.allow_tf32 = False
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    if mode == "products":
        # A card before Ada ends at the last.
        for factors in *TYPES, "int8", "fp8":
            for size in 4096, 8192:
                product(size, factors)
    elif mode == "attention":
        # The same as in check.rs.
        for shape in (4096, 4096, 30), (4096, 12_800, 24), (20_000, 20_000, 6):
            attention(*shape)
    else:
        inputs, step = STEPS[model].inputs(TYPES[precision], "cuda"), STEPS[model].network.__call__
        step = torch.compile(step, mode="reduce-overhead") if mode == "compiled" else step
        print(f'{{"seconds": {{"steps": [{median_seconds(lambda: step(*inputs))}]}}}}')


if __name__ == "__main__":
    main(*sys.argv[1:])
