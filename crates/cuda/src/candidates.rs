//! The algorithms with which cuDNN and cuBLASLt can compute a convolution or a matmul.

use std::sync::Arc;

use inkwash_cuda_sys::cublaslt::{Matmul, MatmulCall, MatmulDescription, MatrixLayout, Preference};
use inkwash_cuda_sys::cudnn::{Algorithm, ConvolutionCall};
use inkwash_cuda_sys::{self as sys, Buffer};

use crate::autotune::Candidate;
use crate::error::Result;
use crate::libraries::{Call, ConvDescriptors, Libraries};
use crate::program::{MatmulShape, Shape};

/// When the bias and the other addends are added to a GEMM's result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BiasMode {
    /// The library adds them itself.
    Folded,
    /// They are written to the output first, and the library accumulates onto it.
    Before,
    /// A kernel adds them to the stored result, which is then rounded twice.
    After,
}

/// A GEMM's memory and its kernels.
pub(crate) struct Operands {
    pub input: Buffer,
    pub weight: Buffer,
    pub output: Buffer,
    pub workspace: Buffer,
    pub start: Option<Call>,
    pub activate: Option<Call>,
    pub finish: Option<Call>,
    pub addends: Option<[Option<Buffer>; 2]>,
}

impl Libraries {
    /// The algorithms that can compute it, those with the fewest launches first.
    pub(crate) fn candidates(
        &mut self,
        shape: Shape,
        is_worth_timing: bool,
        operands: Operands,
    ) -> Result<Vec<Candidate>> {
        let mode = if operands.start.is_some() { BiasMode::Before } else { BiasMode::After };
        let (operands, mut candidates) = (Arc::new(operands), Vec::new());
        match &shape {
            Shape::Conv(shape) => {
                let descriptors = self.describe(shape)?;
                candidates.extend(convolutions(&descriptors, &operands, BiasMode::Folded));
                candidates.extend(convolutions(&descriptors, &operands, mode));
                // cuDNN may have faster engines for an output that it only writes. Over so many
                // terms, the second rounding is no worse than that of the inputs.
                if is_worth_timing && mode != BiasMode::After {
                    candidates.extend(convolutions(&descriptors, &operands, BiasMode::After));
                }
            }
            Shape::Matmul(shape) => {
                if operands.addends.is_some() {
                    // The library calls a bias invalid, not unsupported, if a side is 1.
                    candidates =
                        self.matmuls(shape, &operands, BiasMode::Folded).unwrap_or_default();
                }
                let wanted = if candidates.is_empty() { usize::MAX } else { 1 };
                candidates.extend(self.matmuls(shape, &operands, mode)?.into_iter().take(wanted));
            }
        }
        Ok(candidates)
    }

    /// The library's matrices are column-major, so it computes the transpose: weight times input.
    fn matmuls(
        &self,
        &MatmulShape { element, batch, rows, depth, columns, is_layer }: &MatmulShape,
        operands: &Arc<Operands>,
        mode: BiasMode,
    ) -> sys::Result<Vec<Candidate>> {
        let layout = |shape: [usize; 2]| {
            let matrix = MatrixLayout::column_major(element, shape)?;
            if batch == 1 { Ok(matrix) } else { matrix.batched(batch, shape[0] * shape[1]) }
        };
        let [bias, addend] = match mode {
            BiasMode::Folded => operands.addends.clone().unwrap_or_default(),
            BiasMode::Before => [None, Some(operands.output.clone())],
            BiasMode::After => [None, None],
        };
        let mut description = MatmulDescription::new()?.with_transposes([is_layer, false])?;
        if let Some(bias) = &bias {
            description = description.with_bias(bias)?;
        }
        let weight = layout(if is_layer { [depth, columns] } else { [columns, depth] })?;
        let matmul =
            Matmul::new(description, [weight, layout([depth, rows])?], layout([columns, rows])?)?;
        // A LoRA's product may start anywhere in joined weights.
        let alignment =
            1 << (operands.output.address() | Buffer::ALIGNMENT as u64).trailing_zeros();
        let preference = Preference::new()?.with_workspace(operands.workspace.bytes())?;
        let preference = preference.with_alignment(alignment)?;
        let algorithms = self.cublaslt.algorithms(&matmul, &preference)?.into_iter().enumerate();
        let candidates = algorithms.map(|(rank, algorithm)| {
            let (own, addend) = (operands.clone(), addend.clone());
            let call: Call = Arc::new(move |libraries| {
                let Operands { input, weight, output, workspace, .. } = &*own;
                let call = MatmulCall::new([weight, input], output, workspace);
                let call = addend.as_ref().map_or(call, |addend| call.with_addend(addend));
                Ok(libraries.cublaslt.multiply(&algorithm, call)?)
            });
            operands.candidate(rank, call, mode)
        });
        Ok(candidates.collect())
    }
}

impl Operands {
    /// With nothing added to the product.
    pub(crate) fn plain([input, weight]: [Buffer; 2], output: Buffer, workspace: Buffer) -> Self {
        let (start, activate, finish, addends) = Default::default();
        Self { input, weight, output, workspace, start, activate, finish, addends }
    }

    fn candidate(&self, rank: usize, gemm: Call, mode: BiasMode) -> Candidate {
        let calls = match mode {
            BiasMode::Folded => [None, Some(gemm), self.activate.clone()],
            BiasMode::Before => [self.start.clone(), Some(gemm), self.activate.clone()],
            BiasMode::After => [None, Some(gemm), self.finish.clone()],
        };
        Candidate::new(format!("{mode:?} {rank}"), calls.into_iter().flatten().collect())
    }
}

fn convolutions(
    descriptors: &Arc<ConvDescriptors>,
    operands: &Arc<Operands>,
    mode: BiasMode,
) -> Vec<Candidate> {
    // The folded call always takes a residual, and may read it even under a factor of 0.
    let folded = match (mode, operands.addends.clone()) {
        (BiasMode::Folded, Some([Some(bias), Some(residual)])) => Some([bias, residual]),
        (BiasMode::Folded, _) => return Vec::new(),
        _ => None,
    };
    let suits = |&(algorithm, workspace): &(Algorithm, usize)| {
        let can_fold = algorithm == Algorithm::IMPLICIT_PRECOMP_GEMM;
        workspace <= operands.workspace.bytes() && (can_fold || folded.is_none())
    };
    let algorithms = descriptors.algorithms.iter().enumerate().filter(|(_, found)| suits(found));
    let candidates = algorithms.map(|(rank, &(algorithm, _))| {
        let is_fallback = descriptors.fills_tensor_cores && algorithm == Algorithm::IMPLICIT_GEMM;
        let (descriptors, own, folded) = (descriptors.clone(), operands.clone(), folded.clone());
        let call: Call = Arc::new(move |Libraries { cudnn, .. }| {
            let ConvDescriptors { convolution, input, filter, output, bias, identity, .. } =
                &*descriptors;
            let (x, w, y) = ((input, &own.input), (filter, &own.weight), (output, &own.output));
            let call = ConvolutionCall::new(algorithm, x, w, y, &own.workspace);
            Ok(match &folded {
                Some([vector, residual]) => {
                    cudnn.convolve_and_add(convolution, call, residual, (bias, vector), identity)
                }
                None if mode == BiasMode::Before => cudnn.convolve_onto(convolution, call),
                None => cudnn.convolve(convolution, call),
            }?)
        });
        Candidate { is_fallback, ..operands.candidate(rank, call, mode) }
    });
    candidates.collect()
}
