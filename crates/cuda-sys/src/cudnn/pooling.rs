use super::api::{ONE, PROPAGATE, ZERO, api, check};
use super::tensor::padded;
use super::{Cudnn, Operand, Tensor};
use crate::Result;
use crate::error::{ints, require, sizes};
use crate::ffi::cudnn as ffi;

newtype! {
    /// How a window becomes one value.
    PoolingMode(cudnnPoolingMode_t) {
        /// The largest.
        MAX = CUDNN_POOLING_MAX,
        /// The mean, with padding counted as zeros.
        MEAN_WITH_PADDING = CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
        /// The mean of what lies inside the input.
        MEAN = CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
    }
}

descriptor! {
    /// Describes pooling.
    pub Pooling(cudnnPoolingDescriptor_t),
    cudnnCreatePoolingDescriptor,
    cudnnDestroyPoolingDescriptor
}

impl Pooling {
    /// Each pair is down and across; padding is on both sides.
    pub fn new(
        mode: PoolingMode,
        window: [usize; 2],
        padding: [usize; 2],
        stride: [usize; 2],
    ) -> Result<Self> {
        let this = Self::create()?;
        let [[h, w], [ph, pw], [u, v]] = [ints(window)?, ints(padding)?, ints(stride)?];
        // SAFETY: the descriptor is alive, and the library checks the numbers.
        unsafe {
            call!(cudnnSetPooling2dDescriptor(this.0, mode.0, PROPAGATE, h, w, ph, pw, u, v))
        }?;
        Ok(this)
    }

    fn read(&self) -> Result<(PoolingMode, [[usize; 2]; 3])> {
        let (mut mode, mut nan, mut pairs) = (PoolingMode::MAX, PROPAGATE, [[0; 2]; 3]);
        let [[h, w], [ph, pw], [u, v]] = &mut pairs;
        // SAFETY: the library writes one value through each pointer.
        unsafe {
            call!(cudnnGetPooling2dDescriptor(self.0, &mut mode.0, &mut nan, h, w, ph, pw, u, v))
        }?;
        Ok((mode, pairs.map(sizes)))
    }

    /// How a window becomes one value.
    pub fn mode(&self) -> Result<PoolingMode> {
        Ok(self.read()?.0)
    }

    /// The window, the padding and the stride.
    pub fn geometry(&self) -> Result<[[usize; 2]; 3]> {
        Ok(self.read()?.1)
    }

    /// The result's shape. Fails if the window does not fit the padded input.
    pub fn output_shape(&self, input: &Tensor) -> Result<[usize; 4]> {
        let ([_, _, size @ ..], [window, padding, _]) = (input.shape()?, self.geometry()?);
        let padded = padded(size, padding)?;
        let fits = |axis: usize| window[axis] <= padded[axis];
        require(fits(0) && fits(1), || "the window is larger than the padded input".into())?;
        let mut shape = [0; 4];
        let [n, c, h, w] = &mut shape;
        // SAFETY: the library writes one number through each pointer.
        unsafe { call!(cudnnGetPooling2dForwardOutputDim(self.0, input.0, n, c, h, w)) }?;
        Ok(sizes(shape))
    }
}

impl Cudnn {
    /// Queues pooling `input` into `output`.
    pub fn pool(
        &mut self,
        pooling: &Pooling,
        input: Operand<'_>,
        output: Operand<'_>,
    ) -> Result<()> {
        output.0.require_shape("the output", pooling.output_shape(input.0)?)?;
        output.1.require_apart(&[input.1])?;
        let [x, y] = [self.operand("the input", input)?, self.operand("the output", output)?];
        let (handle, _turn) = self.enter()?;
        // SAFETY: each buffer holds what its descriptor says, and the shapes agree.
        unsafe {
            call!(cudnnPoolingForward(handle, pooling.0, ONE, input.0.0, x, ZERO, output.0.0, y))
        }
    }
}
