//! The list of all ops, on which back ends match.

use super::{
    Attention, Binary, Cast, Compare, Concat, Conv, DistanceTransform, Gather, GaussianBlur,
    GroupNorm, GroupedAttention, LayerNorm, Linear, MatMul, Op, Permute, Pool, Reduce, Reshape,
    Resize, RmsNorm, Rotary, Slice, Softmax, Unary,
};

macro_rules! operations {
    ($($op:ident),* $(,)?) => {
        /// Every op. A later release may add one, but never a variant or a field to one that is here.
        /// A back end runs those that it does not know with [`Node::evaluate`](crate::Node::evaluate).
        #[derive(Debug, Clone)]
        #[non_exhaustive]
        pub enum Operation {
            $(#[doc = concat!("See [`", stringify!($op), "`].")] $op($op),)*
            /// A user's own op, which runs on the CPU through its evaluation.
            Custom(Box<dyn Op>),
        }

        impl Operation {
            /// A user's own op.
            pub fn custom(op: impl Op + 'static) -> Self {
                Self::Custom(Box::new(op))
            }

            /// The op's definition.
            pub fn op(&self) -> &dyn Op {
                match self {
                    $(Self::$op(op) => op,)*
                    Self::Custom(op) => op.as_ref(),
                }
            }
        }

        $(impl From<$op> for Operation {
            fn from(op: $op) -> Self {
                Self::$op(op)
            }
        })*
    };
}

operations! {
    Attention, Binary, Cast, Compare, Concat, Conv, DistanceTransform, Gather, GaussianBlur,
    GroupNorm, LayerNorm, Linear, MatMul, Permute, Pool, Reduce, Reshape, Resize, Slice, Softmax, Unary,
    GroupedAttention, RmsNorm, Rotary,
}
