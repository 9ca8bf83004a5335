use std::ops::ControlFlow;

pub(super) type ProgressCallback = dyn Fn(Download<'_>) -> ControlFlow<()> + Send + Sync;

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download<'a> {
    /// The file's path inside the model.
    pub file: &'a str,
    /// The bytes that are here, those of an earlier try included.
    pub done: u64,
    /// The file's length.
    pub total: u64,
}
