//! A picture that steers the result through a ControlNet.

use std::path::PathBuf;

use super::choice::choice;
use crate::{InputPicture, Preprocess};

/// The default start and end.
pub(super) const ALL_STEPS: [f64; 2] = [0.0, 1.0];

choice! {
    /// How a ControlNet's outputs are used. Its tensors do not tell.
    ControlKind, "control-kind" {
        /// As its config says. A single file is the shuffle one if its name says so.
        Auto = "auto",
        /// Each steers its own place in the picture.
        Plain = "plain",
        /// Their mean over the picture steers the prompt's prediction, and not the negative prompt's.
        Shuffle = "shuffle",
    }
}

/// A ControlNet, its picture, and how strongly and when it acts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Control {
    pub(crate) model: PathBuf,
    pub(crate) picture: InputPicture,
    pub(crate) preprocess: Preprocess,
    pub(crate) kind: ControlKind,
    pub(crate) scale: f32,
    pub(crate) start: f64,
    pub(crate) end: f64,
}

impl Control {
    /// `model` is a diffusers folder or a single file, or else a hub id. Its weights stay on the
    /// device for later requests, unless its files are replaced.
    pub fn new(model: impl Into<PathBuf>, picture: InputPicture) -> Self {
        let (model, preprocess, [start, end]) = (model.into(), Preprocess::None, ALL_STEPS);
        Self { model, picture, preprocess, kind: ControlKind::Auto, scale: 1.0, start, end }
    }

    /// What turns the picture into the map that the ControlNet expects; nothing by default.
    pub fn preprocess(self, preprocess: Preprocess) -> Self {
        Self { preprocess, ..self }
    }

    /// For a single file whose name misleads; [`ControlKind::Auto`] by default.
    pub fn kind(self, kind: ControlKind) -> Self {
        Self { kind, ..self }
    }

    /// What the ControlNet's outputs are multiplied by; 1 by default.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// The share of the steps that run before it acts; 0 by default.
    pub fn start(self, start: f64) -> Self {
        Self { start, ..self }
    }

    /// The share of the steps after which it stops; 1 by default.
    pub fn end(self, end: f64) -> Self {
        Self { end, ..self }
    }

    /// Whether it has an effect in model call `i` of the `calls` that run.
    pub(crate) fn acts_in(&self, i: usize, calls: usize) -> bool {
        let share = |i: usize| i as f64 / calls as f64;
        self.scale != 0.0 && share(i) >= self.start && share(i + 1) <= self.end
    }
}
