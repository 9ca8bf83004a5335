//! What several groups draw their cases from.

use inkwash_ops::op::{Binary, Reduction, Unary};

/// The most multiply-adds in a drawn case, which keeps the reference quick.
pub(super) const BUDGET: usize = 20_000_000;

/// Every function but the square root, which is not defined on noise.
pub(super) const ACTIVATIONS: [Unary; 11] = [
    Unary::Silu,
    Unary::GeluErf,
    Unary::GeluTanh,
    Unary::GeluQuick,
    Unary::Sigmoid,
    Unary::Tanh,
    Unary::Relu,
    Unary::LeakyRelu(0.2),
    Unary::Scale(-0.3),
    Unary::Abs,
    Unary::Exp,
];

pub(super) const BINARIES: [Binary; 6] =
    [Binary::Add, Binary::Sub, Binary::Mul, Binary::Min, Binary::Max, Binary::Div];

pub(super) const REDUCTIONS: [Reduction; 4] =
    [Reduction::Sum, Reduction::Mean, Reduction::Min, Reduction::Max];
