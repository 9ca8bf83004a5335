use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cudarc::driver::{CudaContext, CudaEvent, CudaStream, sys};

use super::Device;
use super::capture::{is_capturing, refuse_in_capture};
use super::loader::failed;
use crate::Result;
use crate::error::require;

/// A queue of work on a device, which runs in order. Clones are the same queue.
///
/// Buffers, kernels and library handles each belong to one stream and only work together on it,
/// so no two pieces of work race.
#[derive(Debug, Clone)]
pub struct Stream {
    pub(super) queue: Arc<CudaStream>,
    /// Whether a graph is being captured from it.
    is_captured: Arc<Mutex<bool>>,
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.queue == other.queue
    }
}

impl Eq for Stream {}

/// One thread's use of a stream, during which no capture begins or ends. Without it, a copy to the
/// host could land in another thread's graph, and be replayed when its target is long gone.
///
/// Nothing may be freed during a turn, because freeing takes one too.
pub(crate) struct Turn<'a> {
    pub raw: sys::CUstream,
    pub(super) is_captured: MutexGuard<'a, bool>,
}

impl Stream {
    /// A new stream in the device's primary context.
    pub fn new(device: &Device) -> Result<Self> {
        let context = CudaContext::new(device.index).map_err(failed("cuDevicePrimaryCtxRetain"))?;
        // SAFETY: it only concerns cudarc's own buffers, which we never make.
        unsafe { context.disable_event_tracking() };
        let queue = context.new_stream().map_err(failed("cuStreamCreate"))?;
        Ok(Self { queue, is_captured: Arc::default() })
    }

    /// Waits for all work so far, and reports a kernel that failed.
    pub fn synchronize(&self) -> Result<()> {
        refuse_in_capture("waiting")?;
        self.wait(self.enter()?)
    }

    /// Ends a turn once its work is done.
    pub(super) fn wait(&self, _turn: Turn<'_>) -> Result<()> {
        self.queue.synchronize().map_err(failed("cuStreamSynchronize"))
    }

    /// The bytes of the device that nobody has allocated.
    pub fn free_memory(&self) -> Result<usize> {
        Ok(self.queue.context().mem_get_info().map_err(failed("cuMemGetInfo"))?.0)
    }

    /// Marks the moment at which the work so far ends.
    pub fn mark(&self) -> Result<Event> {
        refuse_in_capture("timing")?;
        self.record(&self.enter()?)
    }

    pub(super) fn record(&self, _turn: &Turn<'_>) -> Result<Event> {
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        self.queue.record_event(timed).map(Event).map_err(failed("cuEventRecord"))
    }

    /// Makes later work wait until the device has reached `event`. The host does not wait.
    pub(super) fn wait_for(&self, event: &Event) -> Result<()> {
        refuse_in_capture("waiting")?;
        let _turn = self.enter()?;
        self.queue.wait(&event.0).map_err(failed("cuStreamWaitEvent"))
    }

    /// Takes a turn, and makes the context this thread's, which every call needs.
    pub(crate) fn enter(&self) -> Result<Turn<'_>> {
        self.queue.context().bind_to_thread().map_err(failed("cuCtxSetCurrent"))?;
        let turn = self.turn();
        // Only one thread captures at a time.
        let is_ours = !*turn.is_captured || is_capturing();
        require(is_ours, || "another thread is capturing a graph from this stream".into())?;
        Ok(turn)
    }

    pub(super) fn turn(&self) -> Turn<'_> {
        let is_captured = self.is_captured.lock().unwrap_or_else(PoisonError::into_inner);
        Turn { raw: self.queue.cu_stream(), is_captured }
    }
}

/// A moment in a stream.
#[derive(Debug)]
pub struct Event(pub(super) CudaEvent);

impl Event {
    /// Waits until the device has reached it, unless it has already.
    pub(super) fn wait(&self) -> Result<()> {
        refuse_in_capture("waiting")?;
        self.0.context().bind_to_thread().map_err(failed("cuCtxSetCurrent"))?;
        if self.0.is_complete() {
            return Ok(());
        }
        self.0.synchronize().map_err(failed("cuEventSynchronize"))
    }

    /// Waits for both moments, and gives the device's time between them.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        refuse_in_capture("waiting")?;
        let milliseconds = earlier.0.elapsed_ms(&self.0).map_err(failed("cuEventElapsedTime"))?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}
