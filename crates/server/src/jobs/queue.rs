//! The jobs that wait, the one that runs, and the latest that have ended.

use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use axum::http::StatusCode;
use inkwash_diffusion::Request;
use tokio::sync::watch;

use super::job::{Job, Order, State, Status};
use crate::http::lock;
use crate::limits::LONGEST_QUEUE;
use crate::problem::{Outcome, Problem};

/// Of those that have ended.
const REMEMBERED: usize = 100;

pub(crate) struct Queue {
    board: Mutex<Board>,
    arrival: Condvar,
    changes: watch::Sender<u64>,
    /// Starts each id, so that none from before a restart means a job of today's.
    run: u64,
}

#[derive(Default)]
struct Board {
    /// Oldest first.
    jobs: Vec<Arc<Job>>,
    issued: u64,
    is_closed: bool,
}

impl Board {
    fn require_room(&self) -> Outcome<()> {
        if self.is_closed {
            return Err(stopping());
        }
        if self.jobs.iter().filter(|job| job.state() == State::Queued).count() < LONGEST_QUEUE {
            return Ok(());
        }
        let problem = format_args!("{LONGEST_QUEUE} jobs are waiting already; send it again later");
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, problem))
    }
}

fn stopping() -> Problem {
    Problem::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "the server is stopping; send it again once it is back",
    )
}

impl Queue {
    pub(crate) fn new() -> Self {
        let (board, arrival, changes) = Default::default();
        Self { board, arrival, changes, run: Request::random_seed() }
    }

    /// Refuses a job before any work goes into its pictures.
    pub(crate) fn require_room(&self) -> Outcome<()> {
        lock(&self.board).require_room()
    }

    pub(crate) fn submit(&self, order: Order) -> Outcome<Arc<Job>> {
        let mut board = lock(&self.board);
        board.require_room()?;
        let ended = board.jobs.iter().filter(|job| job.state().has_ended()).count();
        let forgotten = board.jobs.extract_if(.., |job| job.state().has_ended());
        forgotten.take(ended.saturating_sub(REMEMBERED)).for_each(drop);
        board.issued += 1;
        let id = format!("{:08x}-{}", self.run, board.issued);
        let job = Arc::new(Job::new(id, order, self.changes.clone()));
        board.jobs.push(job.clone());
        job.update(|_| {});
        self.arrival.notify_one();
        Ok(job)
    }

    /// For a client that waits for its job.
    pub(crate) fn ticket(self: &Arc<Self>, order: Order) -> Outcome<Ticket> {
        Ok(Ticket { job: self.submit(order)?, queue: self.clone() })
    }

    /// Waits for a job, and marks it as running. `None` once the queue is closed.
    pub(super) fn take(&self) -> Option<Arc<Job>> {
        let mut board = lock(&self.board);
        while !board.is_closed {
            let Some(job) = board.jobs.iter().find(|job| job.state() == State::Queued) else {
                board = self.arrival.wait(board).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            job.update(|status| {
                if status.state == State::Queued {
                    status.state = State::Running;
                }
            });
            if job.state() == State::Running {
                return Some(job.clone());
            }
        }
        None
    }

    /// Oldest first.
    pub(crate) fn jobs(&self) -> Vec<Arc<Job>> {
        lock(&self.board).jobs.clone()
    }

    pub(crate) fn find(&self, id: &str) -> Outcome<Arc<Job>> {
        let found = lock(&self.board).jobs.iter().find(|job| job.id == id).cloned();
        found.ok_or_else(|| {
            Problem::not_found(format_args!(
                "there is no such job; the latest {REMEMBERED} are kept"
            ))
        })
    }

    /// Counts the changes of all jobs, and the closing.
    pub(crate) fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.board).is_closed
    }

    /// Cancels every job, and takes no more.
    pub(crate) fn close(&self) {
        lock(&self.board).is_closed = true;
        self.jobs().iter().for_each(|job| job.cancel());
        self.changes.send_modify(|count| *count += 1);
        self.arrival.notify_all();
    }
}

/// A job that is cancelled when this is dropped, as a handler's future is when its client has gone.
pub(crate) struct Ticket {
    job: Arc<Job>,
    queue: Arc<Queue>,
}

impl Ticket {
    /// As [`Job::until`]. It is an error if the job has failed, or the server has stopped it.
    pub(crate) async fn reach(&self, wanted: impl Fn(&Status) -> bool) -> Outcome<Status> {
        match self.job.until(wanted).await {
            Status { error: Some(problem), .. } => Err(problem),
            Status { state: State::Cancelled, .. } if self.queue.is_closed() => Err(stopping()),
            status => Ok(status),
        }
    }

    pub(crate) async fn end(&self) -> Outcome<Status> {
        self.reach(|_| false).await
    }
}

impl Status {
    pub(crate) fn unless_cancelled(self) -> Outcome<Self> {
        match self.state {
            State::Cancelled => Err(Problem::new(StatusCode::CONFLICT, "the job was cancelled")),
            _ => Ok(self),
        }
    }
}

impl Deref for Ticket {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.job.cancel();
    }
}
