//! The arithmetic: applies the changes of several adapters to one parameter, in their order.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use inkwash_ops::{Error, Multiply, Parameter, ParameterSource, Patch, PatchRows, Result};

use super::file::Lora;
use super::layer::{Change, Delta, Form, Matrix, as_matrix};
use crate::Tensors;

/// One adapter's change to a parameter.
pub(super) struct Term {
    pub(super) lora: Lora,
    pub(super) change: Arc<Change>,
    pub(super) scale: f32,
    /// The parameter's rows that it changes.
    pub(super) rows: Range<usize>,
    /// The change's row for the first of those. It is 0 unless the adapter fuses layers.
    pub(super) first_row: usize,
    /// DoRA's factor for each input, which takes a pass over the whole weight to find.
    pub(super) input_gains: OnceLock<Vec<f32>>,
}

pub(super) struct Merge {
    pub(super) shape: [usize; 2],
    pub(super) terms: Vec<Term>,
}

impl Term {
    /// The names of `up` and `down`, and their rank, if the change is their product and no more.
    fn plain_factors(&self) -> Option<([&str; 2], usize)> {
        let Change { delta: Delta::Sum(matrix), magnitudes: None, .. } = &*self.change else {
            return None;
        };
        match &matrix.form {
            Form::Factored { up, up_transposed: false, core: None, down, rank } => {
                Some(([up, down], *rank))
            }
            _ => None,
        }
    }

    /// Turns a `step` that counts the change's rows into one that counts the parameter's.
    fn placed<'a>(&'a self, columns: usize, step: PatchRows<'a>) -> PatchRows<'a> {
        Box::new(move |first, values| {
            let start = first.max(self.rows.start);
            let end = (first + values.len() / columns).min(self.rows.end);
            if start < end {
                let values = &mut values[(start - first) * columns..(end - first) * columns];
                step(start - self.rows.start + self.first_row, values);
            }
        })
    }
}

impl Merge {
    /// Whether it gives the same values, although its files may have been opened again.
    pub(super) fn equals(&self, other: &Self) -> bool {
        let same = |(a, b): (&Term, &Term)| {
            (a.scale, a.change.factor, a.first_row) == (b.scale, b.change.factor, b.first_row)
                && a.rows == b.rows
                && a.change.names().eq(b.change.names())
                && a.lora.is_same_file(&b.lora)
        };
        self.shape == other.shape
            && self.terms.len() == other.terms.len()
            && self.terms.iter().zip(&other.terms).all(same)
    }

    fn check(&self, base: Parameter<'_>) -> Result<()> {
        if as_matrix(base.shape()) != self.shape {
            return Err(Error::Tensor("an adapter was matched against another model".into()));
        }
        Ok(())
    }

    fn tensors(&self) -> impl Iterator<Item = (&Tensors, &String)> {
        self.terms
            .iter()
            .flat_map(|term| term.change.names().map(|name| (term.lora.tensors(), name)))
    }
}

impl Patch for Merge {
    fn prepare<'a>(
        &'a self,
        base: Parameter<'a>,
        multiply: &'a Multiply<'a>,
    ) -> Result<PatchRows<'a>> {
        let columns = self.shape[1];
        self.check(base)?;
        let mut steps = Vec::new();
        for term in &self.terms {
            let (tensors, scale) = (term.lora.tensors(), term.scale * term.change.factor);
            steps.push(term.placed(columns, adder(&term.change.delta, tensors, scale, multiply)?));
            let Some(magnitudes) = &term.change.magnitudes else { continue };
            let wanted = tensors.parameter(&magnitudes.name)?.to_f32();
            if magnitudes.of_inputs {
                let gains = term.input_gains.get_or_init(|| input_gains(base, &steps, &wanted));
                steps.push(Box::new(move |_, rows| {
                    rows.chunks_mut(columns).for_each(|row| multiply_each(row, gains));
                }));
            } else {
                let normalise = move |first: usize, rows: &mut [f32]| {
                    for (row, wanted) in rows.chunks_mut(columns).zip(&wanted[first..]) {
                        let gain = gain(*wanted, sum_of_squares(row));
                        row.iter_mut().for_each(|value| *value *= gain);
                    }
                };
                steps.push(term.placed(columns, Box::new(normalise)));
            }
        }
        Ok(Box::new(move |first, rows| steps.iter().for_each(|step| step(first, rows))))
    }

    fn rank(&self) -> Option<usize> {
        self.terms.iter().map(|term| Some(term.plain_factors()?.1)).sum()
    }

    /// The terms' factors side by side. Each `up` is zero in the rows that its term leaves alone.
    fn factors(&self, base: Parameter<'_>) -> Result<[Vec<f32>; 2]> {
        self.check(base)?;
        let no_product = || Error::Tensor("this adapter is not a product of two factors".into());
        let total = self.rank().ok_or_else(no_product)?;
        let (mut ups, mut downs, mut start) = (vec![0.0; self.shape[0] * total], Vec::new(), 0);
        for term in &self.terms {
            let ([up, down], rank) = term.plain_factors().ok_or_else(no_product)?;
            let read = |name| term.lora.tensors().parameter(name).map(|factor| factor.to_f32());
            let (up, scale) = (read(up)?, term.scale * term.change.factor);
            for (row, own) in term.rows.clone().zip(up.chunks(rank).skip(term.first_row)) {
                add_scaled(&mut ups[row * total + start..][..rank], own, scale);
            }
            downs.extend(read(down)?);
            start += rank;
        }
        Ok([ups, downs])
    }

    fn bytes(&self) -> u64 {
        let stored = self.tensors().filter_map(|(tensors, name)| tensors.parameter(name).ok());
        stored.map(|parameter| parameter.bytes().len() as u64).sum()
    }

    fn release(&self) {
        self.tensors().for_each(|(tensors, name)| tensors.release(name));
    }
}

/// Adds `scale` times the rows of `delta`.
fn adder<'a>(
    delta: &Delta,
    tensors: &'a Tensors,
    scale: f32,
    multiply: &'a Multiply<'a>,
) -> Result<PatchRows<'a>> {
    let add = |matrix, scale| matrix_adder(matrix, tensors, scale, multiply);
    Ok(match delta {
        Delta::Sum(matrix) => add(matrix, scale)?,
        Delta::Hadamard([a, b]) => {
            let (a, b) = (add(a, scale)?, add(b, 1.0)?);
            Box::new(move |first, rows| {
                let (a, b) =
                    (materialise(&a, first, rows.len()), materialise(&b, first, rows.len()));
                rows.iter_mut().zip(a.iter().zip(&b)).for_each(|(sum, (a, b))| *sum += a * b);
            })
        }
        Delta::Kronecker([a, b]) => {
            let ([outer_rows, outer_columns], [inner_rows, inner_columns]) = (a.shape, b.shape);
            let outer = materialise(&add(a, scale)?, 0, outer_rows * outer_columns);
            let inner = materialise(&add(b, 1.0)?, 0, inner_rows * inner_columns);
            Box::new(move |first, rows| {
                for (row, number) in rows.chunks_mut(outer_columns * inner_columns).zip(first..) {
                    let outer = &outer[number / inner_rows * outer_columns..];
                    let inner = &inner[number % inner_rows * inner_columns..];
                    for (piece, factor) in row.chunks_mut(inner_columns).zip(outer) {
                        add_scaled(piece, inner, *factor);
                    }
                }
            })
        }
    })
}

/// The factors are widened here, for one layer at a time, so an adapter takes no more memory than
/// its file does.
fn matrix_adder<'a>(
    matrix: &Matrix,
    tensors: &'a Tensors,
    scale: f32,
    multiply: &'a Multiply<'a>,
) -> Result<PatchRows<'a>> {
    let [rows, columns] = matrix.shape;
    let (up, up_transposed, core, down, rank) = match &matrix.form {
        Form::Factored { up, up_transposed, core, down, rank } => {
            (up, up_transposed, core, down, *rank)
        }
        Form::Full(name) => {
            let full = tensors.parameter(name)?;
            return Ok(Box::new(move |first, sums| {
                let mut values = vec![0.0; sums.len()];
                full.read_rows(first, &mut values);
                add_scaled(sums, &values, scale);
            }));
        }
    };
    let read = |name| tensors.parameter(name).map(|parameter| parameter.to_f32());
    let (mut up, mut down) = (read(up)?, read(down)?);
    let inner = up.len() / rows;
    if *up_transposed {
        up = transposed(&up, rows);
    }
    up.iter_mut().for_each(|value| *value *= scale);
    if let Some(core) = core {
        let (core, inputs) = (read(core)?, transposed(&down, down.len() / rank));
        down = vec![0.0; inner * columns];
        for (row, kernels) in down.chunks_mut(columns).zip(core.chunks(core.len() / inner)) {
            multiply(row, &inputs, kernels, rank);
        }
    }
    Ok(Box::new(move |first, sums| {
        multiply(sums, &up[first * inner..][..sums.len() / columns * inner], &down, inner);
    }))
}

/// The first `length` values that `add` adds, from row `first` on.
fn materialise(add: &PatchRows<'_>, first: usize, length: usize) -> Vec<f32> {
    let mut values = vec![0.0; length];
    add(first, &mut values);
    values
}

fn transposed(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| values[column..].iter().step_by(columns).copied()).collect()
}

fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

fn multiply_each(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

/// Keeps eight partial sums, so that the compiler can vectorise the loop.
fn sum_of_squares(values: &[f32]) -> f64 {
    let add = |mut sums: [f64; 8], piece: &[f32]| {
        sums.iter_mut().zip(piece).for_each(|(sum, &value)| *sum += f64::from(value).powi(2));
        sums
    };
    let (pieces, rest) = values.as_chunks::<8>();
    add(pieces.iter().fold([0.0; 8], |sums, piece| add(sums, piece)), rest).iter().sum()
}

/// The factor that brings values with this sum of squares to the wanted norm. Zeros stay zeros.
fn gain(wanted: f32, squares: f64) -> f32 {
    if squares > 0.0 { (f64::from(wanted) / squares.sqrt()) as f32 } else { 0.0 }
}

/// For each column, the gain of its input channel, once `steps` have changed `base`.
fn input_gains(base: Parameter<'_>, steps: &[PatchRows<'_>], wanted: &[f32]) -> Vec<f32> {
    const ROWS: usize = 48;
    let (columns, mut squares) = (base.row_length(), vec![0.0; base.row_length()]);
    for first in (0..base.rows()).step_by(ROWS) {
        let mut rows = vec![0.0; ROWS.min(base.rows() - first) * columns];
        base.read_rows(first, &mut rows);
        steps.iter().for_each(|step| step(first, &mut rows));
        for row in rows.chunks(columns) {
            squares.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value).powi(2));
        }
    }
    let channels = squares.chunks(columns / wanted.len()).zip(wanted);
    let spread = |(taps, wanted): (&[f64], &f32)| {
        std::iter::repeat_n(gain(*wanted, taps.iter().sum()), taps.len())
    };
    channels.flat_map(spread).collect()
}
