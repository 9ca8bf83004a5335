//! What the handlers of all three APIs share.

use std::io::Read;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use axum::http::StatusCode;
use encoding_rs_io::DecodeReaderBytesBuilder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;

use crate::problem::{Outcome, Problem};

/// Runs work that reads files or computes on a thread of its own, so that no status call waits for it.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|crash| Err(Problem::internal(crash)))
}

/// A body may be a file that an editor saved, with a byte-order mark or in UTF-16.
pub(crate) fn json<T: DeserializeOwned>(body: &[u8]) -> Outcome<T> {
    let refuse = |cause: &dyn std::error::Error| {
        let problem =
            format_args!("the body is not the JSON object that this route takes: {cause}");
        Problem::new(StatusCode::BAD_REQUEST, problem)
    };
    let mut text = Vec::new();
    let mut decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(body);
    decoder.read_to_end(&mut text).map_err(|cause| refuse(&cause))?;
    serde_json::from_slice(&text).map_err(|cause| refuse(&cause))
}

/// As one part of a URL's path, or of a header.
pub(crate) fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn since_1970(time: SystemTime) -> std::time::Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// What our locks guard is whole between any two statements, so a panic spoils nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
