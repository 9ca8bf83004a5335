//! The arithmetic: applies the changes of several adapters to one parameter, in their order.

use std::iter;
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

    /// How many of the parameter's columns it changes. They are the first ones.
    fn columns(&self) -> usize {
        self.change.delta.shape()[1]
    }

    /// Turns a `step` on the change's rows into one on the parameter's, which have so many `columns`.
    fn placed<'a>(&'a self, columns: usize, step: PatchRows<'a>) -> PatchRows<'a> {
        let own = self.columns();
        Box::new(move |first, values| {
            let start = first.max(self.rows.start);
            let end = (first + values.len() / columns).min(self.rows.end);
            if start < end {
                let values = &mut values[(start - first) * columns..(end - first) * columns];
                let first = start - self.rows.start + self.first_row;
                if own == columns {
                    return step(first, values);
                }
                let rows = values.chunks_mut(columns).zip(first..);
                rows.for_each(|(row, number)| step(number, &mut row[..own]));
            }
        })
    }

    /// Its step on the change's rows. `before` are the steps of the terms that come first.
    fn step<'a>(
        &'a self,
        (base, before): (Parameter<'_>, &[PatchRows<'_>]),
        multiply: &'a Multiply<'a>,
    ) -> Result<PatchRows<'a>> {
        let (Change { delta, factor, magnitudes }, tensors) = (&*self.change, self.lora.tensors());
        let add = |scale: f32| adder(delta, tensors, scale * factor, multiply);
        let Some(magnitudes) = magnitudes else { return add(self.scale) };
        let [inner, outer] = if magnitudes.blends { [1.0, self.scale] } else { [self.scale, 1.0] };
        let (add, columns) = (add(inner)?, self.columns());
        let wanted = tensors.parameter(&magnitudes.name)?.to_f32();
        let gains = magnitudes.of_inputs.then(|| {
            self.input_gains.get_or_init(|| input_gains((base, before), &add, columns, &wanted))
        });
        Ok(Box::new(move |first, rows| {
            let former = (outer != 1.0).then(|| rows.to_vec());
            add(first, rows);
            for (row, number) in rows.chunks_mut(columns).zip(first..) {
                match gains {
                    Some(gains) => multiply_each(row, gains),
                    None => {
                        let gain = gain(wanted[number], sum_of_squares(row));
                        row.iter_mut().for_each(|value| *value *= gain);
                    }
                }
            }
            for (value, former) in rows.iter_mut().zip(former.iter().flatten()) {
                *value = former + outer * (*value - former);
            }
        }))
    }
}

impl Merge {
    /// Whether it gives the same values, although its files may have been opened again.
    pub(super) fn equals(&self, other: &Self) -> bool {
        let same = |(a, b): (&Term, &Term)| {
            (a.scale, a.change.factor, a.first_row) == (b.scale, b.change.factor, b.first_row)
                && a.rows == b.rows
                && a.change.blends() == b.change.blends()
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
        self.check(base)?;
        let mut steps = Vec::new();
        for term in &self.terms {
            let step = term.step((base, &steps), multiply)?;
            steps.push(term.placed(self.shape[1], step));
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
        let (mut ups, mut downs, mut start) =
            (vec![0.0; self.shape[0] * total], Vec::<f32>::new(), 0);
        for term in &self.terms {
            let ([up, down], rank) = term.plain_factors().ok_or_else(no_product)?;
            let read = |name| term.lora.tensors().parameter(name).map(|factor| factor.to_f32());
            let (up, scale) = (read(up)?, term.scale * term.change.factor);
            for (row, own) in term.rows.clone().zip(up.chunks(rank).skip(term.first_row)) {
                add_scaled(&mut ups[row * total + start..][..rank], own, scale);
            }
            for row in read(down)?.chunks(term.columns()) {
                downs.extend(row.iter().chain(iter::repeat(&0.0)).take(self.shape[1]));
            }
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

/// For each of the first `columns`, the gain of its input channel, once the steps `before` have
/// changed `base` and `add` has changed those columns.
fn input_gains(
    (base, before): (Parameter<'_>, &[PatchRows<'_>]),
    add: &PatchRows<'_>,
    columns: usize,
    wanted: &[f32],
) -> Vec<f32> {
    const ROWS: usize = 48;
    let (length, mut squares) = (base.row_length(), vec![0.0; columns]);
    for first in (0..base.rows()).step_by(ROWS) {
        let mut rows = vec![0.0; ROWS.min(base.rows() - first) * length];
        base.read_rows(first, &mut rows);
        before.iter().for_each(|step| step(first, &mut rows));
        if columns < length {
            rows = rows.chunks(length).flat_map(|row| &row[..columns]).copied().collect();
        }
        add(first, &mut rows);
        for row in rows.chunks(columns) {
            squares.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value).powi(2));
        }
    }
    let channels = squares.chunks(columns / wanted.len()).zip(wanted);
    let spread = |(taps, wanted): (&[f64], &f32)| {
        iter::repeat_n(gain(*wanted, taps.iter().sum()), taps.len())
    };
    channels.flat_map(spread).collect()
}
