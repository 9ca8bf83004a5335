//! What `torch.save` writes: a pickle that describes tensors, and the storages that they view.
//!
//! Since PyTorch 1.6 these are members of a zip archive. Before, they followed each other.

mod machine;
mod reader;
mod tensors;
mod zip;

use std::collections::{BTreeMap, HashMap};

use machine::Pickle;
use reader::{Reader, malformed};
use tensors::StorageRanges;

use crate::Damage;
use crate::entry::Entry;

/// The number in the first pickle of the older format.
const MAGIC: &[u8] = b"\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

pub(crate) fn is_pickle(file: &[u8]) -> bool {
    // A safetensors file starts with a length, which may look like anything, and then a brace.
    matches!(file, [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, 0x8a | 0x95 | b'}' | b'c', ..])
        && file.get(8) != Some(&b'{')
}

/// The tensors of a whole file, by name.
pub(crate) fn parse(file: &[u8]) -> Result<BTreeMap<String, Entry>, Damage> {
    let entries = if file.starts_with(zip::LOCAL_HEADER) { archive(file) } else { legacy(file) }?;
    // Any number of tensors can view one storage, and each with strides is copied when it is read.
    let copied = entries.values().filter_map(Entry::copied_bytes).fold(0, usize::saturating_add);
    let limit = file.len().saturating_mul(2).saturating_add(16 << 20);
    Damage::limit("bytes in tensors that are not in row-major order", copied, limit)?;
    Ok(entries)
}

fn archive(file: &[u8]) -> Result<BTreeMap<String, Entry>, Damage> {
    let Some(members) = zip::members(file)? else { return Err(truncated_archive(file)) };
    let member = |name: &[u8]| members.get(name).map(|place| &file[place.clone()]);
    if member(b"byteorder").is_some_and(|order| order != b"little") {
        return Err(Damage::Unsupported("big-endian; save it again on a little-endian machine"));
    }
    let no_pickle = Damage::Unsupported("a zip archive of other files; unpack it first");
    let (pickle, root) = Pickle::read(&mut Reader::at(member(b"data.pkl").ok_or(no_pickle)?, 0))?;
    let places = members.iter().filter_map(|(name, at)| Some((name.strip_prefix(b"data/")?, at)));
    tensors::collect(&pickle, root, &places.map(|(key, at)| (key, at.clone())).collect())
}

/// The pickle comes first, so it can tell about how long the archive was.
fn truncated_archive(file: &[u8]) -> Damage {
    let needed = zip::contents(file, 0).and_then(|mut reader| {
        let sizes = tensors::storage_sizes(&Pickle::read(&mut reader)?.0);
        let sizes = sizes.values().map(|size| size.saturating_add(zip::LEAST_OVERHEAD));
        Ok(sizes.fold(reader.position, u64::saturating_add))
    });
    match needed {
        Err(cut @ Damage::EndsEarly { .. }) => cut,
        needed => Damage::EndsEarly {
            missing: needed.unwrap_or(0).saturating_sub(file.len() as u64).max(1),
        },
    }
}

/// The format before PyTorch 1.6 has five pickles: the magic number, a version, the system, the
/// data and the storages' keys. Each storage follows, after its length.
fn legacy(file: &[u8]) -> Result<BTreeMap<String, Entry>, Damage> {
    let mut reader = Reader::at(file, 0);
    Pickle::read(&mut reader)?;
    if !file[..reader.position as usize].windows(MAGIC.len()).any(|bytes| bytes == MAGIC) {
        return Err(Damage::Unsupported("a pickle that `torch.save` did not write; save it so"));
    }
    (0..2).try_for_each(|_| Pickle::read(&mut reader).map(drop))?;
    let ((pickle, root), (list, keys)) = (Pickle::read(&mut reader)?, Pickle::read(&mut reader)?);
    let sizes: HashMap<_, _> = tensors::storage_sizes(&pickle);
    let size = |&key| list.text(key).and_then(|key| Some((key, *sizes.get(key)?)));
    let storages = list.items(keys).and_then(|keys| keys.iter().map(size).collect());
    let storages: Vec<_> = storages.ok_or_else(|| malformed("it lists an unknown storage"))?;

    let add = |sum: u64, (_, size): &(_, u64)| sum.saturating_add(*size).saturating_add(8);
    let missing = storages.iter().fold(reader.position, add).saturating_sub(file.len() as u64);
    if missing > 0 {
        return Err(Damage::CutShort { missing });
    }
    let place = |(key, size)| reader.take(8).and_then(|_| Ok((key, reader.range(size)?)));
    let places: StorageRanges<'_> = storages.into_iter().map(place).collect::<Result<_, _>>()?;
    tensors::collect(&pickle, root, &places)
}
