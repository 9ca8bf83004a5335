//! An actor's side of `inkwash.ray.batch`. It reads and writes no picture's file.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use inkwash_diffusion::jobs::{Flags, WarmPipeline};
use inkwash_diffusion::{
    Error, Event, InputPicture, OutputPattern, Picture, PictureFormat, Request, Result,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::error::{exception, setting_error, with_keywords};
use crate::keywords::{self, Pairs};

#[pyclass(frozen, module = "inkwash._native")]
#[derive(Default)]
pub(crate) struct Worker(Mutex<WarmPipeline>);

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
        Self::default()
    }

    /// Runs a task of a `Row`. `files` has the contents of the row's inputs.
    fn make(
        &self,
        py: Python<'_>,
        request: &str,
        pairs: Pairs,
        files: HashMap<PathBuf, PyBackedBytes>,
    ) -> PyResult<Made> {
        let request: Request = serde_json::from_str(request).map_err(|cause| {
            setting_error("jobs", format!("{cause}; install the same inkwash on every node"))
        })?;
        let flags = keywords::given(&pairs).parse().map_err(exception)?;
        let open = |path: &Path| decode(path, files.get(path).map_or(&[], |file| file));
        let run = || self.run(&flags, &request.open_pictures(open)?);
        let (pictures, maps, notes) = py.detach(run).map_err(exception)?;
        let format = flags.encoded(OutputPattern::literal("")).picture_format();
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
    fn run(&self, flags: &Flags, request: &Request) -> Result<Results> {
        let mut warm = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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

/// As if the file were read from `path`, whose name goes into the settings and into errors.
fn decode(path: &Path, file: &[u8]) -> Result<InputPicture> {
    let picture = InputPicture::from_bytes(file).map_err(|mut error| {
        if let Error::Picture { path: unnamed, .. } = &mut error {
            *unnamed = path.into();
        }
        error
    });
    Ok(picture?.named(path.file_name().unwrap_or_default().to_string_lossy()))
}

fn encode(picture: &Picture, format: PictureFormat) -> PyResult<Vec<u8>> {
    let mut file = Vec::new();
    let written = picture.write(&mut file, format);
    written.map(|()| file).map_err(|cause| setting_error("format", cause.to_string()))
}
