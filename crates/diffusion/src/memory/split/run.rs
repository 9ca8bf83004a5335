//! Sends the strips through the device, a sweep at a time.

use std::collections::HashMap;

use inkwash_ops::{Backend, DeviceValue, Executable, Graph, Observer, Tensor, Value};

use super::Split;
use super::statistics::{Moments, norms_of};
use super::strip::{Feed, Strip};
use super::sweep::{Sweep, height};
use crate::Result;

/// Compiles a strip's graph, and may tell the observer of its progress.
type Compile<'a, O> = &'a mut dyn FnMut(&Graph, &mut O) -> Result<Box<dyn Executable>>;

struct Runner<'a, O> {
    split: &'a Split,
    backend: &'a dyn Backend,
    compile: Compile<'a, O>,
    /// Each picture's rows apart, so that each can be freed.
    kept: HashMap<Value, Vec<Vec<f32>>>,
    statistics: HashMap<Value, DeviceValue>,
}

impl Split {
    /// Computes the graph's outputs from its inputs, both in the order of their declaration.
    pub(crate) fn run<O: Observer>(
        &self,
        backend: &dyn Backend,
        compile: Compile<'_, O>,
        inputs: &[Tensor],
        observer: &mut O,
    ) -> Result<Vec<Tensor>> {
        let mut kept = HashMap::new();
        for (slot, input) in self.graph.inputs().iter().zip(inputs) {
            let row = slot.ty().elements() / height(&self.graph, slot.value());
            kept.insert(slot.value(), input.as_f32()?.chunks(row).map(Vec::from).collect());
        }
        let mut runner = Runner { split: self, backend, compile, kept, statistics: HashMap::new() };
        self.sweeps.iter().try_for_each(|sweep| runner.run(sweep, observer))?;
        let whole = |slot: &inkwash_ops::Slot| {
            Ok(Tensor::from_f32(slot.ty().shape(), &runner.kept[&slot.value()].concat())?)
        };
        self.graph.outputs().iter().map(whole).collect()
    }
}

impl<O: Observer> Runner<'_, O> {
    fn run(&mut self, sweep: &Sweep, observer: &mut O) -> Result<()> {
        let graph = &self.split.graph;
        let moments = |&target: &Value| {
            norms_of(graph, target).next().map(|_| Moments::new(graph[target].ty().channels()))
        };
        let mut moments: Vec<_> = sweep.targets.iter().map(moments).collect();
        let mut compiled: Option<(Vec<usize>, Box<dyn Executable>)> = None;
        for rows in sweep.rows(graph) {
            let strip = Strip::new(graph, sweep, rows.clone())?;
            let mut executable = match compiled.take().filter(|known| known.0 == strip.geometry) {
                Some((_, executable)) => executable,
                None => (self.compile)(&strip.graph, observer)?,
            };
            let inputs = self.inputs(sweep, &strip)?;
            let outputs = executable.run(&inputs.iter().collect::<Vec<_>>(), observer)?;
            drop(inputs);
            compiled = Some((strip.geometry, executable));
            for ((target, output), moments) in sweep.targets.iter().zip(outputs).zip(&mut moments) {
                let output = self.backend.download(&output)?;
                let new_rows = output.as_f32()?.chunks(output.ty().elements() / rows.len());
                if let Some(moments) = moments {
                    new_rows.clone().for_each(|row| moments.add(row));
                }
                if sweep.kept.contains(target) && !sweep.sources.contains(target) {
                    self.kept.entry(*target).or_default().extend(new_rows.map(Vec::from));
                }
            }
        }
        self.kept.retain(|value, _| sweep.kept.contains(value));
        for (target, moments) in sweep.targets.iter().zip(&moments) {
            for ((norm, op), moments) in norms_of(graph, *target).zip(moments.iter().cycle()) {
                self.statistics.insert(norm, self.backend.upload(&moments.of_groups(op)?)?);
            }
        }
        Ok(())
    }

    /// Also frees the rows above the strip that nothing will read again.
    fn inputs(&mut self, sweep: &Sweep, strip: &Strip) -> Result<Vec<DeviceValue>> {
        let input = |(feed, slot): (&Feed, &inkwash_ops::Slot)| match feed {
            Feed::Statistics(norm) => Ok(self.statistics[norm].clone()),
            Feed::Rows(value, range) => {
                let rows = self.kept.entry(*value).or_default();
                if !sweep.kept.contains(value) && !sweep.wraps {
                    rows[..range.start].fill(Vec::new());
                }
                let read = Vec::from_iter(range.clone().map(|row| &rows[row % rows.len()][..]));
                let tensor = Tensor::from_f32(slot.ty().shape(), &read.concat())?;
                Ok(self.backend.upload(&tensor)?)
            }
        };
        strip.feeds.iter().zip(strip.graph.inputs()).map(input).collect()
    }
}
