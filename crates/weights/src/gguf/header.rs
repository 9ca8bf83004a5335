//! The header: a version, typed metadata and a list of tensors. The data follows, aligned.

use std::collections::BTreeMap;

use super::reader::{FORMAT, Reader, Value};
use crate::Damage;
use crate::entry::{Entry, MAX_AXES, MAX_NAME_BYTES, MAX_TENSORS};
use crate::header::Metadata;

const DEFAULT_ALIGNMENT: f64 = 32.0;

/// ggml's number for each type that is read, and its name.
const TYPES: [(u32, &str); 20] = [
    (0, "F32"),
    (1, "F16"),
    (2, "Q4_0"),
    (3, "Q4_1"),
    (6, "Q5_0"),
    (7, "Q5_1"),
    (8, "Q8_0"),
    (10, "Q2_K"),
    (11, "Q3_K"),
    (12, "Q4_K"),
    (13, "Q5_K"),
    (14, "Q6_K"),
    (20, "IQ4_NL"),
    (23, "IQ4_XS"),
    (24, "I8"),
    (25, "I16"),
    (26, "I32"),
    (27, "I64"),
    (28, "F64"),
    (30, "BF16"),
];

pub(crate) fn is_gguf(file: &[u8]) -> bool {
    file.starts_with(b"GGUF")
}

/// The start of a header, up to its list of tensors.
pub(super) struct Start<'a> {
    pub(super) values: BTreeMap<&'a [u8], Value<'a>>,
    tensors: usize,
    rest: Reader<'a>,
}

impl<'a> Start<'a> {
    pub(super) fn read(file: &'a [u8]) -> Result<Self, Damage> {
        let mut reader = Reader::new(file);
        let (_, version) = (reader.word()?, reader.word()?);
        if !matches!(version, 2 | 3) {
            let what = "a GGUF file, but not little-endian of version 2 or 3; use such a copy";
            return Err(Damage::Unsupported(what));
        }
        let (tensors, keys) = (reader.size()?, reader.size()?);
        Damage::limit("tensors", tensors, MAX_TENSORS)?;
        Damage::limit("keys of metadata", keys, MAX_TENSORS)?;
        let mut values = BTreeMap::new();
        for _ in 0..keys {
            let (key, kind) = (reader.text()?, reader.word()?);
            values.insert(key, reader.value(kind)?);
        }
        Ok(Self { values, tensors, rest: reader })
    }

    pub(super) fn get(&self, key: &str) -> Option<Value<'a>> {
        self.values.get(key.as_bytes()).copied()
    }
}

/// The tensors of a whole file by name, and the metadata that is no array.
pub(crate) fn parse(file: &[u8]) -> Result<(BTreeMap<String, Entry>, Metadata), Damage> {
    let start = Start::read(file)?;
    let (mut reader, mut entries) = (start.rest, BTreeMap::new());
    for _ in 0..start.tensors {
        let (name, entry) = tensor(&mut reader, &start)?;
        if entries.insert(name.clone(), entry).is_some() {
            return Err(Damage::malformed(FORMAT, format!("{name:?} is listed twice")));
        }
    }
    let alignment = match start.get("general.alignment") {
        Some(Value::Number(alignment)) => alignment,
        _ => DEFAULT_ALIGNMENT,
    };
    let data = reader.at.checked_next_multiple_of(alignment as usize);
    let data = data.ok_or_else(|| Damage::malformed(FORMAT, "its alignment is no size"))?;
    for Entry { bytes, .. } in entries.values_mut() {
        *bytes = data.saturating_add(bytes.start)..data.saturating_add(bytes.end);
    }
    let needed = entries.values().map(|entry| entry.bytes.end).max().unwrap_or(0);
    if needed > file.len() {
        return Err(Damage::CutShort { missing: (needed - file.len()) as u64 });
    }
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let metadata = start.values.iter().filter_map(|(key, value)| match value {
        Value::Number(number) => Some((text(key), number.to_string())),
        Value::Text(value) => Some((text(key), text(value))),
        Value::Array(_) => None,
    });
    Ok((entries, metadata.collect()))
}

/// Its bytes are counted from the start of the data.
fn tensor(reader: &mut Reader<'_>, start: &Start<'_>) -> Result<(String, Entry), Damage> {
    let name = reader.text()?;
    Damage::limit("bytes in a tensor's name", name.len(), MAX_NAME_BYTES)?;
    let (name, axes) = (String::from_utf8_lossy(name).into_owned(), reader.word()? as usize);
    Damage::limit("axes in a tensor", axes, MAX_AXES)?;
    let mut shape = (0..axes).map(|_| reader.size()).collect::<Result<Vec<_>, _>>()?;
    // ggml lists the innermost axis first.
    shape.reverse();
    let (number, offset) = (reader.word()?, reader.size()?);
    let known = TYPES.iter().find(|(known, _)| *known == number);
    let dtype =
        known.map_or_else(|| format!("ggml's number {number}"), |(_, name)| name.to_string());
    let mut entry = Entry::new(dtype, shape, offset..offset);
    let broken = |why| Damage::malformed(FORMAT, format!("{name:?} {why}"));
    // An unknown type has no known size, and is refused only when it is used.
    if known.is_some() {
        let length =
            entry.bytes_for(entry.elements()).ok_or_else(|| broken("is not whole blocks"))?;
        entry.bytes.end = offset.saturating_add(length);
    }
    // ComfyUI-GGUF reshapes a tensor whose rows are not whole blocks.
    if let Some(original) = start.get(&format!("comfy.gguf.orig_shape.{name}")) {
        let elements = entry.elements();
        entry.shape = original.numbers().take(MAX_AXES).map(|length| length as usize).collect();
        if entry.elements() != elements {
            return Err(broken("has an original shape of another size"));
        }
    }
    Ok((name, entry))
}
