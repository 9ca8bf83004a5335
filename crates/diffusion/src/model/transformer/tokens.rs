//! A transformer's inputs and its output as sequences of tokens, and each token's place.

use inkwash_ops::{Graph, Tensor, TensorType, Value};

use crate::Result;
use crate::denoiser::{CONTEXT, LATENTS, REFERENCES};
use crate::model::Call;
use crate::model::layers::Net;
use crate::model::sinusoid::Sinusoid;
use crate::model::step_parts::PREDICTION;

pub(super) const TIME_EMBEDDING: Sinusoid =
    Sinusoid { width: 256, shift: 0.0, cosines_first: true };

/// The names under which the condition graph hands its tokens to the step.
pub(super) const TEXT_TOKENS: &str = "text tokens";
pub(super) const REFERENCE_TOKENS: &str = "reference tokens";

/// A token's place on each rotary axis. A model with three axes leaves the last at 0.
pub(super) type Position = [f32; 4];

/// The order of the values in a token that stands for several latents.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Packing {
    LatentByLatent,
    ChannelByChannel,
}

/// diffusers' pipelines divide by 1,000, and its networks multiply again. Both round.
pub(super) fn embed_timestep(timestep: f32) -> Vec<f32> {
    TIME_EMBEDDING.embed(timestep / 1000.0 * 1000.0)
}

/// The input `name` as one token for each picture: the embedding of a number.
pub(super) fn embedded(net: &mut Net, name: &str, call: Call<'_>) -> Value {
    let x = net.input(name, TensorType::f32([call.pictures, TIME_EMBEDDING.width]));
    net.reshape(x, &[call.pictures, 1, TIME_EMBEDDING.width])
}

/// The embedding of timestep 0, at which a picture has no noise.
pub(super) fn clean_timestep(net: &mut Net) -> Result<Value> {
    Ok(net.constant(Tensor::from_f32(&[1, 1, TIME_EMBEDDING.width], &embed_timestep(0.0))?))
}

/// The text encoding of one prompt.
pub(super) fn context(net: &mut Net, call: Call<'_>, width: usize) -> Value {
    net.input(CONTEXT, TensorType::f32([1, call.tokens, width]))
}

/// The latents of all references, one after another.
pub(super) fn references(net: &mut Net, call: Call<'_>, channels: usize) -> Option<Value> {
    let tokens = call.reference_tokens();
    (tokens > 0).then(|| net.input(REFERENCES, TensorType::f32([1, tokens, channels])))
}

/// An output of the condition graph, as the step reads it.
pub(super) fn condition(net: &mut Net, name: &str, call: Call<'_>, shape: [usize; 2]) -> Value {
    net.input(name, TensorType::f32([call.pictures, shape[0], shape[1]]))
}

/// The noisy latents, with a token for each square of `patch` by `patch`.
pub(super) fn patches(
    net: &mut Net,
    Call { pictures, height, width, .. }: Call<'_>,
    [patch, channels]: [usize; 2],
    packing: Packing,
) -> Value {
    let (down, across) = (height / patch, width / patch);
    let mut x = net.input(LATENTS, TensorType::f32([pictures, height, width, channels]));
    if patch > 1 {
        x = transpose(net, x, [pictures * down, patch, across, patch * channels]);
        if packing == Packing::ChannelByChannel {
            x = transpose(net, x, [pictures * down * across, patch * patch, channels, 1]);
        }
    }
    net.reshape(x, &[pictures, down * across, patch * patch * channels])
}

/// Undoes [`patches`], and makes the result the graph's output.
pub(super) fn prediction(
    mut net: Net,
    mut x: Value,
    Call { pictures, height, width, .. }: Call<'_>,
    [patch, channels]: [usize; 2],
    packing: Packing,
) -> Result<Graph> {
    let (down, across) = (height / patch, width / patch);
    if patch > 1 {
        if packing == Packing::ChannelByChannel {
            x = transpose(&mut net, x, [pictures * down * across, channels, patch * patch, 1]);
        }
        x = transpose(&mut net, x, [pictures * down, across, patch, patch * channels]);
    }
    let x = net.reshape(x, &[pictures, height, width, channels]);
    net.output(PREDICTION, x);
    net.finish()
}

/// Swaps the middle two axes of `x`, taken as `shape`.
fn transpose(net: &mut Net, x: Value, shape: [usize; 4]) -> Value {
    let x = net.reshape(x, &shape);
    net.permute(x, &[0, 2, 1, 3])
}

/// Several sequences as one.
pub(super) fn join(net: &mut Net, sequences: &[Value]) -> Value {
    match sequences {
        [only] => *only,
        _ => net.concat(sequences, 1),
    }
}

/// The row and the column of each token of a picture.
pub(super) fn grid([rows, columns]: [usize; 2]) -> impl Iterator<Item = [f32; 2]> {
    (0..rows * columns).map(move |i| [(i / columns) as f32, (i % columns) as f32])
}

/// As [`grid`], but counted from the picture's middle, so that all sizes share their centre.
pub(super) fn centred_grid(size: [usize; 2]) -> impl Iterator<Item = [f32; 2]> {
    let [top, left] = size.map(|side| side.div_ceil(2) as f32);
    grid(size).map(move |[row, column]| [row - top, column - left])
}

/// For a model that gives the text no place, followed by the picture.
pub(super) fn text_at_origin(call: Call<'_>, patch: usize) -> Vec<Position> {
    let picture = grid([call.height / patch, call.width / patch]);
    let picture = picture.map(|[row, column]| [0.0, row, column, 0.0]);
    std::iter::repeat_n([0.0; 4], call.tokens).chain(picture).collect()
}
