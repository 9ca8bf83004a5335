use std::sync::Arc;

use super::api::{api, check};
use super::{Activation, CublasLt, MatmulDescription, MatrixLayout, Preference};
use crate::error::{require, sizes};
use crate::ffi::cublaslt as ffi;
use crate::{Buffer, Element, Result};

/// The most algorithms that are asked for.
const PROPOSALS: usize = 8;

/// A description with the layouts of A, B and the result, which suit each other.
#[derive(Debug, Clone)]
pub struct Matmul(Arc<(MatmulDescription, [MatrixLayout; 3])>);

impl Matmul {
    /// Fails unless the shapes multiply, A and B have one element type, the result has that type
    /// or `f32`, and any bias is long enough.
    ///
    /// In 8 bits, all are column-major, only A is transposed, and every column takes a multiple of
    /// 16 bytes. `I8` gives `I32`, and `F8E4M3` gives 16 bits, or `f32` with no bias.
    pub fn new(
        description: MatmulDescription,
        [a, b]: [MatrixLayout; 2],
        output: MatrixLayout,
    ) -> Result<Self> {
        let read = |layout: &MatrixLayout, transposed| -> Result<_> {
            let [count, rows, columns] = layout.shape()?;
            Ok(if transposed { [count, columns, rows] } else { [count, rows, columns] })
        };
        let transposes = description.transposes()?;
        let (left, right) = (read(&a, transposes[0])?, read(&b, transposes[1])?);
        let result @ [count, rows, columns] = output.shape()?;
        let fits = left == [count, rows, right[1]] && right == [count, left[2], columns];
        require(fits, || format!("{left:?} times {right:?} is not {result:?}"))?;
        require(a.element()? == b.element()?, || "A and B differ in their element type".into())?;
        let (factors, sums) = (a.element()?, output.element()?);
        let is_possible = match factors {
            Element::I8 | Element::I32 => (factors, sums) == (Element::I8, Element::I32),
            Element::F8E4M3 if sums == Element::F32 => description.bias().is_none(),
            Element::F8E4M3 => matches!(sums, Element::F16 | Element::Bf16),
            _ => [factors, Element::F32].contains(&sums),
        };
        require(is_possible, || {
            format!("{factors:?} cannot give {sums:?}; most types give their own, or f32")
        })?;
        let is_integer = factors == Element::I8;
        let suits = description.is_integer == is_integer
            && (description.scales.is_empty() || factors == Element::F8E4M3);
        require(suits, || format!("the description is not one for {factors:?}"))?;
        if factors.bytes() == 1 {
            require(transposes == [true, false], || "in 8 bits, A alone is transposed".into())?;
            [&a, &b, &output].into_iter().try_for_each(require_whole_vectors)?;
        }
        let repeats = count > 1 && output.strides()?[0] == 0;
        require(!repeats, || "the result's matrices lie on each other".into())?;
        let is_plain =
            description.bias().is_none() && description.activation()? == Activation::IDENTITY;
        let allowed = is_plain || output.is_column_major()?;
        require(allowed, || "a bias or an activation needs a column-major result".into())?;
        require(is_plain || !is_integer, || "integers take no bias and no activation".into())?;
        if let Some(bias) = description.bias() {
            let element = output.element()?.bytes();
            bias.lend("the bias", bias.stream(), rows * element, element)?;
        }
        Ok(Self(Arc::new((description, [a, b, output]))))
    }
}

fn require_whole_vectors(matrix: &MatrixLayout) -> Result<()> {
    let ([_, rows, _], [next, _, across]) = (matrix.shape()?, matrix.strides()?);
    let width = 16 / matrix.element()?.bytes();
    let is_whole = [rows, next, across].iter().all(|length| length.is_multiple_of(width));
    let suits = is_whole && matrix.is_column_major()?;
    require(suits, || "in 8 bits, columns must be dense multiples of 16 bytes".into())
}

/// A way to compute one [`Matmul`], which it keeps alive.
#[derive(Debug, Clone)]
pub struct Algorithm {
    matmul: Matmul,
    raw: ffi::cublasLtMatmulAlgo_t,
    workspace: usize,
    alignment: usize,
}

impl Algorithm {
    /// The bytes of workspace that it needs.
    pub fn workspace(&self) -> usize {
        self.workspace
    }
}

/// What a GEMM reads and writes.
#[derive(Debug, Clone, Copy)]
pub struct MatmulCall<'a> {
    factors: [&'a Buffer; 2],
    addend: Option<&'a Buffer>,
    output: &'a Buffer,
    workspace: &'a Buffer,
}

impl<'a> MatmulCall<'a> {
    /// A and B, the result, and at least [`Algorithm::workspace`] bytes that are aligned to 256.
    pub fn new(factors: [&'a Buffer; 2], output: &'a Buffer, workspace: &'a Buffer) -> Self {
        Self { factors, addend: None, output, workspace }
    }

    /// Adds a matrix in the result's layout. It may be the result's own memory.
    #[must_use]
    pub fn with_addend(self, addend: &'a Buffer) -> Self {
        Self { addend: Some(addend), ..self }
    }
}

impl CublasLt {
    /// The algorithms that the library proposes, the one that it expects to be fastest first.
    /// There may be none. A bias on a GEMM with a side of 1 may also be refused as invalid.
    pub fn algorithms(&self, matmul: &Matmul, preference: &Preference) -> Result<Vec<Algorithm>> {
        let (description, [a, b, d]) = &*matmul.0;
        let ((handle, _turn), alignment, mut count) = (self.enter()?, preference.alignment()?, 0);
        // SAFETY: a result is only numbers.
        let mut results: [ffi::cublasLtMatmulHeuristicResult_t; PROPOSALS] =
            unsafe { std::mem::zeroed() };
        let (most, found) = (PROPOSALS as i32, results.as_mut_ptr());
        // SAFETY: the descriptors are alive, and there is room for as many results as we ask for.
        let code = unsafe {
            let (operation, preference) = (description.raw.0, preference.0);
            api()?.cublasLtMatmulAlgoGetHeuristic(
                handle, operation, a.0, b.0, d.0, d.0, preference, most, found, &mut count,
            )
        };
        if code == ffi::cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED {
            return Ok(Vec::new());
        }
        check("cublasLtMatmulAlgoGetHeuristic", code)?;
        let results = results.iter().take(sizes([count])[0]);
        let usable = results.filter(|r| r.state == ffi::cublasStatus_t::CUBLAS_STATUS_SUCCESS);
        let algorithms = usable.map(|result| Algorithm {
            matmul: matmul.clone(),
            raw: result.algo,
            workspace: result.workspaceSize,
            alignment,
        });
        Ok(algorithms.collect())
    }

    /// Queues the algorithm's GEMM.
    pub fn multiply(&self, algorithm: &Algorithm, call: MatmulCall<'_>) -> Result<()> {
        let (description, [a, b, d]) = &*algorithm.matmul.0;
        let MatmulCall { factors, addend, output, workspace } = call;
        let described = description.bias().into_iter().chain(&description.scales);
        let read = Vec::from_iter(factors.into_iter().chain(described));
        output.require_apart(&read)?;
        output.require_apart_or_in_place(addend.unwrap_or(output), true)?;
        workspace.require_apart(&[&read[..], &[output, addend.unwrap_or(output)]].concat())?;
        let matrix = |role, buffer: &Buffer, layout: &MatrixLayout| {
            let alignment = algorithm.alignment.max(layout.element()?.bytes());
            buffer.lend(role, self.stream(), layout.bytes()?, alignment)
        };
        let [x, y] = [matrix("A", factors[0], a)?, matrix("B", factors[1], b)?];
        let result = matrix("the result", output, d)?;
        let z = matrix("the addend", addend.unwrap_or(output), d)?;
        for buffer in &read[factors.len()..] {
            buffer.lend("a bias or a scale", self.stream(), 0, 1)?;
        }
        let room = algorithm.workspace;
        let workspace = workspace.lend("the workspace", self.stream(), room, Buffer::ALIGNMENT)?;
        let one = if description.is_integer { 1 } else { 1f32.to_bits() };
        let factors = [one, if addend.is_some() { one } else { 0 }];
        let [alpha, beta] = factors.each_ref().map(|factor| std::ptr::from_ref(factor).cast());
        let ((handle, turn), operation) = (self.enter()?, description.raw.0);
        // SAFETY: each buffer holds what its layout says, the shapes agree, and the algorithm was
        // proposed for them. The factors have the scale type, and are read at once.
        unsafe {
            call!(cublasLtMatmul(
                handle,
                operation,
                alpha,
                x,
                a.0,
                y,
                b.0,
                beta,
                z,
                d.0,
                result,
                d.0,
                &algorithm.raw,
                workspace,
                room,
                turn.raw.cast()
            ))
        }
    }
}
