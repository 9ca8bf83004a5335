//! What every diffusion transformer offers.

use inkwash_ops::Graph;

use super::tokens::{TIME_EMBEDDING, embed_timestep};
use crate::Result;
use crate::denoiser::{Embedder, GUIDANCE, NEXT_TIMESTEP, TIMESTEP};
use crate::model::{Call, Coverage};

/// The config of a transformer that predicts the velocity from a picture towards noise.
pub(crate) trait Transformer: Clone + Send + Sync + 'static {
    /// The side of the square of latents that one token stands for.
    const PATCH: usize;
    /// See [`Coverage::layer_prefixes`].
    const LAYER_PREFIXES: &[&str];

    fn latent_channels(&self) -> usize;

    /// The width of the text encoding.
    fn context_width(&self) -> usize;

    /// The work on one prompt and on the references that no step changes. Each output is the
    /// step's input of that name.
    fn condition_graph(&self, call: Call<'_>) -> Result<Graph>;

    /// It shows its blocks to a [`FirstBlock`](super::first_block::FirstBlock), for the step cache.
    fn step_graph(&self, call: Call<'_>) -> Result<Graph>;

    /// How the step's inputs of plain numbers are embedded.
    fn embedders(&self) -> Vec<Embedder> {
        let width = TIME_EMBEDDING.width;
        vec![
            Embedder::new(TIMESTEP, &[], width, embed_timestep),
            Embedder::new(NEXT_TIMESTEP, &[], width, embed_timestep),
            Embedder::new(GUIDANCE, &[], width, |scale| TIME_EMBEDDING.embed(1000.0 * scale)),
        ]
    }

    /// Whether it predicts the mean velocity over a whole step, whose end it is told.
    fn is_flow_map(&self) -> bool {
        false
    }

    /// The most tokens along each side of a picture: the rows, and the columns.
    fn largest_grid(&self) -> Option<[usize; 2]> {
        None
    }
}

impl<T: Transformer> Coverage for T {
    fn graphs(&self) -> Result<Vec<Graph>> {
        // Some layers serve only references.
        let call = Call {
            pictures: 1,
            height: T::PATCH,
            width: T::PATCH,
            prompts: 1,
            tokens: 3,
            references: &[[T::PATCH; 2]],
            reference_spans: std::slice::from_ref(&(1..2)),
            controls: &[],
            is_cut: false,
        };
        Ok(vec![self.condition_graph(call)?, self.step_graph(call)?])
    }

    fn layer_prefixes(&self) -> &'static [&'static str] {
        T::LAYER_PREFIXES
    }
}
