//! Groups a graph's nodes into the [`Step`]s that a back end launches.
//!
//! Models are written with plain ops. Around each convolution and linear layer this pass finds
//!
//! ```text
//! [concat channels] → [group norm → [SiLU]] → [resize to twice the size] → conv or linear
//!     → [+ a vector per picture, shaped [n, 1, 1, c]] → [+ residual]
//!     or → activation
//!     or → GEGLU, as `GraphBuilder::geglu` writes it
//! ```
//!
//! and it joins the linear layers that feed one attention from one input. Before a convolution, an
//! RMS norm over all channels may stand in the group norm's place. A value is fused away only if
//! nothing else reads it, except that a concatenation may have several fused readers.
//! The graph is not changed, so a step means what its nodes mean.
//!
//! A second pass, [`join_chains`], joins the small ops between a transformer's products.

mod chain;
mod matcher;
mod step;

pub use chain::join_chains;
pub use matcher::fuse;
pub use step::{
    Chain, Epilogue, Fusion, Layer, Norm, PixelNorm, Product, Source, Step, StepKind, View,
};
