//! Loads cuBLASLt, and checks its statuses.

use std::sync::OnceLock;

use crate::error::status;
use crate::ffi::cublaslt as ffi;
use crate::library::{self, Wanted};
use crate::{Result, dylib};

pub(super) fn api() -> Result<&'static ffi::Api> {
    static API: OnceLock<Result<ffi::Api>> = OnceLock::new();
    // SAFETY: the library is cuBLASLt, so its functions are as its header declares them.
    let bind = |library| unsafe { ffi::Api::from_library(library) }.map_err(dylib::explain);
    API.get_or_init(|| library::load(Wanted::CublasLt, bind)).as_ref().map_err(Clone::clone)
}

pub(super) fn check(call: &'static str, code: ffi::cublasStatus_t) -> Result<()> {
    match code {
        ffi::cublasStatus_t::CUBLAS_STATUS_SUCCESS => Ok(()),
        // SAFETY: the message is a static C string.
        _ => Err(unsafe { status(call, code.0, api()?.cublasLtGetStatusString(code)) }),
    }
}

/// The library's version: 130100 for 13.1.0.
pub fn version() -> Result<usize> {
    // SAFETY: it takes nothing.
    Ok(unsafe { api()?.cublasLtGetVersion() })
}

/// The integers that attributes are. The library refuses one of the wrong size.
pub(super) trait Number: Copy + Default {}

impl Number for u32 {}
impl Number for u64 {}

/// Gives a descriptor `set` and `get`.
macro_rules! attributes {
    ($name:ident, $attribute:ty, $set:ident, $get:ident) => {
        impl $name {
            fn set<T: super::api::Number>(
                &mut self,
                attribute: $attribute,
                value: T,
            ) -> Result<()> {
                let value = std::ptr::from_ref(&value).cast();
                // SAFETY: the library reads as many bytes as we say.
                unsafe { call!($set(self.0, attribute, value, size_of::<T>())) }
            }

            fn get<T: super::api::Number>(&self, attribute: $attribute) -> Result<T> {
                let (mut value, mut written) = (T::default(), 0);
                let target = std::ptr::from_mut(&mut value).cast();
                // SAFETY: the library writes no more bytes than we say, and any bytes are a `T`.
                unsafe { call!($get(self.0, attribute, target, size_of::<T>(), &mut written)) }?;
                Ok(value)
            }
        }
    };
}
pub(super) use attributes;
