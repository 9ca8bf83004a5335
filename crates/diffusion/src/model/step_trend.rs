//! The step cache's own arithmetic: how the probe has moved, and the deep result that follows.

use inkwash_ops::op::{Binary, Reduce, Reduction, Unary};
use inkwash_ops::{Graph, GraphBuilder, TensorType};

use crate::Result;

/// How a step's probe lies to those of the last two steps in which the deep layers ran.
#[derive(Default)]
pub(crate) struct Trend {
    /// The sums over all tokens of what [`Self::graph`] gives.
    sums: [f64; 4],
}

impl Trend {
    /// Its inputs are the probe, the last one, and the one before that. It gives means for each
    /// token, since sums could pass the range of f16.
    pub(super) fn graph(probe: &TensorType) -> Result<Graph> {
        let mut graph = GraphBuilder::new();
        graph.scoped("step_cache", |graph| {
            let [now, last, before] =
                ["now", "last", "before"].map(|name| graph.input(name, probe.clone()));
            let [change, stride] =
                [[now, last], [last, before]].map(|pair| graph.apply(Binary::Sub, &pair));
            let terms = [
                graph.unary(change, Unary::Abs),
                graph.unary(last, Unary::Abs),
                graph.mul(change, stride),
                graph.mul(stride, stride),
            ];
            let axis = probe.shape().len() - 1;
            let mean = Reduce { reduction: Reduction::Mean, axis };
            let means = terms.map(|x| graph.apply(mean, &[x]));
            let means = graph.concat(&means, axis);
            graph.output("means", means);
        });
        Ok(graph.finish()?)
    }

    /// Adds the output of [`Self::graph`].
    pub(crate) fn add(&mut self, means: &[f32]) {
        means.iter().enumerate().for_each(|(i, &mean)| self.sums[i % 4] += f64::from(mean));
    }

    /// Whether the probe has changed by less than this share of its size. Not if nothing was added.
    pub(crate) fn is_within(&self, threshold: f32) -> bool {
        let [change, size, ..] = self.sums;
        change < f64::from(threshold) * size
    }

    /// How far the probe has gone on along the line through the last two, by least squares, in
    /// units of their distance. Unlike a count of steps, this suits any schedule and solver.
    pub(crate) fn reach(&self) -> f32 {
        let [.., along, length] = self.sums;
        Some(along / length).filter(|reach| reach.is_finite()).unwrap_or(0.0).clamp(0.0, 1.0) as f32
    }
}

/// Its inputs are the last deep result, the one before that, and [`Trend::reach`].
pub(super) fn extrapolation(deep: &TensorType) -> Result<Graph> {
    let mut graph = GraphBuilder::new();
    graph.scoped("step_cache", |graph| {
        let [last, before] = ["last", "before"].map(|name| graph.input(name, deep.clone()));
        let reach = graph.input("reach", TensorType::f32([1]));
        let stride = graph.apply(Binary::Sub, &[last, before]);
        let further = graph.mul(stride, reach);
        let extrapolated = graph.add(last, further);
        graph.output("extrapolated", extrapolated);
    });
    Ok(graph.finish()?)
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use std::sync::Arc;

    use inkwash_ops::{Backend, CompileOptions, Parameters, Tensor};

    use super::*;

    fn run(graph: Result<Graph>, inputs: [&[f32]; 3]) -> Vec<f32> {
        let (cpu, graph) = (inkwash_cpu::Cpu::new(None).unwrap(), graph.unwrap());
        let inputs = Vec::from_iter(graph.inputs().iter().zip(inputs).map(|(slot, values)| {
            cpu.upload(&Tensor::from_f32(slot.ty().shape(), values).unwrap()).unwrap()
        }));
        let store = cpu.weight_store(Arc::new(Parameters::default())).unwrap();
        let mut executable = store.compile(&graph, CompileOptions::default()).unwrap();
        let outputs = executable.run(&Vec::from_iter(&inputs), &mut ()).unwrap();
        cpu.download(&outputs[0]).unwrap().as_f32().unwrap().to_vec()
    }

    #[test]
    fn the_deep_result_goes_on_as_far_as_the_probe_has() {
        let (ty, last) = (TensorType::f32([2, 2]), [2.0, -2.0, 2.0, 2.0]);
        let trend = |now: [f32; 4], before: [f32; 4]| {
            let mut trend = Trend::default();
            trend.add(&run(Trend::graph(&ty), [&now, &last, &before]));
            trend
        };
        let before = [0.0, -2.0, 2.0, 2.0];
        let halfway = trend([3.0, -2.0, 2.0, 1.0], before);
        assert!(halfway.is_within(0.26) && !halfway.is_within(0.25));
        assert_eq!(halfway.reach(), 0.5);
        assert_eq!(trend([9.0; 4], before).reach(), 1.0);
        assert_eq!(trend(before, before).reach(), 0.0);
        assert_eq!(trend(before, last).reach(), 0.0);
        assert!(!Trend::default().is_within(1.0) && !trend([f32::NAN; 4], last).is_within(1.0));
        assert_eq!(run(extrapolation(&ty), [&last, &before, &[0.5]]), [3.0, -2.0, 2.0, 2.0]);
    }
}
