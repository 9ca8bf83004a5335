//! A unigram tokenizer that is built as T5's is, with a generated vocabulary.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::folder::write_json;
use crate::qwen_tokenizer::WORDS;

const SPECIAL: [&str; 3] = ["<pad>", "</s>", "<unk>"];

/// Writes `tokenizer.json` and `tokenizer_config.json`. Every id is below 256.
pub(crate) fn write(folder: &Path, config: &Value) -> io::Result<()> {
    let letters = ('!'..='~').chain(['▁']).map(String::from);
    let words = WORDS.split(' ').map(|word| format!("▁{word}"));
    let pieces = SPECIAL.map(String::from).into_iter().chain(letters).chain(words);
    // All are as likely, so a text is cut into the fewest.
    let vocabulary = Vec::from_iter(pieces.map(|piece| json!([piece, -1.0])));
    let added = SPECIAL.iter().zip(0..).map(|(content, id)| {
        json!({
            "id": id, "content": content, "special": true,
            "lstrip": false, "rstrip": false, "normalized": false, "single_word": false,
        })
    });
    let tokenizer = json!({
        "version": "1.0", "added_tokens": Vec::from_iter(added), "normalizer": null,
        "model": {"type": "Unigram", "unk_id": 2, "vocab": vocabulary},
    });
    write_json(folder, "tokenizer_config.json", config)?;
    write_json(folder, "tokenizer.json", &tokenizer)
}
