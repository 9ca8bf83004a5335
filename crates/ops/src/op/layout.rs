//! Ops that only move values. They take either element type.

use super::loops::{around_axis, dense_strides, strided_offsets};
use super::shape_rules::{operands, require};
use super::{Cost, Op, Operand};
use crate::{DType, TensorType};

/// Reading and writing the result is all that a move costs.
fn move_cost(output: &TensorType) -> Cost {
    Cost { flops: 0, bytes: 8 * output.elements() as u64 }
}

macro_rules! only_moves {
    ($name:literal) => {
        fn name(&self) -> &str {
            $name
        }

        fn flops(&self, _: &[&TensorType], _: &TensorType) -> u64 {
            0
        }

        fn cost(&self, _: &[&TensorType], output: &TensorType) -> Cost {
            move_cost(output)
        }
    };
}

/// Joins one or more operands along an axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Concat {
    /// The axis.
    pub axis: usize,
}

impl Op for Concat {
    only_moves!("concat");

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let first = inputs.first().ok_or("it needs an operand")?;
        let mut length = 0;
        for input in inputs {
            length += input.shape().get(self.axis).ok_or("there is no such axis")?;
            let same = with_length(input, self.axis, 1) == with_length(first, self.axis, 1);
            require(same, "the operands may differ only along the axis")?;
        }
        Ok(with_length(first, self.axis, length))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let [outer, ..] = around_axis(output, self.axis);
        let mut result = Vec::new();
        for index in 0..outer {
            for input in inputs {
                let run = input.values.len() / outer;
                result.extend(&input.values[index * run..][..run]);
            }
        }
        Ok(result)
    }
}

fn with_length(ty: &TensorType, axis: usize, length: usize) -> TensorType {
    let mut shape = ty.shape().to_vec();
    shape[axis] = length;
    TensorType::new(ty.dtype(), shape)
}

/// Keeps `start..end` of an axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slice {
    /// The axis.
    pub axis: usize,
    /// The first position kept.
    pub start: usize,
    /// The position after the last one kept.
    pub end: usize,
}

impl Op for Slice {
    only_moves!("slice");

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = operands(inputs)?;
        let length = *input.shape().get(self.axis).ok_or("there is no such axis")?;
        require(self.start < self.end && self.end <= length, "the range must lie within the axis")?;
        Ok(with_length(input, self.axis, self.end - self.start))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let [_, length, inner] = around_axis(inputs[0].shape, self.axis);
        let runs = inputs[0].values.chunks(length * inner);
        Ok(runs.flat_map(|run| &run[self.start * inner..self.end * inner]).copied().collect())
    }
}

/// Gives the same row-major values this shape.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reshape(pub Vec<usize>);

impl Op for Reshape {
    only_moves!("reshape");

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = operands(inputs)?;
        let output = TensorType::new(input.dtype(), self.0.clone());
        if output.elements() != input.elements() {
            return Err(format!("{output} has another number of elements"));
        }
        Ok(output)
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        Ok(inputs[0].values.to_vec())
    }
}

/// Reorders axes: axis `i` of the result is the operand's axis at position `i` of this list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permute(pub Vec<usize>);

impl Permute {
    /// For each axis of the result, its stride in a dense operand of shape `input`.
    pub fn strides(&self, input: &[usize]) -> Vec<usize> {
        let strides = dense_strides(input);
        self.0.iter().filter_map(|&axis| strides.get(axis).copied()).collect()
    }
}

impl Op for Permute {
    only_moves!("permute");

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [input] = operands(inputs)?;
        let rank = input.shape().len();
        let complete = self.0.len() == rank && (0..rank).all(|axis| self.0.contains(&axis));
        require(complete, "the order must name every axis once")?;
        let shape: Vec<_> = self.0.iter().map(|&axis| input.shape()[axis]).collect();
        Ok(TensorType::new(input.dtype(), shape))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], output: &[usize]) -> Result<Vec<f64>, String> {
        let offsets = strided_offsets(output, self.strides(inputs[0].shape));
        Ok(offsets.map(|offset| inputs[0].values[offset]).collect())
    }
}

/// Looks up rows. Operands: a table `[rows, …]` and `I32` indices of any shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gather;

impl Gather {
    /// The row that an index names, or why it names none.
    pub fn row(index: i32, rows: usize) -> Result<usize, String> {
        let row = usize::try_from(index).ok().filter(|&row| row < rows);
        row.ok_or_else(|| format!("the index {index} is outside a table of {rows} rows"))
    }
}

impl Op for Gather {
    only_moves!("gather");

    fn output_type(&self, inputs: &[&TensorType]) -> Result<TensorType, String> {
        let [table, indices] = operands(inputs)?;
        require(indices.dtype() == DType::I32, "the indices must be i32")?;
        let row = table.shape().get(1..).ok_or("the table needs an axis")?;
        Ok(TensorType::new(table.dtype(), [indices.shape(), row].concat()))
    }

    fn evaluate(&self, inputs: &[Operand<'_>], _: &[usize]) -> Result<Vec<f64>, String> {
        let (table, rows) = (inputs[0].values, inputs[0].shape[0]);
        let width = table.len() / rows;
        let mut result = Vec::new();
        for &index in inputs[1].values {
            result.extend(&table[Self::row(index as i32, rows)? * width..][..width]);
        }
        Ok(result)
    }
}
