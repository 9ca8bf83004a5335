//! The VAE's encoder or decoder, whole or in strips.

use inkwash_ops::{Graph, Tensor};

use super::budget::Budget;
use super::estimate::{Estimate, Phase, Usage};
use super::split::{Needs, Split};
use crate::Result;
use crate::error::require_finite;
use crate::runtime::{Adapted, Monitor, Stage, Store, Stores};

/// One half of the VAE, for one size of picture.
pub(crate) struct VaeRun {
    pub graph: Graph,
    /// [`Stage::Encode`] or [`Stage::Decode`].
    stage: Stage,
    /// If `graph` wraps around from the bottom to the top, the same without that. Strips then do it.
    unwrapped: Option<Graph>,
    /// `None` where it fits whole.
    split: Option<Split>,
}

impl VaeRun {
    pub(crate) fn whole(graph: Graph, stage: Stage) -> Self {
        Self { graph, stage, unwrapped: None, split: None }
    }

    /// `wrapped` is its graph with convolutions that reach from the bottom row to the top one.
    pub(crate) fn wrapping_rows(self, wrapped: Graph) -> Self {
        Self { graph: wrapped, unwrapped: Some(self.graph), ..self }
    }

    /// Adds the runs to `estimate`, and splits each that does not fit whole. `vae` is empty.
    pub(crate) fn fit(
        encoders: &mut [Self],
        decoder: &mut Self,
        vae: &Store,
        estimate: &mut Estimate,
        budget: &Budget,
    ) -> Result<()> {
        estimate.encode = Phase::of(vae, encoders.iter().map(|encoder| &encoder.graph))?;
        estimate.decode = Phase::of(vae, [&decoder.graph])?;
        if budget.excess(&estimate.peaks()) == 0 {
            return Ok(());
        }
        // The decoder runs for every picture, so it chooses first, as if the encoder took its least.
        if let Some(largest) =
            encoders.iter().max_by_key(|one| one.graph.inputs()[0].ty().elements())
        {
            let least = largest.with_strips(estimate, largest.strips(vae, |_| false)?.needs);
            if budget.excess(&least.peaks()) <= budget.excess(&estimate.peaks()) {
                *estimate = least;
            }
        }
        decoder.split_to_fit(vae, estimate, budget)?;
        let mut most = Phase::default();
        for encoder in encoders {
            estimate.encode = Phase::of(vae, [&encoder.graph])?;
            encoder.split_to_fit(vae, estimate, budget)?;
            let Phase { weights, scratch, host } = estimate.encode;
            most = Phase { weights, scratch: scratch.max(most.scratch), host: host.max(most.host) };
        }
        estimate.encode = most;
        Ok(())
    }

    /// As [`Self::fit`], for a half that runs by itself beside `others` bytes of weights.
    pub(crate) fn fit_alone(
        &mut self,
        stores: &Stores,
        vae: &Store,
        others: u64,
        budget: &Budget,
    ) -> Result<Estimate> {
        let throughout = Usage { device: others, host: 0 };
        let mut estimate =
            Estimate { throughout, initial_scratch: stores.scratch, ..Estimate::default() };
        *self.phase(&mut estimate) = Phase::of(vae, [&self.graph])?;
        self.split_to_fit(vae, &mut estimate, budget)?;
        Ok(estimate)
    }

    fn phase<'a>(&self, estimate: &'a mut Estimate) -> &'a mut Phase {
        if self.stage == Stage::Encode { &mut estimate.encode } else { &mut estimate.decode }
    }

    fn split_to_fit(
        &mut self,
        vae: &Store,
        estimate: &mut Estimate,
        budget: &Budget,
    ) -> Result<()> {
        let excess = |estimate: &Estimate| budget.excess(&estimate.peaks());
        if excess(estimate) == 0 {
            return Ok(());
        }
        let split = self.strips(vae, |needs| excess(&self.with_strips(estimate, needs)) == 0)?;
        // A small picture gains nothing from strips.
        let in_strips = self.with_strips(estimate, split.needs);
        if excess(&in_strips) < excess(estimate) {
            (*estimate, self.split) = (in_strips, Some(split));
        }
        Ok(())
    }

    fn strips(&self, vae: &Store, fits: impl Fn(Needs) -> bool) -> Result<Split> {
        let (graph, wraps) =
            (self.unwrapped.as_ref().unwrap_or(&self.graph), self.unwrapped.is_some());
        Split::new(graph, wraps, |strip| Ok(vae.footprint(strip)?.scratch), fits)
    }

    fn with_strips(&self, estimate: &Estimate, Needs { scratch, host }: Needs) -> Estimate {
        let mut estimate = estimate.clone();
        let phase = self.phase(&mut estimate);
        *phase = Phase { scratch, host, ..*phase };
        estimate
    }

    /// How many times the unsplit arithmetic it takes.
    pub(crate) fn work_factor(&self) -> Result<f64> {
        self.split.as_ref().map_or(Ok(1.0), Split::work_factor)
    }

    pub(crate) fn run(
        &self,
        vae: &Adapted,
        values: &[f32],
        stores: &mut Stores,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<f32>> {
        let input = [Tensor::from_f32(self.graph.inputs()[0].ty().shape(), values)?];
        let backend = stores.backend.clone();
        let store = stores.get(vae, monitor)?;
        let outputs = match &self.split {
            Some(split) => monitor.during(self.stage, |monitor| {
                split.run(
                    &*backend,
                    &mut |strip, monitor| store.compile(strip, monitor),
                    &input,
                    monitor,
                )
            })?,
            None => store.run_to_host(&self.graph, &input, self.stage, monitor)?,
        };
        let half = if self.stage == Stage::Encode { "encoder" } else { "decoder" };
        require_finite(outputs[0].as_f32()?, format_args!("the VAE's {half}"))?;
        Ok(outputs[0].as_f32()?.to_vec())
    }
}
