//! Finds the files that a picture names.

use std::path::PathBuf;

use inkwash_weights::excerpt;

use super::fields::Recipe;
use super::named::NamedFile;
use crate::metadata::search::{self, Sought};
use crate::metadata::suggestion;
use crate::{Error, Result};

impl Recipe {
    /// Where the file is, or else the hub id that it was loaded by. Of several with its name, the one
    /// with its hash is taken, or else the nearest.
    pub fn find(&self, file: &NamedFile) -> Result<PathBuf> {
        let on_hub = || file.is_hub_id().then(|| file.name.clone().into());
        self.on_disk(file).or_else(on_hub).ok_or_else(|| self.not_found(file))
    }

    pub(super) fn not_found(&self, file: &NamedFile) -> Error {
        let (name, folders) = (&excerpt(&file.name), &self.model_dirs);
        match file.is_picture() {
            true => Error::not_found("picture", name, folders, file.setting),
            false => suggestion::not_found(file.setting, name, folders),
        }
    }

    pub(super) fn on_disk(&self, file: &NamedFile) -> Option<PathBuf> {
        let mut matches = self.matches(file, &file.name).peekable();
        let nearest = matches.peek().cloned();
        let same = file.hash.as_ref().and_then(|hash| {
            matches.find(|path| file.hash_at(path, &self.reader).is_ok_and(|found| found == *hash))
        });
        // ComfyUI names a file with its maker's subfolders, which another user will not have.
        let elsewhere = || {
            let (_, own_name) =
                file.name.rsplit_once(['/', '\\']).filter(|_| file.hash.is_none())?;
            self.matches(file, own_name).next()
        };
        same.or(nearest).or_else(elsewhere)
    }

    fn matches<'a>(
        &'a self,
        file: &NamedFile,
        name: &'a str,
    ) -> impl Iterator<Item = PathBuf> + use<'a> {
        let (trees, nearby) = (&self.model_dirs, &self.nearby);
        let matches: Box<dyn Iterator<Item = PathBuf>> = match file.is_picture() {
            true => Box::new(search::matches(name, Sought::Picture, trees, nearby)),
            false => Box::new(search::weights_for(file.setting, name, trees, nearby)),
        };
        matches.filter(|path| self.own_path.is_none() || path.canonicalize().ok() != self.own_path)
    }
}
