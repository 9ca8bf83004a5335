"""Usage: lora MODEL RANK FILE. Writes a LoRA for every linear layer of the UNet's transformers.

Only inkwash gets it. The peers run as if it had been merged, which costs them nothing in a step.
"""

import sys

import diffusers
import torch
from safetensors.torch import save_file


def main() -> None:
    model, rank, file = sys.argv[1], int(sys.argv[2]), sys.argv[3]
    kind, tensors = diffusers.UNet2DConditionModel, {}
    with torch.device("meta"):
        unet = kind.from_config(kind.load_config(model, subfolder="unet"))
    for name, layer in unet.named_modules():
        if ".attentions." in name and isinstance(layer, torch.nn.Linear):
            key = "lora_unet_" + name.replace(".", "_")
            shapes = {"down": (rank, layer.in_features), "up": (layer.out_features, rank)}
            for part, shape in shapes.items():
                tensors[f"{key}.lora_{part}.weight"] = (0.01 * torch.randn(shape)).half()
    save_file(tensors, file)


if __name__ == "__main__":
    main()
