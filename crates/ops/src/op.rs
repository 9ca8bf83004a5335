//! The [`Op`] trait and the built-in ops. Pictures are channels-last: `[batch, height, width, channels]`.

mod attention;
mod conv;
mod definition;
mod elementwise;
mod grouped_attention;
mod layout;
mod loops;
mod maps;
mod matmul;
mod norm;
mod operation;
mod reduce;
mod rotary;
mod shape_rules;
mod spatial;

pub use attention::Attention;
pub use conv::Conv;
pub use definition::{Cost, Op, Operand};
pub use elementwise::{Binary, Cast, Compare, Unary, broadcast_strides};
pub use grouped_attention::GroupedAttention;
pub use layout::{Concat, Gather, Permute, Reshape, Slice};
pub use maps::{DistanceTransform, GaussianBlur};
pub use matmul::{Linear, MatMul};
pub use norm::{GroupNorm, LayerNorm, RmsNorm, Softmax};
pub use operation::Operation;
pub use reduce::{Reduce, Reduction};
pub use rotary::{Pairing, Rotary};
pub use spatial::{Pool, Resize};
