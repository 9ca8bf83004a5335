//! The native half of `inkwash.lineart`.

use inkwash_diffusion::lineart::{Canny, LineArt, Maps, Mode, Pictures, Sketch};
use inkwash_diffusion::{Error, Precision, Result};
use pyo3::prelude::*;

use crate::array::Array;
use crate::error::exception;
use crate::keywords::{self, Pairs};
use crate::watch::Watch;

/// A batch runs in parts of about so many pixels, which bounds the memory and the wait for Ctrl-C.
const PIXELS_AT_ONCE: usize = 1 << 22;

type Mapper<'a> = Box<dyn Fn(&Pictures<'_, f32>) -> Result<Maps> + 'a>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Tuning {
    sigma: Option<f64>,
    k: Option<f64>,
    t: Option<f64>,
    epsilon: Option<f64>,
    factor: Option<f64>,
    clip: Option<bool>,
    falloff: Option<f64>,
    low: Option<f32>,
    high: Option<f32>,
}

impl Tuning {
    fn line_art(&self) -> LineArt {
        let mut line_art = self.clip.into_iter().fold(LineArt::new(), LineArt::clip);
        line_art = self.sigma.into_iter().fold(line_art, LineArt::sigma);
        line_art = self.k.into_iter().fold(line_art, LineArt::k);
        line_art = self.t.into_iter().fold(line_art, LineArt::t);
        line_art = self.epsilon.into_iter().fold(line_art, LineArt::epsilon);
        line_art = self.factor.into_iter().fold(line_art, LineArt::factor);
        self.falloff.into_iter().fold(line_art, LineArt::falloff)
    }

    fn canny(&self) -> Canny {
        let canny = self.low.into_iter().fold(Canny::new(), Canny::low);
        self.high.into_iter().fold(canny, Canny::high)
    }
}

/// From (count, height, width, channels) to (count, height, width), and whether pictures of that
/// height can have lines. `engine` has the device and the threads.
#[pyfunction]
pub(crate) fn lineart(
    pictures: &Bound<'_, PyAny>,
    mode: &str,
    tuning: Tuning,
    engine: Pairs,
) -> PyResult<(Array, bool)> {
    let flags = keywords::given(&engine).parse().map_err(exception)?;
    let [count, height, width, channels]: [usize; 4] = pictures.getattr("shape")?.extract()?;
    let (levels, watch) = (Array::read("pictures", pictures)?.values, Watch::default());
    let (line_art, area) = (tuning.line_art(), (height * width).max(1));
    watch.run(pictures.py(), || {
        let mut can_find_lines = true;
        let map: Mapper<'_> = match mode {
            "canny" => Box::new(|part| Ok(tuning.canny().edges(part)?)),
            "sketch" => Box::new(|part| Ok(Sketch::new().strokes(part)?)),
            _ => {
                let mode: Mode = mode.parse()?;
                let backend = flags.device.open(Precision::F32, flags.threads)?;
                can_find_lines = line_art.can_find_lines(height)?;
                Box::new(move |part| Ok(line_art.map_on(&*backend, part, mode)?))
            }
        };
        let (mut values, per_picture) = (Vec::with_capacity(count * area), area * channels.max(1));
        for part in levels.chunks(PIXELS_AT_ONCE.div_ceil(area) * per_picture) {
            watch.proceed().continue_value().ok_or(Error::Cancelled)?;
            let part = Pictures::batch([part.len() / per_picture, height, width], part)?;
            values.extend_from_slice(map(&part)?.values());
        }
        Ok((Array { shape: vec![count, height, width], values }, can_find_lines))
    })
}
