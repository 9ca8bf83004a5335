//! Finds the tensors among a pickle's objects, and names them by the keys that lead to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::machine::{Id, Object, Pickle, STATE};
use super::reader::malformed;
use crate::Damage;
use crate::entry::{Entry, MAX_AXES, MAX_NAME_BYTES, MAX_TENSORS, element_bytes};

/// Tensors that are nested deeper, or whose names pass the limit, are not weights and are skipped.
const MAX_DEPTH: usize = 32;

/// The tables in which a module keeps its parts, which its tensors' names leave out.
const UNNAMED_LEVELS: [&[u8]; 3] = [b"_parameters", b"_buffers", b"_modules"];

/// Where each storage is in the file, by its key.
pub(super) type StorageRanges<'a> = HashMap<&'a [u8], Range<usize>>;

/// The tensors in `root`'s `state_dict` if it has one, and else in `root`.
pub(super) fn collect(
    pickle: &Pickle<'_>,
    root: Id,
    places: &StorageRanges<'_>,
) -> Result<BTreeMap<String, Entry>, Damage> {
    let is_state = |[key, value]: &&[Id; 2]| {
        pickle.text(*key) == Some(b"state_dict") && !pairs(pickle, *value).is_empty()
    };
    let root = pairs(pickle, root).iter().find(is_state).map_or(root, |[_, state]| *state);
    let mut walk = Walk { pickle, places, seen: HashSet::new(), found: BTreeMap::new() };
    walk.visit(root, "", 0)?;
    Ok(walk.found)
}

/// The bytes in each storage, by its key.
pub(super) fn storage_sizes<'a>(pickle: &Pickle<'a>) -> HashMap<&'a [u8], u64> {
    let storages = (0..pickle.objects.len()).filter_map(|id| storage(pickle, id));
    let size = |Storage { key, dtype, elements }| {
        Some((key, (elements as u64).saturating_mul(element_bytes(dtype)? as u64)))
    };
    storages.filter_map(size).collect()
}

struct Walk<'a> {
    pickle: &'a Pickle<'a>,
    places: &'a StorageRanges<'a>,
    seen: HashSet<Id>,
    found: BTreeMap<String, Entry>,
}

impl Walk<'_> {
    fn visit(&mut self, id: Id, name: &str, depth: usize) -> Result<(), Damage> {
        if let Object::Tensor(arguments) = self.pickle.objects[id] {
            Damage::limit("tensors", self.found.len() + 1, MAX_TENSORS)?;
            let shape = self.pickle.items(arguments).and_then(|a| self.pickle.items(*a.get(2)?));
            Damage::limit("axes in a tensor", shape.map_or(0, <[Id]>::len), MAX_AXES)?;
            let outside = || malformed(format!("{name:?} is not within a storage"));
            self.found.insert(name.into(), self.entry(arguments).ok_or_else(outside)?);
        }
        let pairs = pairs(self.pickle, id);
        if pairs.is_empty() || depth == MAX_DEPTH || !self.seen.insert(id) {
            return Ok(());
        }
        for &[key, value] in pairs {
            match self.pickle.text(key) {
                None if key == STATE => self.visit(value, name, depth + 1)?,
                Some(key) if UNNAMED_LEVELS.contains(&key) => self.visit(value, name, depth + 1)?,
                Some(key) if name.len() + key.len() < MAX_NAME_BYTES => {
                    let dot = if name.is_empty() { "" } else { "." };
                    let name = format!("{name}{dot}{}", String::from_utf8_lossy(key));
                    self.visit(value, &name, depth + 1)?;
                }
                // An optimiser numbers its state.
                _ => {}
            }
        }
        Ok(())
    }

    fn entry(&self, arguments: Id) -> Option<Entry> {
        let pickle = self.pickle;
        let arguments = pickle.items(arguments)?;
        let &[stored, offset, shape, strides, ..] = arguments else { return None };
        let sizes = |id| -> Option<Vec<usize>> {
            let items = pickle.items(id).filter(|items| items.len() <= MAX_AXES)?;
            items.iter().map(|&item| pickle.size(item)).collect()
        };
        let (stored, shape, strides) = (storage(pickle, stored)?, sizes(shape)?, sizes(strides)?);
        let place = self.places.get(stored.key).filter(|_| shape.len() == strides.len())?;
        // Newer types have no storage class, and are named after the other arguments.
        let named = arguments.get(6).and_then(|&id| pickle.global(id));
        let dtype = named.map_or(stored.dtype, dtype);
        let Some(size) = element_bytes(dtype).filter(|_| !shape.contains(&0)) else {
            return Some(Entry::new(dtype.into(), shape, place.start..place.start));
        };
        let mut reaches = shape.iter().zip(&strides);
        let span = reaches.try_fold(1usize, |span, (length, stride)| {
            span.checked_add((length - 1).checked_mul(*stride)?)
        })?;
        let start = place.start.checked_add(pickle.size(offset)?.checked_mul(size)?)?;
        let end = start.checked_add(span.checked_mul(size)?).filter(|&end| end <= place.end)?;
        Some(Entry::new(dtype.into(), shape, start..end).with_strides(strides))
    }
}

fn pairs<'a>(pickle: &'a Pickle<'_>, id: Id) -> &'a [[Id; 2]] {
    if let Object::Table(table) = &pickle.objects[id] { table.as_chunks().0 } else { &[] }
}

struct Storage<'a> {
    key: &'a [u8],
    dtype: &'static str,
    elements: usize,
}

fn storage<'a>(pickle: &Pickle<'a>, id: Id) -> Option<Storage<'a>> {
    let Object::Storage(tuple) = pickle.objects[id] else { return None };
    let &[_, class, key, _device, elements, ..] = pickle.items(tuple)? else { return None };
    let key = pickle.text(key).filter(|key| key.len() < MAX_NAME_BYTES)?;
    Some(Storage { key, dtype: dtype(pickle.global(class)?), elements: pickle.size(elements)? })
}

/// Safetensors' word for a storage class or a type of PyTorch.
fn dtype(name: &[u8]) -> &'static str {
    match name {
        b"DoubleStorage" | b"float64" => "F64",
        b"FloatStorage" | b"float32" => "F32",
        b"HalfStorage" | b"float16" => "F16",
        b"BFloat16Storage" | b"bfloat16" => "BF16",
        b"float8_e4m3fn" => "F8_E4M3",
        b"float8_e5m2" => "F8_E5M2",
        b"LongStorage" => "I64",
        b"IntStorage" | b"QInt32Storage" => "I32",
        b"ShortStorage" => "I16",
        b"CharStorage" | b"QInt8Storage" => "I8",
        b"ByteStorage" | b"UntypedStorage" | b"QUInt8Storage" => "U8",
        b"BoolStorage" => "BOOL",
        b"ComplexFloatStorage" => "C64",
        b"ComplexDoubleStorage" => "C128",
        _ => "unknown",
    }
}
