use ffi::cublasLtMatmulPreferenceAttributes_t as Attribute;

use super::api::{api, attributes, check};
use crate::error::require;
use crate::ffi::cublaslt as ffi;
use crate::{Buffer, Result};

const ALIGNMENTS: [Attribute; 4] = [
    Attribute::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
    Attribute::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
    Attribute::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
    Attribute::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
];

descriptor! {
    /// What the algorithms that the library proposes may rely on.
    pub Preference(cublasLtMatmulPreference_t),
    cublasLtMatmulPreferenceCreate,
    cublasLtMatmulPreferenceDestroy
}

attributes! {
    Preference,
    Attribute,
    cublasLtMatmulPreferenceSetAttribute,
    cublasLtMatmulPreferenceGetAttribute
}

impl Preference {
    /// No workspace, matrices aligned to 256 bytes, and partial sums that stay in `f32`.
    pub fn new() -> Result<Self> {
        let mut this = Self::create()?;
        let scheme = ffi::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
        this.set(Attribute::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, scheme.0).map(|()| this)
    }

    /// Allows a workspace of so many bytes.
    pub fn with_workspace(mut self, bytes: usize) -> Result<Self> {
        self.set(Attribute::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, bytes as u64).map(|()| self)
    }

    /// Promises only this alignment of every matrix: a power of two, up to 256 bytes.
    pub fn with_alignment(mut self, bytes: usize) -> Result<Self> {
        let valid = bytes.is_power_of_two() && bytes <= Buffer::ALIGNMENT;
        require(valid, || format!("an alignment of {bytes} is no power of two up to 256"))?;
        ALIGNMENTS.into_iter().try_for_each(|matrix| self.set(matrix, bytes as u32)).map(|()| self)
    }

    /// The most bytes of workspace.
    pub fn workspace(&self) -> Result<usize> {
        Ok(self.get::<u64>(Attribute::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)? as usize)
    }

    /// The alignment of every matrix, in bytes.
    pub fn alignment(&self) -> Result<usize> {
        Ok(self.get::<u32>(ALIGNMENTS[0])? as usize)
    }
}
