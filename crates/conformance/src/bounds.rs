//! How far an f32 back end may be from the reference. The README gives each bound's reason.

use inkwash_ops::op::{
    Binary, GroupedAttention, Op, Operand, Operation, Pool, Reduce, Reduction, Unary,
};

/// The relative error of one rounding to f32.
const U: f64 = f32::EPSILON as f64 / 2.0;
const WINOGRAD: f64 = 2e-4;
/// Kernels may flush tiny results to zero, or clamp the argument of an exponential.
const NEGLIGIBLE: f64 = 1e-30;
/// An attention bias at or below this is a mask.
const MASKED: f64 = -1e4;

/// The relative error of a sum of `terms` terms, in any order.
fn summation(terms: usize) -> f64 {
    (8.0 + 2.0 * (terms as f64).sqrt()) * U
}

/// One node as the reference computed it.
pub(crate) struct Evaluation<'a> {
    pub(crate) operands: &'a [Operand<'a>],
    /// The bound of each element of each operand.
    pub(crate) errors: &'a [Operand<'a>],
    pub(crate) result: Operand<'a>,
}

impl Evaluation<'_> {
    /// The bound of each element of the result.
    pub(crate) fn bounds(&self, operation: &Operation) -> Result<Vec<f64>, String> {
        let op = operation.op();
        let channels = |operand: usize| self.operands[operand].shape.last().copied().unwrap_or(1);
        #[deny(clippy::wildcard_enum_match_arm, reason = "a new op must be answered here")]
        Ok(match operation {
            Operation::Conv(conv) => {
                let weight = self.operands[1].shape;
                let terms = weight[1..].iter().product();
                let dense = conv.stride == [1, 1] && conv.dilation == [1, 1];
                let error =
                    if dense && weight[2..] == [3, 3] { WINOGRAD } else { summation(terms) };
                self.gemm(terms, [weight[1], terms], error)
            }
            Operation::Linear(_) => {
                self.gemm(channels(0), [channels(0); 2], summation(channels(0)))
            }
            Operation::MatMul(_) => {
                self.gemm(channels(0), [channels(0), 1], summation(channels(0)))
            }
            Operation::Attention(op) => self.attention(channels(0) / op.heads, op.scale, 0.0),
            Operation::GroupedAttention(op) => self.attention(
                channels(0) / op.heads,
                op.scale_for(channels(0)),
                self.bias_error(op),
            ),
            Operation::RmsNorm(norm) => self.rms_norm(norm.epsilon),
            Operation::Rotary(_) => self.rotary(op)?,
            Operation::GroupNorm(norm) => {
                let span = self.result.values.len() / self.result.shape[0];
                self.norm(span, norm.groups, norm.epsilon)
            }
            Operation::LayerNorm(norm) => self.norm(channels(0), 1, norm.epsilon),
            Operation::Softmax(_) => self.softmax(channels(0)),
            &Operation::Reduce(Reduce { reduction, axis }) => {
                self.reduction(op, reduction, self.operands[0].shape[axis])?
            }
            &Operation::Pool(Pool { reduction, window, .. }) => {
                self.reduction(op, reduction, window[0] * window[1])?
            }
            Operation::GaussianBlur(blur) => {
                let magnitudes = self.evaluate(op, |_, x, _| x.abs())?;
                let error = 2.0 * summation(2 * blur.radius + 1);
                self.inherited(op, |index, _| error * magnitudes[index] + NEGLIGIBLE)?
            }
            Operation::DistanceTransform(_) => self.inherited(op, |_, y| 8.0 * U * y)?,
            &Operation::Unary(function) => {
                let x = self.operands[0].values;
                self.inherited(op, |index, y| unary(function, x[index].abs(), y))?
            }
            Operation::Binary(Binary::Min | Binary::Max)
            | Operation::Cast(_)
            | Operation::Compare(_)
            | Operation::Concat(_)
            | Operation::Gather(_)
            | Operation::Permute(_)
            | Operation::Reshape(_)
            | Operation::Resize(_)
            | Operation::Slice(_) => self.inherited(op, |_, _| 0.0)?,
            Operation::Binary(_) | Operation::Custom(_) => {
                self.inherited(op, |_, y| rounding(y))?
            }
            _ => return Err("this op is newer than the suite".into()),
        })
    }

    /// How far the result moves when the operands go to the ends of their bounds, plus `own` of
    /// each element's position and magnitude. It suits ops that are locally monotonic.
    fn inherited(&self, op: &dyn Op, own: impl Fn(usize, f64) -> f64) -> Result<Vec<f64>, String> {
        let mut spread = vec![0.0; self.result.values.len()];
        if self.errors.iter().flat_map(|errors| errors.values).any(|&error| error != 0.0) {
            for signs in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
                let moved =
                    self.evaluate(op, |operand, x, error| x + signs[operand.min(1)] * error)?;
                for ((spread, moved), y) in spread.iter_mut().zip(moved).zip(self.result.values) {
                    *spread = (moved - y).abs().max(*spread);
                }
            }
        }
        Ok(self.each(|index, y| spread[index] + own(index, y)))
    }

    /// The op's result, with each element changed by a function of its operand's position, its
    /// value and its bound.
    fn evaluate(
        &self,
        op: &dyn Op,
        change: impl Fn(usize, f64, f64) -> f64,
    ) -> Result<Vec<f64>, String> {
        let changed = |position: usize| {
            let pairs = self.operands[position].values.iter().zip(self.errors[position].values);
            pairs.map(|(&x, &error)| change(position, x, error)).collect()
        };
        let values: Vec<Vec<f64>> = (0..self.operands.len()).map(changed).collect();
        let operands = self.operands.iter().zip(&values);
        let operands: Vec<_> = operands.map(|(x, values)| Operand { values, ..*x }).collect();
        op.evaluate(&operands, self.result.shape)
    }

    /// Maps each element's position and magnitude.
    fn each(&self, bound: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        self.result.values.iter().enumerate().map(|(index, y)| bound(index, y.abs())).collect()
    }

    /// The size of an operand and of its bounds: the largest rms over runs of `run` elements.
    fn size(&self, operand: usize, run: usize) -> [f64; 2] {
        [self.operands[operand], self.errors[operand]]
            .map(|operand| operand.values.chunks(run).map(rms).fold(0.0, f64::max))
    }

    fn reduction(&self, op: &dyn Op, kind: Reduction, terms: usize) -> Result<Vec<f64>, String> {
        if matches!(kind, Reduction::Min | Reduction::Max) {
            return self.inherited(op, |_, _| 0.0);
        }
        let magnitudes = self.evaluate(op, |_, x, _| x.abs())?;
        let root = (terms as f64).sqrt();
        self.inherited(op, |index, y| summation(terms) * (2.0 * magnitudes[index] / root + y))
    }

    /// Sums of `terms` products, which read their operands in runs of these lengths.
    fn gemm(&self, terms: usize, runs: [usize; 2], error: f64) -> Vec<f64> {
        let ([x, x_error], [w, w_error]) = (self.size(0, runs[0]), self.size(1, runs[1]));
        let [bias, bias_error] = if self.operands.len() > 2 { self.size(2, 1) } else { [0.0; 2] };
        let root = (terms as f64).sqrt();
        let inherited = root * (x_error * w + x * w_error) + bias_error;
        self.each(|_, y| inherited + error * (root * x * w + y) + summation(terms) * bias)
    }

    fn attention(&self, size: usize, scale: f32, bias_error: f64) -> Vec<f64> {
        let [[q, q_error], [k, k_error], [v, v_error]] = [0, 1, 2].map(|i| self.size(i, size));
        let keys =
            self.operands[1].values.len() / (self.result.shape[0] * self.operands[1].channels());
        let inherited = (size as f64).sqrt() * (q_error * k + q * k_error);
        // A query that is parallel to a key makes all of a logit's terms add up.
        let own = summation(size) * size as f64 * q * k;
        let logit_error = f64::from(scale.abs()) * (inherited + own) + bias_error;
        self.each(|_, y| (logit_error + summation(keys)) * (v + y) + v_error)
    }

    /// What a bias adds to a logit's error. The keys that it masks have no weight, so do not count.
    fn bias_error(&self, attention: &GroupedAttention) -> f64 {
        let Some(position) = attention.bias_operand() else { return 0.0 };
        let biases = self.operands[position].values.iter().zip(self.errors[position].values);
        let biases = biases.filter(|(bias, _)| **bias > MASKED);
        biases.map(|(bias, error)| 4.0 * U * bias.abs() + 2.0 * error).fold(0.0, f64::max)
    }

    fn rotary(&self, op: &dyn Op) -> Result<Vec<f64>, String> {
        // `|x·cos| + |partner·sin|`, with the operands moved outwards by `reach` times their bounds.
        // The two terms have the same sign for one of the two signs of the sine.
        let terms = |reach: f64| -> Result<Vec<f64>, String> {
            let [plus, minus] = [1.0, -1.0].map(|sign| {
                self.evaluate(op, |operand, x, error| {
                    (x.abs() + reach * error) * if operand == 2 { sign } else { 1.0 }
                })
            });
            Ok(plus?.into_iter().zip(minus?).map(|(a, b)| a.max(b)).collect())
        };
        let (exact, moved) = (terms(0.0)?, terms(1.0)?);
        Ok(self.each(|index, _| moved[index] - exact[index] + 2.0 * rounding(moved[index])))
    }

    fn rms_norm(&self, epsilon: f32) -> Vec<f64> {
        let [x, gain] = [0, 1].map(|i| self.operands[i].values);
        let [x_error, gain_error] = [0, 1].map(|i| self.errors[i].values);
        let size = gain.len();
        let statistics = |(run, errors): (&[f64], &[f64])| {
            let divisor = (rms(run).powi(2) + f64::from(epsilon)).sqrt();
            (divisor, summation(size) + rms(errors) / divisor)
        };
        let statistics: Vec<_> = x.chunks(size).zip(x_error.chunks(size)).map(statistics).collect();
        self.each(|index, y| {
            let ((divisor, relative), channel) = (statistics[index / size], index % size);
            let inherited =
                x_error[index] * gain[channel].abs() + x[index].abs() * gain_error[channel];
            inherited / divisor + relative * y + rounding(y)
        })
    }

    fn softmax(&self, width: usize) -> Vec<f64> {
        let [logit, logit_error] = self.size(0, 1);
        let error = summation(width) + 4.0 * U * logit + 2.0 * logit_error;
        self.each(|_, y| error * y + NEGLIGIBLE)
    }

    /// Statistics are taken over each group of channels within each run of `span` elements.
    fn norm(&self, span: usize, groups: usize, epsilon: f32) -> Vec<f64> {
        let [x, gain, shift] = [0, 1, 2].map(|i| self.operands[i].values);
        let [x_error, gain_error, shift_error] = [0, 1, 2].map(|i| self.errors[i].values);
        let (channels, width) = (gain.len(), gain.len() / groups);
        let statistics = |set: usize| {
            let members = |values: &[f64]| -> Vec<f64> {
                let runs = values[set / groups * span..][..span].chunks(width);
                runs.skip(set % groups).step_by(groups).flatten().copied().collect()
            };
            let values = members(x);
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let centred: Vec<f64> = values.iter().map(|x| x - mean).collect();
            let deviation = (rms(&centred).powi(2) + f64::from(epsilon)).sqrt();
            (mean, deviation, summation(values.len()) * rms(&values) + rms(&members(x_error)))
        };
        let statistics: Vec<_> = (0..x.len() / span * groups).map(statistics).collect();
        self.each(|index, y| {
            let channel = index % channels;
            let (mean, deviation, error) = statistics[index / span * groups + channel / width];
            let z = ((x[index] - mean) / deviation).abs();
            let z_error = (x_error[index] + error * (1.0 + z)) / deviation + 4.0 * U * z;
            let inherited = z * gain_error[channel] + shift_error[channel];
            z_error * gain[channel].abs() + inherited + rounding(y + shift[channel].abs())
        })
    }
}

fn rounding(y: f64) -> f64 {
    2.0 * U * y + NEGLIGIBLE
}

/// What a function may add, given the magnitudes of its argument and its value.
fn unary(function: Unary, x: f64, y: f64) -> f64 {
    match function {
        Unary::Abs | Unary::Relu => 0.0,
        Unary::Sqrt | Unary::LeakyRelu(_) | Unary::Scale(_) => rounding(y),
        Unary::Exp => 8.0 * U * (1.0 + x) * y + NEGLIGIBLE,
        Unary::Sigmoid | Unary::Tanh => 8.0 * U,
        Unary::Silu | Unary::GeluErf | Unary::GeluTanh | Unary::GeluQuick => {
            8.0 * U * x + NEGLIGIBLE
        }
    }
}

fn rms(values: &[f64]) -> f64 {
    (values.iter().map(|x| x * x).sum::<f64>() / values.len() as f64).sqrt()
}
