//! A value's memory on the device. One that is too large for a buffer is split into pages.

use bytemuck::Pod;
use inkwash_ops::{DType, Encoding, Error, Result};

use crate::compute::{Buffer, Device, Dispatch};
use crate::error::device_error;

/// Shaders count elements in words, with room for a workgroup to overshoot.
const MAX_ELEMENTS: usize = i32::MAX as usize;
/// Offsets within a page stay far from overflow, and no driver needs more in one piece.
const MAX_PAGE_BYTES: u64 = 1 << 30;
/// The flag in a handle, as in `shaders/tensor.glsl`.
const PAGED: u64 = 4;

/// How elements are stored. The numbers are those of `shaders/tensor.glsl`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    F32,
    F16,
    Bf16,
    I32,
}

impl Kind {
    /// How a type is stored in a graph whose real values are of this kind.
    pub(crate) fn or_index(self, dtype: DType) -> Self {
        if dtype == DType::I32 { Self::I32 } else { self }
    }

    /// The kind of an encoding that every shader can read.
    pub(crate) fn of(encoding: Encoding) -> Option<Self> {
        [Self::F32, Self::F16, Self::Bf16].into_iter().find(|kind| kind.encoding() == encoding)
    }

    /// How real values of this kind are encoded.
    pub(crate) fn encoding(self) -> Encoding {
        match self {
            Self::F16 => Encoding::F16,
            Self::Bf16 => Encoding::Bf16,
            Self::F32 | Self::I32 => Encoding::F32,
        }
    }

    pub(crate) fn bytes(self, elements: usize) -> u64 {
        elements as u64 * if matches!(self, Self::F16 | Self::Bf16) { 2 } else { 4 }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Storage {
    pub kind: Kind,
    pub pages: Vec<Buffer>,
    /// The pages' addresses, if there are several.
    table: Option<Buffer>,
}

/// A power of two. A larger value is split into pages of this size.
pub(crate) fn page_bytes(device: &Device) -> u64 {
    1 << device.info().limits.buffer_bytes.min(MAX_PAGE_BYTES).ilog2()
}

/// The size of each page of a value.
pub(crate) fn page_sizes(device: &Device, kind: Kind, elements: usize) -> Result<Vec<u64>> {
    if elements > MAX_ELEMENTS {
        return Err(Error::Device(format!(
            "a value has {elements} elements, and Vulkan's kernels allow {MAX_ELEMENTS}; \
             use a smaller picture or batch"
        )));
    }
    let (bytes, page) = (kind.bytes(elements), page_bytes(device));
    let starts = (0..bytes).step_by(page as usize);
    Ok(starts.map(|start| (bytes - start).min(page)).collect())
}

impl Storage {
    pub(crate) fn new(device: &Device, kind: Kind, elements: usize) -> Result<Self> {
        let pages = page_sizes(device, kind, elements)?.into_iter().map(|size| device.buffer(size));
        Self::in_pages(device, kind, pages.collect::<Result<_, _>>().map_err(device_error)?)
    }

    /// The pages must have the sizes of [`page_sizes`], and start at multiples of 16.
    pub(crate) fn in_pages(device: &Device, kind: Kind, pages: Vec<Buffer>) -> Result<Self> {
        let table = || {
            let addresses: Vec<_> = pages.iter().filter_map(Buffer::address).collect();
            let table = device.buffer(size_of_val(&addresses[..]) as u64)?;
            device.start_write(0, &table, &addresses).map(|()| table)
        };
        let table = (pages.len() > 1).then(table).transpose().map_err(device_error)?;
        Ok(Self { kind, pages, table })
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.pages.iter().map(Buffer::bytes).sum()
    }

    pub(crate) fn is_paged(&self) -> bool {
        self.table.is_some()
    }

    /// Adds it to a dispatch's arguments, as a `Tensor`, and declares its use.
    pub(crate) fn pass(&self, dispatch: Dispatch, is_written: bool) -> Dispatch {
        let address = self.table.as_ref().unwrap_or(&self.pages[0]).address().unwrap_or_default();
        let flags = self.kind as u64 | if self.is_paged() { PAGED } else { 0 };
        let dispatch =
            self.table.iter().fold(dispatch.constants(&(address | flags)), Dispatch::reads);
        self.pages
            .iter()
            .fold(dispatch, if is_written { Dispatch::writes } else { Dispatch::reads })
    }

    pub(crate) fn write(&self, device: &Device, bytes: &[u8]) -> Result<()> {
        self.write_at(device, 0, 0, bytes)
    }

    /// Starts to write from the byte `start` on. Any copies run on this queue.
    pub(crate) fn write_at(
        &self,
        device: &Device,
        queue: usize,
        start: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let (end, size) = (start + bytes.len() as u64, self.pages[0].bytes());
        if end > self.bytes() {
            return Err(Error::Device(format!("{end} bytes do not fit in {}", self.bytes())));
        }
        for (page, base) in self.pages.iter().zip((0..).step_by(size as usize)) {
            let (from, to) = (start.max(base), end.min(base + size));
            if from < to {
                let part = page.slice(from - base..to - base).map_err(device_error)?;
                let bytes = &bytes[(from - start) as usize..(to - start) as usize];
                device.start_write(queue, &part, bytes).map_err(device_error)?;
            }
        }
        Ok(())
    }

    pub(crate) fn read<T: Pod>(&self, device: &Device) -> Result<Vec<T>> {
        let mut values = device.read(&self.pages[0]).map_err(device_error)?;
        for page in &self.pages[1..] {
            values.extend(device.read::<T>(page).map_err(device_error)?);
        }
        Ok(values)
    }
}
