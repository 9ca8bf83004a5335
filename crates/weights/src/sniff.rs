//! Recognises files of other formats that are often mistaken for a model's, such as an error page.

use crate::Damage;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What `bytes` are, when they failed to parse as what they should be.
pub(crate) fn recognise(bytes: &[u8]) -> Option<Damage> {
    let others: [(&[u8], _); 3] = [
        (b"\x89PNG", "a PNG picture; give a file of tensors"),
        (b"\xff\xd8\xff", "a JPEG picture; give a file of tensors"),
        (
            b"{\"error\"",
            "a server's error message; download the file itself, signing in if need be",
        ),
    ];
    if let Some((_, what)) = others.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Some(Damage::Unsupported(what));
    }
    let start = &bytes[..bytes.len().min(1024)];
    let start = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start);
    let text = String::from_utf8_lossy(start).trim_start().to_ascii_lowercase();
    if text.starts_with("version https://git-lfs") {
        let size = text.lines().find_map(|line| line.strip_prefix("size ")?.trim().parse().ok());
        return Some(Damage::LfsPointer { size });
    }
    let is_page = text.starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| text.contains(tag));
    is_page.then_some(Damage::HtmlPage)
}
