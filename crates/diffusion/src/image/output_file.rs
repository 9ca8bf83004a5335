//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A place for a file, which appears there whole or not at all.
///
/// The contents go to a hidden draft beside it, which then takes the name. So neither a full disk
/// nor a kill harms a file that was there. Only a kill leaves the draft, `.inkwash-….part`.
///
/// ```no_run
/// use inkwash_diffusion::{OutputFile, Pipeline, Request};
///
/// let output = OutputFile::fresh("first.png");
/// output.check()?;
/// let mut pipeline = Pipeline::builder("google/ddpm-cifar10-32").build()?;
/// let pictures = pipeline.generate(&Request::default())?;
/// output.write(|file| pictures[0].write_png(file))?;
/// # Ok::<(), inkwash_diffusion::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OutputFile {
    path: PathBuf,
    replaces: bool,
}

impl OutputFile {
    /// Takes the place, and the permissions, of a file that is there. A link is replaced, and what
    /// it leads to is left alone.
    pub fn replacing(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), replaces: true }
    }

    /// Replaces nothing, even if another process takes the name at the last moment.
    /// [`write`](Self::write) then fails with [`ErrorKind::AlreadyExists`] as its cause.
    pub fn fresh(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), replaces: false }
    }

    /// Checks, before the work is done, that a file can be written at this place. Leaves nothing.
    pub fn check(&self) -> Result<()> {
        // A full disk still takes an empty file.
        let tried = self.draft().and_then(|mut draft| draft.as_file_mut().write_all(&[0]));
        tried.map_err(|cause| Error::write(&self.path, cause))
    }

    /// Writes the file, unless `contents` or the system fails.
    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let write = || {
            let draft = self.draft()?;
            let mut recorder = ErrorRecorder { file: draft.as_file(), failure: None };
            let mut writer = BufWriter::new(&mut recorder);
            let written = contents(&mut writer).and_then(|()| writer.flush());
            drop(writer);
            recorder.failure.map_or(written, Err)?;
            draft.as_file().sync_all()?;
            match self.replaces {
                true => draft.persist(&self.path)?,
                false => draft.persist_noclobber(&self.path)?,
            };
            Ok(())
        };
        write().map_err(|cause| Error::write(&self.path, cause))
    }

    /// An empty file that removes itself unless it is renamed.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let former = if self.replaces { self.former_permissions()? } else { None };
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        // The builder's own way of creating a file makes it private.
        let draft = (tempfile::Builder::new().prefix(".inkwash-").suffix(".part"))
            .make_in(folder.unwrap_or(Path::new(".")), |draft| File::create_new(draft))?;
        if let Some(permissions) = former {
            // Some file systems have no permissions to set.
            _ = draft.as_file().set_permissions(permissions);
        }
        Ok(draft)
    }

    /// Of the file that is there. Fails if that is not to be replaced.
    fn former_permissions(&self) -> io::Result<Option<std::fs::Permissions>> {
        match self.path.metadata() {
            Ok(found) if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => Err(io::Error::other("it is not an ordinary file")),
            Ok(found) if found.permissions().readonly() => Err(ErrorKind::PermissionDenied.into()),
            Ok(found) => Ok(Some(found.permissions())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Records the system's error, because an encoder passes on only its text, or nothing.
struct ErrorRecorder<'a> {
    file: &'a File,
    failure: Option<io::Error>,
}

impl Write for ErrorRecorder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write_all(bytes);
        written.map(|()| bytes.len()).map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_folder_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.png");
        fs::write(&path, "mine").unwrap();
        let taken = OutputFile::fresh(&path).write(|file| file.write_all(b"new")).unwrap_err();
        assert!(
            matches!(&taken, Error::Write { cause, .. } if cause.kind() == ErrorKind::AlreadyExists)
        );
        let half = |file: &mut dyn Write| {
            file.write_all(&[0; 100_000]).and(Err(ErrorKind::StorageFull.into()))
        };
        let full = OutputFile::replacing(&path).write(half).unwrap_err();
        assert!(full.to_string().contains("make room"), "{full}");
        OutputFile::replacing(&path).check().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"mine");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_new_file_has_ordinary_permissions_and_a_private_one_stays_private() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let [ordinary, ours] = ["ordinary", "ours"].map(|name| folder.path().join(name));
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let write = || OutputFile::replacing(&ours).write(|_| Ok(())).unwrap();
        fs::write(&ordinary, "").unwrap();
        write();
        assert_eq!(mode(&ours), mode(&ordinary));
        fs::set_permissions(&ours, fs::Permissions::from_mode(0o600)).unwrap();
        write();
        assert_eq!(mode(&ours), 0o600);
    }
}
