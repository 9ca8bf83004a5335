//! cuDNN's descriptors, which need no GPU, and the [`Cudnn`] handle that runs them.
//!
//! Shapes are `[n, c, h, w]` whatever the layout. Sums are taken in `f32`, and NaN propagates.

mod activation;
mod api;
mod backend;
mod convolution;
mod engine;
mod handle;
mod op_tensor;
mod operations;
mod pooling;
mod reduce;
mod tensor;

pub use activation::{Activation, ActivationMode};
pub use api::{require_native, version};
pub use convolution::{Algorithm, Convolution, ConvolutionCall, Math};
pub use engine::{Engine, Plan};
pub use handle::{Cudnn, Operand};
pub use op_tensor::{OpTensor, TensorOp};
pub use operations::{Addends, Operations};
pub use pooling::{Pooling, PoolingMode};
pub use reduce::{Reduce, ReduceOp};
pub use tensor::{Filter, Layout, Tensor};
