//! A new sample as a weighted sum of what a solver has seen.

use std::ops::{Add, Div, Mul, Sub};

use crate::sampler::solver::Fresh;

/// Each number says how many model calls ago.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    Sample(usize),
    /// The clean sample that the guided prediction implies.
    Clean(usize),
    /// The one that the negative prompt's implies, in this call.
    Negative,
    Noise(Fresh),
}

/// No term is in it twice.
#[derive(Clone, Default)]
pub(super) struct Sum(pub Vec<(Term, f64)>);

impl From<Term> for Sum {
    fn from(term: Term) -> Self {
        Self(vec![(term, 1.0)])
    }
}

impl Add for Sum {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (term, weight) in other.0 {
            match self.0.iter_mut().find(|(own, _)| *own == term) {
                Some((_, own)) => *own += weight,
                None => self.0.push((term, weight)),
            }
        }
        self
    }
}

impl Sub for Sum {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -1.0 * other
    }
}

impl Mul<Sum> for f64 {
    type Output = Sum;

    fn mul(self, sum: Sum) -> Sum {
        Sum(sum.0.into_iter().map(|(term, weight)| (term, self * weight)).collect())
    }
}

impl Div<f64> for Sum {
    type Output = Self;

    fn div(self, divisor: f64) -> Self {
        (1.0 / divisor) * self
    }
}

pub(super) fn sample(calls_ago: usize) -> Sum {
    Term::Sample(calls_ago).into()
}

pub(super) fn clean(calls_ago: usize) -> Sum {
    Term::Clean(calls_ago).into()
}
