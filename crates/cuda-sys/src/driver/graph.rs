use std::sync::{Arc, PoisonError};

use cudarc::driver::CudaGraph;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};

use super::Stream;
use super::capture::{CAPTURE, CAPTURING, Capture, refuse_in_capture};
use super::loader::failed;
use crate::{Error, Result};

/// Work that was recorded once, and is replayed by one call. It keeps alive the buffers, kernels
/// and handles that the work uses.
pub struct Graph {
    graph: CudaGraph,
    stream: Stream,
    _used: Vec<Arc<dyn Send + Sync>>,
}

// SAFETY: the driver lets any thread use a graph, one at a time; it is not `Sync`.
unsafe impl Send for Graph {}

impl Graph {
    /// Records what `queue` puts on the stream, and runs none of it. Meanwhile other threads
    /// are refused that stream, and wait if they free anything. `queue` is refused what a graph
    /// cannot hold: allocating, waiting, and copying from or to the host.
    pub fn capture<E: From<Error>>(
        stream: &Stream,
        queue: impl FnOnce() -> Result<(), E>,
    ) -> Result<Self, E> {
        refuse_in_capture("capturing")?;
        let alone = CAPTURING.lock().unwrap_or_else(PoisonError::into_inner);
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        let mut turn = stream.enter()?;
        stream.queue.begin_capture(mode).map_err(failed("cuStreamBeginCapture"))?;
        *turn.is_captured = true;
        drop(turn);
        CAPTURE.set(Some(Capture::default()));
        // The capture must end even if `queue` panics, or the stream would be lost.
        let queued = std::panic::catch_unwind(std::panic::AssertUnwindSafe(queue));
        let mut turn = stream.turn();
        let graph = stream.queue.end_capture(CUgraphInstantiate_flags(0));
        *turn.is_captured = false;
        drop(turn);
        let Capture { used, postponed } = CAPTURE.take().unwrap_or_default();
        postponed.into_iter().for_each(|free| free());
        drop(alone);
        queued.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let graph = graph.map_err(failed("cuStreamEndCapture"))?;
        let graph = graph.ok_or_else(|| Error::Invalid("the capture gave no graph".into()))?;
        Ok(Self { graph, stream: stream.clone(), _used: used })
    }

    /// Queues the recorded work.
    pub fn launch(&self) -> Result<()> {
        refuse_in_capture("replaying")?;
        let _turn = self.stream.enter()?;
        self.graph.launch().map_err(failed("cuGraphLaunch"))
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
