//! Takes safetensors files apart, and writes new ones from their tensors.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};

/// The name, the header's entry and the bytes.
pub(crate) type Stored = (String, Value, Vec<u8>);

pub(crate) fn read(path: &Path) -> Vec<Stored> {
    let file = fs::read(path).unwrap();
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header: Map<String, Value> = serde_json::from_slice(header).unwrap();
    let stored = |(name, entry): (String, Value)| {
        let [start, end] = [0, 1].map(|i| entry["data_offsets"][i].as_u64());
        let bytes = data[start? as usize..end? as usize].to_vec();
        Some((name, entry, bytes))
    };
    header.into_iter().filter_map(stored).collect()
}

pub(crate) fn write(path: &Path, tensors: impl IntoIterator<Item = Stored>, metadata: Value) {
    let (mut header, mut data) = (json!({"__metadata__": metadata}), Vec::new());
    for (name, mut entry, bytes) in tensors {
        entry["data_offsets"] = json!([data.len(), data.len() + bytes.len()]);
        header[name] = entry;
        data.extend(bytes);
    }
    let header = header.to_string().into_bytes();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, [&(header.len() as u64).to_le_bytes(), &header[..], &data].concat()).unwrap();
}
