//! Cuts a backbone's step into the parts that the step cache runs or leaves out.
//!
//! A backbone says only where to cut, with two further outputs. Every layer then falls into a part
//! by what depends on it, whatever the family.

use inkwash_ops::{Graph, GraphBuilder, NodeKind, Slot, Value};

use super::step_trend::{Trend, extrapolation};
use crate::Result;

/// An early result, whose change from step to step stands for that of the deep layers.
pub(crate) const PROBE: &str = "probe";
/// The deep layers' result, which later steps may reuse.
pub(crate) const DEEP: &str = "deep";
pub(crate) const PREDICTION: &str = "prediction";

/// The inputs of `early`, `deep` and `late` are the step's, or an earlier part's outputs, by name.
pub(crate) struct StepParts {
    /// Makes [`PROBE`], and hands on what the other parts would otherwise compute again.
    pub early: Graph,
    /// See [`Trend::graph`].
    pub trend: Graph,
    /// Makes [`DEEP`].
    pub deep: Graph,
    /// Stands in for `deep` in a cached step.
    pub extrapolation: Graph,
    /// Makes [`PREDICTION`].
    pub late: Graph,
}

impl StepParts {
    /// `step` has the outputs [`PROBE`], [`DEEP`] and [`PREDICTION`].
    pub(crate) fn of(step: &Graph) -> Result<Self> {
        let [probe, deep, prediction] =
            [output(step, PROBE)?, output(step, DEEP)?, output(step, PREDICTION)?];
        let before_probe = needed(step, &[probe], |_| false);
        let is_early =
            |value: Value| before_probe[value.index()] && step[value].operation().is_some();
        let is_known_late = |value| value == deep || is_early(value);

        let in_deep = needed(step, &[deep], is_early);
        let in_late = needed(step, &[prediction], is_known_late);
        let is_read = |value: Value| in_deep[value.index()] || in_late[value.index()];
        let values = step.iter().map(|(value, _)| value);
        let handed_on = values.filter(|&value| value == probe || is_early(value) && is_read(value));
        Ok(Self {
            early: extract(step, &Vec::from_iter(handed_on), |_| false)?,
            trend: Trend::graph(step[probe].ty())?,
            deep: extract(step, &[deep], is_early)?,
            extrapolation: extrapolation(step[deep].ty())?,
            late: extract(step, &[prediction], is_known_late)?,
        })
    }

    pub(crate) fn graphs(&self) -> [&Graph; 5] {
        [&self.early, &self.trend, &self.deep, &self.extrapolation, &self.late]
    }

    /// How many values stay on the device: what the parts hand on, and the probes and the deep results
    /// of two earlier steps.
    pub(crate) fn kept_values(&self) -> u64 {
        let probes = &self.trend.inputs()[1..];
        let deep = &self.extrapolation.inputs()[..2];
        let kept = [self.early.outputs(), self.trend.outputs(), self.deep.outputs(), probes, deep];
        kept.into_iter().flatten().map(|slot| slot.ty().elements() as u64).sum()
    }
}

fn output(step: &Graph, name: &str) -> Result<Value> {
    let missing =
        || inkwash_ops::Error::Graph { node: name.into(), reason: "the step lacks it".into() };
    let slot = step.outputs().iter().find(|slot| slot.name() == name);
    Ok(slot.map(Slot::value).ok_or_else(missing)?)
}

/// For each node, whether `results` need it, when the values that are known need nothing.
fn needed(step: &Graph, results: &[Value], is_known: impl Fn(Value) -> bool) -> Vec<bool> {
    let mut needed = vec![false; step.nodes().len()];
    results.iter().for_each(|value| needed[value.index()] = true);
    for (value, node) in step.iter().rev() {
        if needed[value.index()] && !is_known(value) {
            node.operands().iter().for_each(|operand| needed[operand.index()] = true);
        }
    }
    needed
}

/// The graph that makes `results` from the step's inputs and from the values that are known.
fn extract(step: &Graph, results: &[Value], is_known: impl Fn(Value) -> bool) -> Result<Graph> {
    let name = |value: Value| match step.outputs().iter().find(|slot| slot.value() == value) {
        Some(slot) => slot.name().to_owned(),
        None => format!("node {}", value.index()),
    };
    let (needed, mut part) = (needed(step, results, &is_known), GraphBuilder::new());
    // By the step's positions. Those of nodes that are left out are never read.
    let mut copies = Vec::from_iter(step.iter().map(|(value, _)| value));
    for (value, node) in step.iter().filter(|(value, _)| needed[value.index()]) {
        let operands = Vec::from_iter(node.operands().iter().map(|from| copies[from.index()]));
        copies[value.index()] = part.scoped(node.scope(), |part| match node.kind() {
            _ if is_known(value) => part.input(&name(value), node.ty().clone()),
            NodeKind::Input(i) => part.input(step.inputs()[*i].name(), node.ty().clone()),
            NodeKind::Parameter(name) => part.parameter(name, node.ty().shape()),
            NodeKind::Constant(tensor) => part.constant((**tensor).clone()),
            NodeKind::Op(operation) => part.apply(operation.clone(), &operands),
        });
    }
    results.iter().for_each(|&value| part.output(&name(value), copies[value.index()]));
    Ok(part.finish()?)
}
