//! What the hub lately said of each revision. A run opens a model several times, and should wait
//! for the hub once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::HubError;

const ANSWER_LIFETIME: Duration = Duration::from_secs(600);
const FAILURE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Lookup {
    pub(super) commit: String,
    /// What the cache took the revision for at that time.
    pub(super) former: Option<String>,
    /// Why the commit is the cache's, if the hub could not be reached.
    pub(super) unreached: Option<HubError>,
}

/// By a model's id and a revision, each with the time when it expires.
type Lookups = HashMap<[String; 2], (Lookup, Instant)>;

/// Clones share what they know.
#[derive(Clone, Default)]
pub(super) struct Recent(Arc<Mutex<Lookups>>);

impl Recent {
    pub(super) fn get(&self, name: [&str; 2]) -> Option<Lookup> {
        self.unexpired().get(&name.map(String::from)).map(|(lookup, _)| lookup.clone())
    }

    pub(super) fn set(&self, name: [&str; 2], lookup: Lookup) {
        let lifetime = if lookup.unreached.is_some() { FAILURE_LIFETIME } else { ANSWER_LIFETIME };
        self.unexpired().insert(name.map(String::from), (lookup, Instant::now() + lifetime));
    }

    fn unexpired(&self) -> MutexGuard<'_, Lookups> {
        let mut lookups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lookups.retain(|_, (_, expiry)| Instant::now() < *expiry);
        lookups
    }
}
