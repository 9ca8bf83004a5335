use std::ops::Sub;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// What a back end has asked of its device. Each of these costs a GPU microseconds, however
/// little work it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Kernels, calls of a library, fills and copies. A replayed recording counts all that it holds.
    pub launches: u64,
    /// The times that the host waited for the device, other than to time it for an
    /// observer.
    pub waits: u64,
}

impl Activity {
    /// So many of each.
    pub fn new(launches: u64, waits: u64) -> Self {
        Self { launches, waits }
    }
}

/// What happened between two readings.
impl Sub for Activity {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        let launches = self.launches.saturating_sub(earlier.launches);
        Self::new(launches, self.waits.saturating_sub(earlier.waits))
    }
}

/// A back end's running [`Activity`]. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct ActivityCounter(Arc<[AtomicU64; 2]>);

impl ActivityCounter {
    /// Counts so many more.
    pub fn add(&self, launches: usize, waits: usize) {
        self.0[0].fetch_add(launches as u64, Ordering::Relaxed);
        self.0[1].fetch_add(waits as u64, Ordering::Relaxed);
    }

    /// All so far.
    pub fn read(&self) -> Activity {
        Activity::new(self.0[0].load(Ordering::Relaxed), self.0[1].load(Ordering::Relaxed))
    }
}
