use inkwash_linalg::elementwise::{self, Function, Kernel};
use inkwash_linalg::simd::Isa;
use inkwash_ops::op::Unary;

pub(crate) fn kernel(function: Unary, isa: Isa) -> Box<dyn Kernel<f32>> {
    match function {
        Unary::Abs => Box::new(elementwise::Abs.kernel(isa)),
        Unary::Sqrt => Box::new(elementwise::Sqrt.kernel(isa)),
        Unary::Exp => Box::new(elementwise::Exp.kernel(isa)),
        Unary::Sigmoid => Box::new(elementwise::Sigmoid.kernel(isa)),
        Unary::Tanh => Box::new(elementwise::Tanh.kernel(isa)),
        Unary::Silu => Box::new(elementwise::Silu.kernel(isa)),
        Unary::GeluErf => Box::new(elementwise::GeluErf.kernel(isa)),
        Unary::GeluTanh => Box::new(elementwise::GeluTanh.kernel(isa)),
        Unary::GeluQuick => Box::new(elementwise::GeluQuick.kernel(isa)),
        Unary::Relu => Box::new(elementwise::Relu.kernel(isa)),
        Unary::LeakyRelu(slope) => Box::new(elementwise::LeakyRelu(slope).kernel(isa)),
        Unary::Scale(factor) => Box::new(elementwise::Scale(factor).kernel(isa)),
    }
}
