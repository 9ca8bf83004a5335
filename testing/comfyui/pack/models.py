"""Files with hashed weights, under the names that the example workflows use.

Their tensors are those of ComfyUI's own networks, and they are about as small as its loaders still
recognise. Their pictures are coloured noise.
"""

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import comfy.ops
import comfy.utils
import numpy as np
import torch
from comfy import supported_models
from comfy.cldm.cldm import ControlNet
from comfy.ldm.modules.diffusionmodules.model import Decoder, Encoder
from comfy.t2i_adapter.adapter import Adapter
from comfy.text_encoders import llama

Tensors = dict[str, torch.Tensor]
Layout = dict[str, Any]

OPERATIONS = comfy.ops.manual_cast
# Its length is prime, so no two rows of a matrix are alike.
POOL = np.random.default_rng(1).uniform(-1, 1, 1_000_003).astype(np.float32)
LCM_GUIDANCE = 6.5

UNET: Layout = {"image_size": 32, "use_spatial_transformer": True, "in_channels": 4}
UNET |= {"legacy": False, "out_channels": 4, "num_res_blocks": [2] * 4, "channel_mult": [1] * 4}
SD: Layout = UNET | {"transformer_depth": [1] * 6 + [0] * 2, "transformer_depth_middle": 1}
SD |= {"transformer_depth_output": [1] * 9 + [0] * 3}
XL: Layout = UNET | {"num_res_blocks": [2] * 3, "channel_mult": [1] * 3}
XL |= {"transformer_depth_output": [0] * 3 + [2] * 3 + [10] * 3, "transformer_depth_middle": 10}
XL |= {"num_classes": "sequential"}
Z_IMAGE: Layout = {"patch_size": 2, "in_channels": 16, "cap_feat_dim": 2560, "n_layers": 1}
Z_IMAGE |= {"n_heads": 30, "n_kv_heads": 30, "axes_dims": [32, 48, 48], "qk_norm": True}
Z_IMAGE |= {"ffn_dim_multiplier": 8 / 3, "z_image_modulation": True, "pad_tokens_multiple": 32}
KLEIN: Layout = {"patch_size": 1, "in_channels": 128, "out_channels": 128, "hidden_size": 256}
KLEIN |= {"context_in_dim": 7680, "vec_in_dim": None, "num_heads": 2, "mlp_ratio": 3.0}
KLEIN |= {"depth": 2, "depth_single_blocks": 2, "axes_dim": [32] * 4, "theta": 2000}
KLEIN |= {"qkv_bias": False, "ops_bias": False, "guidance_embed": False, "txt_ids_dims": [3]}
KLEIN |= {"global_modulation": True, "mlp_silu_act": True}


def narrow_qwen() -> None:
    """ComfyUI takes Qwen3's sizes from a table, and at those the file would have 8 GB."""
    if hasattr(llama, "Qwen3_4BConfig"):
        sizes = {"intermediate_size": 64, "num_attention_heads": 1, "num_key_value_heads": 1}
        llama.Qwen3_4BConfig = functools.partial(llama.Qwen3_4BConfig, **sizes)


def hashed(name: str, shape: tuple[int, ...], gain: float = 1.0) -> torch.Tensor:
    """A matrix keeps its input's variance, a norm's gains are near 1, and a bias is small."""
    values = np.resize(np.roll(POOL, zlib.crc32(name.encode())), shape)
    if len(shape) > 1:
        values *= gain * math.sqrt(3 / math.prod(shape[1:]))
    else:
        values = 0.1 * gain * values + name.endswith(("weight", "scale", "var"))
    return torch.as_tensor(values).half()


def weights(network: torch.nn.Module, prefix: str = "") -> Tensors:
    names = network.state_dict().items()
    return {prefix + name: hashed(prefix + name, tuple(own.shape)) for name, own in names}


def config(family: str, layout: Layout) -> Any:  # noqa: ANN401
    kind = getattr(supported_models, family)
    return kind(kind.unet_config | layout)


def denoiser(family: str, layout: Layout) -> torch.nn.Module:
    return config(family, layout).get_model({}, device="meta").diffusion_model


def text_encoder(family: str, layout: Layout) -> torch.nn.Module:
    return config(family, layout).clip_target({}).clip(device="meta")


def vae(channels: int, prefix: str = "") -> Tensors:
    sizes = {"ch": 128, "ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": []}
    sizes |= {"in_channels": 3, "out_ch": 3, "resolution": 256, "z_channels": channels}
    with torch.device("meta"):
        parts = torch.nn.ModuleDict({"encoder": Encoder(**sizes), "decoder": Decoder(**sizes)})
        if channels != 16:
            parts["quant_conv"] = torch.nn.Conv2d(2 * channels, 2 * channels, 1)
            parts["post_quant_conv"] = torch.nn.Conv2d(channels, channels, 1)
        if channels == 32:
            parts["bn"] = torch.nn.BatchNorm2d(4 * channels, affine=False)
    return weights(parts, prefix)


def checkpoint(family: str, layout: Layout) -> Tensors:
    text = weights(text_encoder(family, layout))
    tensors: Tensors = config(family, layout).process_clip_state_dict_for_saving(text)
    tensors |= weights(denoiser(family, layout), "model.diffusion_model.")
    if family == "SD20":
        # A wide spread of this bias is taken to mean v-prediction.
        tensors["model.diffusion_model.output_blocks.11.1.transformer_blocks.0.norm1.bias"] *= 3
    return tensors | vae(4, "first_stage_model.")


def controlnet() -> Tensors:
    layout = config("SD15", SD).unet_config | {"hint_channels": 3, "operations": OPERATIONS}
    tensors = weights(ControlNet(**layout, device="meta"), "control_model.")
    # Each SiLU of the hint's encoder halves its signal, and the hint has to count.
    return {name: 2 * own if "hint" in name else own for name, own in tensors.items()}


def t2i_adapter() -> Tensors:
    """It has the published widths, so it suits only the model of full size."""
    with torch.device("meta"):
        adapter = Adapter(nums_rb=2, ksize=1, sk=True, use_conv=False, xl=False)
    return weights(adapter)


def lora(networks: dict[str, torch.nn.Module]) -> Tensors:
    """For the attention layers of each network, under its prefix."""
    tensors = {}
    for prefix, network in networks.items():
        for name, weight in network.state_dict().items():
            if weight.ndim == 2 and ("attn" in name or "attention" in name):
                layer = prefix + name.removesuffix(".weight").replace(".", "_")
                shapes = {"lora_down": (4, weight.shape[1]), "lora_up": (weight.shape[0], 4)}
                for role, shape in shapes.items():
                    tensors[f"{layer}.{role}.weight"] = hashed(layer + role, shape)
                tensors[f"{layer}.alpha"] = torch.tensor(1.0)
    return tensors


def sd15_lora() -> Tensors:
    clip = text_encoder("SD15", SD).clip_l.transformer.text_model
    return lora({"lora_unet_": denoiser("SD15", SD), "lora_te_text_model_": clip})


def lcm() -> Tensors:
    """A lone UNet in diffusers' names, as LCM's is published."""
    tensors, layout = weights(denoiser("SD15", SD)), config("SD15", SD).unet_config
    names = comfy.utils.unet_to_diffusers(layout).items()
    renamed = {name: tensors[own] for name, own in names if own in tensors}
    return renamed | {"time_embedding.cond_proj.weight": hashed("cond_proj", (320, 256))}


def lcm_folded() -> Tensors:
    """ComfyUI has no guidance embedding, but at one guidance that is only a bias."""
    tensors = weights(denoiser("SD15", SD))
    angles = (LCM_GUIDANCE - 1) * 1000 * torch.exp(torch.arange(128) * -math.log(10000) / 127)
    added = hashed("cond_proj", (320, 256)).float() @ torch.cat([angles.sin(), angles.cos()])
    bias = tensors["time_embed.0.bias"] + tensors["time_embed.0.weight"].float() @ added
    return tensors | {"time_embed.0.bias": bias}


def qwen() -> Tensors:
    return weights(llama.Qwen3_4B({}, torch.float16, "meta", OPERATIONS))


FILES: dict[str, tuple[str, Callable[[], Tensors]]] = {
    "v1-5-pruned-emaonly-fp16": ("checkpoints", lambda: checkpoint("SD15", SD)),
    "sd15-full": ("checkpoints", lambda: checkpoint("SD15", SD | {"channel_mult": [1, 2, 4, 4]})),
    "sd15-inpainting": ("checkpoints", lambda: checkpoint("SD15", SD | {"in_channels": 9})),
    "v2-1_768-ema-pruned": ("checkpoints", lambda: checkpoint("SD20", SD)),
    "sd_xl_base_1.0": ("checkpoints", lambda: checkpoint("SDXL", XL)),
    "control_v11p_sd15_lineart_fp16": ("controlnet", controlnet),
    "t2i-adapter": ("controlnet", t2i_adapter),
    "sd15_style": ("loras", sd15_lora),
    "klein_style": ("loras", lambda: lora({"lora_unet_": denoiser("Flux2", KLEIN)})),
    "LCM_Dreamshaper_v7_4k": ("diffusion_models", lcm),
    "lcm-folded": ("diffusion_models", lcm_folded),
    "z_image_turbo_bf16": ("diffusion_models", lambda: weights(denoiser("ZImage", Z_IMAGE))),
    "flux-2-klein-4b": ("diffusion_models", lambda: weights(denoiser("Flux2", KLEIN))),
    "qwen_3_4b": ("text_encoders", qwen),
    "ae": ("vae", lambda: vae(16)),
    "flux2-vae": ("vae", lambda: vae(32)),
}
FILES = {f"{name}.safetensors": file for name, file in FILES.items()}
