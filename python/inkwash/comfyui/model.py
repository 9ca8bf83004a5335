"""A denoiser as ComfyUI's MODEL."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from comfy import model_base, model_management, patcher_extension, supported_models

from ..denoiser import Denoiser
from ..errors import Error
from .call import Adapted
from .patcher import Patcher, weights_refusal

# The classes of `supported_models`. Stable Diffusion 1.x and 2.x sample alike.
CONFIGS = {
    "Stable Diffusion 1.x or 2.x": "SD15",
    "SDXL": "SDXL",
    "Z-Image": "ZImage",
    "FLUX.2 klein": "Flux2",
}


@dataclass(frozen=True)
class Network:
    """Stands where ComfyUI's UNet or transformer would."""

    adapted: Adapted
    dtype = torch.float32

    def __call__(
        self,
        x: torch.Tensor,
        timesteps: torch.Tensor,
        context: torch.Tensor | None = None,
        **keywords: object,
    ) -> torch.Tensor:
        options = keywords.setdefault("transformer_options", {})
        kind = patcher_extension.WrappersMP.DIFFUSION_MODEL
        wrappers = patcher_extension.get_all_wrappers(kind, options)
        executor = patcher_extension.WrapperExecutor.new_class_executor(self._run, self, wrappers)
        return executor.execute(x, timesteps, context, **keywords)

    def _run(
        self,
        x: torch.Tensor,
        timesteps: torch.Tensor,
        context: torch.Tensor | None,
        transformer_options: Mapping[str, Any],
        **conditions: object,
    ) -> torch.Tensor:
        given = to_numpy({"x": x, "timesteps": timesteps, "context": context, **conditions})
        inputs = [given.pop(name, None) for name in ("x", "timesteps", "context", "control")]
        poll = model_management.throw_exception_if_processing_interrupted
        output = self.adapted.predict(
            inputs[0], inputs[1], inputs[2], inputs[3], transformer_options, given, poll
        )
        return torch.from_numpy(output).to(x)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{weights_refusal()} (it asked for {name})")


class UnetConfig(dict[str, object]):
    """Every loader of LoRAs asks this for the layers, and would find none without a word."""

    def __missing__(self, key: str) -> NoReturn:
        raise weights_refusal()


def to_numpy(value: Any) -> Any:  # noqa: ANN401
    """`value` with an array for each tensor in it."""
    if isinstance(value, torch.Tensor):
        return value.detach().float().cpu().numpy()
    if isinstance(value, dict):
        return {key: to_numpy(one) for key, one in value.items()}
    return [to_numpy(one) for one in value] if isinstance(value, list | tuple) else value


def wrap(denoiser: Denoiser, size: int) -> Patcher:
    """A MODEL with ComfyUI's own latent format, conditioning and noise levels for the family."""
    if denoiser.family not in CONFIGS:
        raise Error(f"ComfyUI cannot sample {denoiser.family}; choose a model of another family")
    if not hasattr(supported_models, CONFIGS[denoiser.family]):
        raise Error(f"this ComfyUI is older than {denoiser.family}; update it")
    channels = denoiser.widths["latents"]
    layout = {"disable_unet_model_creation": True, "in_channels": channels}
    # FLUX.2's config reads these, to tell inpainting models and to estimate memory.
    layout |= {"out_channels": channels, "hidden_size": 3072}
    config = getattr(supported_models, CONFIGS[denoiser.family])(layout)
    if denoiser.prediction == "v":
        config.model_type = lambda *_: model_base.ModelType.V_PREDICTION
    if denoiser.alphas_cumprod is not None:
        config.sampling_settings["zsnr"] = bool(denoiser.alphas_cumprod[-1] < 1e-6)
    model = config.get_model({})
    # With `num_res_blocks`, ComfyUI goes on to ask for the rest of the layout.
    config.unet_config = UnetConfig(config.unet_config, num_res_blocks=None)
    model.diffusion_model = Network(Adapted(denoiser))
    return Patcher.of(model, denoiser.release_memory, size)


def adapted_of(model: Patcher) -> Adapted:
    network = model.get_model_object("diffusion_model")
    if not isinstance(network, Network):
        raise Error("this node takes a model from an inkwash loader; connect one")
    return network.adapted


def with_adapted(model: Patcher, adapted: Adapted) -> Patcher:
    clone: Patcher = model.clone()
    clone.add_object_patch("diffusion_model", Network(adapted))
    return clone
