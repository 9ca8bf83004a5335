use serde::{Deserialize, Serialize};

use super::names::is_digest;

/// One commit of a model and its files, in the form of the hub's answer.
///
/// The names are only ever compared with ones that we ask for, and never joined to a path.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Sibling {
    rfilename: String,
}

pub(super) const COMMIT_DIGITS: usize = 40;

impl Listing {
    pub(super) fn parse(json: &[u8]) -> Option<Self> {
        let listing: Self = serde_json::from_slice(json).ok()?;
        is_digest(&listing.sha, COMMIT_DIGITS).then_some(listing)
    }

    pub(super) fn commit(&self) -> &str {
        &self.sha
    }

    pub(crate) fn has_file(&self, file: &str) -> bool {
        self.siblings.iter().any(|sibling| sibling.rfilename == file)
    }

    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        self.siblings.iter().any(|sibling| sibling.rfilename.starts_with(&prefix))
    }
}
