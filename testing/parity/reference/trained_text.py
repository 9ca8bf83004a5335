"""What transformers makes of text with two small trained models, for the diffusion crate's tests."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoModel,
    AutoTokenizer,
    PreTrainedTokenizerBase,
    Qwen2Tokenizer,
    T5EncoderModel,
)

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google/flan-t5-small"
LAYERS = (9, 18, 27, 30)
# Every so-manyth value is kept. It is prime, so that the channels differ from token to token.
STRIDE = 193


@cache
def tokenizer(model: str) -> PreTrainedTokenizerBase:
    return AutoTokenizer.from_pretrained(model)


@cache
def qwen_tokenizer() -> Qwen2Tokenizer:
    """Qwen's rules on SmolLM2's tables, with the bytes that those lack."""
    tables = json.loads(Path(hf_hub_download(LANGUAGE_MODEL, "tokenizer.json")).read_bytes())
    vocab = tables["model"]["vocab"]
    for byte in sorted(ByteLevel.alphabet()):
        vocab.setdefault(byte, len(vocab))
    merges = [tuple(merge.split(" ")) for merge in tables["model"]["merges"]]
    qwen = Qwen2Tokenizer(vocab=vocab, merges=merges)
    qwen.add_tokens([AddedToken(t["content"], special=True) for t in tables["added_tokens"]])
    return qwen


def tokens(line: list[Any]) -> list[Any]:
    text = line[0]
    return [text, qwen_tokenizer()(text).input_ids, tokenizer(T5)(text).input_ids]


def hidden_states(line: dict[str, Any], dtype: torch.dtype) -> tuple[list[int], torch.Tensor]:
    """The ids with their padding, and the states as [tokens, layers, width]."""
    model, text = line["model"], line["text"]
    if model != T5:
        chat = [{"role": "user", "content": text}]
        text = tokenizer(model).apply_chat_template(chat, tokenize=False)
    ids = tokenizer(model)(text).input_ids
    mask = torch.tensor([[1] * len(ids) + [0] * line["padding"]])
    ids += [0] * line["padding"]
    if model == T5:
        states = [T5EncoderModel.from_pretrained(model, dtype=dtype)(torch.tensor([ids]))[0]]
    else:
        network = AutoModel.from_pretrained(model, dtype=dtype)
        output = network(torch.tensor([ids]), attention_mask=mask, output_hidden_states=True)
        states = [output.hidden_states[layer] for layer in LAYERS]
    return ids, torch.stack(states, dim=2)[0].detach()
