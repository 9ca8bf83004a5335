//! An actor's side of `inkwash.ray.batch`. It reads and writes no picture's file.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use inkwash_diffusion::jobs::{Flags, WarmPipeline};
use inkwash_diffusion::{
    AdapterSnapshot, Event, OutputPattern, Picture, PictureFormat, Request, Result,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{exception, setting_error, with_keywords};
use crate::keywords::{self, Pairs};

#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Worker {
    warm: Mutex<WarmPipeline>,
    /// A batch keeps the adapters that it started with.
    snapshot: AdapterSnapshot,
}

/// The contents of a row's inputs.
type Files = HashMap<PathBuf, PyBackedBytes>;

/// Files' contents.
#[derive(IntoPyObject)]
struct Made {
    pictures: Vec<Vec<u8>>,
    /// The pictures again as PNGs, where they are JPEGs that go on a contact sheet.
    lossless: Vec<Vec<u8>>,
    control_maps: HashMap<usize, Vec<u8>>,
    notes: Vec<String>,
}

#[pymethods]
impl Worker {
    #[new]
    fn new() -> Self {
        Self { warm: Mutex::default(), snapshot: AdapterSnapshot::new() }
    }

    /// Runs a task of a `Row`.
    fn make(&self, py: Python<'_>, request: &str, pairs: Pairs, files: Files) -> PyResult<Made> {
        let request: Request = serde_json::from_str(request).map_err(|cause| {
            setting_error("jobs", format!("{cause}; install the same inkwash on every node"))
        })?;
        let flags = keywords::given(&pairs).parse().map_err(exception)?;
        let run = || self.run(&flags, &request.with_snapshot(&self.snapshot), &files);
        let (pictures, maps, mut notes) = py.detach(run).map_err(exception)?;
        let format = flags.encoded(OutputPattern::literal("")).picture_format();
        notes.extend(pictures.iter().find_map(|it| it.note_on_format(format)).map(String::from));
        let is_lossy = matches!(format, PictureFormat::Jpeg { .. });
        let png = |picture| encode(picture, PictureFormat::Png);
        let for_sheet = pictures.iter().filter(|_| flags.grid && is_lossy);
        let maps = maps.iter().filter(|_| flags.save_control);
        py.detach(|| {
            Ok(Made {
                pictures: pictures.iter().map(|it| encode(it, format)).collect::<PyResult<_>>()?,
                lossless: for_sheet.map(png).collect::<PyResult<_>>()?,
                control_maps: maps
                    .map(|(at, map)| Ok((*at, png(map)?)))
                    .collect::<PyResult<_>>()?,
                notes,
            })
        })
    }
}

/// The pictures, each ControlNet's map, and the notes.
type Results = (Vec<Picture>, Vec<(usize, Picture)>, Vec<String>);

impl Worker {
    fn run(&self, flags: &Flags, request: &Request, files: &Files) -> Result<Results> {
        let mut warm = self.warm.lock().unwrap_or_else(PoisonError::into_inner);
        let request = &warm.read_pictures(flags, request, |reader, path| {
            reader.decode_named(path, files.get(path).map_or(&[][..], |file| file))
        })?;
        let (mut pictures, mut maps, mut notes) = Results::default();
        warm.load(flags, request, |builder| builder)?.generate_with(request, |event| {
            match event {
                Event::Picture { picture, .. } => pictures.push(picture),
                Event::ControlMap { index, picture, .. } => maps.push((index, picture)),
                Event::Note { text, .. } => notes.push(with_keywords(&text)),
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok((pictures, maps, notes))
    }
}

fn encode(picture: &Picture, format: PictureFormat) -> PyResult<Vec<u8>> {
    let mut file = Vec::new();
    let written = picture.write(&mut file, format);
    written.map(|()| file).map_err(|cause| setting_error("format", cause.to_string()))
}
