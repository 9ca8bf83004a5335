//! NumPy arrays, copied in and out through the buffer protocol.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::error::setting_error;

/// Floats in C order. As a function's result it becomes a NumPy array.
pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Array {
    /// From all that NumPy can make floats of, whatever its strides and its byte order. An error
    /// calls it `name`.
    pub(crate) fn read(name: &str, object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let array = py.import("numpy")?.call_method1("require", (object, "float32", "CAE"));
        let array = array.map_err(|cause| {
            setting_error(name, format!("{}; give an array of numbers", cause.value(py)))
        })?;
        let values = PyBuffer::get(&array.call_method0("ravel")?)?.to_vec(py)?;
        Ok(Self { shape: array.getattr("shape")?.extract()?, values })
    }
}

impl<'py> IntoPyObject<'py> for Array {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let flat = py.import("numpy")?.call_method1("empty", (self.values.len(), "float32"))?;
        PyBuffer::get(&flat)?.copy_from_slice(py, &self.values)?;
        flat.call_method1("reshape", (self.shape,))
    }
}
