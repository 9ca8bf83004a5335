//! The files of one commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::names::is_digest;
use crate::shards::is_plain_file_name;

/// One commit of a model and its files, in the form of the hub's answer about a revision.
///
/// A name is joined to a path only if we asked for it, or if [`Self::digests`] has checked it.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Listing {
    sha: String,
    #[serde(default)]
    siblings: Vec<Sibling>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Sibling {
    rfilename: String,
    /// Its blob's name, where the commit's tree gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
}

/// A file or a folder on a page of a commit's tree.
#[derive(Deserialize)]
pub(super) struct TreeEntry {
    r#type: String,
    path: String,
    oid: Option<String>,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    oid: Option<String>,
}

/// What the Python client keeps under `trees`.
#[derive(Deserialize)]
struct PythonsTree {
    format_version: u32,
    files: BTreeMap<String, PythonsEntry>,
}

#[derive(Deserialize)]
struct PythonsEntry {
    blob_id: Option<String>,
    lfs_sha256: Option<String>,
}

pub(super) const COMMIT_DIGITS: usize = 40;

impl Listing {
    pub(super) fn parse(json: &[u8]) -> Option<Self> {
        let listing: Self = serde_json::from_slice(json).ok()?;
        is_digest(&listing.sha, COMMIT_DIGITS).then_some(listing)
    }

    pub(super) fn parse_pythons(commit: &str, json: &[u8]) -> Option<Self> {
        let PythonsTree { format_version: 1, files } = serde_json::from_slice(json).ok()? else {
            return None;
        };
        let sibling = |(rfilename, entry): (_, PythonsEntry)| Sibling {
            rfilename,
            digest: entry.lfs_sha256.or(entry.blob_id),
        };
        Some(Self { sha: commit.into(), siblings: files.into_iter().map(sibling).collect() })
    }

    /// With the files of the commit's whole `tree`, since the answer about a revision may be cut short.
    pub(super) fn with_tree(self, tree: Vec<TreeEntry>) -> Self {
        let files = tree.into_iter().filter(|entry| entry.r#type == "file");
        let sibling = |TreeEntry { path, oid, lfs, .. }| Sibling {
            rfilename: path,
            digest: lfs.map_or(oid, |large| large.oid),
        };
        let all = self.siblings.into_iter().chain(files.map(sibling));
        let by_name = BTreeMap::from_iter(all.map(|one| (one.rfilename.clone(), one)));
        Self { siblings: by_name.into_values().collect(), ..self }
    }

    pub(super) fn commit(&self) -> &str {
        &self.sha
    }

    /// The files whose blobs are known, with the names of those. Both are safe as paths.
    pub(super) fn digests(&self) -> impl Iterator<Item = (&str, &str)> {
        let known =
            self.siblings.iter().filter_map(|one| Some((&*one.rfilename, one.digest.as_deref()?)));
        known.filter(|(file, digest)| {
            file.split('/').all(is_plain_file_name) && is_blob_name(digest)
        })
    }

    pub(crate) fn has_file(&self, file: &str) -> bool {
        self.siblings.iter().any(|sibling| sibling.rfilename == file)
    }

    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        self.siblings.iter().any(|sibling| sibling.rfilename.starts_with(&prefix))
    }
}

/// SHA-256 of a large file, or Git's SHA-1 of a small one, in hex.
pub(super) fn is_blob_name(digest: &str) -> bool {
    is_digest(digest, 64) || is_digest(digest, 40)
}
