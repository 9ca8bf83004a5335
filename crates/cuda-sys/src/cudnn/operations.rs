use std::sync::Arc;

use super::api::{SUMS, version};
use super::backend::{Descriptor, Kind, Name};
use super::convolution::CORRELATION;
use super::handle::ALIGNMENT;
use super::tensor::data_type;
use super::{Convolution, Filter, Layout, Math, Tensor};
use crate::error::require;
use crate::ffi::cudnn as ffi;
use crate::{Element, Result};

/// The first release with attention as one operation.
const SINCE_ATTENTION: usize = 91301;

/// What a convolution adds to its sums before it rounds them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addends {
    /// Nothing.
    None,
    /// What the output holds.
    Output,
    /// A third input, with a value for each channel.
    Bias,
    /// That, and a fourth input that is laid out as the output.
    BiasAndResidual,
}

/// Work for cuDNN's graph API, which the library has checked. Making one needs the driver.
/// [`Cudnn::engines`](super::Cudnn::engines) finds the ways to do it.
#[derive(Debug, Clone)]
pub struct Operations {
    pub(super) nodes: Vec<Arc<Descriptor>>,
    /// The bytes of the output and then of each input. A position is the tensor's identifier.
    pub(super) spans: Vec<usize>,
    /// It is passed from the host, under the next identifier.
    pub(super) scale: Option<f32>,
    pub(super) allows_tensor_cores: bool,
}

/// An element type, a shape and strides.
type Array = (Element, [usize; 4], [usize; 4]);

fn tensor(id: usize, (element, shape, strides): Array) -> Result<Descriptor> {
    Descriptor::new(Kind::CUDNN_BACKEND_TENSOR_DESCRIPTOR)?
        .set(Name::CUDNN_ATTR_TENSOR_UNIQUE_ID, &[id as i64])?
        .set(Name::CUDNN_ATTR_TENSOR_DATA_TYPE, &[data_type(element)])?
        .set(Name::CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, &[ALIGNMENT as i64])?
        .set(Name::CUDNN_ATTR_TENSOR_DIMENSIONS, &shape.map(|length| length as i64))?
        .set(Name::CUDNN_ATTR_TENSOR_STRIDES, &strides.map(|stride| stride as i64))
}

fn dense(element: Element, layout: Layout, shape: [usize; 4]) -> Result<Array> {
    Tensor::new(element, layout, shape)?.read()
}

fn geometry(convolution: &Convolution) -> Result<Arc<Descriptor>> {
    let [padding, stride, dilation] = convolution.geometry()?.map(|pair| pair.map(|n| n as i64));
    Descriptor::new(Kind::CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)?
        .set(Name::CUDNN_ATTR_CONVOLUTION_COMP_TYPE, &[SUMS])?
        .set(Name::CUDNN_ATTR_CONVOLUTION_CONV_MODE, &[CORRELATION])?
        .set(Name::CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, &[2i64])?
        .set(Name::CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, &padding)?
        .set(Name::CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, &padding)?
        .set(Name::CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, &stride)?
        .set(Name::CUDNN_ATTR_CONVOLUTION_DILATIONS, &dilation)?
        .finalize()
}

fn add([a, b]: [&Arc<Descriptor>; 2], sum: &Arc<Descriptor>) -> Result<Arc<Descriptor>> {
    let how = Descriptor::new(Kind::CUDNN_BACKEND_POINTWISE_DESCRIPTOR)?
        .set(Name::CUDNN_ATTR_POINTWISE_MODE, &[ffi::cudnnPointwiseMode_t::CUDNN_POINTWISE_ADD])?
        .set(Name::CUDNN_ATTR_POINTWISE_MATH_PREC, &[SUMS])?
        .finalize()?;
    Descriptor::new(Kind::CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)?
        .set_parts(Name::CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, &[&how])?
        .set_parts(Name::CUDNN_ATTR_OPERATION_POINTWISE_XDESC, &[a])?
        .set_parts(Name::CUDNN_ATTR_OPERATION_POINTWISE_BDESC, &[b])?
        .set_parts(Name::CUDNN_ATTR_OPERATION_POINTWISE_YDESC, &[sum])?
        .finalize()
}

impl Operations {
    /// `output = input ⋆ filter + addends`. Its inputs are the input, the filter and the addends.
    pub fn convolution(
        convolution: &Convolution,
        input: &Tensor,
        filter: &Filter,
        output: &Tensor,
        addends: Addends,
    ) -> Result<Self> {
        /// The identifiers of sums that are never stored start here, past those of all operands.
        const VIRTUAL: usize = 100;
        output.require_shape("the output", convolution.output_shape(input, filter)?)?;
        let mut this = Self::empty(None, convolution.math()? != Math::EXACT);
        let result @ (element, shape, strides) = output.read()?;
        let (mut y, x) = (this.operand(result)?, this.operand(input.read()?)?);
        let w = this.operand(dense(filter.element()?, filter.layout()?, filter.shape()?)?)?;
        let bias = dense(element, Layout::NHWC, [1, shape[1], 1, 1])?;
        let terms = match addends {
            Addends::None | Addends::Output => &[][..],
            Addends::Bias => &[bias],
            Addends::BiasAndResidual => &[bias, result],
        };
        // From the output backwards. The precompiled engines want the bias to be added last.
        for (index, &term) in terms.iter().enumerate() {
            let sums = tensor(VIRTUAL + index, (Element::F32, shape, strides))?;
            let sums = sums.set(Name::CUDNN_ATTR_TENSOR_IS_VIRTUAL, &[1u8])?.finalize()?;
            let node = add([&sums, &this.operand(term)?], &y)?;
            this.nodes.insert(0, node);
            y = sums;
        }
        let (how, beta) = (geometry(convolution)?, f32::from(addends == Addends::Output));
        let node = Descriptor::new(Kind::CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)?
            .set(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, &[1f32])?
            .set(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, &[beta])?
            .set_parts(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, &[&how])?
            .set_parts(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, &[&x])?
            .set_parts(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, &[&w])?
            .set_parts(Name::CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, &[&y])?;
        this.nodes.insert(0, node.finalize()?);
        Ok(this)
    }

    /// `output = softmax(scale · Q · Kᵀ) · V`, from cuDNN 9.13.1 on. Shapes are
    /// `[batch, heads, tokens, channels]`, and neighbouring heads may share their keys and values.
    pub fn attention(qkv: [&Tensor; 3], output: &Tensor, scale: f32) -> Result<Self> {
        require(version()? >= SINCE_ATTENTION, || "attention needs cuDNN 9.13.1".into())?;
        let [batch, heads, queries, head] = qkv[0].shape()?;
        let [_, key_heads, keys, _] = qkv[1].shape()?;
        require(heads.is_multiple_of(key_heads), || "the heads are no whole groups".into())?;
        qkv[1].require_shape("K", [batch, key_heads, keys, head])?;
        qkv[2].require_shape("V", [batch, key_heads, keys, head])?;
        output.require_shape("the output", [batch, heads, queries, head])?;
        let mut this = Self::empty(Some(scale), true);
        let mut node = Descriptor::new(Kind::CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)?;
        for (name, operand) in [
            (Name::CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, output),
            (Name::CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, qkv[0]),
            (Name::CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, qkv[1]),
            (Name::CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, qkv[2]),
        ] {
            node = node.set_parts(name, &[&this.operand(operand.read()?)?])?;
        }
        let scale = tensor(this.spans.len(), (Element::F32, [1; 4], [1; 4]))?;
        let scale = scale.set(Name::CUDNN_ATTR_TENSOR_IS_BY_VALUE, &[1u8])?.finalize()?;
        let node = node.set_parts(Name::CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, &[&scale])?;
        this.nodes.push(node.finalize()?);
        Ok(this)
    }

    fn empty(scale: Option<f32>, allows_tensor_cores: bool) -> Self {
        Self { nodes: Vec::new(), spans: Vec::new(), scale, allows_tensor_cores }
    }

    fn operand(&mut self, array: Array) -> Result<Arc<Descriptor>> {
        self.spans.push(array.0.span(&array.1, &array.2));
        tensor(self.spans.len() - 1, array)?.finalize()
    }
}
