use std::ops::ControlFlow;

pub(super) type ProgressCallback = dyn Fn(Download<'_>) -> ControlFlow<()> + Send + Sync;

/// Hears of a download on the thread that waits for it.
pub(super) type Report<'a> = &'a dyn Fn(Download<'_>) -> ControlFlow<()>;

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Download<'a> {
    /// The file's path inside the model, or the model's id while its files are listed.
    pub file: &'a str,
    /// The bytes that are here, those of an earlier try included.
    pub done: u64,
    /// The file's length, or 0 while that is not known.
    pub total: u64,
    /// Why nothing arrives, for people. The text stays the same throughout one wait.
    pub waiting: Option<&'a str>,
}
