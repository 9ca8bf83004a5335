use super::api::{ONE, PROPAGATE, ZERO, api, check};
use super::handle::require_apart_or_in_place;
use super::{Cudnn, Operand};
use crate::Result;
use crate::error::require;
use crate::ffi::cudnn as ffi;

newtype! {
    /// A function of each element.
    ActivationMode(cudnnActivationMode_t) {
        /// `1 / (1 + e⁻ˣ)`
        SIGMOID = CUDNN_ACTIVATION_SIGMOID,
        /// `max(x, 0)`
        RELU = CUDNN_ACTIVATION_RELU,
        /// The hyperbolic tangent.
        TANH = CUDNN_ACTIVATION_TANH,
        /// `min(max(x, 0), coefficient)`
        CLIPPED_RELU = CUDNN_ACTIVATION_CLIPPED_RELU,
        /// `x`, or `coefficient · (eˣ − 1)` where it is negative.
        ELU = CUDNN_ACTIVATION_ELU,
        /// `x · sigmoid(coefficient · x)`, which is SiLU for 1.
        SWISH = CUDNN_ACTIVATION_SWISH,
        /// `x`. Only [`Cudnn::convolve_and_add`] takes it.
        IDENTITY = CUDNN_ACTIVATION_IDENTITY,
    }
}

descriptor! {
    /// Describes an activation.
    pub Activation(cudnnActivationDescriptor_t),
    cudnnCreateActivationDescriptor,
    cudnnDestroyActivationDescriptor
}

impl Activation {
    /// Modes whose formula has no coefficient ignore it.
    pub fn new(mode: ActivationMode, coefficient: f64) -> Result<Self> {
        require(coefficient.is_finite(), || {
            format!("the coefficient {coefficient} is not finite")
        })?;
        let this = Self::create()?;
        // SAFETY: the descriptor is alive.
        unsafe { call!(cudnnSetActivationDescriptor(this.0, mode.0, PROPAGATE, coefficient)) }?;
        if mode == ActivationMode::SWISH {
            // SAFETY: the descriptor is alive.
            unsafe { call!(cudnnSetActivationDescriptorSwishBeta(this.0, coefficient)) }?;
        }
        Ok(this)
    }

    fn read(&self) -> Result<(ActivationMode, f64)> {
        let (mut mode, mut nan, mut value) = (ActivationMode::RELU, PROPAGATE, 0.0);
        // SAFETY: the library writes one value through each pointer.
        unsafe { call!(cudnnGetActivationDescriptor(self.0, &mut mode.0, &mut nan, &mut value)) }?;
        Ok((mode, value))
    }

    /// The function.
    pub fn mode(&self) -> Result<ActivationMode> {
        Ok(self.read()?.0)
    }

    /// The number in its formula.
    pub fn coefficient(&self) -> Result<f64> {
        Ok(self.read()?.1)
    }
}

impl Cudnn {
    /// Queues `output = activation(input)`. They may be the same memory, described alike.
    pub fn activate(
        &mut self,
        activation: &Activation,
        input: Operand<'_>,
        output: Operand<'_>,
    ) -> Result<()> {
        output.0.require_shape("the output", input.0.shape()?)?;
        require_apart_or_in_place(input, output)?;
        let [x, y] = [self.operand("the input", input)?, self.operand("the output", output)?];
        let ((handle, _turn), function) = (self.enter()?, activation.0);
        // SAFETY: each buffer holds what its descriptor says, and the shapes agree.
        unsafe {
            call!(cudnnActivationForward(handle, function, ONE, input.0.0, x, ZERO, output.0.0, y))
        }
    }
}
