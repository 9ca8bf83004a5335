//! Which types a graph is computed in.

use inkwash_cuda_sys::Element;
use inkwash_ops::{CompileOptions, Encoding};

use crate::kernel::AMPERE;

/// The types of one graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Precision {
    /// Of activations, and of all other weights.
    pub real: Element,
    /// Of the weights of linear layers, which are widened for each use if it is narrower.
    pub matrices: Element,
}

impl Precision {
    /// For a graph with these options, on a device that was opened for `usual`.
    pub(crate) fn new(usual: Element, options: CompileOptions, architecture: usize) -> Self {
        let matrices = match usual {
            _ if !options.allows_bf16() => Element::F32,
            Element::F16 if !options.allows_half() => Element::Bf16,
            _ => usual,
        };
        // Older cards cannot compute in bf16, but a transformer would not fit on them in f32.
        let is_lacking = matrices == Element::Bf16 && architecture < AMPERE;
        Self { real: if is_lacking { Element::F32 } else { matrices }, matrices }
    }
}

pub(crate) fn encoding_of(element: Element) -> Encoding {
    match element {
        Element::F16 => Encoding::F16,
        Element::Bf16 => Encoding::Bf16,
        _ => Encoding::F32,
    }
}
