use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use inkwash_linalg::Threads;
use inkwash_ops::{Error, Result};

/// How long a thread that has run out of work waits for the others before it may sleep. The next
/// launch follows at once, and waking a thread takes longer than many launches do.
const SPIN_TIME: Duration = Duration::from_millis(2);

/// Starting several thousand threads takes minutes.
pub(crate) const MOST_THREADS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The calling thread and its helpers.
pub(crate) struct Pool(Option<rayon::ThreadPool>);

impl Pool {
    pub(crate) fn new(threads: NonZeroUsize) -> Result<Self> {
        if threads > MOST_THREADS {
            let problem = format!("{threads} threads are too many; use {MOST_THREADS} or fewer");
            return Err(Error::Device(problem));
        }
        let helpers = threads.get() - 1;
        let builder =
            rayon::ThreadPoolBuilder::new().thread_name(|index| format!("inkwash-{index}"));
        let pool = (helpers > 0).then(|| builder.num_threads(helpers).build()).transpose();
        let refused = |error| {
            Error::Device(format!("{threads} threads could not be started ({error}); use fewer"))
        };
        pool.map(Self).map_err(refused)
    }
}

impl Threads for Pool {
    fn count(&self) -> usize {
        1 + self.0.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    fn run(&self, job: &(dyn Fn() + Sync)) {
        let Some(pool) = &self.0 else { return job() };
        let working = AtomicUsize::new(self.count());
        let work_and_wait = || {
            job();
            working.fetch_sub(1, Relaxed);
            let finished = Instant::now();
            while working.load(Relaxed) > 0 && finished.elapsed() < SPIN_TIME {
                std::thread::yield_now();
            }
        };
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| work_and_wait());
            work_and_wait();
        });
    }
}
