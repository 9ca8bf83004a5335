//! Reads from a call's inputs what its executable has to be compiled for.

use super::inputs::{Input, Inputs, Rows};
use super::names::{
    CONTEXT, DOWN_RESIDUAL, LATENTS, REFERENCE, REFERENCES, RESIDUAL, reference_name,
};
use super::standalone::DenoiserOptions;
use crate::request::limits::{MOST_REFERENCES, require_few};
use crate::{Error, Result};

#[derive(Clone, PartialEq)]
pub(crate) struct CallShape {
    pub options: DenoiserOptions,
    /// The height and the width of each reference picture, in latents.
    pub references: Vec<[usize; 2]>,
}

impl CallShape {
    /// For at most `batch` rows in a run. The references in `inputs` are joined into one input, as
    /// graphs take them.
    pub(crate) fn settle(inputs: &mut Inputs, batch: usize) -> Result<Self> {
        let latents =
            inputs.named.get(LATENTS).ok_or_else(|| Error::input(LATENTS, "is missing"))?;
        let [_, height, width, _] = picture_shape(LATENTS, latents.shape())?;
        let tokens = match inputs.named.get(CONTEXT).map(Input::shape) {
            None => 1,
            Some(&[_, tokens, _]) if tokens > 0 => tokens,
            Some(shape) => {
                let problem = format!("has shape {shape:?}; give [rows, tokens, width]");
                return Err(Error::input(CONTEXT, problem));
            }
        };
        let rows = inputs.named.values().filter_map(|input| input.shape().first().copied()).max();
        let down_residuals = count(inputs, DOWN_RESIDUAL);
        let options = DenoiserOptions::new(width, height)
            .batch(rows.unwrap_or(1).clamp(1, batch))
            .tokens(tokens)
            .residuals(count(inputs, RESIDUAL) > down_residuals);
        let options = DenoiserOptions { down_residuals: down_residuals > 0, ..options };
        options.check()?;
        Ok(Self { options, references: join_references(inputs)? })
    }
}

fn count(inputs: &Inputs, start: &str) -> usize {
    inputs.named.keys().filter(|name| name.starts_with(start)).count()
}

fn picture_shape(name: &str, shape: &[usize]) -> Result<[usize; 4]> {
    let problem = || format!("has shape {shape:?}; give [rows, height, width, channels]");
    let axes = <[usize; 4]>::try_from(shape).ok().filter(|axes| !axes[1..].contains(&0));
    axes.ok_or_else(|| Error::input(name, problem()))
}

/// Returns their sizes.
fn join_references(inputs: &mut Inputs) -> Result<Vec<[usize; 2]>> {
    let count = count(inputs, REFERENCE);
    require_few("reference-image", count, MOST_REFERENCES)?;
    let mut references = Vec::new();
    for name in (0..count).map(reference_name) {
        let Some(Input::Host(rows)) = inputs.named.remove(&name) else {
            return Err(Error::input(&name, "is missing from the host; number references from 0"));
        };
        references.push((picture_shape(&name, rows.shape())?, rows.values, name));
    }
    let Some([rows, .., channels]) = references.iter().map(|(shape, ..)| *shape).max() else {
        return Ok(Vec::new());
    };
    let misfits = |shape: [usize; 4]| ![1, rows].contains(&shape[0]) || shape[3] != channels;
    if let Some((shape, _, name)) = references.iter().find(|(shape, ..)| misfits(*shape)) {
        let problem =
            format!("has shape {shape:?}, but another has {rows} rows and {channels} channels");
        return Err(Error::input(name, problem));
    }
    let mut joined = Vec::new();
    for row in 0..rows {
        for ([own_rows, height, width, _], values, _) in &references {
            let len = height * width * channels;
            joined.extend(&values[row % own_rows * len..][..len]);
        }
    }
    let sizes =
        Vec::from_iter(references.iter().map(|&([_, height, width, _], ..)| [height, width]));
    let shape = [rows, sizes.iter().map(|[height, width]| height * width).sum(), channels];
    inputs.named.insert(REFERENCES.into(), Input::Host(Rows::new(shape, joined)?));
    Ok(sizes)
}
