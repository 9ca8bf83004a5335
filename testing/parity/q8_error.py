"""Prints the error of ggml's Q8_0 in the trained text encoders, which bounds that of our int8.

As in ggml, each linear layer's weight and input are rounded in blocks of 32, and all else is exact.
"""

import json
from pathlib import Path
from unittest import mock

import gguf
import torch
from reference.trained_text import LANGUAGE_MODEL, STRIDE, T5, hidden_states

PROMPTS = Path(__file__).parents[2] / "crates/diffusion/tests/data/hidden-states.jsonl"
exact_linear = torch.nn.functional.linear


def rounded(values: torch.Tensor) -> torch.Tensor:
    kind = gguf.GGMLQuantizationType.Q8_0
    blocks = gguf.quants.quantize(values.detach().contiguous().numpy(), kind)
    return torch.from_numpy(gguf.quants.dequantize(blocks, kind))


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return exact_linear(rounded(x), rounded(weight), bias)


def main() -> None:
    lines = [json.loads(line) for line in PROMPTS.read_text().splitlines()]
    for model in LANGUAGE_MODEL, T5:
        errors = []
        for line in (line for line in lines if line["model"] == model):
            with mock.patch.object(torch.nn.functional, "linear", linear):
                states = hidden_states(line, torch.float32)[1]
            sizes = states.square().mean(-1, keepdim=True).sqrt().expand_as(states)
            found, size = (values.flatten()[::STRIDE] for values in (states, sizes))
            errors.append((found - torch.tensor(line["states"])) / size)
        print(f"{model}: {torch.cat(errors).square().mean().sqrt():.4f}")


if __name__ == "__main__":
    main()
