use super::api::{SUMS, api, check};
use crate::error::{ints, require, sizes};
use crate::ffi::cudnn as ffi;
use crate::{Element, Result};

newtype! {
    /// The order of a dense tensor's axes in memory.
    Layout(cudnnTensorFormat_t) {
        /// Each channel is a plane.
        NCHW = CUDNN_TENSOR_NCHW,
        /// Channels last, which tensor cores read fastest.
        NHWC = CUDNN_TENSOR_NHWC,
    }
}

pub(super) fn data_type(element: Element) -> ffi::cudnnDataType_t {
    match element {
        Element::F32 => ffi::cudnnDataType_t::CUDNN_DATA_FLOAT,
        Element::F16 => ffi::cudnnDataType_t::CUDNN_DATA_HALF,
        Element::Bf16 => ffi::cudnnDataType_t::CUDNN_DATA_BFLOAT16,
        Element::F8E4M3 => ffi::cudnnDataType_t::CUDNN_DATA_FP8_E4M3,
        Element::I8 => ffi::cudnnDataType_t::CUDNN_DATA_INT8,
        Element::I32 => ffi::cudnnDataType_t::CUDNN_DATA_INT32,
    }
}

/// The library's strides are `int`s, and it lets them overflow.
fn dense_shape(shape: [usize; 4]) -> Result<[i32; 4]> {
    let elements = shape.into_iter().fold(1, usize::saturating_mul);
    let fits = i32::try_from(elements).is_ok();
    require(fits, || format!("{shape:?} has more than {} elements", i32::MAX))?;
    ints(shape)
}

/// A picture's size with its padding, which must fit an `int` too.
pub(super) fn padded(size: [usize; 2], padding: [usize; 2]) -> Result<[usize; 2]> {
    let padded = [0, 1].map(|axis| size[axis].saturating_add(2 * padding[axis]));
    ints(padded).map(|_| padded)
}

descriptor! {
    /// Describes a tensor of four axes.
    pub Tensor(cudnnTensorDescriptor_t), cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor
}

impl Tensor {
    /// A dense tensor.
    pub fn new(element: Element, layout: Layout, shape: [usize; 4]) -> Result<Self> {
        let (tensor, [n, c, h, w]) = (Self::create()?, dense_shape(shape)?);
        let element = data_type(element);
        // SAFETY: the descriptor is alive, and the library checks the numbers.
        unsafe { call!(cudnnSetTensor4dDescriptor(tensor.0, layout.0, element, n, c, h, w)) }?;
        Ok(tensor)
    }

    /// A tensor with these strides, in elements.
    pub fn strided(element: Element, shape: [usize; 4], strides: [usize; 4]) -> Result<Self> {
        let span = element.span(&shape, &strides) / element.bytes();
        let (tensor, element) = (Self::create()?, data_type(element));
        let ([n, c, h, w], [sn, sc, sh, sw]) = (dense_shape(shape)?, ints(strides)?);
        // Offsets are `int`s too.
        ints([span])?;
        // SAFETY: the descriptor is alive, and the library checks the numbers.
        unsafe {
            call!(cudnnSetTensor4dDescriptorEx(tensor.0, element, n, c, h, w, sn, sc, sh, sw))
        }?;
        Ok(tensor)
    }

    pub(super) fn read(&self) -> Result<(Element, [usize; 4], [usize; 4])> {
        let (mut element, mut shape, mut strides) = (SUMS, [0; 4], [0; 4]);
        let ([n, c, h, w], [sn, sc, sh, sw]) = (&mut shape, &mut strides);
        // SAFETY: the library writes one value through each pointer.
        unsafe {
            call!(cudnnGetTensor4dDescriptor(self.0, &mut element, n, c, h, w, sn, sc, sh, sw))
        }?;
        Ok((Element::from_code(element, data_type)?, sizes(shape), sizes(strides)))
    }

    /// How its numbers are stored.
    pub fn element(&self) -> Result<Element> {
        Ok(self.read()?.0)
    }

    /// `[n, c, h, w]`
    pub fn shape(&self) -> Result<[usize; 4]> {
        Ok(self.read()?.1)
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> Result<[usize; 4]> {
        Ok(self.read()?.2)
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(cudnnGetTensorSizeInBytes(self.0, &mut bytes)) }.map(|()| bytes)
    }

    /// The bytes that a call may touch.
    pub(super) fn span(&self) -> Result<usize> {
        let (element, shape, strides) = self.read()?;
        Ok(element.span(&shape, &strides))
    }

    /// For results, whose shape the library would take on trust.
    pub(super) fn require_shape(&self, role: &str, wanted: [usize; 4]) -> Result<()> {
        let shape = self.shape()?;
        require(shape == wanted, || format!("{role} has shape {shape:?}, not {wanted:?}"))
    }
}

descriptor! {
    /// Describes a convolution's weights.
    pub Filter(cudnnFilterDescriptor_t), cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor
}

impl Filter {
    /// Dense weights of shape `[outputs, inputs / groups, height, width]`.
    pub fn new(element: Element, layout: Layout, shape: [usize; 4]) -> Result<Self> {
        let (filter, [k, c, h, w]) = (Self::create()?, dense_shape(shape)?);
        let element = data_type(element);
        // SAFETY: the descriptor is alive, and the library checks the numbers.
        unsafe { call!(cudnnSetFilter4dDescriptor(filter.0, element, layout.0, k, c, h, w)) }?;
        Ok(filter)
    }

    fn read(&self) -> Result<(Element, Layout, [usize; 4])> {
        let (mut element, mut layout, mut shape) = (SUMS, Layout::NCHW, [0; 4]);
        let [k, c, h, w] = &mut shape;
        // SAFETY: the library writes one value through each pointer.
        unsafe {
            call!(cudnnGetFilter4dDescriptor(self.0, &mut element, &mut layout.0, k, c, h, w))
        }?;
        Ok((Element::from_code(element, data_type)?, layout, sizes(shape)))
    }

    /// How its numbers are stored.
    pub fn element(&self) -> Result<Element> {
        Ok(self.read()?.0)
    }

    /// The order of its axes in memory.
    pub fn layout(&self) -> Result<Layout> {
        Ok(self.read()?.1)
    }

    /// `[outputs, inputs / groups, height, width]`
    pub fn shape(&self) -> Result<[usize; 4]> {
        Ok(self.read()?.2)
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the library writes one number.
        unsafe { call!(cudnnGetFilterSizeInBytes(self.0, &mut bytes)) }.map(|()| bytes)
    }
}
