//! The builder, the fusion pass, the planner and the decoders, through the public API.

mod builder;
mod cache;
mod encodings;
mod fusion;
mod graph;
mod parameter;
mod plan;
mod scratch;
mod strides;
mod tensor;
mod transformer;
