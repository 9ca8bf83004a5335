"""Usage: export PEER MODEL SIDE FOLDER. Writes both stages in f32, in the peer's own format.

PyTorch gets a copy too, so that widening f16 weights does not count towards its peak memory.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from peers.stages import STAGES


def export(peer: str, name: str, model: Path, side: int, folder: Path) -> None:
    variant = "fp16" if any(model.glob("unet/*.fp16.*")) else None
    stage, generator = STAGES[name](model, variant).eval(), torch.Generator().manual_seed(0)
    inputs = tuple(torch.randn(shape, generator=generator) for shape in stage.shapes(side // 8))
    np.savez(folder / f"{name}.npz", *inputs)
    if peer == "pytorch":
        stage.network.save_pretrained(folder / ("unet" if name == "step" else "vae"))
    elif peer == "onnxruntime":
        torch.onnx.export(stage, inputs, folder / f"{name}.onnx", external_data=True)
    else:
        import openvino

        # Fixed shapes let OpenVINO choose its kernels ahead of the run.
        shapes = [list(tensor.shape) for tensor in inputs]
        converted = openvino.convert_model(torch.export.export(stage, inputs), input=shapes)
        openvino.save_model(converted, folder / f"{name}.xml", compress_to_fp16=False)


def main() -> None:
    peer, model, side, folder = sys.argv[1:]
    torch.set_grad_enabled(False)
    for name in STAGES:
        export(peer, name, Path(model), int(side), Path(folder))


if __name__ == "__main__":
    main()
