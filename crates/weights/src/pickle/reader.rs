//! A bounds-checked cursor over a PyTorch file.

use std::ops::Range;

use crate::Damage;

pub(super) fn malformed(reason: impl ToString) -> Damage {
    Damage::malformed("PyTorch file", reason)
}

/// Reads forwards, and never past the end.
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    pub(super) position: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn at(bytes: &'a [u8], position: u64) -> Self {
        Self { bytes, position }
    }

    pub(super) fn range(&mut self, length: u64) -> Result<Range<usize>, Damage> {
        let (start, end) = (self.position, self.position.saturating_add(length));
        if end > self.bytes.len() as u64 {
            return Err(Damage::EndsEarly { missing: end - self.bytes.len() as u64 });
        }
        self.position = end;
        Ok(start as usize..end as usize)
    }

    pub(super) fn take(&mut self, length: u64) -> Result<&'a [u8], Damage> {
        self.range(length).map(|range| &self.bytes[range])
    }

    /// An unsigned little-endian number of at most eight bytes.
    pub(super) fn number(&mut self, size: u64) -> Result<u64, Damage> {
        Ok(self.take(size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The bytes after a length of `size` bytes.
    pub(super) fn counted(&mut self, size: u64) -> Result<&'a [u8], Damage> {
        self.number(size).and_then(|length| self.take(length))
    }

    pub(super) fn line(&mut self) -> Result<&'a [u8], Damage> {
        let rest = self.bytes.get(self.position as usize..).unwrap_or_default();
        let length = rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        self.take(length as u64 + 1).map(|line| &line[..length])
    }
}
