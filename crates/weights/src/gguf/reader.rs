//! Reads a GGUF header's typed values. Nothing is allocated for a length that the file merely claims.

use crate::Damage;

pub(super) const FORMAT: &str = "GGUF file";
/// Qwen3's, with its vocabulary, has 6 MB.
const MAX_HEADER_BYTES: usize = 100_000_000;
const MAX_ARRAY_ITEMS: usize = 2_000_000;

const STRING: u32 = 8;
const ARRAY: u32 = 9;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    file: &'a [u8],
    pub(super) at: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(f64),
    Text(&'a [u8]),
    Array(Array<'a>),
}

/// Items that have been checked, and are still in the file.
#[derive(Clone, Copy)]
pub(super) struct Array<'a> {
    kind: u32,
    count: usize,
    start: Reader<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { file, at: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Damage> {
        let end = self.at.saturating_add(length);
        Damage::limit("bytes of header", end, MAX_HEADER_BYTES)?;
        let cut = || Damage::HeaderCutShort { missing: (end - self.file.len()) as u64 };
        let bytes = self.file.get(self.at..end).ok_or_else(cut)?;
        self.at = end;
        Ok(bytes)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        self.take(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    pub(super) fn word(&mut self) -> Result<u32, Damage> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// One that is too large for this machine is past every limit.
    pub(super) fn size(&mut self) -> Result<usize, Damage> {
        Ok(u64::from_le_bytes(self.bytes()?).try_into().unwrap_or(usize::MAX))
    }

    pub(super) fn text(&mut self) -> Result<&'a [u8], Damage> {
        let length = self.size()?;
        self.take(length)
    }

    pub(super) fn value(&mut self, kind: u32) -> Result<Value<'a>, Damage> {
        Ok(Value::Number(match kind {
            0 | 7 => u8::from_le_bytes(self.bytes()?).into(),
            1 => i8::from_le_bytes(self.bytes()?).into(),
            2 => u16::from_le_bytes(self.bytes()?).into(),
            3 => i16::from_le_bytes(self.bytes()?).into(),
            4 => u32::from_le_bytes(self.bytes()?).into(),
            5 => i32::from_le_bytes(self.bytes()?).into(),
            6 => f32::from_le_bytes(self.bytes()?).into(),
            10 => u64::from_le_bytes(self.bytes()?) as f64,
            11 => i64::from_le_bytes(self.bytes()?) as f64,
            12 => f64::from_le_bytes(self.bytes()?),
            STRING => return self.text().map(Value::Text),
            ARRAY => return self.array().map(Value::Array),
            _ => {
                return Err(Damage::malformed(
                    FORMAT,
                    format!("a value has the unknown type {kind}"),
                ));
            }
        }))
    }

    fn array(&mut self) -> Result<Array<'a>, Damage> {
        let array = Array { kind: self.word()?, count: self.size()?, start: *self };
        if array.kind == ARRAY {
            return Err(Damage::malformed(FORMAT, "it has an array of arrays"));
        }
        Damage::limit("items in an array", array.count, MAX_ARRAY_ITEMS)?;
        (0..array.count).try_for_each(|_| self.value(array.kind).map(drop))?;
        Ok(array)
    }
}

impl<'a> Value<'a> {
    /// An array's items. Any other value has none.
    fn items(self) -> impl Iterator<Item = Self> {
        let array = if let Self::Array(array) = self { Some(array) } else { None };
        array.into_iter().flat_map(|Array { kind, count, mut start }| {
            (0..count).map_while(move |_| start.value(kind).ok())
        })
    }

    pub(super) fn numbers(self) -> impl Iterator<Item = f64> {
        self.items()
            .map_while(|item| if let Self::Number(number) = item { Some(number) } else { None })
    }

    pub(super) fn texts(self) -> impl Iterator<Item = std::borrow::Cow<'a, str>> {
        self.items().map_while(|item| match item {
            Self::Text(text) => Some(String::from_utf8_lossy(text)),
            _ => None,
        })
    }
}
