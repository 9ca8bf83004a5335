//! Moving bytes between the host and a buffer.

use ash::vk::MemoryPropertyFlags;
use bytemuck::Pod;

use crate::error::require;
use crate::sync::lock;
use crate::{Buffer, Device, Error, Result};

const STAGING_BYTES: u64 = 32 << 20;

impl Device {
    /// Fills a buffer with `data`, which must be as long, after all submitted work that uses it.
    pub fn write<T: Pod>(&self, buffer: &Buffer, data: &[T]) -> Result<()> {
        let (data, bytes) = (as_bytes(data), buffer.bytes());
        require(data.len() as u64 == bytes, || {
            format!("{} bytes do not fill a buffer of {bytes}; write to a slice of it", data.len())
        })?;
        self.core.check_owns(&buffer.memory.core)?;
        self.core.count(|statistics| statistics.bytes_written += bytes);
        if self.maps(buffer, MemoryPropertyFlags::empty()) {
            return buffer.with_mapped(|mapped| mapped.copy_from_slice(data));
        }
        self.in_stages(buffer, |piece, staging, start| {
            staging.with_mapped(|mapped| mapped.copy_from_slice(&data[start..][..mapped.len()]))?;
            self.copy_now(staging, piece)
        })
    }

    /// What a buffer holds after all submitted work that uses it.
    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let (bytes, size) = (buffer.bytes(), size_of::<T>() as u64);
        require(bytes.is_multiple_of(size), || {
            format!("a buffer of {bytes} bytes does not hold whole values of {size}")
        })?;
        self.core.check_owns(&buffer.memory.core)?;
        self.core.count(|statistics| statistics.bytes_read += bytes);
        let mut values = zeroed::<T>((bytes / size) as usize)?;
        let data = bytemuck::cast_slice_mut::<T, u8>(&mut values);
        // Reading memory that the host does not cache is slower than a copy.
        if self.maps(buffer, MemoryPropertyFlags::HOST_CACHED) {
            buffer.with_mapped(|mapped| data.copy_from_slice(mapped))?;
            return Ok(values);
        }
        self.in_stages(buffer, |piece, staging, start| {
            self.copy_now(piece, staging)?;
            staging.with_mapped(|mapped| data[start..][..mapped.len()].copy_from_slice(mapped))
        })?;
        Ok(values)
    }

    fn maps(&self, buffer: &Buffer, wanted: MemoryPropertyFlags) -> bool {
        !self.core.options.forces_staging && buffer.mapping(wanted).is_some()
    }

    /// Calls `transfer` with each piece of a buffer, as much staging memory, and the piece's offset.
    fn in_stages(
        &self,
        buffer: &Buffer,
        mut transfer: impl FnMut(&Buffer, &Buffer, usize) -> Result<()>,
    ) -> Result<()> {
        let mut kept = lock(&self.staging);
        let size = STAGING_BYTES.min(self.info().limits.buffer_bytes);
        let staging = match &*kept {
            Some(staging) => staging,
            None => kept.insert(self.host_buffer(size)?),
        };
        (0..buffer.bytes()).step_by(size as usize).try_for_each(|start| {
            let piece = buffer.slice(start..buffer.bytes().min(start + size))?;
            transfer(&piece, &staging.slice(0..piece.bytes())?, start as usize)
        })
    }

    fn copy_now(&self, from: &Buffer, to: &Buffer) -> Result<()> {
        let mut recorder = self.recorder();
        recorder.copy(from, to)?;
        recorder.finish()?.run()
    }
}

pub(crate) fn zeroed<T: Pod>(length: usize) -> Result<Vec<T>> {
    let (mut values, bytes) = (Vec::new(), length.saturating_mul(size_of::<T>()) as u64);
    values.try_reserve_exact(length).map_err(|_| Error::OutOfMemory { bytes })?;
    values.resize(length, T::zeroed());
    Ok(values)
}

/// Values of no size have no bytes.
pub(crate) fn as_bytes<T: Pod>(values: &[T]) -> &[u8] {
    bytemuck::try_cast_slice(values).unwrap_or_default()
}
