//! Text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

const MOST_BYTES: u64 = 64 << 20;

/// As [`decode`].
pub(crate) fn read(path: &Path) -> Result<String, String> {
    decode(File::open(path).map_err(|cause| format!("{cause}; check the path"))?)
}

/// UTF-8, UTF-16 after a byte-order mark, or a Windows code page. Every line break becomes `\n`. An
/// error is the cause and the remedy.
pub(crate) fn decode(file: impl Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = file.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| format!("{cause}; check the path"))? as u64 > MOST_BYTES {
        return Err(format!("it is over the limit of {} MiB; split it", MOST_BYTES >> 20));
    }
    let (text, _, is_damaged) = encoding(&bytes).decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // UTF-16 with no mark is valid UTF-8, with NULs.
    let Some(at) = text.find(|c| c == '\0' || is_damaged && c == char::REPLACEMENT_CHARACTER)
    else {
        return Ok(unfenced(&text).unwrap_or(text));
    };
    let line = 1 + text[..at].matches('\n').count();
    Err(format!("line {line} is not text; save the file as UTF-8 (in Excel, \"CSV UTF-8\")"))
}

/// Without the Markdown fence that text from a chat or a forum stands in. Lines keep their numbers.
pub(crate) fn unfenced(text: &str) -> Option<String> {
    let (before, rest) = text.split_once("```").filter(|(before, _)| before.trim().is_empty())?;
    let inside = rest.trim_end().strip_suffix("```")?;
    // A word on the fence's own line names the language.
    let code = inside.trim_start_matches(|c: char| c.is_ascii_lowercase());
    Some([before, if code.starts_with('\n') { code } else { inside }].concat())
}

/// Excel's plain "CSV" and older Notepads write the code page of the user's country.
fn encoding(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_code_page_gives_the_same_text() {
        for (encoding, text) in [
            (WINDOWS_1252, "prompt\na café\n"),
            (WINDOWS_1252, "prompt;seed\n“Zürich” at dawn – Dürer’s façade, 20 °C;1\n"),
            (WINDOWS_1251, "prompt\nрыжая лиса в снегу\n"),
            (SHIFT_JIS, "prompt\n雪の中の赤い狐\n"),
            (GBK, "prompt\n雪地里的一只红色狐狸\n"),
        ] {
            assert_eq!(decode(&*encoding.encode(&text.replace('\n', "\r\n")).0).unwrap(), text);
        }
        assert_eq!(decode(&b"\xff\xfea\0\r\0\n\0\xe9\0"[..]).unwrap(), "a\né");
        assert_eq!(decode(&b"```csv\r\na\r\n```\r\n"[..]).unwrap(), "\na\n");
        assert!(decode(&b"\xef\xbb\xbfa\ncaf\xe9"[..]).unwrap_err().contains("line 2"));
    }
}
