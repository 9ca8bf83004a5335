//! A byte-level BPE tokenizer that is built as Qwen's is, with a generated vocabulary.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use crate::folder::write_json;

/// Each word gets the merges that spell it from the left, with and without a space before it.
pub(crate) const WORDS: &str =
    "user assistant a an the in of and red fox snow storm lighthouse blurry café 東京";

/// The text of each added token, and whether it is special.
const ADDED: [(&str, bool); 9] = [
    ("<|endoftext|>", true),
    ("<|im_start|>", true),
    ("<|im_end|>", true),
    ("<think>", false),
    ("</think>", false),
    ("<|vision_start|>", true),
    ("<|vision_end|>", true),
    ("<|image_pad|>", true),
    ("<|video_pad|>", true),
];

/// How Qwen splits text before it merges bytes.
const SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// Gives what Qwen3's template gives for one message of text.
const CHAT_TEMPLATE: &str = concat!(
    r"{% set content = messages[0].content %}{{ '<|im_start|>' + messages[0].role + '\n' }}",
    r"{{ (content if content is string else content[0].text) + '<|im_end|>\n' }}",
    r"{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}",
    r"{% if enable_thinking is false %}{{ '<think>\n\n</think>\n\n' }}{% endif %}{% endif %}",
);

/// Writes `tokenizer.json` and `tokenizer_config.json`. Every id is below 512.
pub(crate) fn write(folder: &Path) -> io::Result<()> {
    let merges = merges();
    let tokens =
        (0..=255).map(|byte| spell(&[byte])).chain(merges.iter().map(|pair| pair.concat()));
    let vocabulary: Map<_, _> = tokens.enumerate().map(|(id, token)| (token, json!(id))).collect();
    let (mut by_id, mut listed) = (Map::new(), Vec::new());
    for (id, (content, special)) in (vocabulary.len()..).zip(ADDED) {
        let mut token = json!({
            "content": content, "special": special,
            "lstrip": false, "rstrip": false, "normalized": false, "single_word": false,
        });
        by_id.insert(id.to_string(), token.clone());
        token["id"] = json!(id);
        listed.push(token);
    }
    let config = json!({
        "tokenizer_class": "Qwen2Tokenizer", "chat_template": CHAT_TEMPLATE,
        "added_tokens_decoder": by_id, "add_bos_token": false, "add_prefix_space": false,
        "bos_token": null, "unk_token": null, "eos_token": "<|im_end|>", "pad_token": "<|endoftext|>",
        "split_special_tokens": false, "model_max_length": 131072,
    });
    write_json(folder, "tokenizer_config.json", &config)?;
    write_json(folder, "tokenizer.json", &tokenizer(vocabulary, &merges, &listed))
}

/// As [`write`], with the files that make it a processor of pictures too.
pub(crate) fn write_processor(folder: &Path, config: &Value) -> io::Result<()> {
    write_json(folder, "preprocessor_config.json", config)?;
    write_json(folder, "chat_template.json", &json!({"chat_template": CHAT_TEMPLATE}))?;
    write(folder)
}

/// The ids of the last four added tokens, under the keys of a vision-language model's config.
pub(crate) fn vision_ids() -> Value {
    let first = 256 + merges().len() + ADDED.len() - 4;
    json!({
        "vision_start_token_id": first, "vision_end_token_id": first + 1,
        "image_token_id": first + 2, "video_token_id": first + 3,
    })
}

fn tokenizer(vocabulary: Map<String, Value>, merges: &[[String; 2]], added: &[Value]) -> Value {
    let split = json!({
        "type": "Split", "pattern": {"Regex": SPLIT}, "behavior": "Isolated", "invert": false,
    });
    let byte_level = json!({
        "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false,
    });
    json!({
        "version": "1.0", "truncation": null, "padding": null, "added_tokens": added,
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "post_processor": byte_level, "decoder": byte_level,
        "model": {
            "type": "BPE", "vocab": vocabulary, "merges": merges, "dropout": null, "unk_token": null,
            "continuing_subword_prefix": "", "end_of_word_suffix": "",
            "fuse_unk": false, "byte_fallback": false, "ignore_merges": false,
        },
    })
}

fn merges() -> Vec<[String; 2]> {
    let spaced = WORDS.split(' ').map(|word| format!(" {word}"));
    let mut merges = Vec::new();
    for word in spaced.chain(WORDS.split(' ').map(String::from)).map(String::into_bytes) {
        for i in 1..word.len() {
            let pair = [spell(&word[..i]), spell(&word[i..=i])];
            if !merges.contains(&pair) {
                merges.push(pair);
            }
        }
    }
    merges
}

/// GPT-2's alphabet: a printable byte is itself, and the others follow U+00FF in order.
fn spell(bytes: &[u8]) -> String {
    let is_printable = |byte: &u8| matches!(byte, 33..=126 | 161..=172 | 174..);
    let letter = |byte: &u8| match is_printable(byte) {
        true => Some(char::from(*byte)),
        false => ('\u{100}'..).nth((0..*byte).filter(|lower| !is_printable(lower)).count()),
    };
    bytes.iter().filter_map(letter).collect()
}
