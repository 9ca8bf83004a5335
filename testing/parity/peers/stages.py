"""A guided step and a decode, as PyTorch modules that take plain tensors and so can be exported."""

from pathlib import Path

import diffusers
import torch


class Step(torch.nn.Module):
    def __init__(self, folder: Path, variant: str | None = None) -> None:
        super().__init__()
        self.network = diffusers.UNet2DConditionModel.from_pretrained(
            folder, subfolder="unet", variant=variant, torch_dtype=torch.float32
        )

    def shapes(self, latent: int) -> list[tuple[int, ...]]:
        config = self.network.config
        shapes = [(2, config.in_channels, latent, latent), (2, 77, config.cross_attention_dim)]
        if config.addition_embed_type is None:
            return [*shapes, (2,)]
        pooled = config.projection_class_embeddings_input_dim - 6 * config.addition_time_embed_dim
        return [*shapes, (2,), (2, pooled), (2, 6)]

    def forward(
        self, latents: torch.Tensor, context: torch.Tensor, time: torch.Tensor, *sdxl: torch.Tensor
    ) -> torch.Tensor:
        added = {"text_embeds": sdxl[0], "time_ids": sdxl[1]} if sdxl else None
        return self.network(latents, time, context, added_cond_kwargs=added).sample


class Decode(torch.nn.Module):
    def __init__(self, folder: Path, variant: str | None = None) -> None:
        super().__init__()
        self.network = diffusers.AutoencoderKL.from_pretrained(
            folder, subfolder="vae", variant=variant, torch_dtype=torch.float32
        )

    def shapes(self, latent: int) -> list[tuple[int, ...]]:
        return [(1, self.network.config.latent_channels, latent, latent)]

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        return self.network.decode(latents).sample


STAGES: dict[str, type[Step | Decode]] = {"step": Step, "decode": Decode}
