//! A launch of a shader, before its operands have memory.

use crate::storage::Kind;

/// The workgroup of a shader that gives each invocation its own elements.
const THREADS: u32 = 256;
/// Moving an element takes a GPU about as long as this much arithmetic.
const WORK_PER_ELEMENT: u64 = 100;

/// Names an operand: a position in a program's slots.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub usize);

#[derive(Clone, Copy)]
pub(crate) struct Shader {
    pub name: &'static str,
    pub spirv: &'static [u8],
}

/// The shader that was compiled from `shaders/NAME.comp`.
macro_rules! shader {
    ($name:literal) => {{
        static SPIRV: &[u8] =
            include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/spirv/", $name, ".spv"));
        $crate::call::Shader { name: $name, spirv: SPIRV }
    }};
}
pub(crate) use shader;

/// `shaders/tensor.glsl` declares the constants and the arguments that all shaders have.
#[derive(Clone)]
pub(crate) struct Call {
    pub shader: Shader,
    pub threads: u32,
    pub real: Kind,
    pub lanes: u32,
    /// The shader's own specialisation constants.
    pub specialisation: Vec<u32>,
    pub subgroup_size: Option<u32>,
    /// Whether it computes in f16, where products are often subnormal.
    pub needs_subnormals: bool,
    pub groups: u64,
    /// The invocations that have work, unless the shader says otherwise.
    pub count: usize,
    /// The first is written, and the others are read.
    pub operands: Vec<Option<Id>>,
    /// The arguments that follow the operands.
    pub words: Vec<u32>,
    /// In floating-point operations, or their equal in traffic.
    pub work: u64,
}

impl Call {
    /// One invocation for every four of `elements` if they are `aligned`, and else for each.
    pub(crate) fn over(shader: Shader, real: Kind, elements: usize, aligned: bool) -> Self {
        let lanes = if aligned { 4 } else { 1 };
        let count = elements / lanes as usize;
        Self {
            shader,
            threads: THREADS,
            real,
            lanes,
            specialisation: Vec::new(),
            subgroup_size: None,
            needs_subnormals: false,
            groups: count.div_ceil(THREADS as usize) as u64,
            count,
            operands: Vec::new(),
            words: Vec::new(),
            work: WORK_PER_ELEMENT * elements as u64,
        }
    }

    pub(crate) fn operands<T: Into<Option<Id>>>(self, ids: impl IntoIterator<Item = T>) -> Self {
        Self { operands: ids.into_iter().map(Into::into).collect(), ..self }
    }

    /// Appends arguments. A program refuses values whose sizes do not fit a word.
    pub(crate) fn words(mut self, words: impl IntoIterator<Item = usize>) -> Self {
        self.words.extend(words.into_iter().map(|word| word as u32));
        self
    }

    pub(crate) fn float(mut self, value: f32) -> Self {
        self.words.push(value.to_bits());
        self
    }

    pub(crate) fn specialise(self, values: impl Into<Vec<u32>>) -> Self {
        Self { specialisation: values.into(), ..self }
    }

    /// For a shader that reads so many elements for each that it writes.
    pub(crate) fn reading(self, elements: usize) -> Self {
        Self { work: self.work.saturating_mul(elements as u64), ..self }
    }
}
