from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Pairs: TypeAlias = list[tuple[str, str]]
_Poll: TypeAlias = Callable[[], object] | None

__version__: str

class Setting:
    flag: str
    keyword: str
    aliases: list[str]
    help: str
    kind: str
    choices: list[str]
    is_repeatable: bool

def settings() -> list[Setting]: ...

class Input:
    MOST_PIXELS: ClassVar[int]
    def __init__(
        self,
        levels: bytes,
        size: tuple[int, int],
        bits: int,
        name: str,
        dpi: tuple[float, float] | None,
        profile: bytes | None,
        settings: str | None,
    ) -> None: ...

class Output:
    size: tuple[int, int]
    rgb: bytes
    alpha: bytes | None
    settings: str
    profile: bytes | None
    dpi: tuple[float, float] | None

def read_picture(path: str) -> NDArray[np.float32]: ...
def lineart(
    pictures: NDArray[Any], mode: str, tuning: Mapping[str, float | None], engine: _Pairs
) -> tuple[NDArray[np.float32], bool]: ...

class Pipeline:
    def load(self, pairs: _Pairs, listener: object) -> str | None: ...
    def generate(self, pairs: _Pairs, pictures: dict[str, Input], listener: object) -> str: ...
    def close(self) -> None: ...

class Upscaler:
    scale: int
    def __init__(self, name: str, pairs: _Pairs, target: object) -> None: ...
    def upscale(self, source: Input | str, target: object) -> Output: ...

class Batch:
    order: list[tuple[int, int]]
    pictures: int
    lacking: list[tuple[int, str]]
    device: str
    def __init__(self, path: str, pairs: _Pairs, listener: object) -> None: ...
    def row(self, index: int) -> Row: ...

class Row:
    paths: list[Path]
    unfinished: list[int]
    inputs: list[str]
    warnings: list[str]
    grid: Path | None
    def task(self, first: int, count: int) -> tuple[str, _Pairs]: ...
    def save(self, index: int, file: bytes) -> Path: ...
    def save_control_map(self, controlnet: int, file: bytes) -> Path: ...
    def save_grid(self, lossless: dict[int, bytes]) -> Path: ...

@type_check_only
class Made(TypedDict):
    pictures: list[bytes]
    lossless: list[bytes]
    control_maps: dict[int, bytes]
    notes: list[str]

class Worker:
    def make(self, request: str, pairs: _Pairs, files: dict[str, bytes]) -> Made: ...

class Denoiser:
    def __init__(self, model: str, batch: int, pairs: _Pairs, target: object) -> None: ...
    def set_loras(self, loras: list[tuple[str, float]], target: object) -> int: ...
    def family(self) -> str: ...
    def input_width(self, name: str) -> int | None: ...
    def alphas_cumprod(self) -> list[float] | None: ...
    def prediction(self) -> str | None: ...
    def predict(
        self, arrays: Mapping[str, ArrayLike], poll: _Poll, target: object
    ) -> NDArray[np.float32]: ...

class Vae:
    def __init__(self, model: str, pairs: _Pairs, target: object) -> None: ...
    def channels(self) -> int: ...
    def scale_factor(self) -> int: ...
    def decode(self, latents: ArrayLike, poll: _Poll, target: object) -> NDArray[np.float32]: ...
    def encode(self, pictures: ArrayLike, poll: _Poll, target: object) -> NDArray[np.float32]: ...
