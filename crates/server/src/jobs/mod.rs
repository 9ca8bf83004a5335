//! Jobs, their queue, and the one thread that runs them. Handlers only queue jobs and read their state.

mod job;
mod queue;
mod reporter;
mod worker;

pub(crate) use job::{Order, State, Status, Work};
pub(crate) use queue::{Queue, Ticket};
pub(crate) use worker::Worker;
