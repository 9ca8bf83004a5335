use ffi::cublasComputeType_t as Sums;
use ffi::cublasLtEpilogue_t as Epilogue;
use ffi::cublasLtMatmulDescAttributes_t as Attribute;
use ffi::cublasOperation_t as Operation;

use super::api::{api, attributes, check};
use crate::ffi::cublaslt as ffi;
use crate::{Buffer, Result};

newtype! {
    /// A function of each element of a GEMM's result, after its bias.
    Activation(cublasLtEpilogue_t) {
        /// `x`
        IDENTITY = CUBLASLT_EPILOGUE_DEFAULT,
        /// `max(x, 0)`
        RELU = CUBLASLT_EPILOGUE_RELU,
        /// GELU by its tanh approximation.
        GELU_TANH = CUBLASLT_EPILOGUE_GELU,
    }
}

descriptor!(pub(super) Raw(cublasLtMatmulDesc_t), cublasLtMatmulDescDestroy);
attributes!(Raw, Attribute, cublasLtMatmulDescSetAttribute, cublasLtMatmulDescGetAttribute);

const TRANSPOSES: [Attribute; 2] =
    [Attribute::CUBLASLT_MATMUL_DESC_TRANSA, Attribute::CUBLASLT_MATMUL_DESC_TRANSB];

const SCALES: [Attribute; 2] = [
    Attribute::CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
    Attribute::CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
];

/// Describes `activation(A · B + addend + bias)`.
#[derive(Debug)]
pub struct MatmulDescription {
    pub(super) raw: Raw,
    /// The descriptor points at these.
    bias: Option<Buffer>,
    pub(super) scales: Vec<Buffer>,
    pub(super) is_integer: bool,
}

impl MatmulDescription {
    /// A plain GEMM, summed in `f32` and never rounded to TF32.
    pub fn new() -> Result<Self> {
        Self::summing(Sums::CUBLAS_COMPUTE_32F)
    }

    /// A GEMM of `f32` matrices, which tensor cores may round to TF32 from Ampere on.
    pub fn tf32() -> Result<Self> {
        Self::summing(Sums::CUBLAS_COMPUTE_32F_FAST_TF32)
    }

    /// An exact GEMM of `I8` matrices, with an `I32` result. It has no bias and no activation.
    pub fn integer() -> Result<Self> {
        Self::summing(Sums::CUBLAS_COMPUTE_32I)
    }

    fn summing(sums: Sums) -> Result<Self> {
        let is_integer = sums == Sums::CUBLAS_COMPUTE_32I;
        let scale =
            if is_integer { ffi::cudaDataType::CUDA_R_32I } else { ffi::cudaDataType::CUDA_R_32F };
        let mut raw = std::ptr::null_mut();
        // SAFETY: the library writes one pointer.
        unsafe { call!(cublasLtMatmulDescCreate(&mut raw, sums, scale)) }?;
        Ok(Self { raw: Raw(raw), bias: None, scales: Vec::new(), is_integer })
    }

    /// Multiplies A and B, which are `F8E4M3`, each by one `f32` on the device, or by 1. The description
    /// keeps the buffers alive.
    pub fn with_scales(mut self, scales: [Option<&Buffer>; 2]) -> Result<Self> {
        for (attribute, scale) in SCALES.into_iter().zip(scales) {
            let Some(scale) = scale else { continue };
            scale.lend("a scale", scale.stream(), size_of::<f32>(), 16)?;
            self.raw.set(attribute, scale.address())?;
            self.scales.push(scale.clone());
        }
        Ok(self)
    }

    /// Whether A and B are each read transposed.
    pub fn with_transposes(mut self, transposes: [bool; 2]) -> Result<Self> {
        for (attribute, transposed) in TRANSPOSES.into_iter().zip(transposes) {
            let how = if transposed { Operation::CUBLAS_OP_T } else { Operation::CUBLAS_OP_N };
            self.raw.set(attribute, how.0)?;
        }
        Ok(self)
    }

    /// Adds a value to each row of the result, in the result's element type. The description keeps
    /// the buffer alive.
    pub fn with_bias(mut self, bias: &Buffer) -> Result<Self> {
        self.raw.set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.address())?;
        self.bias = Some(bias.clone());
        let activation = self.activation()?;
        self.with_activation(activation)
    }

    /// Applies a function last.
    pub fn with_activation(mut self, activation: Activation) -> Result<Self> {
        let epilogue = match (activation, &self.bias) {
            (_, None) => activation.0.0,
            (Activation::IDENTITY, Some(_)) => Epilogue::CUBLASLT_EPILOGUE_BIAS.0,
            (_, Some(_)) => Epilogue::CUBLASLT_EPILOGUE_BIAS.0 | activation.0.0,
        };
        self.raw.set(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue).map(|()| self)
    }

    /// Whether A and B are each read transposed.
    pub fn transposes(&self) -> Result<[bool; 2]> {
        let [a, b] = TRANSPOSES.map(|attribute| self.raw.get(attribute).map(Operation));
        Ok([a?, b?].map(|how| how != Operation::CUBLAS_OP_N))
    }

    /// The bias.
    pub fn bias(&self) -> Option<&Buffer> {
        self.bias.as_ref()
    }

    /// The function that is applied last.
    pub fn activation(&self) -> Result<Activation> {
        let epilogue: u32 = self.raw.get(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE)?;
        Ok(match epilogue & !Epilogue::CUBLASLT_EPILOGUE_BIAS.0 {
            0 => Activation::IDENTITY,
            rest => Activation(Epilogue(rest)),
        })
    }
}
