//! A text encoder's own vocabulary, in the form of a `tokenizer.json`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::header::Start;
use super::reader::Value;

/// llama.cpp's types for the tokens that are matched whole, and for those that only fill the table.
const ADDED: [f64; 3] = [2.0, 3.0, 4.0];
const UNUSED: f64 = 5.0;

/// The tables of a byte-pair or a SentencePiece tokenizer, and none of its rules.
pub(crate) fn tokenizer_json(file: &[u8]) -> Option<String> {
    let header = Start::read(file).ok()?;
    let get = |key: &str| header.get(&format!("tokenizer.ggml.{key}"));
    let (texts, kinds) = (get("tokens")?.texts(), get("token_type")?.numbers());
    let tokens =
        Vec::from_iter(texts.zip(kinds).enumerate().filter(|(_, (_, kind))| *kind != UNUSED));
    let added = tokens.iter().filter(|(_, (_, kind))| ADDED.contains(kind));
    let added = Vec::from_iter(added.map(|(id, (text, _))| json!({"id": id, "content": text})));
    let mut tables = json!({"added_tokens": added});
    match get("model")? {
        Value::Text(b"gpt2") => {
            let plain = tokens.iter().filter(|(_, (_, kind))| !ADDED.contains(kind));
            tables["model"]["vocab"] = plain.map(|(id, (text, _))| (text.as_ref(), *id)).collect();
            tables["model"]["merges"] = get("merges")?.texts().collect();
        }
        Value::Text(b"t5") => {
            // A piece's position is its id, so only the unused ones at the end can go.
            let pieces = get("tokens")?.texts().zip(get("scores")?.numbers());
            tables["model"]["vocab"] =
                pieces.take(tokens.last()?.0 + 1).map(|piece| json!(piece)).collect();
            if let Some(map) = get("precompiled_charsmap") {
                let map = Vec::from_iter(map.numbers().map(|byte| byte as i16 as u8));
                tables["normalizer"]["precompiled_charsmap"] = BASE64_STANDARD.encode(map).into();
            }
        }
        _ => return None,
    }
    Some(tables.to_string())
}
