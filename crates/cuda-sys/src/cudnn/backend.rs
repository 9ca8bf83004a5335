//! The one kind of descriptor from which cuDNN's graph API makes everything.

use std::ffi::c_void;
use std::sync::Arc;

use ffi::cudnnBackendAttributeType_t as Type;
pub(super) use ffi::{cudnnBackendAttributeName_t as Name, cudnnBackendDescriptorType_t as Kind};

use super::api::{api, check};
use crate::Result;
use crate::ffi::cudnn as ffi;

/// A type that attributes have. Any bytes that the library writes are a valid one.
pub(super) trait Value: Copy {
    const TYPE: Type;
}

macro_rules! values {
    ($($rust:ty = $type:ident,)*) => {
        $(impl Value for $rust {
            const TYPE: Type = Type::$type;
        })*
    };
}

values! {
    u8 = CUDNN_TYPE_BOOLEAN,
    i64 = CUDNN_TYPE_INT64,
    f32 = CUDNN_TYPE_FLOAT,
    *mut c_void = CUDNN_TYPE_VOID_PTR,
    ffi::cudnnHandle_t = CUDNN_TYPE_HANDLE,
    ffi::cudnnDataType_t = CUDNN_TYPE_DATA_TYPE,
    ffi::cudnnConvolutionMode_t = CUDNN_TYPE_CONVOLUTION_MODE,
    ffi::cudnnPointwiseMode_t = CUDNN_TYPE_POINTWISE_MODE,
    ffi::cudnnBackendHeurMode_t = CUDNN_TYPE_HEUR_MODE,
    ffi::cudnnBackendNumericalNote_t = CUDNN_TYPE_NUMERICAL_NOTE,
    ffi::cudnnBackendBehaviorNote_t = CUDNN_TYPE_BEHAVIOR_NOTE,
    Pointer = CUDNN_TYPE_BACKEND_DESCRIPTOR,
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Pointer(ffi::cudnnBackendDescriptor_t);

descriptor!(Raw(cudnnBackendDescriptor_t), cudnnBackendDestroyDescriptor);

pub(super) struct Descriptor {
    raw: Raw,
    /// What it may point at, which is dropped after it.
    parts: Vec<Arc<dyn Send + Sync>>,
}

impl std::fmt::Debug for Descriptor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.raw.fmt(f)
    }
}

impl Descriptor {
    pub(super) fn new(kind: Kind) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the library writes one pointer.
        unsafe { call!(cudnnBackendCreateDescriptor(kind, &mut raw)) }?;
        Ok(Self { raw: Raw(raw), parts: Vec::new() })
    }

    pub(super) fn raw(&self) -> ffi::cudnnBackendDescriptor_t {
        self.raw.0
    }

    pub(super) fn set<T: Value>(self, name: Name, values: &[T]) -> Result<Self> {
        let (count, values) = (values.len() as i64, values.as_ptr().cast());
        // SAFETY: the library copies so many values of the type that we name.
        unsafe { call!(cudnnBackendSetAttribute(self.raw(), name, T::TYPE, count, values)) }?;
        Ok(self)
    }

    pub(super) fn set_parts(mut self, name: Name, parts: &[&Arc<Self>]) -> Result<Self> {
        self.parts.extend(parts.iter().map(|&part| part.clone() as _));
        self.set(name, &Vec::from_iter(parts.iter().map(|part| Pointer(part.raw()))))
    }

    pub(super) fn keeping(mut self, part: Arc<dyn Send + Sync>) -> Self {
        self.parts.push(part);
        self
    }

    /// Has the library check it. Nothing can be set afterwards.
    pub(super) fn finalize(self) -> Result<Arc<Self>> {
        // SAFETY: it and its parts are alive.
        unsafe { call!(cudnnBackendFinalize(self.raw())) }.map(|()| Arc::new(self))
    }

    /// The values of an attribute, in the place of as many of `room`.
    pub(super) fn get<T: Value>(&self, name: Name, mut room: Vec<T>) -> Result<Vec<T>> {
        let (most, values, mut count) = (room.len() as i64, room.as_mut_ptr().cast(), 0);
        // SAFETY: the library writes no more values than we say, of the type that we name.
        unsafe {
            call!(cudnnBackendGetAttribute(self.raw(), name, T::TYPE, most, &mut count, values))
        }?;
        room.truncate(usize::try_from(count).unwrap_or(0));
        Ok(room)
    }

    /// Up to so many descriptors of an attribute. The library fills in ones that we make.
    pub(super) fn get_parts(
        self: &Arc<Self>,
        name: Name,
        kind: Kind,
        most: usize,
    ) -> Result<Vec<Arc<Self>>> {
        let blank = |_| Ok(Arc::new(Self::new(kind)?.keeping(self.clone())));
        let mut parts = (0..most).map(blank).collect::<Result<Vec<_>>>()?;
        let found = self.get(name, parts.iter().map(|part| Pointer(part.raw())).collect())?;
        parts.truncate(found.len());
        Ok(parts)
    }
}
