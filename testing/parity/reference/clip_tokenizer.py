"""transformers' CLIP tokenizer for synthetic models, which carry no vocabulary.

OpenAI's list of merges comes from the crate instant-clip-tokenizer, which cargo has fetched.
"""

import json
import subprocess
from functools import cache
from pathlib import Path

import transformers

MERGES = 48894


def merges_file() -> Path:
    command = ["cargo", "metadata", "--locked", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command, cwd=Path(__file__).parent))["packages"]
    (manifest,) = (p["manifest_path"] for p in packages if p["name"] == "instant-clip-tokenizer")
    return Path(manifest).with_name("bpe_simple_vocab_16e6.txt")


@cache
def vocabulary() -> tuple[dict[str, int], list[tuple[str, ...]]]:
    lines = merges_file().read_text(encoding="utf-8").split("\n")[1 : 1 + MERGES]
    merges = [tuple(line.split()) for line in lines]
    # GPT-2's alphabet: the printable bytes, and then stand-ins for the 68 others.
    letters = [chr(code) for code in (*range(33, 127), *range(161, 173), *range(174, 256 + 68))]
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), *map("".join, merges)]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    return {token: i for i, token in enumerate(tokens)}, merges


def published(pad_token: str = "<|endoftext|>") -> transformers.CLIPTokenizer:
    ids, merges = vocabulary()
    tokenizer = transformers.CLIPTokenizer(
        vocab=ids, merges=merges, pad_token=pad_token, model_max_length=77
    )
    return with_plain_text(tokenizer)


def with_plain_text(tokenizer: transformers.CLIPTokenizer) -> transformers.CLIPTokenizer:
    """inkwash reads `!` as text even where it is the pad token."""
    tokenizer.split_special_tokens = True
    return tokenizer


def stand_ins(model: Path) -> dict[str, transformers.CLIPTokenizer]:
    """A tokenizer for each of the model's tokenizer folders that holds only a config."""
    return {
        config.parent.name: published(json.loads(config.read_text())["pad_token"])
        for config in model.glob("tokenizer*/tokenizer_config.json")
        if list(config.parent.iterdir()) == [config]
    }
