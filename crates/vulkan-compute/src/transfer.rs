//! Moving bytes between the host and a buffer.

use ash::vk::MemoryPropertyFlags;
use bytemuck::Pod;

use crate::error::require;
use crate::sync::lock;
use crate::{Buffer, Device, Error, Recording, Result};

/// The size of each of the two staging buffers.
const STAGING_BYTES: u64 = 16 << 20;

impl Device {
    /// Fills a buffer with `data`, which must be as long, after all submitted work that uses it.
    pub fn write<T: Pod>(&self, buffer: &Buffer, data: &[T]) -> Result<()> {
        self.write_on(0, buffer, data)
    }

    /// The same, with any copies on this [queue](crate::DeviceInfo::queues), so that they need not
    /// wait behind other work.
    pub fn write_on<T: Pod>(&self, queue: usize, buffer: &Buffer, data: &[T]) -> Result<()> {
        self.recorder_on(queue)?;
        let (data, bytes) = (as_bytes(data), buffer.bytes());
        require(data.len() as u64 == bytes, || {
            format!("{} bytes do not fill a buffer of {bytes}; write to a slice of it", data.len())
        })?;
        self.core.check_owns(&buffer.memory.core)?;
        self.core.count(|statistics| statistics.bytes_written += bytes);
        if self.maps(buffer, MemoryPropertyFlags::empty()) {
            return buffer.with_mapped(|mapped| mapped.copy_from_slice(data));
        }
        // The host fills one staging buffer while the device empties the other.
        let mut last: Option<Recording> = None;
        self.in_stages(buffer, |piece, staging, start| {
            staging.with_mapped(|mapped| mapped.copy_from_slice(&data[start..][..mapped.len()]))?;
            let earlier = last.replace(self.start_copy(queue, staging, piece)?);
            earlier.as_ref().map_or(Ok(()), Recording::wait)
        })?;
        last.as_ref().map_or(Ok(()), Recording::wait)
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
            self.start_copy(0, piece, staging)?.wait()?;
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
            None => kept.insert([self.host_buffer(size)?, self.host_buffer(size)?]),
        };
        let starts = (0..buffer.bytes()).step_by(size as usize);
        starts.zip(staging.iter().cycle()).try_for_each(|(start, staging)| {
            let piece = buffer.slice(start..buffer.bytes().min(start + size))?;
            transfer(&piece, &staging.slice(0..piece.bytes())?, start as usize)
        })
    }

    fn start_copy(&self, queue: usize, from: &Buffer, to: &Buffer) -> Result<Recording> {
        let mut recorder = self.recorder_on(queue)?;
        recorder.copy(from, to)?;
        let mut recording = recorder.finish()?;
        recording.submit().map(|()| recording)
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
