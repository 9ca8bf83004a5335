//! Keeps the adapters of a run as they were when it began.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use inkwash_weights::Tensors;

use crate::Result;

/// What is copied to the temporary folder, which may be in memory. It has room for a ControlNet of
/// SD 1.x and some LoRAs.
const MOST_COPIED_BYTES: u64 = 2 << 30;
/// A LoRA takes two, and about a megabyte.
const MOST_ENTRIES: usize = 500;

/// The LoRAs, embeddings, ControlNets and upscalers that several requests share.
///
/// A request by itself opens its adapters anew, and so gets a LoRA that was retrained under the same
/// name. Those that [were given](crate::Request::with_snapshot) one snapshot get each file as it was
/// when it was first opened, even if it has been deleted or written over since. For that, up to 2 GiB
/// of them are copied to the temporary folder. Clones share their contents.
#[derive(Clone)]
pub struct AdapterSnapshot(Arc<Mutex<Contents>>);

struct Contents {
    entries: HashMap<Key, Box<dyn Any + Send>>,
    /// How many more bytes may be copied.
    room: u64,
}

/// What is wanted, its name, and the folders that it is looked for in.
type Key = (&'static str, PathBuf, Vec<PathBuf>);

impl AdapterSnapshot {
    /// An empty one.
    pub fn new() -> Self {
        Self::with_room(MOST_COPIED_BYTES)
    }

    /// For a single request, which is not worth any copies.
    pub(crate) fn without_copies() -> Self {
        Self::with_room(0)
    }

    fn with_room(room: u64) -> Self {
        Self(Arc::new(Mutex::new(Contents { entries: HashMap::new(), room })))
    }

    /// What `open` gave when it first succeeded for this key.
    pub(crate) fn get<T: Any + Clone + Send>(
        &self,
        (what, name, folders): (&'static str, &Path, &[PathBuf]),
        open: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = (what, name.into(), folders.into());
        if let Some(known) = self.lock().entries.get(&key).and_then(|any| any.downcast_ref::<T>()) {
            return Ok(known.clone());
        }
        let opened = open()?;
        let mut contents = self.lock();
        if contents.entries.len() < MOST_ENTRIES {
            contents.entries.insert(key, Box::new(opened.clone()));
        } else {
            contents.room = 0;
        }
        Ok(opened)
    }

    /// The `detached` form of an adapter with these `tensors`, if there is room for it. One that stays
    /// in its own file still survives being deleted, and a job notices if it is written over.
    pub(crate) fn copy<T>(
        &self,
        tensors: &Tensors,
        detached: impl FnOnce() -> inkwash_weights::Result<T>,
    ) -> Option<T> {
        let mut contents = self.lock();
        contents.room = contents.room.checked_sub(tensors.file_bytes())?;
        detached().ok()
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for AdapterSnapshot {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for AdapterSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AdapterSnapshot").finish_non_exhaustive()
    }
}
