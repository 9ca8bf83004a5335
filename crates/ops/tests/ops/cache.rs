use std::sync::Arc;

use inkwash_ops::cache::{Layout, Support, Unpacked, WeightCache, WeightKey};
use inkwash_ops::{
    Encoding, Error, Multiply, Parameter, Parameters, Patch, PatchRows, Patches, Result,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Toy {
    Matrix,
    Table,
    /// As a GPU keeps a quantised matrix.
    Encoded,
}

impl Layout for Toy {
    fn support(&self, stored: Encoding) -> Support {
        match (self, stored) {
            (Self::Table, _) => Support::ReadFromSource,
            (Self::Encoded, Encoding::F8E5M2) => Support::KeepAsStored,
            (_, Encoding::F32 | Encoding::F16) => Support::Keep,
            (_, Encoding::F8E5M2) => Support::Convert(Encoding::F16),
            _ => Support::Refuse,
        }
    }

    fn can_stream(&self) -> bool {
        *self == Self::Encoded
    }

    fn bytes(&self, elements: usize, encoding: Encoding) -> u64 {
        encoding.bytes_for(elements).unwrap() as u64
    }
}

/// The encoding that was asked for, and the values in the bytes that were given.
type Packed = (Encoding, Vec<f32>);

fn pack(weight: &Unpacked<'_, Toy>) -> Result<Packed> {
    let values = weight.read()?;
    Ok((weight.encoding(), values.parameter().encoding().decode(values.parameter().bytes())))
}

/// Each parameter is stored as `[1, 2]`, and `scaled` is then doubled.
fn cache() -> Result<WeightCache<Toy, Packed>> {
    let mut source = Parameters::new();
    let half = Parameter::new(Encoding::F16, &[2], &[0, 0x3c, 0, 0x40])?;
    let fp8 = Parameter::new(Encoding::F8E5M2, &[2], &[0x3c, 0x40])?;
    source.insert_encoded("a", half);
    source.insert_encoded("b", half);
    source.insert_encoded("fp8", fp8);
    source.insert_encoded("scaled", fp8.with_scale(Parameter::new(fp8.encoding(), &[], &[0x40])?)?);
    source.insert_encoded("refused", Parameter::new(Encoding::F8E4M3, &[2], &[0x38, 0x40])?);
    Ok(WeightCache::new(Arc::new(source)))
}

fn keys<const N: usize>(names: [&str; N]) -> [WeightKey<Toy>; N] {
    names.map(|name| WeightKey::new(name, 2, Toy::Matrix))
}

struct AddTen;

impl Patch for AddTen {
    fn prepare<'a>(&'a self, _: Parameter<'a>, _: &'a Multiply<'a>) -> Result<PatchRows<'a>> {
        Ok(Box::new(|_, values| values.iter_mut().for_each(|value| *value += 10.0)))
    }

    fn bytes(&self) -> u64 {
        0
    }
}

fn patches(names: &[&str]) -> Patches {
    let mut patches = Patches::default();
    names.iter().for_each(|name| patches.insert(name, Arc::new(AddTen)));
    patches
}

#[test]
fn a_weight_is_packed_once_and_evicted_after_its_last_handle() -> Result<()> {
    let (mut cache, [a, b]) = (cache()?, keys(["a", "b"]));
    assert_eq!(cache.estimate(&keys(["a", "b", "a"]))?.new_bytes(), 8);
    let first = cache.load(&keys(["a", "b", "a"]), pack)?;
    assert_eq!((cache.bytes(), cache.estimate(&keys(["b", "fp8"]))?.new_bytes()), (8, 4));
    let second = cache.load(&keys(["b"]), |_| panic!("it was packed again"))?;
    drop(first);
    cache.evict_unused();
    assert_eq!((cache.contains(&a), cache.contains(&b), cache.bytes()), (false, true, 4));
    assert_eq!(cache.get(&second[0])?, Some(&(Encoding::F16, vec![1.0, 2.0])));

    let foreign = self::cache()?.load(&[a, b], pack)?;
    assert_eq!(cache.get(&foreign[1]), Err(Error::ForeignValue));
    Ok(())
}

#[test]
fn conversions_are_reported_and_counted_at_their_packed_size() -> Result<()> {
    let mut cache = cache()?;
    let mut keys = keys(["a", "fp8", "scaled", "fp8"]).to_vec();
    keys.push(WeightKey::new("scaled", 2, Toy::Table));
    let conversions = cache.conversions(&keys)?;
    let found = conversions.iter().map(|c| (c.to_string(), c.stored_bytes, c.packed_bytes));
    let wanted = [
        ("`fp8` is converted from F8E5M2 to F16".to_owned(), 2, 4),
        ("`scaled` is converted from scaled F8E5M2 to F32".to_owned(), 3, 8),
    ];
    assert_eq!(Vec::from_iter(found), wanted);
    assert!(conversions.iter().all(|conversion| conversion.widens()));
    assert_eq!(cache.estimate(&keys)?.new_bytes(), 4 + 4 + 8);

    let handles = cache.load(&keys, pack)?;
    assert_eq!(cache.bytes(), 4 + 4 + 8);
    assert_eq!(cache.get(&handles[2])?, Some(&(Encoding::F32, vec![2.0, 4.0])));
    assert_eq!(cache.get(&handles[4])?, None);
    assert_eq!(cache.unpacked(&handles[4])?.stored().to_f32(), [2.0, 4.0]);
    Ok(())
}

#[test]
fn a_refused_encoding_is_named_and_leaves_the_cache_as_it_was() -> Result<()> {
    let (mut cache, keys) = (cache()?, keys(["a", "b", "refused"]));
    let _a = cache.load(&keys[..1], pack)?;
    let errors = [
        cache.estimate(&keys).err(),
        cache.conversions(&keys).err(),
        cache.load(&keys, pack).err(),
    ];
    for error in errors {
        assert!(error.unwrap().to_string().contains("`refused` is stored as F8E4M3"));
    }
    assert_eq!((cache.contains(&keys[0]), cache.contains(&keys[1])), (true, false));
    let resized = cache.load(&[WeightKey::new("a", 3, Toy::Matrix)], pack).unwrap_err();
    assert!(resized.to_string().contains("changed its size"), "{resized}");
    Ok(())
}

#[test]
fn patched_weights_get_the_spare_memory_in_the_order_of_their_use() -> Result<()> {
    let (mut cache, keys) = (cache()?, keys(["b", "a", "scaled"]));
    let (handles, all) = (cache.load(&keys, pack)?, patches(&["a", "b", "scaled"]));
    let mut repacked = |spare| -> Result<Vec<String>> {
        let mut names = Vec::new();
        cache.set_patches(&all.clone().with_spare_memory(spare))?;
        cache.repack(|weight| pack(weight).inspect(|_| names.push(weight.key().name().into())))?;
        Ok(names)
    };
    assert_eq!(repacked(0)?, ["scaled"]);
    assert_eq!(repacked(8)?, ["b", "a"]);
    assert_eq!(repacked(7)?, [""; 0]);

    let merged = (Encoding::F32, vec![11.0, 12.0]);
    assert_eq!([cache.get(&handles[0])?, cache.get(&handles[1])?], [Some(&merged), None]);
    assert_eq!(pack(&cache.unpacked(&handles[1])?)?, merged);
    assert_eq!(cache.get(&handles[2])?, Some(&(Encoding::F32, vec![12.0, 14.0])));
    let estimate = cache.estimate(&keys)?;
    assert_eq!(keys.each_ref().map(|key| estimate.merge_bytes(key)), [0, 8, 0]);
    assert!(!cache.set_patches(&all.with_spare_memory(4))?);
    Ok(())
}

#[test]
fn a_changed_weight_cannot_be_used_until_it_is_written_again() -> Result<()> {
    let mut cache = cache()?;
    let handles = cache.load(&keys(["a", "scaled"]), pack)?;
    assert!(cache.set_patches(&patches(&["scaled"]))?);
    assert_eq!(cache.overwrite(|_, _| Err(Error::Cancelled)), Err(Error::Cancelled));
    assert!(cache.get(&handles[0]).is_ok() && cache.get(&handles[1]).is_err());

    let mut writes = Vec::new();
    cache.overwrite(|weight, old| pack(weight).map(|new| writes.push([old.1.clone(), new.1])))?;
    assert_eq!(writes, [[[2.0, 4.0], [12.0, 14.0]]]);
    cache.get(&handles[1]).map(drop)
}

#[test]
fn a_weight_that_is_kept_as_stored_is_widened_only_by_a_patch() -> Result<()> {
    let (mut cache, keys) = (cache()?, [WeightKey::new("scaled", 2, Toy::Encoded)]);
    assert!(cache.conversions(&keys)?.is_empty());
    let handles = cache.load(&keys, pack)?;
    assert_eq!((cache.bytes(), cache.unpacked(&handles[0])?.encoding()), (3, Encoding::F8E5M2));
    cache.set_patches(&patches(&["scaled"]))?;
    cache.repack(pack)?;
    assert_eq!(cache.get(&handles[0])?, Some(&(Encoding::F32, vec![12.0, 14.0])));
    Ok(())
}

#[test]
fn a_streamed_weight_takes_only_a_slot_with_or_without_a_patch() -> Result<()> {
    let (mut cache, [resident]) = (cache()?, keys(["a"]));
    let keys = [WeightKey::new("scaled", 2, Toy::Encoded), resident];
    cache.set_streamed(&["scaled".into(), "a".into()]);
    let handles = cache.load(&keys, pack)?;
    cache.set_streamed(&[]);
    assert_eq!(keys.each_ref().map(|key| cache.is_streamed(key)), [true, false]);
    for (patches, slot, row) in [(patches(&[]), 3, 4.0), (patches(&["scaled"]), 8, 14.0)] {
        cache.set_patches(&patches)?;
        cache.repack(pack)?;
        assert_eq!((cache.bytes(), cache.get(&handles[0])?), (4, None));
        assert_eq!(cache.estimate(&keys)?.merge_bytes(&keys[0]), slot);
        assert_eq!(cache.unpacked(&handles[0])?.gather(&[1, 1])?, [row; 2]);
    }
    assert!(cache.unpacked(&handles[0])?.gather(&[2]).is_err());
    Ok(())
}
