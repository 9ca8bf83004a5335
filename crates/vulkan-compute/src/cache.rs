//! The pipeline cache on disk. Drivers may crash on one that is damaged or another driver's, so
//! the file has a checksum, and its key is the driver's format.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use ash::vk;
use inkwash_disk_cache::CacheFile;

use crate::error::failed;
use crate::raw::RawDevice;
use crate::sync::lock;
use crate::{DeviceInfo, Result};

pub(crate) struct PipelineCache {
    pub handle: vk::PipelineCache,
    file: Option<Mutex<CacheFile>>,
    device: Arc<RawDevice>,
}

impl PipelineCache {
    pub(crate) fn open(
        device: Arc<RawDevice>,
        info: &DeviceInfo,
        folder: Option<&Path>,
    ) -> Result<Self> {
        let mut file =
            folder.map(|folder| CacheFile::new(folder.join(&info.cache_name), info.cache_format));
        let data = file.as_mut().and_then(CacheFile::read).unwrap_or_default();
        let create = |data| {
            let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
            // SAFETY: the data is empty, or this driver wrote it.
            unsafe { device.handle.create_pipeline_cache(&info, None) }
        };
        let handle = create(&data[..]).or_else(|_| create(&[])).map_err(failed)?;
        Ok(Self { handle, file: file.map(Mutex::new), device })
    }

    pub(crate) fn save(&self) -> io::Result<()> {
        let Some(mut file) = self.file.as_ref().map(lock) else { return Ok(()) };
        // SAFETY: the cache is alive, and the driver synchronises its use.
        let data = unsafe { self.device.handle.get_pipeline_cache_data(self.handle) };
        file.write(&data.map_err(|status| io::Error::other(failed(status)))?)
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        // SAFETY: nothing can be compiling, since that borrows the cache.
        unsafe { self.device.handle.destroy_pipeline_cache(self.handle, None) };
    }
}
