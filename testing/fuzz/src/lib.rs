//! What the targets share.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

/// Calls `read` with a file of these bytes.
pub fn as_file(bytes: &[u8], read: impl FnOnce(&Path)) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    read(file.path());
}

/// A message has no control codes, and does not repeat a file at length.
pub fn assert_printable(message: impl Display) {
    let message = message.to_string();
    assert!(!message.contains(char::is_control) && message.len() < 1 << 20, "{message:?}");
}

/// The value, or else nothing once the error has passed [`assert_printable`].
pub fn checked<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(assert_printable).ok()
}
