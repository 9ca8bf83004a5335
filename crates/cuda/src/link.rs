//! Copies values between the host and the device, and counts launches and waits.

use inkwash_cuda_sys::{Buffer, Element, HostBuffer, Stream};
use inkwash_ops::{ActivityCounter, Tensor, TensorType};

use crate::error::Result;
use crate::values;

/// A slot holds the latents of a picture of 1024×1024 in any model. Beside the work on a larger
/// value, one more wait is nothing.
const SLOT_BYTES: usize = 4 << 20;
/// Enough for a step's inputs and its output.
const MOST_SLOTS: usize = 8;

pub(crate) struct Link {
    stream: Stream,
    /// Pinned memory, from which a copy can be queued.
    slots: Vec<HostBuffer>,
    /// So many of them have been used since the last wait.
    busy: usize,
    pub activity: ActivityCounter,
}

impl Link {
    pub(crate) fn new(stream: &Stream) -> Self {
        Self { stream: stream.clone(), slots: Vec::new(), busy: 0, activity: Default::default() }
    }

    /// `None` if the value is too large, or if no more memory can be pinned.
    fn slot(&mut self, bytes: usize) -> Option<&mut HostBuffer> {
        if bytes > SLOT_BYTES || self.busy == MOST_SLOTS {
            return None;
        }
        if self.busy == self.slots.len() {
            self.slots.push(HostBuffer::new(&self.stream, SLOT_BYTES).ok()?);
        }
        self.busy += 1;
        self.slots.get_mut(self.busy - 1)
    }

    fn has_waited(&mut self) {
        self.busy = 0;
        self.activity.add(0, 1);
    }

    pub(crate) fn wait(&mut self) -> Result<()> {
        self.stream.synchronize()?;
        self.has_waited();
        Ok(())
    }

    /// It waits only if it gets no slot.
    pub(crate) fn upload(&mut self, tensor: &Tensor, target: &Buffer) -> Result<()> {
        self.activity.add(1, 0);
        let Some(slot) = self.slot(target.bytes()) else {
            target.write(&values::encode(tensor, Element::F32))?;
            self.has_waited();
            return Ok(());
        };
        let words = slot.contents()?.as_chunks_mut().0.iter_mut();
        match tensor.as_i32() {
            Ok(indices) => words.zip(indices).for_each(|(word, x)| *word = x.to_le_bytes()),
            Err(_) => words.zip(tensor.as_f32()?).for_each(|(word, x)| *word = x.to_le_bytes()),
        }
        Ok(slot.copy_to(0, target)?)
    }

    /// It waits once, for all that was queued.
    pub(crate) fn download(&mut self, source: &Buffer, ty: &TensorType) -> Result<Tensor> {
        self.activity.add(1, 0);
        let tensor = match self.slot(source.bytes()) {
            Some(slot) => {
                slot.copy_from(0, source)?;
                values::decode(&slot.contents()?[..source.bytes()], ty, Element::F32)
            }
            None => values::decode(&source.read()?, ty, Element::F32),
        };
        self.has_waited();
        tensor
    }
}
