use super::api::{ONE, PROPAGATE, SUMS, ZERO, api, check};
use super::{Cudnn, Operand, Tensor};
use crate::error::require;
use crate::ffi::cudnn as ffi;
use crate::{Buffer, Element, Result};

const NO_INDICES: ffi::cudnnReduceTensorIndices_t =
    ffi::cudnnReduceTensorIndices_t::CUDNN_REDUCE_TENSOR_NO_INDICES;
/// The only width that the library accepts, even for none.
const INDEX: ffi::cudnnIndicesType_t = ffi::cudnnIndicesType_t::CUDNN_32BIT_INDICES;

newtype! {
    /// How many values become one.
    ReduceOp(cudnnReduceTensorOp_t) {
        /// Their sum.
        SUM = CUDNN_REDUCE_TENSOR_ADD,
        /// Their product.
        PRODUCT = CUDNN_REDUCE_TENSOR_MUL,
        /// The smallest.
        MIN = CUDNN_REDUCE_TENSOR_MIN,
        /// The largest.
        MAX = CUDNN_REDUCE_TENSOR_MAX,
        /// Their mean.
        MEAN = CUDNN_REDUCE_TENSOR_AVG,
        /// The sum of their magnitudes.
        NORM1 = CUDNN_REDUCE_TENSOR_NORM1,
        /// The root of the sum of their squares.
        NORM2 = CUDNN_REDUCE_TENSOR_NORM2,
    }
}

descriptor! {
    /// Describes a reduction of the axes that have length 1 in the output.
    pub Reduce(cudnnReduceTensorDescriptor_t),
    cudnnCreateReduceTensorDescriptor,
    cudnnDestroyReduceTensorDescriptor
}

impl Reduce {
    /// Describes `op`.
    pub fn new(op: ReduceOp) -> Result<Self> {
        let this = Self::create()?;
        // SAFETY: the descriptor is alive.
        unsafe {
            call!(cudnnSetReduceTensorDescriptor(this.0, op.0, SUMS, PROPAGATE, NO_INDICES, INDEX))
        }?;
        Ok(this)
    }

    /// How values are combined.
    pub fn op(&self) -> Result<ReduceOp> {
        let mut read = (ReduceOp::SUM.0, SUMS, PROPAGATE, NO_INDICES, INDEX);
        let (op, sums, nan, indices, index) = &mut read;
        // SAFETY: the library writes one value through each pointer.
        unsafe { call!(cudnnGetReduceTensorDescriptor(self.0, op, sums, nan, indices, index)) }?;
        Ok(ReduceOp(read.0))
    }

    /// Fails unless each axis of `output` is as long as `input`'s or 1, at least one is shorter,
    /// and neither is in bf16, which the library does not reduce.
    pub fn check(&self, input: &Tensor, output: &Tensor) -> Result<()> {
        let has_bf16 = [input.element()?, output.element()?].contains(&Element::Bf16);
        require(!has_bf16, || "cuDNN does not reduce bf16; use f16 or f32".into())?;
        let (from, to) = (input.shape()?, output.shape()?);
        let fits = from != to && from.iter().zip(to).all(|(&from, to)| from == to || to == 1);
        require(fits, || format!("{from:?} cannot be reduced to {to:?}"))
    }
}

impl Cudnn {
    /// The bytes of workspace that a reduction needs.
    pub fn reduce_workspace(
        &mut self,
        reduce: &Reduce,
        input: &Tensor,
        output: &Tensor,
    ) -> Result<usize> {
        reduce.check(input, output)?;
        let ((handle, _turn), mut bytes) = (self.enter()?, 0);
        // SAFETY: the descriptors are alive, and the library writes one number.
        unsafe {
            call!(cudnnGetReductionWorkspaceSize(handle, reduce.0, input.0, output.0, &mut bytes))
        }?;
        Ok(bytes)
    }

    /// Queues reducing `input` into `output`.
    pub fn reduce(
        &mut self,
        reduce: &Reduce,
        input: Operand<'_>,
        output: Operand<'_>,
        workspace: &Buffer,
    ) -> Result<()> {
        let room = self.reduce_workspace(reduce, input.0, output.0)?;
        output.1.require_apart(&[input.1])?;
        workspace.require_apart(&[input.1, output.1])?;
        let [x, y] = [self.operand("the input", input)?, self.operand("the output", output)?];
        let workspace = self.memory("the workspace", workspace, room)?;
        let ((handle, _turn), no_indices) = (self.enter()?, std::ptr::null_mut());
        // SAFETY: each buffer holds what its descriptor says, and the shapes agree.
        unsafe {
            call!(cudnnReduceTensor(
                handle, reduce.0, no_indices, 0, workspace, room, ONE, input.0.0, x, ZERO,
                output.0.0, y
            ))
        }
    }
}
