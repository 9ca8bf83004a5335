//! Linear layers and convolutions: checks their operands, and picks GEMM or Winograd.

use crate::error::require;
use crate::gemm::{Gemm, narrow};
use crate::layer::Sink;
use crate::window::Window;
use crate::{Context, Conv, Input, Layer, Result, winograd};

impl Context {
    /// Linear layers over the channels of one input, which is read once for all of them. Large
    /// ones run as one level of Strassen's method, in which two neighbouring pixels of a picture
    /// share their rounding errors.
    pub fn linear<'a>(
        &mut self,
        input: &Input<'_>,
        layers: impl IntoIterator<Item = Layer<'a>>,
    ) -> Result<()> {
        let window = Window::new(input, Conv::padded(0), [1, 1])?;
        let sinks =
            layers.into_iter().map(|layer| Sink::new(layer, self.isa, window.output_pixels()));
        let sinks = sinks.collect::<Result<Vec<_>>>()?;
        for sink in &sinks {
            let shape = sink.weights.shape;
            let plain = shape.kernel == [1, 1] && (shape.groups == 1 || sink.geglu);
            require(plain, "a linear layer's weights have no kernel and no groups")?;
            require(
                shape.inputs == input.channels,
                "the weights do not match the input's channels",
            )?;
        }
        for alike in sinks.chunk_by(|a, b| a.weights.narrow == b.weights.narrow) {
            match alike[0].weights.narrow {
                Some(narrow) => narrow::run(self, narrow, &window, alike)?,
                None => Gemm::run(self, &window, alike, 1)?,
            }
        }
        Ok(())
    }

    /// A two-dimensional convolution. A 3×3 one runs as Winograd's F(4×4) or F(6×6) where that is
    /// less work, which costs accuracy: about 1e-5 of the result's typical size.
    pub fn conv(&mut self, input: &Input<'_>, conv: Conv, layer: Layer<'_>) -> Result<()> {
        let shape = layer.weights.shape;
        let window = Window::new(input, conv, shape.kernel)?;
        let sink = Sink::new(layer, self.isa, window.output_pixels())?;
        require(!sink.geglu, "GEGLU is for linear layers")?;
        require(
            shape.inputs * shape.groups == input.channels,
            "the weights do not match the input's channels",
        )?;
        if let Some(narrow) = sink.weights.narrow {
            require(shape.groups == 1, "a narrow convolution has no groups")?;
            if sink.weights.is_winograd {
                let is_dense = conv.stride == [1; 2] && conv.dilation == [1; 2];
                require(is_dense, "Winograd's weights allow no stride and no dilation")?;
                return narrow::winograd::run(self, narrow, &window, &sink);
            }
            return narrow::run(self, narrow, &window, &[sink]);
        }
        match winograd::choose(&window, shape) {
            Some(size) => winograd::run(self, size, &window, &sink),
            None => Gemm::run(self, &window, &[sink], shape.groups),
        }
    }
}
