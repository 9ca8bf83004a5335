//! The builder, the fusion pass, the planner and the decoders, through the public API.

mod builder;
mod encodings;
mod fusion;
mod graph;
mod plan;
mod tensor;
mod transformer;
