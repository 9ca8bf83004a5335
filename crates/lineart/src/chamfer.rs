use inkwash_ops::Backend;

use crate::maps::LINE_THRESHOLD;
use crate::{Error, Maps, Result};

/// How far apart the lines of two maps are, in pixels.
///
/// Two maps without lines are 0 apart. If only one has none, each distance is the diagonal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Chamfer {
    forward: f64,
    backward: f64,
}

impl Chamfer {
    /// The mean distance from a line pixel of the first map to the nearest of the second. It grows
    /// when the second leaves lines out.
    pub fn forward(self) -> f64 {
        self.forward
    }

    /// The same from the second map to the first. It grows when the second adds lines.
    pub fn backward(self) -> f64 {
        self.backward
    }

    /// The chamfer distance: the mean of both directions.
    pub fn mean(self) -> f64 {
        f64::midpoint(self.forward, self.backward)
    }
}

impl Maps {
    /// The chamfer distance between each of these line maps and its partner in `other`.
    #[cfg(feature = "cpu")]
    pub fn chamfer(&self, other: &Self) -> Result<Vec<Chamfer>> {
        self.chamfer_on(&crate::Cpu::new(None)?, other)
    }

    /// The chamfer distances, with the transforms on a given back end.
    pub fn chamfer_on(&self, backend: &dyn Backend, other: &Self) -> Result<Vec<Chamfer>> {
        let (ours, theirs) = (self.shape(), other.shape());
        if ours != theirs {
            let problem = format!("maps of {ours:?} and {theirs:?} differ; bring them to one size");
            return Err(Error::Input(problem));
        }
        let one_way = |from: &Self, to: &Self| -> Result<Vec<_>> {
            Ok(from.iter().zip(to.distances_on(backend)?.iter()).map(mean_on_lines).collect())
        };
        let both_ways = one_way(self, other)?.into_iter().zip(one_way(other, self)?);
        let chamfer = |(forward, backward): (Option<f64>, Option<f64>)| Chamfer {
            forward: forward.or(backward).unwrap_or(0.0),
            backward: backward.or(forward).unwrap_or(0.0),
        };
        Ok(both_ways.map(chamfer).collect())
    }
}

fn mean_on_lines((lines, distances): (&[f32], &[f32])) -> Option<f64> {
    let on_lines = lines.iter().zip(distances).filter(|(line, _)| **line > LINE_THRESHOLD);
    let add = |(sum, count), (_, &distance): (_, &f32)| (sum + f64::from(distance), count + 1.0);
    let (sum, count) = on_lines.fold((0.0, 0.0), add);
    (count > 0.0).then(|| sum / count)
}
