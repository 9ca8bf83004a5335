//! The names under which a request's pictures are written.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::OutputFile;
use crate::{ContactSheet, Error, Picture, PictureFormat, Result};

/// The files of one request: `NAME.png`, or `NAME-1.png`, `NAME-2.png` and so on for several
/// pictures, and `NAME-grid.png` for their contact sheet.
#[derive(Clone, Debug)]
pub struct OutputNames {
    path: PathBuf,
    count: usize,
    /// Whether we chose the name, and so must not overwrite.
    fresh: bool,
}

impl OutputNames {
    /// For `count` pictures, and a contact sheet if `grid`. Files of these names are replaced.
    ///
    /// It checks that every file could be written, and that none is among the `inputs`, which are
    /// files or folders.
    pub fn new(path: &Path, count: usize, grid: bool, inputs: &[&Path]) -> Result<Self> {
        Self { path: path.into(), count, fresh: false }.checked(grid, inputs)
    }

    /// As [`new`](Self::new), with the first free name of `inkwash-0001.png`, `inkwash-0002.png`
    /// and so on in `folder`. An empty path is the current folder. Nothing is ever replaced.
    pub fn fresh(folder: &Path, count: usize, grid: bool, inputs: &[&Path]) -> Result<Self> {
        Self { path: fresh_name(folder), count, fresh: true }.checked(grid, inputs)
    }

    fn checked(self, grid: bool, inputs: &[&Path]) -> Result<Self> {
        let (path, last) = (&self.path, self.count.saturating_sub(1));
        if PictureFormat::of_path(path).is_none()
            || path.to_string_lossy().ends_with(std::path::is_separator)
        {
            let problem = format!("give a name that ends in .png, .jpg or .webp, not {path:?}");
            return Err(Error::setting("output", problem));
        }
        let folder = self.folder();
        let check = |path: PathBuf| {
            if inputs.iter().any(|input| same_file(input, &path) || same_file(input, &folder)) {
                let problem = format!("{} is among the inputs; give another name", path.display());
                return Err(Error::setting("output", problem));
            }
            self.file(path).check()
        };
        // The last name is the longest. Others can fail only through a file that is in their way.
        check(self.picture(last))?;
        if !self.fresh {
            let others = (0..last).map(|index| self.picture(index));
            others.filter(|path| path.symlink_metadata().is_ok()).try_for_each(check)?;
        }
        grid.then(|| check(self.grid())).transpose()?;
        Ok(self)
    }

    /// The folder that the files are in.
    pub fn folder(&self) -> PathBuf {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref()).into()
    }

    fn picture(&self, index: usize) -> PathBuf {
        if self.count == 1 { self.path.clone() } else { self.with_suffix(index + 1) }
    }

    fn grid(&self) -> PathBuf {
        self.with_suffix("grid").with_extension("png")
    }

    /// Writes picture number `index`, counted from 0, and returns where.
    pub fn save(&mut self, index: usize, picture: &Picture) -> Result<PathBuf> {
        let format = PictureFormat::of_path(&self.path).unwrap_or(PictureFormat::Png);
        self.write(|names| names.picture(index), |file| picture.write(file, format))
    }

    /// Writes the contact sheet, and returns where.
    pub fn save_grid(&mut self, sheet: &mut ContactSheet) -> Result<PathBuf> {
        self.write(Self::grid, |file| sheet.write_png(file))
    }

    /// If another process has taken our fresh name meanwhile, this file and later ones get the next.
    fn write(
        &mut self,
        name: impl Fn(&Self) -> PathBuf,
        mut contents: impl FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        loop {
            let path = name(self);
            let error = match self.file(path.clone()).write(&mut contents) {
                Err(error) if self.fresh && error.is_name_taken() => error,
                saved => return saved.map(|()| path),
            };
            let next = fresh_name(self.path.parent().unwrap_or(Path::new("")));
            if std::mem::replace(&mut self.path, next) == self.path {
                return Err(error);
            }
        }
    }

    fn file(&self, path: PathBuf) -> OutputFile {
        if self.fresh { OutputFile::fresh(path) } else { OutputFile::replacing(path) }
    }

    fn with_suffix(&self, suffix: impl std::fmt::Display) -> PathBuf {
        let mut name = self.path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{suffix}."));
        name.push(self.path.extension().unwrap_or_default());
        self.path.with_file_name(name)
    }
}

/// Whether both paths exist and lead to one place.
pub(super) fn same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// `inkwash-0001.png`, or the number after the highest that is in `folder`.
fn fresh_name(folder: &Path) -> PathBuf {
    let number =
        |name: String| name.strip_prefix("inkwash-")?.split(['-', '.']).next()?.parse::<u32>().ok();
    // If the folder cannot be listed, trying to write there says why.
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let highest = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter_map(number)
        .max()
        .unwrap_or(0);
    folder.join(format!("inkwash-{:04}.png", u64::from(highest) + 1))
}
