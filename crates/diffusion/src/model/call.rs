//! The shape that a backbone's graphs are built for.

use std::ops::Range;

use super::controlnet::Branch;

/// The shape of one call of the backbone.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub pictures: usize,
    /// In latents.
    pub height: usize,
    pub width: usize,
    /// How many prompts each picture is predicted for: 1, or 2 for a backbone that pairs them.
    pub prompts: usize,
    /// The length of each prompt's encoding.
    pub tokens: usize,
    /// The height and the width of each reference picture, in latents.
    pub references: &'a [[usize; 2]],
    /// The tokens of the encoding that stand for each reference, if the text encoder sees them.
    pub reference_spans: &'a [Range<usize>],
    pub controls: &'a [Branch<'a>],
    /// Whether the step also has the outputs at which the step cache cuts it.
    pub is_cut: bool,
}

impl Call<'_> {
    /// The latents of all references together.
    pub(super) fn reference_tokens(&self) -> usize {
        self.references.iter().map(|[height, width]| height * width).sum()
    }
}
