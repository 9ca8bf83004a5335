//! A crate's modules as plain data, without their test code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A path as it is written, in segments. A macro's name ends in `!`.
pub(super) type Written = Vec<String>;

/// Each module under its path from the crate's root, which has the empty path.
pub(super) type Tree = BTreeMap<Vec<String>, Module>;

#[derive(Default)]
pub(super) struct Module {
    /// An inline module shares its parent's.
    pub(super) file: PathBuf,
    pub(super) items: BTreeSet<String>,
    /// Whether it calls a macro that may define more items.
    pub(super) has_generated_items: bool,
    /// What each `use` brings in, under its local name.
    pub(super) imports: Vec<(String, Written)>,
    pub(super) globs: Vec<Written>,
    /// The paths in its code and in its private imports.
    pub(super) mentions: BTreeSet<Written>,
    pub(super) identifiers: BTreeSet<String>,
    /// The names of a trait and of a type, for each `impl` of a trait.
    pub(super) implements: Vec<(String, String)>,
}

/// One module's use of an item that is defined in another file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Use<'a> {
    pub(super) user: Place<'a>,
    pub(super) home: Place<'a>,
    pub(super) item: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place<'a> {
    pub(super) module: &'a [String],
    pub(super) file: &'a Path,
}
