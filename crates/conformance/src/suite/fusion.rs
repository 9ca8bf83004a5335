use std::cell::RefCell;

use inkwash_ops::op::{Binary, Concat, Conv, Resize, Slice, Unary};
use inkwash_ops::{Backend, Value};

use super::choices::ACTIVATIONS;
use crate::Failure;
use crate::case::Case;
use crate::check::check;

type Pattern = fn(&Chain) -> Value;

/// A name seeds its cases, so changing one changes the suite.
const PATTERNS: [(&str, Pattern); 16] = [
    ("norm, SiLU", |c| c.norm_silu(c.picture())),
    ("norm, product", |c| c.gemm(c.link(c.any_group_norm(c.picture())))),
    ("norm, SiLU, product", |c| c.gemm(c.norm_silu(c.picture()))),
    ("concat, product", |c| c.gemm(c.joined())),
    ("concat, norm", |c| c.norm_silu(c.joined())),
    ("upsample, convolution", |c| c.convolution(c.upsampled(c.picture()))),
    ("picture bias", |c| c.picture_bias(c.gemm(c.picture()))),
    ("residual", |c| c.residual(c.gemm(c.picture()))),
    ("input as residual", |c| {
        let x = c.picture();
        c.sum(c.link(c.same_conv(x, c.channels(x), c.pick(&[3, 1]))), x)
    }),
    ("activation", |c| c.apply(c.pick(&ACTIVATIONS), &[c.gemm(c.picture())])),
    ("GEGLU", |c| c.geglu(c.picture())),
    ("QKV", |c| c.projected_attention(c.picture())),
    ("norm, QKV", |c| c.projected_attention(c.link(c.any_group_norm(c.picture())))),
    ("RMS norm, convolution", |c| {
        let x = if c.one_in(3) { c.joined() } else { c.picture() };
        let size = if c.one_in(4) { c.divisor(c.channels(x)) } else { c.channels(x) };
        let x = c.link(c.rms_norm(x, size));
        let x = if c.one_in(4) { x } else { c.link(c.apply(Unary::Silu, &[x])) };
        c.convolution(if c.one_in(4) { c.upsampled(x) } else { x })
    }),
    ("everything", |c| {
        let x = c.upsampled(c.norm_silu(c.joined()));
        c.residual(c.picture_bias(c.convolution(x)))
    }),
    ("ResNet block", |c| {
        let (x, channels) = (c.joined(), c.size(48));
        let h = c.picture_bias(c.link(c.same_conv(c.norm_silu(x), channels, 3)));
        let h = c.link(c.same_conv(c.norm_silu(h), channels, 3));
        c.sum(h, c.link(c.same_conv(x, channels, 1)))
    }),
];

/// Each pattern of the fusion pass: by itself, then with a value inside it that must not be fused
/// away because it is an output, then with one that has a second reader.
pub fn fusion(backend: &dyn Backend) -> Result<(), Failure> {
    for (name, pattern) in PATTERNS {
        check(backend, name, 24, |case| Chain::build(case, pattern).0)?;
        check(backend, &format!("{name}, with an output inside"), 8, |case| {
            let (result, inside) = Chain::build(case, pattern);
            case.output(inside);
            result
        })?;
        check(backend, &format!("{name}, with a second reader"), 8, |case| {
            let (result, inside) = Chain::build(case, pattern);
            case.output(case.apply(Unary::Scale(2.0), &[inside]));
            result
        })?;
    }
    Ok(())
}

/// A case that remembers the values between the ops of its pattern.
struct Chain<'a> {
    case: &'a Case,
    links: RefCell<Vec<Value>>,
}

impl std::ops::Deref for Chain<'_> {
    type Target = Case;

    fn deref(&self) -> &Case {
        self.case
    }
}

impl Chain<'_> {
    /// The pattern's result, and one of the values inside it.
    fn build(case: &Case, pattern: Pattern) -> (Value, Value) {
        let chain = Chain { case, links: RefCell::default() };
        let result = pattern(&chain);
        chain.links.borrow_mut().retain(|&link| link != result);
        (result, case.pick(&chain.links.into_inner()))
    }

    fn link(&self, value: Value) -> Value {
        self.links.borrow_mut().push(value);
        value
    }

    fn picture(&self) -> Value {
        self.input(&[self.up_to(2), self.size(13), self.size(13), self.size(66)])
    }

    /// Parts with their own means and widths, so that a norm's groups straddle them.
    fn joined(&self) -> Value {
        let [n, h, w] = [self.up_to(2), self.size(9), self.size(9)];
        let part = |i| self.input_with(&[n, h, w, self.size(33)], |_| self.noise() + i as f32);
        let parts: Vec<_> = (0..self.pick(&[2, 2, 3, 1])).map(part).collect();
        self.link(self.apply(Concat { axis: 3 }, &parts))
    }

    fn norm_silu(&self, x: Value) -> Value {
        self.link(self.apply(Unary::Silu, &[self.link(self.any_group_norm(x))]))
    }

    fn upsampled(&self, x: Value) -> Value {
        let shape = self.shape_of(x);
        self.link(self.apply(Resize { height: 2 * shape[1], width: 2 * shape[2] }, &[x]))
    }

    fn convolution(&self, x: Value) -> Value {
        let (outputs, same) = (self.size(50), Conv::padded(1));
        self.link(match self.below(8) {
            0..4 => self.same_conv(x, outputs, 3),
            4 => self.same_conv(x, outputs, 1),
            5 => self.conv(x, outputs, [3, 3], Conv { stride: [2, 2], ..same }),
            6 => self.conv(
                x,
                outputs,
                [2, 3],
                Conv { dilation: [2, 1], padding: [2, 0, 1, 3], ..same },
            ),
            _ => {
                let groups = self.divisor(self.channels(x));
                self.conv(x, groups * self.up_to(5), [3, 3], Conv { groups, ..same })
            }
        })
    }

    fn gemm(&self, x: Value) -> Value {
        if self.one_in(3) { self.link(self.linear(x, self.size(70))) } else { self.convolution(x) }
    }

    /// An addition, either way round.
    fn sum(&self, a: Value, b: Value) -> Value {
        self.link(self.apply(Binary::Add, &self.pick(&[[a, b], [b, a]])))
    }

    fn picture_bias(&self, x: Value) -> Value {
        self.sum(x, self.operand(&[self.shape_of(x)[0], 1, 1, self.channels(x)]))
    }

    /// The addend is sometimes computed after the GEMM, so the fused step must wait for it.
    fn residual(&self, x: Value) -> Value {
        let other = self.operand(&self.shape_of(x));
        self.sum(x, if self.one_in(2) { self.apply(Unary::Abs, &[other]) } else { other })
    }

    fn geglu(&self, x: Value) -> Value {
        let half = self.size(130);
        let both = self.link(self.linear(x, 2 * half));
        let [value, gate] = [0, half].map(|start| {
            self.link(self.apply(Slice { axis: 3, start, end: start + half }, &[both]))
        });
        self.apply(Binary::Mul, &[value, self.link(self.apply(Unary::GeluErf, &[gate]))])
    }

    /// Self attention, or cross attention, in which only the keys and values share an input.
    fn projected_attention(&self, x: Value) -> Value {
        let context = [self.shape_of(x)[0], self.size(80), self.size(50)];
        let context = if self.one_in(3) { self.input(&context) } else { x };
        let width = self.size(50);
        self.attention([x, context, context].map(|input| self.link(self.linear(input, width))))
    }
}

#[cfg(test)]
mod tests {
    use inkwash_ops::fusion::{Fusion, fuse};
    use proptest::strategy::{Strategy, ValueTree};
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::draw::Draw;

    #[test]
    fn each_fusion_changes_the_steps_of_some_pattern() {
        use Fusion::*;
        let mut runner = TestRunner::deterministic();
        let graphs = PATTERNS.map(|(_, pattern)| {
            let case = Case::new(Draw::strategy().new_tree(&mut runner).unwrap().current());
            let result = Chain::build(&case, pattern).0;
            case.finish(result).unwrap().graph
        });
        let steps = |accepted: &[Fusion]| -> usize {
            graphs.iter().map(|graph| fuse(graph, accepted).len()).sum()
        };
        for fusion in [
            NormSilu,
            NormProduct,
            Concat,
            Upsample,
            PictureBias,
            Residual,
            Activation,
            Geglu,
            Qkv,
            PixelNorm,
        ] {
            assert!(steps(&[fusion]) < steps(&[]), "{fusion:?}");
        }
    }
}
