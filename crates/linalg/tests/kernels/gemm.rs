//! Linear layers and convolutions, which share one definition.

use half::{bf16, f16};
use inkwash_linalg::elementwise::{Function, Silu};
use inkwash_linalg::{Context, Conv, Encoding, Epilogue, Layer, Result, WeightShape};

use crate::harness::{Problem, noise};
use crate::norms::Source;

pub(crate) const ENCODINGS: [Encoding; 3] = [Encoding::F32, Encoding::F16, Encoding::Bf16];

/// What follows the sums. All but the first have a bias.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Bare,
    Add { picture_bias: bool, residual: bool },
    Silu,
    Geglu,
}

impl Ending {
    pub(crate) const BIAS: Self = Self::Add { picture_bias: false, residual: false };
    pub(crate) const EVERY_ADDEND: Self = Self::Add { picture_bias: true, residual: true };
    pub(crate) const ALL_BUT_GEGLU: [Self; 6] = [
        Self::Bare,
        Self::BIAS,
        Self::Add { picture_bias: true, residual: false },
        Self::Add { picture_bias: false, residual: true },
        Self::EVERY_ADDEND,
        Self::Silu,
    ];
}

/// The channels of a layer's output, its weights' encoding, and its ending.
pub(crate) type LayerKind = (usize, Encoding, Ending);

/// The layers' outputs follow one another.
#[derive(Debug, Clone)]
pub(crate) struct Gemm {
    pub(crate) source: Source,
    pub(crate) layers: Vec<LayerKind>,
    /// `None` for linear layers.
    pub(crate) conv: Option<Conv>,
    pub(crate) kernel: [usize; 2],
    pub(crate) groups: usize,
}

struct Operands {
    shape: WeightShape,
    /// Exact in the layer's encoding.
    weights: Vec<f32>,
    bias: Option<Vec<f32>>,
    picture_bias: Option<Vec<f32>>,
    residual: Option<Vec<f32>>,
}

impl Gemm {
    pub(crate) fn linear(source: Source, layers: &[LayerKind]) -> Self {
        Self { source, layers: layers.to_vec(), conv: None, kernel: [1, 1], groups: 1 }
    }

    pub(crate) fn conv(source: Source, kernel: [usize; 2], conv: Conv, layer: LayerKind) -> Self {
        Self { source, layers: vec![layer], conv: Some(conv), kernel, groups: 1 }
    }

    fn geometry(&self) -> Conv {
        self.conv.unwrap_or(Conv::padded(0))
    }

    fn output_size(&self) -> [usize; 2] {
        let Conv { stride, dilation, padding, upsample } = self.geometry();
        [0, 1].map(|axis| {
            let length = self.source.size[axis + 1] << u8::from(upsample);
            let reach = (self.kernel[axis] - 1) * dilation[axis] + 1;
            (length + padding[axis] + padding[axis + 2] - reach) / stride[axis] + 1
        })
    }

    fn output_pixels(&self) -> usize {
        self.source.size[0] * self.output_size().iter().product::<usize>()
    }

    fn operands(&self, layer: usize) -> Operands {
        let (width, encoding, ending) = self.layers[layer];
        let halves = if ending == Ending::Geglu { 2 } else { 1 };
        let (outputs, inputs) = (halves * width, self.source.channels() / self.groups);
        let depth = inputs * self.kernel[0] * self.kernel[1];
        let draw = |operand: usize, length| noise(100 + 4 * layer + operand, length);
        let scale = (3.0 / depth as f32).sqrt();
        let rounded = |weight: f32| match encoding {
            Encoding::F16 => f16::from_f32(weight * scale).to_f32(),
            Encoding::Bf16 => bf16::from_f32(weight * scale).to_f32(),
            _ => weight * scale,
        };
        Operands {
            shape: WeightShape {
                outputs,
                inputs,
                kernel: self.kernel,
                groups: halves * self.groups,
            },
            weights: draw(0, outputs * depth).into_iter().map(rounded).collect(),
            bias: (ending != Ending::Bare).then(|| draw(1, outputs)),
            picture_bias: matches!(ending, Ending::Add { picture_bias: true, .. })
                .then(|| draw(2, self.source.size[0] * width)),
            residual: matches!(ending, Ending::Add { residual: true, .. })
                .then(|| draw(3, self.output_pixels() * width)),
        }
    }

    /// What an output pixel reads, by channel and then by tap.
    fn patch(&self, input: &[f64], pixel: usize) -> Vec<f64> {
        let Conv { stride, dilation, padding, upsample } = self.geometry();
        let ([height, width], size) = (self.output_size(), self.source.size);
        let (picture, position) = (pixel / width / height, [pixel / width % height, pixel % width]);
        let source = |axis: usize, tap: usize| {
            let padded = position[axis] * stride[axis] + tap * dilation[axis];
            let at = padded.checked_sub(padding[axis])? >> u8::from(upsample);
            (at < size[axis + 1]).then_some(at)
        };
        let (channels, taps) = (self.source.channels(), self.kernel[0] * self.kernel[1]);
        let mut patch = vec![0.0; channels * taps];
        for tap in 0..taps {
            if let Some((y, x)) =
                source(0, tap / self.kernel[1]).zip(source(1, tap % self.kernel[1]))
            {
                let values = &input[((picture * size[1] + y) * size[2] + x) * channels..];
                (0..channels).for_each(|channel| patch[channel * taps + tap] = values[channel]);
            }
        }
        patch
    }

    fn exact_layer(&self, input: &[f64], layer: usize) -> Vec<f64> {
        let (width, _, ending) = self.layers[layer];
        let Operands { shape, weights, bias, picture_bias, residual } = self.operands(layer);
        let addend = |values: &Option<Vec<f32>>, at: usize| {
            values.as_ref().map_or(0.0, |v| f64::from(v[at]))
        };
        let (depth, pixels) = (weights.len() / shape.outputs, self.output_pixels());
        let mut results = Vec::new();
        for pixel in 0..pixels {
            let (patch, picture) = (self.patch(input, pixel), pixel * self.source.size[0] / pixels);
            let sum = |output: usize| {
                let patch = &patch[output / (shape.outputs / self.groups) * depth..];
                let terms = weights[output * depth..][..depth].iter().zip(patch);
                terms.fold(addend(&bias, output), |sum, (&weight, x)| sum + f64::from(weight) * x)
            };
            results.extend((0..width).map(|channel| match (ending, sum(channel)) {
                (Ending::Silu, x) => x / (1.0 + (-x).exp()),
                (Ending::Geglu, x) => {
                    let gate = sum(width + channel);
                    x * gate * (1.0 + libm::erf(gate / 2f64.sqrt())) / 2.0
                }
                (_, x) => {
                    x + addend(&picture_bias, picture * width + channel)
                        + addend(&residual, pixel * width + channel)
                }
            }));
        }
        results
    }
}

/// The bytes start at index 1, which is an odd address.
fn encode(weights: &[f32], encoding: Encoding) -> Vec<u8> {
    let mut bytes = vec![0];
    for &weight in weights {
        match encoding {
            Encoding::F16 => bytes.extend(f16::from_f32(weight).to_le_bytes()),
            Encoding::Bf16 => bytes.extend(bf16::from_f32(weight).to_le_bytes()),
            _ => bytes.extend(weight.to_le_bytes()),
        }
    }
    bytes
}

impl Problem for Gemm {
    fn output_length(&self) -> usize {
        self.output_pixels() * self.layers.iter().map(|layer| layer.0).sum::<usize>()
    }

    fn exact(&self) -> Vec<f64> {
        let input = self.source.exact();
        (0..self.layers.len()).flat_map(|layer| self.exact_layer(&input, layer)).collect()
    }

    fn run(&self, context: &mut Context, mut output: &mut [f32]) -> Result<()> {
        let mut packed = Vec::new();
        for (layer, &(_, encoding, _)) in self.layers.iter().enumerate() {
            let operands = self.operands(layer);
            let bytes = encode(&operands.weights, encoding);
            packed.push((context.pack(operands.shape, encoding, &bytes[1..])?, operands));
        }
        let silu = Silu.kernel(context.isa());
        let mut layers = packed.iter().zip(&self.layers).map(|((weights, operands), kind)| {
            let epilogue = match kind.2 {
                Ending::Silu => Epilogue::Map(&silu),
                Ending::Geglu => Epilogue::Geglu,
                Ending::Bare | Ending::Add { .. } => Epilogue::Add {
                    picture_bias: operands.picture_bias.as_deref(),
                    residual: operands.residual.as_deref(),
                },
            };
            let output = output.split_off_mut(..self.output_pixels() * kind.0).unwrap();
            Layer::new(weights, output).bias(operands.bias.as_deref()).epilogue(epilogue)
        });
        self.source.with_input(context, |context, input| match self.conv {
            Some(conv) => context.conv(input, conv, layers.next().unwrap()),
            None => context.linear(input, layers),
        })
    }

    fn bound(&self, exact: f64) -> f64 {
        let Conv { stride, dilation, .. } = self.geometry();
        let winograd = self.kernel == [3, 3] && [stride, dilation] == [[1; 2]; 2];
        (if winograd { 2e-4 } else { 5e-6 }) * (1.0 + exact.abs())
    }
}
