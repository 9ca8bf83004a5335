//! The native half of `inkwash.Upscaler`.

use std::path::PathBuf;

use inkwash_diffusion::UpscalerBuilder;
use pyo3::prelude::*;

use crate::error::exception;
use crate::keywords::{self, Pairs};
use crate::listener::Listener;
use crate::picture::{Input, Output};

#[pyclass(frozen, module = "inkwash._native")]
pub(crate) struct Upscaler(inkwash_diffusion::Upscaler);

#[derive(FromPyObject)]
enum Source {
    Pixels(Py<Input>),
    File(PathBuf),
}

#[pymethods]
impl Upscaler {
    #[new]
    fn new(name: PathBuf, pairs: Pairs, target: &Bound<'_, PyAny>) -> PyResult<Self> {
        let flags = keywords::defaults(&pairs, target)?.flags().map_err(exception)?;
        let listener = Listener::default();
        listener.run(target, || {
            let builder = inkwash_diffusion::Upscaler::builder(name).hub(listener.hub());
            let builder = flags.model_dir.iter().fold(builder, UpscalerBuilder::model_dir);
            builder.engine(&flags.engine().build()?).build().map(Self)
        })
    }

    #[getter]
    fn scale(&self) -> usize {
        self.0.scale()
    }

    fn upscale(&self, source: Source, target: &Bound<'_, PyAny>) -> PyResult<Output> {
        let listener = Listener::default();
        let watch = |event| listener.hear(&event);
        let upscale = || match &source {
            Source::File(path) => self.0.upscale_file(path, watch),
            Source::Pixels(input) => {
                let Input { picture, settings } = input.get();
                self.0.upscale_keeping(picture, settings.clone(), watch)
            }
        };
        listener.run(target, upscale).map(Output)
    }
}
