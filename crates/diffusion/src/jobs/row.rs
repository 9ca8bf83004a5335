//! One job of a file.

use super::Values;

/// One job of a [`JobFile`](super::JobFile).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// As a spreadsheet or an editor counts it, for messages.
    pub number: usize,
    /// Its cells that are not empty.
    pub values: Values,
}
