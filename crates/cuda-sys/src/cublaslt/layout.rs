use ffi::cublasLtMatrixLayoutAttribute_t as Attribute;
use ffi::cublasLtOrder_t as Order;

use super::api::{api, attributes, check};
use crate::error::{ints, require};
use crate::ffi::cublaslt as ffi;
use crate::{Element, Error, Result};

fn data_type(element: Element) -> ffi::cudaDataType {
    match element {
        Element::F32 => ffi::cudaDataType::CUDA_R_32F,
        Element::F16 => ffi::cudaDataType::CUDA_R_16F,
        Element::Bf16 => ffi::cudaDataType::CUDA_R_16BF,
        Element::F8E4M3 => ffi::cudaDataType::CUDA_R_8F_E4M3,
        Element::I8 => ffi::cudaDataType::CUDA_R_8I,
        Element::I32 => ffi::cudaDataType::CUDA_R_32I,
    }
}

descriptor! {
    /// Describes a matrix, or a batch of them.
    pub MatrixLayout(cublasLtMatrixLayout_t), cublasLtMatrixLayoutDestroy
}

attributes! {
    MatrixLayout, Attribute, cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayoutGetAttribute
}

/// The order and the leading dimension. The stride of an axis of length 1 means nothing, but the
/// library still wants a leading dimension that spans the other axis.
fn arrange([rows, columns]: [usize; 2], [down, across]: [usize; 2]) -> Option<(Order, usize)> {
    let leading = |inner: (usize, usize), outer: (usize, usize)| {
        let leading = if outer.0 == 1 { inner.0 } else { outer.1 };
        ((inner.0 == 1 || inner.1 == 1) && leading >= inner.0).then_some(leading)
    };
    let (rows, columns) = ((rows, down), (columns, across));
    let by_columns = leading(rows, columns).map(|leading| (Order::CUBLASLT_ORDER_COL, leading));
    by_columns.or_else(|| Some((Order::CUBLASLT_ORDER_ROW, leading(columns, rows)?)))
}

impl MatrixLayout {
    /// A matrix of `[rows, columns]` with these strides, in elements. One axis must be dense.
    /// Where both orders fit, as for a vector, it is column-major.
    pub fn new(element: Element, shape: [usize; 2], strides: [usize; 2]) -> Result<Self> {
        require(!shape.contains(&0), || format!("a matrix of {shape:?} is empty"))?;
        let (order, leading) = arrange(shape, strides).ok_or_else(|| {
            Error::Invalid(format!("{shape:?} with strides {strides:?} is in neither order"))
        })?;
        ints([shape[0], shape[1], leading])?;
        let ([rows, columns], leading) = (shape.map(|length| length as u64), leading as i64);
        let (mut raw, element) = (std::ptr::null_mut(), data_type(element));
        // SAFETY: the library writes one pointer.
        unsafe { call!(cublasLtMatrixLayoutCreate(&mut raw, element, rows, columns, leading)) }?;
        let mut layout = Self(raw);
        layout.set(Attribute::CUBLASLT_MATRIX_LAYOUT_ORDER, order.0).map(|()| layout)
    }

    /// A dense column-major matrix of `[rows, columns]`.
    pub fn column_major(element: Element, shape: [usize; 2]) -> Result<Self> {
        Self::new(element, shape, [1, shape[0]])
    }

    /// So many such matrices, `stride` elements apart. An input may repeat one, with a stride of 0.
    pub fn batched(mut self, count: usize, stride: usize) -> Result<Self> {
        require(count > 0, || "a batch needs at least one matrix".into())?;
        require(i64::try_from(stride).is_ok(), || format!("a stride of {stride} is too long"))?;
        self.set(Attribute::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, ints([count])?[0].unsigned_abs())?;
        self.set(Attribute::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride as u64)?;
        Ok(self)
    }

    /// How its numbers are stored.
    pub fn element(&self) -> Result<Element> {
        let code = self.get::<u32>(Attribute::CUBLASLT_MATRIX_LAYOUT_TYPE)?;
        Element::from_code(code, |element| data_type(element).0)
    }

    /// `[matrices, rows, columns]`
    pub fn shape(&self) -> Result<[usize; 3]> {
        Ok([
            self.get::<u32>(Attribute::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)? as usize,
            self.get::<u64>(Attribute::CUBLASLT_MATRIX_LAYOUT_ROWS)? as usize,
            self.get::<u64>(Attribute::CUBLASLT_MATRIX_LAYOUT_COLS)? as usize,
        ])
    }

    /// The stride of each axis of its [shape](Self::shape), in elements.
    pub fn strides(&self) -> Result<[usize; 3]> {
        let next =
            self.get::<u64>(Attribute::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)? as usize;
        let leading = self.get::<u64>(Attribute::CUBLASLT_MATRIX_LAYOUT_LD)? as usize;
        Ok(if self.is_column_major()? { [next, 1, leading] } else { [next, leading, 1] })
    }

    /// Whether each column is dense.
    pub fn is_column_major(&self) -> Result<bool> {
        Ok(Order(self.get(Attribute::CUBLASLT_MATRIX_LAYOUT_ORDER)?) == Order::CUBLASLT_ORDER_COL)
    }

    /// The memory that it spans.
    pub fn bytes(&self) -> Result<usize> {
        Ok(self.element()?.span(&self.shape()?, &self.strides()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_accepted_arrangement_addresses_the_same_elements() {
        for code in 0..4 * 4 * 7 * 7 {
            let shape = [1 + code % 4, 1 + code / 4 % 4];
            let strides = [code / 16 % 7, code / 112];
            let Some((order, leading)) = arrange(shape, strides) else { continue };
            let inner = usize::from(order == Order::CUBLASLT_ORDER_ROW);
            assert!(leading >= shape[inner], "{shape:?} {strides:?}");
            assert!(shape[inner] == 1 || strides[inner] == 1, "{shape:?} {strides:?}");
            assert!(
                shape[1 - inner] == 1 || strides[1 - inner] == leading,
                "{shape:?} {strides:?}"
            );
        }
        assert_eq!(arrange([5, 1], [1, 1]), Some((Order::CUBLASLT_ORDER_COL, 5)));
        assert_eq!(arrange([2, 3], [2, 1]), None);
    }
}
