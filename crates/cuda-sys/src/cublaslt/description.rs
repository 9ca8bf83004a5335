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

/// Describes `activation(A · B + addend + bias)`, summed in `f32` and never rounded to TF32.
#[derive(Debug)]
pub struct MatmulDescription {
    pub(super) raw: Raw,
    /// The descriptor points at it.
    bias: Option<Buffer>,
}

impl MatmulDescription {
    /// A plain GEMM.
    pub fn new() -> Result<Self> {
        let (sums, scale) =
            (ffi::cublasComputeType_t::CUBLAS_COMPUTE_32F, ffi::cudaDataType::CUDA_R_32F);
        let mut raw = std::ptr::null_mut();
        // SAFETY: the library writes one pointer.
        unsafe { call!(cublasLtMatmulDescCreate(&mut raw, sums, scale)) }?;
        Ok(Self { raw: Raw(raw), bias: None })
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
