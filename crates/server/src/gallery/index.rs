//! The list of the output folder's pictures, newest first.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use inkwash_diffusion::PictureFormat;

use super::entry::Entry;

/// The subfolder for the pictures that requests brought, which is not listed.
pub(super) const INPUTS: &str = "inputs";
const DEEPEST: usize = 8;
/// Of the coarsest file systems. A change within it may leave a folder's time as it was.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Index {
    entries: Arc<Vec<Arc<Entry>>>,
    /// Each folder that was listed, with its time if any later change is sure to move that.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
}

fn modified(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok()?.modified().ok()
}

impl Index {
    /// Lists the folders again if one has changed. It opens no file.
    pub(super) fn entries(&mut self, root: &Path) -> Arc<Vec<Arc<Entry>>> {
        let is_same =
            |(folder, time): &(PathBuf, Option<_>)| time.is_some() && modified(folder) == *time;
        if self.folders.is_empty() || !self.folders.iter().all(is_same) {
            self.scan(root);
        }
        self.entries.clone()
    }

    fn scan(&mut self, root: &Path) {
        let known = HashMap::<_, _>::from_iter(self.entries.iter().map(|it| (&*it.name, it)));
        let (mut entries, mut open) = (Vec::new(), vec![(root.to_owned(), String::new())]);
        self.folders.clear();
        while let Some((folder, prefix)) = open.pop() {
            let time =
                modified(&folder).filter(|time| time.elapsed().is_ok_and(|age| age > CLOCK_TICK));
            for found in folder.read_dir().into_iter().flatten().flatten() {
                // A link is neither a file nor a folder here, so none leads out.
                let (Ok(own), Ok(file)) = (found.file_name().into_string(), found.metadata())
                else {
                    continue;
                };
                let name = format!("{prefix}{own}");
                if own.starts_with('.') || name == INPUTS {
                    continue;
                }
                if file.is_dir() && prefix.matches('/').count() < DEEPEST {
                    open.push((found.path(), name + "/"));
                } else if file.is_file() && PictureFormat::of_path(&own).is_some() {
                    let new = Entry::new(name, found.path(), &file);
                    let same = known
                        .get(&*new.name)
                        .filter(|old| (old.modified, old.bytes) == (new.modified, new.bytes));
                    entries.push(same.map_or_else(|| Arc::new(new), |&old| old.clone()));
                }
            }
            self.folders.push((folder, time));
        }
        entries.sort_unstable_by(|a, b| (b.modified, &b.name).cmp(&(a.modified, &a.name)));
        self.entries = Arc::new(entries);
    }
}
