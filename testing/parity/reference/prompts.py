"""Weights, chunks and clip skip, which diffusers lacks, written from docs/prompts.md."""

import argparse
import re

import diffusers
import torch
import transformers

Chunk = list[tuple[int, float]]

SYNTAX = re.compile(r"(\\[][()\\]|:\s*-?[\d.]+\s*\)|[][()]|\bBREAK\b)")
CHUNK = 75


def weighted_texts(prompt: str) -> list[tuple[str, float]]:
    pieces: list[tuple[str, float]] = []
    opened: dict[str, list[int]] = {"(": [], "[": []}

    def close(bracket: str, factor: float) -> None:
        start = opened[bracket].pop()
        pieces[start:] = [(text, weight * factor) for text, weight in pieces[start:]]

    for i, piece in enumerate(SYNTAX.split(prompt)):
        is_syntax = i % 2 == 1
        if is_syntax and piece in opened:
            opened[piece].append(len(pieces))
        elif is_syntax and piece == "]" and opened["["]:
            close("[", 1 / 1.1)
        elif is_syntax and piece[0] in ":)" and opened["("]:
            close("(", float(piece[1:-1] or 1.1))
        elif is_syntax and piece != "BREAK":
            raise SystemExit(f"the reference cannot read {piece} in this prompt")
        else:
            pieces.append((piece, 1.0))
    if any(opened.values()):
        raise SystemExit("the reference cannot read a bracket that stays open")
    return pieces


def chunks_of(
    pipeline: diffusers.DiffusionPipeline, tokenizer: transformers.CLIPTokenizer, prompt: str
) -> list[Chunk]:
    chunks: list[Chunk] = [[]]
    comma = tokenizer.convert_tokens_to_ids(",</w>")
    for text, weight in weighted_texts(prompt):
        if text == "BREAK":
            chunks.append([])
            continue
        spelt_out = pipeline.maybe_convert_prompt(text, tokenizer)
        for token in tokenizer(spelt_out, add_special_tokens=False, verbose=False).input_ids:
            if len(full := chunks[-1]) == CHUNK:
                commas = [i + 1 for i in range(CHUNK - 20, CHUNK) if full[i][0] == comma]
                cut = max(commas, default=CHUNK)
                chunks[-1:] = full[:cut], full[cut:]
            chunks[-1].append((token, weight))
    return chunks


def encode(
    pipeline: diffusers.DiffusionPipeline, prompt: str, length: int, clip_skip: int | None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The hidden states of `length` chunks, and the first chunk's pooled vector."""
    is_xl = "text_encoder_2" in pipeline.components
    states = []
    for suffix in ["", "_2"] if is_xl else [""]:
        tokenizer = pipeline.components[f"tokenizer{suffix}"]
        encoder = pipeline.components[f"text_encoder{suffix}"]
        ids, weights = torch.full((length, 77), tokenizer.pad_token_id), torch.ones(length, 77, 1)
        chunks = chunks_of(pipeline, tokenizer, prompt)
        for i, chunk in enumerate(chunks + [[]] * (length - len(chunks))):
            framed = [(tokenizer.bos_token_id, 1.0), *chunk, (tokenizer.eos_token_id, 1.0)]
            for j, (token, weight) in enumerate(framed):
                ids[i, j], weights[i, j] = token, weight
        output = encoder(ids, output_hidden_states=True)
        if is_xl:
            states.append(output.hidden_states[-(clip_skip or 2)] * weights)
        else:
            plain = encoder.final_layer_norm(output.hidden_states[-(clip_skip or 1)])
            gains = plain.mean((1, 2)) / (plain * weights).mean((1, 2))
            states.append(plain * weights * gains[:, None, None])
    return torch.cat(states, -1).flatten(0, 1)[None], output[0][:1]


def arguments(
    pipeline: diffusers.DiffusionPipeline, flags: argparse.Namespace
) -> dict[str, object]:
    """A plain prompt is left to the pipeline, so that most cases use none of the code above."""
    texts = [flags.prompt, flags.negative_prompt or ""]
    if any("<" in text for text in texts):
        raise SystemExit("the reference reads no tags: use --lora")
    length = max(len(chunks_of(pipeline, pipeline.tokenizer, text)) for text in texts)
    if length == 1 and flags.clip_skip is None and not any(map(SYNTAX.search, texts)):
        return {"prompt": flags.prompt, "negative_prompt": flags.negative_prompt}
    call: dict[str, object] = {}
    for prefix, text in zip(["", "negative_"], texts, strict=True):
        states, pooled = encode(pipeline, text, length, flags.clip_skip)
        is_absent = prefix and flags.negative_prompt is None
        if is_absent and pipeline.config.get("force_zeros_for_empty_prompt"):
            states, pooled = torch.zeros_like(states), torch.zeros_like(pooled)
        call[f"{prefix}prompt_embeds"] = states
        if "text_encoder_2" in pipeline.components:
            call[f"{prefix}pooled_prompt_embeds"] = pooled
    return call
