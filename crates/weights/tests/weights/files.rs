//! Makes small model files, and reads them back.

use std::path::{Path, PathBuf};

use inkwash_ops::ParameterSource;
use inkwash_weights::Tensors;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tempfile::TempDir;

/// Name, type, shape and bytes.
pub(crate) type Stored<'a> = (&'a str, &'a str, &'a [usize], &'a [u8]);

pub(crate) fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

pub(crate) fn safetensors(tensors: &[Stored]) -> Vec<u8> {
    let (mut header, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for (name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend_from_slice(bytes);
    }
    with_header(&header.to_string(), &data)
}

/// A tensor's name, shape and values.
pub(crate) type Floats = (String, Vec<usize>, Vec<f32>);

pub(crate) fn floats(name: &str, shape: &[usize], values: &[f32]) -> Floats {
    assert_eq!(shape.iter().product::<usize>(), values.len(), "{name}");
    (name.into(), shape.into(), values.into())
}

/// A safetensors `file` with one more entry of metadata.
pub(crate) fn with_metadata(file: &[u8], key: &str, text: &str) -> Vec<u8> {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let mut header: serde_json::Value = serde_json::from_slice(header).unwrap();
    header["__metadata__"][key] = text.into();
    with_header(&header.to_string(), data)
}

pub(crate) fn filled(name: &str, shape: &[usize], value: f32) -> Floats {
    floats(name, shape, &vec![value; shape.iter().product()])
}

pub(crate) fn bytes_of(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub(crate) fn float_file(tensors: &[Floats]) -> Vec<u8> {
    let bytes = Vec::from_iter(tensors.iter().map(|(_, _, values)| bytes_of(values)));
    let stored = tensors
        .iter()
        .zip(&bytes)
        .map(|((name, shape, _), bytes)| (name.as_str(), "F32", &shape[..], &bytes[..]));
    safetensors(&Vec::from_iter(stored))
}

/// Opens these bytes as `file.safetensors`, which is deleted as soon as it is mapped.
pub(crate) fn opened<T>(bytes: &[u8], open: impl FnOnce(PathBuf) -> T) -> T {
    open(folder(&[("file.safetensors", bytes)]).path().join("file.safetensors"))
}

pub(crate) fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

/// A file with one f32 tensor of one element.
pub(crate) fn scalar(name: &str, value: f32) -> Vec<u8> {
    safetensors(&[(name, "F32", &[1], &value.to_le_bytes())])
}

pub(crate) fn write(path: &Path, bytes: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

/// A folder of files, whose own name has a space and an accent.
pub(crate) fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::with_prefix("modèle 1 ").unwrap();
    for (name, bytes) in files {
        write(&folder.path().join(name), bytes);
    }
    folder
}

pub(crate) fn values(tensors: &Tensors, name: &str) -> Vec<f32> {
    tensors.parameter(name).unwrap().to_f32()
}

#[track_caller]
pub(crate) fn assert_says<T: std::fmt::Debug>(result: Result<T, impl ToString>, phrases: &[&str]) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    for phrase in phrases {
        assert!(message.contains(phrase), "{phrase:?} is not in: {message}");
    }
}

/// Property tests try the same cases in every run. `PROPTEST_CASES` makes them more.
pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}
