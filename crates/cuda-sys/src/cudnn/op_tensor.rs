use super::api::{ONE, PROPAGATE, SUMS, ZERO, api, check};
use super::handle::require_apart_or_in_place;
use super::{Cudnn, Operand};
use crate::Result;
use crate::error::require;
use crate::ffi::cudnn as ffi;

newtype! {
    /// Arithmetic on the elements of two tensors.
    TensorOp(cudnnOpTensorOp_t) {
        /// `a + b`
        ADD = CUDNN_OP_TENSOR_ADD,
        /// `a · b`
        MUL = CUDNN_OP_TENSOR_MUL,
        /// The smaller.
        MIN = CUDNN_OP_TENSOR_MIN,
        /// The larger.
        MAX = CUDNN_OP_TENSOR_MAX,
        /// `√a`
        SQRT = CUDNN_OP_TENSOR_SQRT,
    }
}

descriptor! {
    /// Describes element-wise arithmetic.
    pub OpTensor(cudnnOpTensorDescriptor_t),
    cudnnCreateOpTensorDescriptor,
    cudnnDestroyOpTensorDescriptor
}

impl OpTensor {
    /// Describes `op`.
    pub fn new(op: TensorOp) -> Result<Self> {
        let this = Self::create()?;
        // SAFETY: the descriptor is alive.
        unsafe { call!(cudnnSetOpTensorDescriptor(this.0, op.0, SUMS, PROPAGATE)) }.map(|()| this)
    }

    /// The arithmetic.
    pub fn op(&self) -> Result<TensorOp> {
        let (mut op, mut sums, mut nan) = (TensorOp::ADD, SUMS, PROPAGATE);
        // SAFETY: the library writes one value through each pointer.
        unsafe { call!(cudnnGetOpTensorDescriptor(self.0, &mut op.0, &mut sums, &mut nan)) }?;
        Ok(op)
    }

    /// The result's shape, which is `a`'s. Fails unless each axis of `b` is as long, or 1.
    pub fn output_shape(&self, a: &super::Tensor, b: &super::Tensor) -> Result<[usize; 4]> {
        let (a, b) = (a.shape()?, b.shape()?);
        let fits = a.iter().zip(b).all(|(&a, b)| a == b || b == 1);
        require(fits, || format!("{b:?} does not broadcast to {a:?}")).map(|()| a)
    }
}

impl Cudnn {
    /// Queues `output = op(a, b)`. The output may be `a`'s memory, described alike, but not `b`'s.
    pub fn combine(
        &mut self,
        op: &OpTensor,
        [a, b]: [Operand<'_>; 2],
        output: Operand<'_>,
    ) -> Result<()> {
        output.0.require_shape("the output", op.output_shape(a.0, b.0)?)?;
        output.1.require_apart(&[b.1])?;
        require_apart_or_in_place(a, output)?;
        let [x, z] = [self.operand("the first operand", a)?, self.operand("the second", b)?];
        let (y, (handle, _turn)) = (self.operand("the output", output)?, self.enter()?);
        // SAFETY: each buffer holds what its descriptor says, and the shapes agree.
        unsafe {
            call!(cudnnOpTensor(handle, op.0, ONE, a.0.0, x, ONE, b.0.0, z, ZERO, output.0.0, y))
        }
    }
}
