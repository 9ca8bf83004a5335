//! Pictures on their way in and out. `inkwash/pictures.py` has the PIL side.

use std::path::PathBuf;

use inkwash_diffusion::{InputPicture, Picture, Settings};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::array::Array;
use crate::error::exception;

/// A picture to work from.
#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Input {
    pub picture: InputPicture,
    pub settings: Option<Settings>,
}

#[pymethods]
impl Input {
    /// `levels` has one to four for each pixel. Those of 16 bits are in the machine's byte order.
    #[new]
    fn new(
        levels: PyBackedBytes,
        size: (usize, usize),
        bits: u8,
        name: String,
        dpi: Option<[f64; 2]>,
        profile: Option<&[u8]>,
        settings: Option<&str>,
    ) -> PyResult<Self> {
        let picture = if bits == 16 {
            let levels = levels.as_chunks().0.iter().copied().map(u16::from_ne_bytes);
            InputPicture::from_16_bit_levels(size.0, size.1, levels.collect())
        } else {
            InputPicture::from_levels(size.0, size.1, levels.to_vec())
        };
        let picture =
            picture.map_err(exception)?.named(name).with_dpi(dpi).with_colour_profile(profile);
        Ok(Self { picture, settings: settings.map(Settings::parse) })
    }

    #[classattr]
    const MOST_PIXELS: u64 = InputPicture::MOST_PIXELS;
}

/// The file's picture as the command reads it, as floats of shape (height, width, 3).
#[pyfunction]
pub(crate) fn read_picture(py: Python<'_>, path: PathBuf) -> PyResult<Array> {
    let array =
        |it: InputPicture| Array { shape: vec![it.height(), it.width(), 3], values: it.to_rgb() };
    py.detach(|| InputPicture::open(path).map(array)).map_err(exception)
}

/// A finished picture.
#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Output(pub Picture);

#[pymethods]
impl Output {
    #[getter]
    fn size(&self) -> (usize, usize) {
        (self.0.width(), self.0.height())
    }

    #[getter]
    fn rgb(&self) -> &[u8] {
        self.0.rgb()
    }

    #[getter]
    fn alpha(&self) -> Option<&[u8]> {
        self.0.alpha()
    }

    #[getter]
    fn settings(&self) -> &str {
        self.0.settings()
    }

    #[getter]
    fn profile(&self) -> Option<&[u8]> {
        self.0.colour_profile()
    }

    #[getter]
    fn dpi(&self) -> Option<(f64, f64)> {
        self.0.dpi().map(Into::into)
    }
}
