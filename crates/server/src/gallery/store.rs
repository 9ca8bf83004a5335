//! Finds, writes and removes the output folder's files.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use inkwash_diffusion::weights::excerpt;
use inkwash_diffusion::{OutputFile, Picture, PictureFormat, PictureReader};

use super::entry::{Entry, MEDIA_TYPES, media_type};
use super::index::{INPUTS, Index};
use crate::http::{lock, since_1970};
use crate::problem::{Outcome, Problem};

const TRASH: &str = ".trash";
const THUMBNAILS: &str = ".thumbnails";
const THUMBNAIL_SIDE: u32 = 320;
/// Follows the name of the picture that was enlarged, and so leads back to it.
const UPSCALED: &str = "-upscaled";
/// In bytes. It leaves room for that in the 255 that a name may have.
const LONGEST_STEM: usize = 200;

pub(crate) struct Gallery {
    /// With no link in it.
    pub root: PathBuf,
    /// Decodes pictures within the engine's limit on memory. Each use takes a clone.
    pub reader: PictureReader,
    index: Mutex<Index>,
    /// Of the next `inkwash-0001.png`. Counting here spares each job a listing of the folder.
    number: AtomicU64,
}

impl Gallery {
    pub(crate) fn open(folder: &Path, reader: PictureReader) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let gallery = Self {
            root: folder.canonicalize()?,
            reader,
            index: Mutex::default(),
            number: 1.into(),
        };
        let number = |entry: &Arc<Entry>| {
            entry.name.strip_prefix("inkwash-")?.split(['-', '.']).next()?.parse::<u32>().ok()
        };
        let highest = gallery.entries().iter().filter_map(number).max().unwrap_or(0);
        Ok(Self { number: (u64::from(highest) + 1).into(), ..gallery })
    }

    /// Newest first.
    pub(crate) fn entries(&self) -> Arc<Vec<Arc<Entry>>> {
        lock(&self.index).entries(&self.root)
    }

    /// Those that have every word in their name or their settings.
    pub(crate) fn search(&self, words: &str) -> Vec<Arc<Entry>> {
        let words = words.to_lowercase();
        let has_all = |entry: &&Arc<Entry>| words.split_whitespace().all(|word| entry.has(word));
        self.entries().iter().filter(has_all).cloned().collect()
    }

    /// A picture in the folder, by a name that is not hidden and passes through no link.
    pub(crate) fn find(&self, name: &str) -> Outcome<Entry> {
        let is_plain = |part: &str| {
            let is_one = Path::new(part).components().eq([Component::Normal(part.as_ref())]);
            is_one && !part.starts_with('.')
        };
        let path = name.split('/').fold(self.root.clone(), |path, part| path.join(part));
        let is_inside = name.split('/').all(is_plain)
            && media_type(name).is_some()
            && path.canonicalize().is_ok_and(|real| real == path);
        match is_inside.then(|| path.metadata()) {
            Some(Ok(file)) if file.is_file() => Ok(Entry::new(name.into(), path, &file)),
            _ => Err(Problem::not_found(format_args!(
                "the gallery has no picture {:?}; it may have been deleted",
                excerpt(name)
            ))),
        }
    }

    /// By its file's name alone, as another picture's settings give it.
    pub(crate) fn named(&self, file_name: &str) -> Option<Entry> {
        let near = self.find(file_name).or_else(|_| self.find(&format!("{INPUTS}/{file_name}")));
        near.ok().or_else(|| {
            self.find(&self.entries().iter().find(|it| it.file_name() == file_name)?.name).ok()
        })
    }

    /// The picture that this one is an enlargement of.
    pub(crate) fn before_upscaling(&self, entry: &Entry) -> Option<Entry> {
        let (stem, _) = entry.file_name().rsplit_once(UPSCALED)?;
        MEDIA_TYPES.iter().find_map(|(end, _)| self.named(&format!("{stem}.{end}")))
    }

    pub(crate) fn bytes(&self, name: &str) -> Outcome<Vec<u8>> {
        Ok(fs::read(self.find(name)?.path)?)
    }

    /// Writes a result, whole and under a new name. `enlarged` is the file that it was upscaled from.
    pub(crate) fn save(
        &self,
        picture: &Picture,
        format: PictureFormat,
        enlarged: Option<&Path>,
    ) -> Outcome<Entry> {
        fs::create_dir_all(&self.root)?;
        let source = enlarged.and_then(|path| path.file_stem()?.to_str());
        let mut tries = 0;
        loop {
            tries += 1;
            let stem = match source.filter(|stem| stem.len() <= LONGEST_STEM) {
                Some(stem) if tries == 1 => format!("{stem}{UPSCALED}"),
                Some(stem) => format!("{stem}{UPSCALED}-{tries}"),
                None => format!("inkwash-{:04}", self.number.fetch_add(1, Ordering::Relaxed)),
            };
            let name = format!("{stem}.{}", format.extension());
            let path = self.root.join(&name);
            if path.exists() {
                continue;
            }
            match OutputFile::fresh(path).write(|file| picture.write(file, format)) {
                Err(error) if error.is_name_taken() => {}
                written => return written.map_err(Problem::from).and_then(|()| self.find(&name)),
            }
        }
    }

    /// Keeps a request's picture, once however often it is sent, and returns its name.
    pub(crate) fn keep_input(&self, file: &[u8], extension: &str) -> Outcome<String> {
        fs::create_dir_all(self.root.join(INPUTS))?;
        let mut hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(file);
        loop {
            let name = format!("{INPUTS}/{hash:016x}.{extension}");
            let path = self.root.join(&name);
            match fs::read(&path) {
                Ok(kept) if kept == file => return Ok(name),
                Ok(_) => hash = hash.wrapping_add(1),
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause.into()),
                Err(_) => match OutputFile::fresh(&path).write(|new| new.write_all(file)) {
                    Err(error) if error.is_name_taken() && path.exists() => {}
                    written => return Ok(written.map(|()| name)?),
                },
            }
        }
    }

    fn thumbnail_path(&self, entry: &Entry) -> PathBuf {
        self.root.join(THUMBNAILS).join(&entry.name).with_added_extension("jpg")
    }

    /// A JPEG. Its copy on disk has the picture's own time, by which it is known to be current.
    pub(crate) fn thumbnail(&self, entry: &Entry) -> Outcome<Vec<u8>> {
        let path = self.thumbnail_path(entry);
        if path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time == entry.modified)
        {
            return Ok(fs::read(path)?);
        }
        let (small, mut jpeg) =
            (self.reader.clone().open(&entry.path)?.thumbnail(THUMBNAIL_SIDE)?, Vec::new());
        small.write(&mut jpeg, PictureFormat::JPEG.with_quality(85))?;
        // On a full disk it is made again each time.
        if make_folder_for(&path).is_ok()
            && OutputFile::replacing(&path).write(|file| file.write_all(&jpeg)).is_ok()
        {
            _ = File::options()
                .write(true)
                .open(path)
                .and_then(|it| it.set_modified(entry.modified));
        }
        Ok(jpeg)
    }

    /// Moves a picture into a folder of its own in the trash, and returns that folder's name.
    pub(crate) fn delete(&self, entry: &Entry) -> Outcome<String> {
        if entry.name.starts_with(&format!("{INPUTS}/")) {
            return Err(Problem::not_found("a request's own picture is not in the gallery's list"));
        }
        let id = format!("{:x}", since_1970(SystemTime::now()).as_nanos());
        let path = self.root.join(TRASH).join(&id).join(&entry.name);
        make_folder_for(&path)?;
        fs::rename(&entry.path, path)?;
        _ = fs::remove_file(self.thumbnail_path(entry));
        Ok(id)
    }

    /// Puts a deleted picture back, under another name if its own was taken since.
    pub(crate) fn restore(&self, id: &str) -> Outcome<Entry> {
        let folder = self.root.join(TRASH).join(id);
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit());
        let found =
            is_id.then(|| Index::default().entries(&folder)).and_then(|it| it.first().cloned());
        let found = found.ok_or_else(|| Problem::not_found("the trash has no such picture"))?;
        let (stem, extension) = found.name.rsplit_once('.').unwrap_or_default();
        let others = (2..).map(|number| format!("{stem}-{number}.{extension}"));
        let mut names = std::iter::once(found.name.clone()).chain(others);
        let name = names.find(|name| self.root.join(name).symlink_metadata().is_err());
        let name = name.unwrap_or_default();
        make_folder_for(&self.root.join(&name))?;
        fs::rename(&found.path, self.root.join(&name))?;
        // Only empty folders go, and the trash itself is the last that can.
        _ = found.path.ancestors().skip(1).try_for_each(fs::remove_dir);
        self.find(&name)
    }
}

fn make_folder_for(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}
