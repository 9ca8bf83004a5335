use super::api::{ONE, SUMS, ZERO, api, check};
use super::tensor::padded;
use super::{Activation, ActivationMode, Cudnn, Filter, Operand, Tensor};
use crate::error::{ints, require, sizes};
use crate::ffi::cudnn as ffi;
use crate::{Buffer, Result};

pub(super) const CORRELATION: ffi::cudnnConvolutionMode_t =
    ffi::cudnnConvolutionMode_t::CUDNN_CROSS_CORRELATION;

newtype! {
    /// The arithmetic that a convolution may use.
    Math(cudnnMathType_t) {
        /// No tensor cores, so `f32` keeps all its digits.
        EXACT = CUDNN_FMA_MATH,
        /// Tensor cores. They round `f32` operands to TF32.
        TENSOR_CORES = CUDNN_TENSOR_OP_MATH,
    }
}

newtype! {
    /// A way to convolve. [`Cudnn::convolution_workspace`] fails for one that does not suit.
    Algorithm(cudnnConvolutionFwdAlgo_t) {
        /// A GEMM that never stores its im2col matrix.
        IMPLICIT_GEMM = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
        /// The same with a table of offsets; the usual one on tensor cores.
        IMPLICIT_PRECOMP_GEMM = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
        /// A GEMM that stores its im2col matrix in the workspace.
        GEMM = CUDNN_CONVOLUTION_FWD_ALGO_GEMM,
        /// By Fourier transforms.
        FFT = CUDNN_CONVOLUTION_FWD_ALGO_FFT,
        /// By Fourier transforms of tiles.
        FFT_TILING = CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING,
        /// Winograd's, in one kernel.
        WINOGRAD = CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD,
        /// Winograd's, through the workspace.
        WINOGRAD_NONFUSED = CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED,
    }
}

descriptor! {
    /// Describes a convolution as neural networks mean it: the filter is not flipped.
    pub Convolution(cudnnConvolutionDescriptor_t),
    cudnnCreateConvolutionDescriptor,
    cudnnDestroyConvolutionDescriptor
}

impl Convolution {
    /// One group, in [`Math::EXACT`]. Each pair is down and across; padding is on both sides.
    pub fn new(padding: [usize; 2], stride: [usize; 2], dilation: [usize; 2]) -> Result<Self> {
        let this = Self::create()?;
        let [[ph, pw], [u, v], [dh, dw]] = [ints(padding)?, ints(stride)?, ints(dilation)?];
        // SAFETY: the descriptor is alive, and the library checks the numbers.
        unsafe {
            call!(cudnnSetConvolution2dDescriptor(this.0, ph, pw, u, v, dh, dw, CORRELATION, SUMS))
        }?;
        this.with_math(Math::EXACT)
    }

    /// Each of so many groups of output channels reads its own group of input channels.
    pub fn with_groups(self, groups: usize) -> Result<Self> {
        require(groups > 0, || "a convolution needs at least one group".into())?;
        // SAFETY: the descriptor is alive, and ours alone.
        unsafe { call!(cudnnSetConvolutionGroupCount(self.0, ints([groups])?[0])) }.map(|()| self)
    }

    /// Allows other arithmetic.
    pub fn with_math(self, math: Math) -> Result<Self> {
        // SAFETY: the descriptor is alive, and ours alone.
        unsafe { call!(cudnnSetConvolutionMathType(self.0, math.0)) }.map(|()| self)
    }

    /// The padding, the stride and the dilation.
    pub fn geometry(&self) -> Result<[[usize; 2]; 3]> {
        let (mut pairs, mut mode, mut sums) = ([[0; 2]; 3], CORRELATION, SUMS);
        let ([[ph, pw], [u, v], [dh, dw]], mode, sums) = (&mut pairs, &mut mode, &mut sums);
        // SAFETY: the library writes one value through each pointer.
        unsafe {
            call!(cudnnGetConvolution2dDescriptor(self.0, ph, pw, u, v, dh, dw, mode, sums))
        }?;
        Ok(pairs.map(sizes))
    }

    /// The number of groups.
    pub fn groups(&self) -> Result<usize> {
        let mut groups = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(cudnnGetConvolutionGroupCount(self.0, &mut groups)) }?;
        Ok(sizes([groups])[0])
    }

    /// The arithmetic that it may use.
    pub fn math(&self) -> Result<Math> {
        let mut math = Math::EXACT;
        // SAFETY: the library writes one value.
        unsafe { call!(cudnnGetConvolutionMathType(self.0, &mut math.0)) }.map(|()| math)
    }

    /// The result's shape. Fails if the filter does not suit the input.
    pub fn output_shape(&self, input: &Tensor, filter: &Filter) -> Result<[usize; 4]> {
        let ([_, channels, size @ ..], [outputs, inputs, taps @ ..]) =
            (input.shape()?, filter.shape()?);
        let ([padding, _, dilation], groups) = (self.geometry()?, self.groups()?);
        let padded = padded(size, padding)?;
        // The library divides towards zero, so it finds room for a filter that is a little too large.
        let fits = |axis: usize| (taps[axis] - 1) * dilation[axis] < padded[axis];
        require(fits(0) && fits(1), || "the filter is larger than the padded input".into())?;
        let grouped = inputs * groups == channels && outputs.is_multiple_of(groups);
        require(grouped, || {
            "the filter's channels do not match the input's and the groups".into()
        })?;
        let mut shape = [0; 4];
        let [n, c, h, w] = &mut shape;
        // SAFETY: the library writes one number through each pointer.
        unsafe {
            call!(cudnnGetConvolution2dForwardOutputDim(self.0, input.0, filter.0, n, c, h, w))
        }?;
        Ok(sizes(shape))
    }
}

/// What a convolution reads and writes.
#[derive(Debug, Clone, Copy)]
pub struct ConvolutionCall<'a> {
    algorithm: Algorithm,
    input: Operand<'a>,
    filter: (&'a Filter, &'a Buffer),
    output: Operand<'a>,
    workspace: &'a Buffer,
}

impl<'a> ConvolutionCall<'a> {
    /// The output has the convolution's [output shape](Convolution::output_shape), and the
    /// workspace at least [`Cudnn::convolution_workspace`] bytes.
    pub fn new(
        algorithm: Algorithm,
        input: Operand<'a>,
        filter: (&'a Filter, &'a Buffer),
        output: Operand<'a>,
        workspace: &'a Buffer,
    ) -> Self {
        Self { algorithm, input, filter, output, workspace }
    }
}

impl Cudnn {
    /// The bytes of workspace that an algorithm needs. Fails if it cannot do this convolution.
    pub fn convolution_workspace(
        &mut self,
        convolution: &Convolution,
        algorithm: Algorithm,
        input: &Tensor,
        filter: &Filter,
        output: &Tensor,
    ) -> Result<usize> {
        output.require_shape("the output", convolution.output_shape(input, filter)?)?;
        let ((handle, _turn), mut bytes) = (self.enter()?, 0);
        // SAFETY: the descriptors are alive, and the library writes one number.
        unsafe {
            call!(cudnnGetConvolutionForwardWorkspaceSize(
                handle,
                input.0,
                filter.0,
                convolution.0,
                output.0,
                algorithm.0,
                &mut bytes
            ))
        }?;
        Ok(bytes)
    }

    /// Queues `output = input ⋆ filter`.
    pub fn convolve(&mut self, convolution: &Convolution, call: ConvolutionCall<'_>) -> Result<()> {
        self.forward(convolution, call, false)
    }

    /// Queues `output += input ⋆ filter`.
    pub fn convolve_onto(
        &mut self,
        convolution: &Convolution,
        call: ConvolutionCall<'_>,
    ) -> Result<()> {
        self.forward(convolution, call, true)
    }

    fn forward(
        &mut self,
        convolution: &Convolution,
        call: ConvolutionCall<'_>,
        adds: bool,
    ) -> Result<()> {
        let [x, w, y, workspace] = self.convolution_memory(convolution, call)?;
        let (input, filter, output) = (call.input.0.0, call.filter.0.0, call.output.0.0);
        let (algorithm, room) = (call.algorithm.0, call.workspace.bytes());
        let (handle, _turn) = self.enter()?;
        // SAFETY: each buffer holds what its descriptor says, and the shapes agree. The library
        // refuses a workspace that is too small.
        unsafe {
            call!(cudnnConvolutionForward(
                handle,
                ONE,
                input,
                x,
                filter,
                w,
                convolution.0,
                algorithm,
                workspace,
                room,
                if adds { ONE } else { ZERO },
                output,
                y
            ))
        }
    }

    /// Queues `output = activation(input ⋆ filter + addend + bias)`. The addend is described as the
    /// output is, and may be its memory but not the input's. The bias is `[1, outputs, 1, 1]`. The
    /// activation is ReLU, or the identity under [`Algorithm::IMPLICIT_PRECOMP_GEMM`].
    ///
    /// The library plans this call apart from a plain one, so it may refuse a shape or a workspace
    /// that [`convolve`](Self::convolve) takes.
    pub fn convolve_and_add(
        &mut self,
        convolution: &Convolution,
        call: ConvolutionCall<'_>,
        addend: &Buffer,
        bias: Operand<'_>,
        activation: &Activation,
    ) -> Result<()> {
        let mode = activation.mode()?;
        let is_usual = call.algorithm == Algorithm::IMPLICIT_PRECOMP_GEMM;
        let allowed = mode == ActivationMode::RELU || mode == ActivationMode::IDENTITY && is_usual;
        require(allowed, || "cuDNN cannot fuse this activation with this algorithm".into())?;
        bias.0.require_shape("the bias", [1, call.output.0.shape()?[1], 1, 1])?;
        call.output.1.require_apart(&[bias.1])?;
        call.output.1.require_apart_or_in_place(addend, true)?;
        call.workspace.require_apart(&[addend, bias.1])?;
        let is_apart = addend.require_apart(&[call.input.1]).is_ok();
        require(is_apart, || "cuDNN cannot add the memory of the input".into())?;
        let [x, w, y, workspace] = self.convolution_memory(convolution, call)?;
        let z = self.operand("the addend", (call.output.0, addend))?;
        let b = self.operand("the bias", bias)?;
        let (input, filter, output) = (call.input.0.0, call.filter.0.0, call.output.0.0);
        let (algorithm, room) = (call.algorithm.0, call.workspace.bytes());
        let (handle, _turn) = self.enter()?;
        // SAFETY: as in `forward`.
        unsafe {
            call!(cudnnConvolutionBiasActivationForward(
                handle,
                ONE,
                input,
                x,
                filter,
                w,
                convolution.0,
                algorithm,
                workspace,
                room,
                ONE,
                output,
                z,
                bias.0.0,
                b,
                activation.0,
                output,
                y
            ))
        }
    }

    fn convolution_memory(
        &self,
        convolution: &Convolution,
        ConvolutionCall { input, filter, output, workspace, .. }: ConvolutionCall<'_>,
    ) -> Result<[*mut std::ffi::c_void; 4]> {
        output.0.require_shape("the output", convolution.output_shape(input.0, filter.0)?)?;
        output.1.require_apart(&[input.1, filter.1])?;
        workspace.require_apart(&[input.1, filter.1, output.1])?;
        Ok([
            self.operand("the input", input)?,
            self.memory("the filter", filter.1, filter.0.bytes()?)?,
            self.operand("the output", output)?,
            self.memory("the workspace", workspace, 0)?,
        ])
    }
}
