//! As much of the zip format as `torch.save` writes: members that are stored as they are.

use std::collections::HashMap;
use std::ops::Range;

use super::reader::{Reader, malformed};
use crate::Damage;
use crate::entry::MAX_TENSORS;

pub(super) const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const ZIP64_END_LOCATOR: &[u8] = b"PK\x06\x07";

/// The fixed parts of a member's two headers.
pub(super) const LEAST_OVERHEAD: u64 = 30 + 46;

/// What a 32-bit field holds when its value is in the 64-bit extension.
const SEE_EXTENSION: u64 = 0xffff_ffff;

/// The place of each member, by its path below the archive's one top folder.
pub(super) type Members<'a> = HashMap<&'a [u8], Range<usize>>;

/// `None` if the central directory at the archive's end is missing.
pub(super) fn members(file: &[u8]) -> Result<Option<Members<'_>>, Damage> {
    // The end record is followed by a comment of at most 65,535 bytes.
    let mut starts = (0..file.len().saturating_sub(21)).rev().take(1 << 16);
    let Some(end) = starts.find(|&start| file[start..].starts_with(END)) else { return Ok(None) };
    let list = |count, start| {
        if count > 2 * MAX_TENSORS as u64 {
            return Err(Damage::OverLimit { what: "members", limit: 2 * MAX_TENSORS as u64 });
        }
        let mut reader = Reader::at(file, start);
        (0..count).map(|_| directory_entry(file, &mut reader)).collect()
    };
    let field =
        |start: u64, offset, size| Reader::at(file, start.saturating_add(offset)).number(size);
    let members =
        match end.checked_sub(20).filter(|&at| file[at..].starts_with(ZIP64_END_LOCATOR)) {
            Some(locator) => field(locator as u64, 8, 8)
                .and_then(|end| list(field(end, 32, 8)?, field(end, 48, 8)?)),
            None => list(field(end as u64, 10, 2)?, field(end as u64, 16, 4)?),
        };
    members.map(Some).map_err(|damage| match damage {
        Damage::EndsEarly { .. } => malformed("its list of members points outside it"),
        other => other,
    })
}

fn directory_entry<'a>(
    file: &[u8],
    reader: &mut Reader<'a>,
) -> Result<(&'a [u8], Range<usize>), Damage> {
    let fixed = reader.take(46)?;
    if !fixed.starts_with(DIRECTORY_ENTRY) {
        return Err(malformed("its list of members is damaged"));
    }
    let field = |offset, size| Reader::at(fixed, offset).number(size);
    let (path, extra) = (reader.take(field(28, 2)?)?, reader.take(field(30, 2)?)?);
    reader.take(field(32, 2)?)?;
    // The full size, the stored size and the header's offset, in the extension's order.
    let mut numbers = [field(24, 4)?, field(20, 4)?, field(42, 4)?];
    let mut extensions = Reader::at(extra, 0);
    while let (Ok(id), Ok(body)) = (extensions.number(2), extensions.counted(2)) {
        let mut wide = Reader::at(body, 0);
        for number in numbers.iter_mut().filter(|number| id == 1 && **number == SEE_EXTENSION) {
            *number = wide.number(8)?;
        }
    }
    let name = path.iter().position(|&byte| byte == b'/').map_or(path, |slash| &path[slash + 1..]);
    // TorchScript compresses its source code, which we never read.
    if field(10, 2)? != 0 && (name == b"data.pkl" || name.starts_with(b"data/")) {
        return Err(Damage::Unsupported(
            "a compressed archive; unpack it, or save it with PyTorch",
        ));
    }
    Ok((name, contents(file, numbers[2])?.range(numbers[1])?))
}

/// A reader at the contents of the member whose header is at `offset`.
pub(super) fn contents(file: &[u8], offset: u64) -> Result<Reader<'_>, Damage> {
    let mut reader = Reader::at(file, offset);
    if !reader.take(26)?.starts_with(LOCAL_HEADER) {
        return Err(malformed("a member is not where it is listed"));
    }
    let name_and_extra = reader.number(2)? + reader.number(2)?;
    reader.take(name_and_extra)?;
    Ok(reader)
}
