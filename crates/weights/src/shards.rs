//! The index of a checkpoint that is split over several files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::entry::MAX_TENSORS;
use crate::{Config, Damage, Result};

pub(crate) const INDEX_FORMAT: &str = "shard index";
const MAX_SHARDS: usize = 1_000;

pub(crate) struct ShardIndex {
    /// For each tensor, the file that holds it.
    pub(crate) weight_map: BTreeMap<String, String>,
}

#[derive(serde::Deserialize)]
struct AnyConfig {
    weight_map: Option<BTreeMap<String, String>>,
}

impl ShardIndex {
    pub(crate) fn is_index(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    }

    /// Reads an index whose shards all lie beside it.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::checked(Config::read(path)?.parse()?).map_err(|damage| damage.at(path))
    }

    fn checked(config: AnyConfig) -> Result<Self, Damage> {
        let other = Damage::Unsupported("a config, and holds no weights; give the model's folder");
        let index = Self { weight_map: config.weight_map.ok_or(other)? };
        let shards = index.shards();
        Damage::limit("tensors", index.weight_map.len(), MAX_TENSORS)?;
        Damage::limit("shards", shards.len(), MAX_SHARDS)?;
        if let Some(shard) = shards.iter().find(|shard| !is_plain_file_name(shard)) {
            let reason = format!("it names a shard that is not a file beside it, `{shard}`");
            return Err(Damage::malformed(INDEX_FORMAT, reason));
        }
        Ok(index)
    }

    pub(crate) fn shards(&self) -> BTreeSet<&str> {
        self.weight_map.values().map(String::as_str).collect()
    }
}

/// Whether joining `name` to a folder names a file directly in it, on every system, and whether
/// that path is fit to print.
pub(crate) fn is_plain_file_name(name: &str) -> bool {
    let is_code =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Windows drops dots and spaces from a name's end, and has its devices in every folder.
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = ["COM", "LPT"]
        .iter()
        .filter_map(|port| stem.strip_prefix(port))
        .any(|number| number.chars().count() == 1 && number.starts_with(char::is_numeric));
    let is_device = ["CON", "CONIN$", "CONOUT$", "PRN", "AUX", "NUL"].contains(&stem.as_str());
    let leads_elsewhere = name.ends_with(['.', ' ']) || name.contains(['/', '\\', ':']);
    (1..=255).contains(&name.len())
        && !(leads_elsewhere || is_port || is_device || name.contains(is_code))
}
