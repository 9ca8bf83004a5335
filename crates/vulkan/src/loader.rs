//! Loads weights with no wait for each. A weight is uploaded as its file stores it, and decoded on
//! the device: at once, or at each use if it is quantised.

use inkwash_ops::cache::Unpacked;
use inkwash_ops::{Error, Result};

use crate::call::Id;
use crate::compute::{Recorder, Recording};
use crate::encoded::Encoded;
use crate::error::device_error;
use crate::gpu::Gpu;
use crate::layout::Layout;
use crate::program::{Origin, Program};
use crate::storage::{Kind, Storage};
use crate::weights::Weights;

/// The decodes of so many uploaded bytes are submitted together. Those of two batches are alive
/// at a time.
const BATCH_BYTES: u64 = 32 << 20;

/// The most that the uploads of a program's weights hold while they await their decodes.
pub(crate) fn waiting_bytes(weights: &Weights, program: &Program) -> Result<u64> {
    let mut bytes = 0;
    for slot in &program.slots {
        let Origin::Parameter(key) = &slot.origin else { continue };
        let encoded = weights.encoded(key)?;
        bytes += if is_decoded(key.layout(), &encoded) { encoded.bytes() } else { 0 };
    }
    Ok(bytes.min(2 * BATCH_BYTES))
}

fn is_decoded(layout: &Layout, encoded: &Encoded) -> bool {
    !layout.reads(encoded) && !layout.keeps(encoded)
}

pub(crate) struct Loader<'a> {
    gpu: &'a Gpu,
    /// The decodes that are not yet submitted, and the bytes that they read.
    batch: Recorder,
    bytes: u64,
    running: Option<Recording>,
}

impl<'a> Loader<'a> {
    /// The weights that `load` packs are ready when this returns, even if it fails on a later one.
    pub(crate) fn run<T>(gpu: &'a Gpu, load: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut loader = Self { gpu, batch: gpu.device.recorder(), bytes: 0, running: None };
        let (loaded, finished) = (load(&mut loader), loader.finish());
        loaded.and_then(|loaded| finished.map(|()| loaded))
    }

    pub(crate) fn pack(&mut self, weight: &Unpacked<'_, Layout>) -> Result<Storage> {
        let layout = weight.key().layout();
        let encoded = Encoded::new(weight.stored(), weight.patch());
        let uploaded = self.storage(encoded.room())?;
        encoded.upload(weight, &uploaded, &self.gpu.device, 0)?;
        if !is_decoded(layout, &encoded) {
            return Ok(uploaded);
        }
        let target =
            self.storage((layout.kind_for(&encoded), layout.elements(encoded.elements())))?;
        let (mut storages, mut sizes) = (vec![target.clone(), uploaded], Vec::new());
        let calls = layout.decode(&encoded, [Id(0), Id(1)], |words| {
            sizes.push(words);
            Id(1 + sizes.len())
        });
        for words in sizes {
            storages.push(self.storage((Kind::F32, words))?);
        }
        self.gpu.record_all(&mut self.batch, &calls, |Id(id)| &storages[id])?;
        self.bytes += encoded.bytes();
        if self.bytes >= BATCH_BYTES {
            self.submit()?;
        }
        Ok(target)
    }

    /// If the device is full, the uploads that await their decodes make way.
    fn storage(&mut self, (kind, elements): (Kind, usize)) -> Result<Storage> {
        let gpu = self.gpu;
        let new = || Storage::new(&gpu.device, kind, elements);
        match new() {
            Err(Error::OutOfMemory { .. }) => self.finish().and_then(|()| new()),
            outcome => outcome,
        }
    }

    /// Starts the batch, and waits for the one before it.
    fn submit(&mut self) -> Result<()> {
        let batch = std::mem::replace(&mut self.batch, self.gpu.device.recorder());
        self.bytes = 0;
        let mut recording = batch.finish().map_err(device_error)?;
        recording.submit().map_err(device_error)?;
        self.running.replace(recording).map_or(Ok(()), |old| old.wait().map_err(device_error))
    }

    fn finish(&mut self) -> Result<()> {
        if self.bytes > 0 {
            self.submit()?;
        }
        let decoded = self.running.take().map_or(Ok(()), |last| last.wait());
        decoded.and_then(|()| self.gpu.device.finish_writes()).map_err(device_error)
    }
}
