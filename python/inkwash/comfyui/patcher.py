"""Lets ComfyUI manage the memory of a network that has no PyTorch weights."""

from collections.abc import Callable
from typing import NoReturn

import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher

from .call import Unsupported


def weights_refusal() -> Unsupported:
    remedy = "for a LoRA use the node Load LoRA (inkwash), or else use ComfyUI's own loader"
    return Unsupported("a node that reads or changes its layers", remedy)


class Patcher(ModelPatcher):
    """Frees the network when ComfyUI unloads it, and refuses what would change PyTorch weights."""

    @classmethod
    def of(cls, module: torch.nn.Module, release: Callable[[], None], size: int) -> "Patcher":
        """ComfyUI keeps `size` bytes free for it on its own device."""
        module.release_memory = release
        devices = model_management.get_torch_device(), model_management.unet_offload_device()
        return cls(module, *devices, size=size)

    def load(self, *arguments: object, **keywords: object) -> None:
        super().load(*arguments, **keywords)
        self.model.model_loaded_weight_memory = self.size

    def detach(self, unpatch_all: bool = True) -> torch.nn.Module:
        # Without `unpatch_all`, a clone is taking over, and it shares the weights.
        if unpatch_all:
            self.model.release_memory()
        return super().detach(unpatch_all)

    def add_object_patch(self, name: str, obj: object) -> None:
        if name.startswith("diffusion_model.") or (name == "manual_cast_dtype" and obj):
            raise Unsupported(f"a patch of {name}")
        super().add_object_patch(name, obj)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise weights_refusal()

    add_patches = add_hook_patches = add_weight_wrapper = model_state_dict = _refuse
