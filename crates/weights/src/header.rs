//! The safetensors header: a little-endian `u64` length, then that much JSON, then the data.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::entry::{Entry, MAX_AXES, MAX_NAME_BYTES, MAX_TENSORS};
use crate::{Damage, sniff};

const LENGTH_BYTES: usize = 8;
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// One tensor's dtype, shape and offsets usually take about 70 bytes.
const MAX_ENTRY_BYTES: usize = 4096;
const FORMAT: &str = "safetensors file";

/// The text that a header holds beside its tensors.
pub(crate) type Metadata = BTreeMap<String, String>;

/// The tensors of a whole file by name, and its metadata.
pub(crate) fn parse(file: &[u8]) -> Result<(BTreeMap<String, Entry>, Metadata), Damage> {
    parse_entries(file).map_err(|damage| sniff::recognise(file).unwrap_or(damage))
}

/// A file's metadata, without the work of reading its tensors' entries.
pub(crate) fn metadata(file: &[u8]) -> Option<Metadata> {
    Some(top_level(split(file).ok()?.0).ok()?.1)
}

fn parse_entries(file: &[u8]) -> Result<(BTreeMap<String, Entry>, Metadata), Damage> {
    let (json, data) = split(file)?;
    let (Pairs(entries), metadata) = top_level(json)?;
    Damage::limit("tensors", entries.len(), MAX_TENSORS)?;
    let mut table = BTreeMap::new();
    for (name, entry) in entries {
        Damage::limit("bytes in a tensor's name", name.len(), MAX_NAME_BYTES)?;
        Damage::limit("bytes of header for one tensor", entry.get().len(), MAX_ENTRY_BYTES)?;
        let broken = |why: &dyn fmt::Display| Damage::malformed(FORMAT, format!("{name:?} {why}"));
        let listed: HeaderEntry = serde_json::from_str(entry.get())
            .map_err(|error| broken(&format_args!("is described wrongly, {error}")))?;
        Damage::limit("axes in a tensor", listed.shape.len(), MAX_AXES)?;
        if listed.data_offsets[0] > listed.data_offsets[1] {
            return Err(broken(&"ends before it starts"));
        }
        if table.contains_key(&name) {
            return Err(broken(&"is listed twice"));
        }
        table.insert(name, listed);
    }

    let needed = table.values().map(|listed| listed.data_offsets[1]).max().unwrap_or(0);
    if needed > data.len() as u64 {
        return Err(Damage::CutShort { missing: needed - data.len() as u64 });
    }
    let data_start = file.len() - data.len();
    let place = |(name, HeaderEntry { dtype, shape, data_offsets: [start, end] })| {
        // Both offsets are at most `data.len()`, so neither the casts nor the sums overflow.
        let bytes = data_start + start as usize..data_start + end as usize;
        (name, Entry::new(dtype, shape, bytes))
    };
    Ok((table.into_iter().map(place).collect(), metadata))
}

/// The header's JSON and the data after it.
fn split(file: &[u8]) -> Result<(&[u8], &[u8]), Damage> {
    let Some((length, rest)) = file.split_first_chunk::<LENGTH_BYTES>() else {
        return Err(Damage::HeaderCutShort { missing: (LENGTH_BYTES - file.len()) as u64 });
    };
    if rest.first().is_some_and(|first| *first != b'{' && !first.is_ascii_whitespace()) {
        return Err(Damage::malformed(FORMAT, "it does not start with a header"));
    }
    let length = u64::from_le_bytes(*length);
    if length > MAX_HEADER_BYTES {
        return Err(Damage::OverLimit { what: "bytes of header", limit: MAX_HEADER_BYTES });
    }
    rest.split_at_checked(length as usize)
        .ok_or_else(|| Damage::HeaderCutShort { missing: length - rest.len() as u64 })
}

#[derive(serde::Deserialize)]
struct HeaderEntry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// The tensors' entries, still as text, and the metadata.
fn top_level(json: &[u8]) -> Result<(Pairs<'_>, Metadata), Damage> {
    let Pairs(mut entries) = serde_json::from_slice(json)
        .map_err(|error| Damage::malformed(FORMAT, format!("in its header, {error}")))?;
    let found = entries.iter().position(|(name, _)| name == "__metadata__");
    // Metadata values should be strings. Any other value is skipped without being parsed.
    let pairs = found.and_then(|at| serde_json::from_str(entries.swap_remove(at).1.get()).ok());
    let pairs = pairs.into_iter().flat_map(|Pairs(pairs)| pairs);
    let text = |(key, value): (_, &RawValue)| Some((key, serde_json::from_str(value.get()).ok()?));
    Ok((Pairs(entries), pairs.filter_map(text).collect()))
}

/// A JSON object's pairs, up to just past the limit on tensors. A map would take any number, and
/// silently keep the last of two equal names.
struct Pairs<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Pairs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Pairs<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(pair) = map.next_entry()? {
            // One may be the metadata, and one more shows that the limit is passed.
            if self.0.len() < MAX_TENSORS + 2 {
                self.0.push(pair);
            }
        }
        Ok(self)
    }
}
