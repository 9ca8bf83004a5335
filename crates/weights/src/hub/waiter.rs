//! Waits for the hub and tries again, while its caller can hear why and cancel.
//!
//! A socket cannot be interrupted, so each request runs on a thread that holds nothing else, and
//! that is left behind when nobody waits for it any more.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::client::Client;
use super::failure::Failure;
use super::progress::{Download, Report};
use crate::{Error, HubError};

/// Between two reports during a wait.
const TICK: Duration = Duration::from_millis(200);
/// A shorter silence is not worth a word.
const NOTABLE_SILENCE: Duration = Duration::from_secs(3);
/// Pauses double from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(8)];
/// The hub's limits run out after five minutes.
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(600);
const MOST_ASKED_PAUSES: u32 = 10;
/// The patience with a hub that has never answered. The name may be a mistyped path, on a machine
/// with no network.
const FIRST_PATIENCE: Duration = Duration::from_secs(6);
/// What a request's thread may be ahead of its reader.
const QUEUE: usize = 4;

pub(super) type Answer<T> = Result<T, Failure>;

pub(super) struct Waiter<'a> {
    pub(super) client: &'a Arc<Client>,
    report: Report<'a>,
    pub(super) download: Download<'a>,
    /// Whether there is a cached copy to fall back on, so that one short try is enough.
    is_hurried: bool,
    setbacks: Setbacks,
}

/// Since something last arrived.
struct Setbacks {
    since: Instant,
    failures: u32,
    silences: u32,
    asked_pauses: u32,
}

impl Setbacks {
    fn none() -> Self {
        Self { since: Instant::now(), failures: 0, silences: 0, asked_pauses: 0 }
    }
}

impl<'a> Waiter<'a> {
    pub(super) fn new(client: &'a Arc<Client>, report: Report<'a>, file: &'a str) -> Self {
        let download = Download { file, done: 0, total: 0, waiting: None };
        Self { client, report, download, is_hurried: false, setbacks: Setbacks::none() }
    }

    pub(super) fn hurried(self, is_hurried: bool) -> Self {
        Self { is_hurried, ..self }
    }

    pub(super) fn tell(&self, waiting: Option<&str>) -> Answer<()> {
        let flow = (self.report)(Download { waiting, ..self.download });
        Ok(flow.continue_value().ok_or(Error::Cancelled)?)
    }

    /// Reports that `done` bytes are here, which renews the patience.
    pub(super) fn advance(&mut self, done: u64) -> Answer<()> {
        (self.download.done, self.setbacks) = (done, Setbacks::none());
        self.tell(None)
    }

    pub(super) fn pause(&self, pause: Duration, reason: &str) -> Answer<()> {
        let start = Instant::now();
        while let Some(left) = pause.checked_sub(start.elapsed()) {
            self.tell(Some(reason))?;
            thread::sleep(left.min(TICK));
        }
        Ok(())
    }

    /// The answer to `request`, after as many tries as it takes.
    pub(super) fn ask<T: Send + 'static>(
        &mut self,
        request: impl Fn(&Client) -> Answer<T> + Clone + Send + 'static,
    ) -> Answer<T> {
        self.setbacks = Setbacks::none();
        loop {
            let request = request.clone();
            let answers = self.start(move |client, answers| drop(answers.send(request(client))))?;
            match self.receive(&answers) {
                Err(failure) => self.recover(failure)?,
                answer => return answer,
            }
        }
    }

    pub(super) fn start<T: Send + 'static>(
        &self,
        request: impl FnOnce(&Client, SyncSender<Answer<T>>) + Send + 'static,
    ) -> Answer<Receiver<Answer<T>>> {
        let (client, (sender, answers)) = (Arc::clone(self.client), mpsc::sync_channel(QUEUE));
        let started = thread::Builder::new().spawn(move || request(&client, sender));
        started
            .map_err(|cause| self.unreachable(format!("no thread could be started: {cause}")))?;
        Ok(answers)
    }

    pub(super) fn receive<T>(&mut self, answers: &Receiver<Answer<T>>) -> Answer<T> {
        let (hub, start) = (&self.client.hub, Instant::now());
        // A mirror may fetch a whole file before it sends the first byte, so later tries wait longer.
        let timeout = hub.timeout * 3u32.pow(self.setbacks.silences.min(2));
        let timeout = if self.is_hurried { hub.refresh_timeout } else { timeout };
        let reason = loop {
            match answers.recv_timeout(TICK) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Disconnected) => break "the connection broke".into(),
                Err(RecvTimeoutError::Timeout) if start.elapsed() >= timeout => {
                    self.setbacks.silences += 1;
                    break format!("nothing came for {} s", timeout.as_secs());
                }
                Err(RecvTimeoutError::Timeout) => {
                    let reason = format!("{} does not answer; waiting", self.client.origin);
                    self.tell((start.elapsed() >= NOTABLE_SILENCE).then_some(&reason))?;
                }
            }
        };
        Err(Failure::Passing(self.unreachable(reason), None))
    }

    /// Pauses before another try, or gives up with `failure`.
    pub(super) fn recover(&mut self, failure: Failure) -> Answer<()> {
        let (Failure::Passing(cause, asked), false) = (&failure, self.is_hurried) else {
            return Err(failure);
        };
        let (message, patience) = (cause.to_string(), self.client.hub.patience);
        // The remedy is for when the tries have run out.
        let cause = message.rsplit_once("; ").map_or(&*message, |(cause, _)| cause);
        let setbacks = &mut self.setbacks;
        if let Some(pause) = *asked {
            let seconds = pause.as_secs();
            if pause > LONGEST_ASKED_PAUSE {
                return Err(HubError::RateLimited { seconds }.into());
            }
            if setbacks.asked_pauses == MOST_ASKED_PAUSES {
                return Err(failure);
            }
            setbacks.asked_pauses += 1;
            setbacks.since = Instant::now() + pause;
            return self.pause(pause, &format!("{cause}; waiting {seconds} s, as it asks"));
        }
        let patience =
            if self.client.has_answered() { patience } else { patience.min(FIRST_PATIENCE) };
        if setbacks.failures > 0 && setbacks.since.elapsed() >= patience {
            return Err(failure);
        }
        let pause = (PAUSES[0] * 2u32.pow(setbacks.failures.min(16))).min(PAUSES[1]);
        setbacks.failures += 1;
        self.pause(pause, &format!("{cause}; trying again"))
    }

    fn unreachable(&self, reason: String) -> HubError {
        HubError::Unreachable { host: self.client.origin.clone(), reason }
    }
}
