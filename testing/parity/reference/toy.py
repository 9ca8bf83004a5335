"""The stand-in for a model that other tools' samplers are run on."""

from dataclasses import dataclass, field
from typing import Any

import torch

Case = dict[str, Any]
SHAPE = (2, 4, 2)


@dataclass
class Toy:
    """What `solve` in the diffusion crate's `sampler/tests/other_tools.rs` predicts."""

    timesteps: list[float] = field(default_factory=list)

    def __call__(self, x: torch.Tensor, timestep: torch.Tensor) -> torch.Tensor:
        self.timesteps.append(timestep.item())
        return 0.8 * x + 0.2 * torch.sin(x + timestep / 100)

    def negative(self, x: torch.Tensor) -> torch.Tensor:
        return 0.9 * x


def picture() -> torch.Tensor:
    return torch.full((1, *SHAPE), 0.5)
