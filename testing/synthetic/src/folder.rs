//! The JSON files of a checkpoint's folder.

use std::path::Path;
use std::{fs, io};

use serde_json::Value;

pub(crate) fn write_json(folder: &Path, name: &str, value: &Value) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), format!("{value:#}\n"))
}

pub(crate) fn merge(config: &mut Value, changes: Value) {
    for (key, value) in changes.as_object().into_iter().flatten() {
        config[key] = value.clone();
    }
}
