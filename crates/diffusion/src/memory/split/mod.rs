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

use inkwash_ops::Graph;

use crate::Result;
use strip::Strip;
use sweep::{Sweep, bytes, cuts, sweeps};

/// The heights to try after the least. Lower strips compute their shared rows more often.
const HIGHER_STRIPS: [usize; 4] = [16, 32, 64, HIGHEST_STRIP];
const HIGHEST_STRIP: usize = 128;
/// A split with less than so many times the unsplit arithmetic ends the search.
const GOOD_ENOUGH: f64 = 1.1;
/// How many copies of a strip's inputs and outputs are on their way to or from the device at once.
const COPIES_IN_TRANSIT: u64 = 3;

/// A way to run a graph of single pictures, `[1, height, width, channels]`, in strips.
pub(crate) struct Split {
    graph: Graph,
    sweeps: Vec<Sweep>,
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
    /// `scratch_of` says how much work space a graph takes. If it `wraps`, convolutions read the
    /// rows of the opposite edge in place of their padding.
    pub(crate) fn new(
        graph: &Graph,
        wraps: bool,
        scratch_of: impl Fn(&Graph) -> Result<u64>,
        fits: impl Fn(Needs) -> bool,
    ) -> Result<Self> {
        let cuts = cuts(graph);
        let mut allowances: Vec<_> =
            cuts.iter().map(|cut| bytes(graph, &cut.live)).chain([0]).collect();
        allowances.sort_unstable_by(|a, b| b.cmp(a));
        allowances.dedup();
        let mut quickest: Option<(f64, Self)> = None;
        for host in allowances.into_iter().filter(|&host| fits(Needs { scratch: 0, host })) {
            let sweeps = sweeps(graph, &cuts, host, wraps);
            let highest = sweeps.iter().map(|sweep| sweep.in_strips_of(HIGHEST_STRIP));
            // Keeping still less would only add to the work.
            if let Some((least, _)) = quickest
                && (least < GOOD_ENOUGH || work_factor(graph, highest)? >= least)
            {
                break;
            }
            let mut split = Self::in_lowest_strips(graph, sweeps, &scratch_of)?;
            if !fits(split.needs) {
                continue;
            }
            split.raise_strips(&scratch_of, &fits)?;
            // Keeping more is not always quicker, since it leaves less room for the strips.
            let work = split.work_factor()?;
            if quickest.as_ref().is_none_or(|(least, _)| work < *least) {
                quickest = Some((work, split));
            }
        }
        match quickest {
            Some((_, split)) => Ok(split),
            None => Self::in_lowest_strips(graph, sweeps(graph, &cuts, 0, wraps), &scratch_of),
        }
    }

    fn in_lowest_strips(
        graph: &Graph,
        sweeps: Vec<Sweep>,
        scratch_of: impl Fn(&Graph) -> Result<u64>,
    ) -> Result<Self> {
        let add = |needs: Needs, sweep| needs.with(graph, sweep, &scratch_of);
        let needs = sweeps.iter().try_fold(Needs::default(), add)?;
        Ok(Self { graph: graph.clone(), sweeps, needs })
    }

    /// Gives each sweep the highest strips that fit.
    fn raise_strips(
        &mut self,
        scratch_of: impl Fn(&Graph) -> Result<u64>,
        fits: impl Fn(Needs) -> bool,
    ) -> Result<()> {
        // All rise a step together, so that the first does not take the room of the others.
        for strip_height in HIGHER_STRIPS {
            for sweep in
                self.sweeps.iter_mut().filter(|sweep| 2 * sweep.strip_height == strip_height)
            {
                let higher = sweep.in_strips_of(strip_height);
                let needs = self.needs.with(&self.graph, &higher, &scratch_of)?;
                if fits(needs) {
                    (*sweep, self.needs) = (higher, needs);
                }
            }
        }
        Ok(())
    }

    /// How many times the unsplit arithmetic this takes.
    pub(crate) fn work_factor(&self) -> Result<f64> {
        work_factor(&self.graph, self.sweeps.iter().cloned())
    }
}

fn work_factor(graph: &Graph, sweeps: impl Iterator<Item = Sweep>) -> Result<f64> {
    let flops = |graph: &Graph| -> f64 {
        graph.nodes().iter().map(|node| graph.cost(node).flops as f64).sum()
    };
    let mut total = 0.0;
    for sweep in sweeps {
        total += flops(&Strip::middle(graph, &sweep)?.graph) * sweep.rows(graph).len() as f64;
    }
    Ok(total / flops(graph))
}

impl Needs {
    /// What serves `sweep` as well.
    fn with(
        self,
        graph: &Graph,
        sweep: &Sweep,
        scratch_of: impl Fn(&Graph) -> Result<u64>,
    ) -> Result<Self> {
        let strip = Strip::middle(graph, sweep)?;
        let slots = strip.graph.inputs().iter().chain(strip.graph.outputs());
        let in_transit: u64 = slots.map(|slot| 4 * slot.ty().elements() as u64).sum();
        // Rows that are no longer needed are freed as new ones come, unless the last strip reads the first.
        let [before, after] = [&sweep.sources, &sweep.kept].map(|values| bytes(graph, values));
        let kept = if sweep.wraps { before + after } else { before.max(after) };
        Ok(Self {
            scratch: self.scratch.max(scratch_of(&strip.graph)?),
            host: self.host.max(kept + (1 + COPIES_IN_TRANSIT) * in_transit),
        })
    }
}

#[cfg(test)]
mod tests;
