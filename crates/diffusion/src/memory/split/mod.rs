//! Runs a VAE in strips of rows, for pictures whose activations do not fit whole.
//!
//! The result is the unsplit one, rounding aside. A strip reads all the rows that its convolutions
//! reach, and attention reads every row. A group norm needs the statistics of a whole picture, so
//! the strips go through the network once for each norm, as far as its input. What such a sweep
//! computed is kept on the host where there is room, and is otherwise computed again.

mod run;
mod statistics;
mod strip;
mod sweep;

use std::ops::Range;

use inkwash_ops::Graph;

use crate::Result;
use strip::Strip;
use sweep::{Sweep, bytes, cuts, height, sweeps};

/// The heights to try. Lower strips compute their shared rows more often.
const STRIP_HEIGHTS: [usize; 5] = [128, 64, 32, 16, 8];
/// How many copies of a strip's inputs and outputs are on their way to or from the device at once.
const COPIES_IN_TRANSIT: u64 = 3;

/// A way to run a graph of single pictures, `[1, height, width, channels]`, in strips.
pub(crate) struct Split {
    graph: Graph,
    sweeps: Vec<Sweep>,
    strip_height: usize,
    pub needs: Needs,
}

/// Memory in bytes, besides the weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    /// The device's work space.
    pub scratch: u64,
    /// Values that the host holds.
    pub host: u64,
}

impl Split {
    /// The quickest split whose needs `fit`; or else the one that needs the least.
    /// `scratch_of` says how much work space a graph takes.
    pub(crate) fn new(
        graph: &Graph,
        scratch_of: impl Fn(&Graph) -> Result<u64>,
        fits: impl Fn(Needs) -> bool,
    ) -> Result<Self> {
        let cuts = cuts(graph);
        let mut allowances: Vec<_> =
            cuts.iter().map(|cut| bytes(graph, &cut.live)).chain([0]).collect();
        allowances.sort_unstable_by(|a, b| b.cmp(a));
        allowances.dedup();
        let split_with = |allowance, strip_height| -> Result<Self> {
            let sweeps = sweeps(graph, &cuts, allowance);
            let split =
                Self { graph: graph.clone(), sweeps, strip_height, needs: Needs::default() };
            Ok(Self { needs: split.count_needs(&scratch_of)?, ..split })
        };
        for host in allowances.into_iter().filter(|&host| fits(Needs { scratch: 0, host })) {
            for strip_height in STRIP_HEIGHTS {
                let split = split_with(host, strip_height)?;
                if fits(split.needs) {
                    return Ok(split);
                }
            }
        }
        split_with(0, STRIP_HEIGHTS[STRIP_HEIGHTS.len() - 1])
    }

    /// How many times the unsplit arithmetic this takes.
    pub(crate) fn work_factor(&self) -> Result<f64> {
        let flops = |graph: &Graph| -> f64 {
            graph.nodes().iter().map(|node| graph.cost(node).flops as f64).sum()
        };
        let mut total = 0.0;
        for sweep in &self.sweeps {
            total += flops(&self.middle_strip(sweep)?.graph) * self.rows(sweep).len() as f64;
        }
        Ok(total / flops(&self.graph))
    }

    /// The rows of each strip of a sweep.
    fn rows(&self, sweep: &Sweep) -> Vec<Range<usize>> {
        let height = height(&self.graph, sweep.targets[0]);
        let starts = (0..height).step_by(self.strip_height);
        starts.map(|start| start..height.min(start + self.strip_height)).collect()
    }

    /// A strip with neighbours on both sides, as far as there is room: none is larger.
    fn middle_strip(&self, sweep: &Sweep) -> Result<Strip> {
        let height = height(&self.graph, sweep.targets[0]);
        let start = height.saturating_sub(self.strip_height) / 2;
        Strip::new(&self.graph, sweep, start..height.min(start + self.strip_height))
    }

    fn count_needs(&self, scratch_of: impl Fn(&Graph) -> Result<u64>) -> Result<Needs> {
        let mut needs = Needs::default();
        for sweep in &self.sweeps {
            let strip = self.middle_strip(sweep)?;
            let slots = strip.graph.inputs().iter().chain(strip.graph.outputs());
            let in_transit: u64 = slots.map(|slot| 4 * slot.ty().elements() as u64).sum();
            // Rows that are no longer needed are freed as new ones come.
            let kept = bytes(&self.graph, &sweep.sources).max(bytes(&self.graph, &sweep.kept));
            needs.host = needs.host.max(kept + (1 + COPIES_IN_TRANSIT) * in_transit);
            needs.scratch = needs.scratch.max(scratch_of(&strip.graph)?);
        }
        Ok(needs)
    }
}

#[cfg(test)]
mod tests;
