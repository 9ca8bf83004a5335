//! Rotary position embeddings (Su et al., 2021), as constants of a graph.
//!
//! The angles are made on the host, because half precision could not hold them.

use inkwash_ops::op::Pairing;
use inkwash_ops::{Tensor, Value};

use super::layers::Net;
use crate::Result;

/// The cosines and sines for one sequence.
#[derive(Clone, Copy)]
pub(super) struct Rope {
    cos: Value,
    sin: Value,
    pairing: Pairing,
}

impl Rope {
    /// `angles` has a row for each of `tokens`, with an angle for each pair of a head's channels.
    pub(super) fn new(
        net: &mut Net,
        tokens: usize,
        angles: &[f32],
        pairing: Pairing,
    ) -> Result<Self> {
        let mut table = |function: fn(f32) -> f32| -> Result<Value> {
            let values = Vec::from_iter(angles.iter().copied().map(function));
            Ok(net.constant(Tensor::from_f32(&[tokens, angles.len() / tokens], &values)?))
        };
        Ok(Self { cos: table(f32::cos)?, sin: table(f32::sin)?, pairing })
    }

    pub(super) fn rotate(self, net: &mut Net, x: Value) -> Value {
        net.rotary(x, self.cos, self.sin, self.pairing)
    }
}

/// The angle that each pair of `channels` turns by from one position to the next.
pub(super) fn frequencies(channels: usize, theta: f64) -> impl Iterator<Item = f64> {
    (0..channels).step_by(2).map(move |i| theta.powf(i as f64 / channels as f64).recip())
}
