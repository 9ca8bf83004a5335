//! Runs several transfers at once, and brings their reports to the calling thread.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::download::Transfer;
use super::failure::Failure;
use super::progress::{Download, Report};
use crate::Error;

/// As many as the Python client fetches at once.
const CONNECTIONS: usize = 8;

enum Message<'a> {
    /// The transfer waits for the reply, which says whether it goes on.
    Progress {
        download: Download<'a>,
        waiting: Option<String>,
        reply: Sender<ControlFlow<()>>,
    },
    Failed(&'a str, Failure),
}

/// The first failure stops them all, and comes with its file.
pub(super) fn run<'a>(
    transfers: &[Transfer<'a>],
    report: Report<'_>,
) -> Result<(), (&'a str, Failure)> {
    let (next, (sender, messages)) = (&AtomicUsize::new(0), mpsc::channel());
    let take = move || transfers.get(next.fetch_add(1, Ordering::Relaxed));
    thread::scope(|scope| {
        for _ in 0..CONNECTIONS.min(transfers.len()) {
            let sender = sender.clone();
            drop(thread::Builder::new().spawn_scoped(scope, move || work(take, &sender)));
        }
        drop(sender);
        let mut result = Ok(());
        for message in messages {
            match message {
                // With no reply, a transfer stops.
                _ if result.is_err() => {}
                Message::Failed(file, failure) => result = Err((file, failure)),
                Message::Progress { download, waiting, reply } => {
                    let flow = report(Download { waiting: waiting.as_deref(), ..download });
                    if flow.is_break() {
                        result = Err((download.file, Error::Cancelled.into()));
                    }
                    _ = reply.send(flow);
                }
            }
        }
        result
    })?;
    // Any are left only if no thread could be started.
    std::iter::from_fn(take)
        .try_for_each(|one| one.run(report).map_err(|failure| (one.file, failure)))
}

fn work<'a: 't, 't>(take: impl Fn() -> Option<&'t Transfer<'a>>, sender: &Sender<Message<'a>>) {
    while let Some(transfer) = take() {
        let report = |Download { done, total, waiting, .. }: Download<'_>| {
            let (reply, replies) = mpsc::channel();
            let download = Download { file: transfer.file, done, total, waiting: None };
            drop(sender.send(Message::Progress {
                download,
                waiting: waiting.map(Into::into),
                reply,
            }));
            replies.recv().unwrap_or(ControlFlow::Break(()))
        };
        if let Err(failure) = transfer.run(&report) {
            return drop(sender.send(Message::Failed(transfer.file, failure)));
        }
    }
}
