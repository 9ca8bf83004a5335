//! Text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

const MOST_BYTES: u64 = 64 << 20;

/// As [`decode`].
pub(crate) fn read(path: &Path) -> Result<String, String> {
    decode(File::open(path).map_err(|cause| format!("{cause}; check the path"))?)
}

/// UTF-8, or UTF-16 after a byte-order mark. Every line break becomes `\n`. An error is the cause
/// and the remedy.
pub(crate) fn decode(file: impl Read) -> Result<String, String> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut bytes = Vec::new();
    let read = decoder.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| format!("{cause}; check the path"))? as u64 > MOST_BYTES {
        return Err(format!("it is over the limit of {} MiB; split it", MOST_BYTES >> 20));
    }
    let unix = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // UTF-16 with no mark is valid UTF-8, with NULs.
    let text = text.split('\0').next().unwrap_or_default();
    if text.len() == bytes.len() {
        return Ok(unix(text));
    }
    let line = 1 + unix(text).matches('\n').count();
    Err(format!("line {line} is not UTF-8; save the file as UTF-8 (in Excel, \"CSV UTF-8\")"))
}
