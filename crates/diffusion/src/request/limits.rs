//! The most that a request may ask for. Each is well above real use, and checked before any work.

use std::fmt::Display;

use crate::{Error, Result};

/// In pixels. So every result can be read back as an input.
pub(crate) const LONGEST_SIDE: usize = 16_384;
/// A model allows no more than its training timesteps, usually 1,000.
pub(crate) const MOST_STEPS: usize = 10_000;
/// The least and the most. Models have 1 to about 10.
pub(crate) const SHIFTS: [f32; 2] = [0.01, 1000.0];
/// The least and the most noise level in a list. Models have 0.002 to about 20,000.
pub(crate) const SIGMAS: [f64; 2] = [0.000_01, 100_000.0];
pub(crate) const MOST_PICTURES: usize = 1_000_000;
/// In one call of the denoiser.
pub(crate) const MOST_ROWS: usize = 4096;
/// In all rows of one call. Their first layer alone would take hundreds of gigabytes.
pub(crate) const MOST_POSITIONS: usize = LONGEST_SIDE * LONGEST_SIDE;
/// Some thousands take minutes just to start.
pub(crate) const MOST_THREADS: usize = 1024;
/// Those that the prompt names count too.
pub(crate) const MOST_LORAS: usize = 100;
pub(crate) const MOST_EMBEDDINGS: usize = 1000;
pub(crate) const MOST_CONTROLS: usize = 16;
/// The least and the most that a second pass enlarges by.
pub(crate) const HIRES_SCALES: [f64; 2] = [1.0, 16.0];
/// In one picture. The largest has 1,849 tiles of 512 pixels.
pub(crate) const MOST_TILES: usize = 10_000;
/// Makers support up to 10.
pub(crate) const MOST_REFERENCES: usize = 16;
/// Of all references together, once they are resized. Ten of the usual size have half as many.
pub(crate) const MOST_REFERENCE_PIXELS: usize = 20_000_000;
/// The least and the most side of a square with a reference's area.
pub(crate) const REFERENCE_SIZES: [usize; 2] = [32, 4096];
/// Of guidance, a LoRA or a ControlNet, in either direction.
const STRONGEST: f32 = 1000.0;

/// NaN is in no range.
pub(crate) fn require_range<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    [least, most]: [T; 2],
) -> Result<()> {
    if least <= value && value <= most {
        return Ok(());
    }
    Err(Error::setting(name, format!("{value} is out of range; give {least} to {most}")))
}

pub(crate) fn require_multiple(name: &'static str, side: usize, multiple: usize) -> Result<()> {
    if side.is_multiple_of(multiple) {
        return Ok(());
    }
    let (below, above) = (side / multiple * multiple, side.next_multiple_of(multiple));
    let nearest = if below == 0 { above.to_string() } else { format!("{below} or {above}") };
    Err(Error::setting(name, format!("{side} is not a multiple of {multiple}; try {nearest}")))
}

pub(crate) fn require_scale(name: &'static str, scale: f32) -> Result<()> {
    require_range(name, scale, [-STRONGEST, STRONGEST])
}

/// How many of a discrete schedule's `steps` run at `strength`.
pub(crate) fn running_steps(steps: usize, strength: f64) -> Result<usize> {
    match (steps as f64 * strength) as usize {
        0 => Err(Error::setting(
            "strength",
            format!("{strength} of {steps} steps leaves none to run; raise it, or the steps"),
        )),
        running => Ok(running.min(steps)),
    }
}

/// For a setting that can be repeated.
pub(crate) fn require_few(name: &'static str, count: usize, most: usize) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::setting(name, format!("{count} are too many; give at most {most}")))
}
