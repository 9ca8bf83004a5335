//! What one step can read and write.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use inkwash_linalg::{PackedWeights, WeightShape};
use inkwash_ops::plan::storage_of;
use inkwash_ops::{Graph, NodeKind, Parameter, ParameterSource, Result, Value};

use crate::program::Form;
use crate::weights::Prepared;

/// A weight that was merged for one step.
pub(crate) struct Merged {
    pub value: Value,
    pub shape: WeightShape,
    pub weights: Arc<PackedWeights>,
}

/// Where every value of a run is.
#[derive(Clone, Copy)]
pub(crate) struct Bindings<'a> {
    pub graph: &'a Graph,
    pub places: &'a HashMap<Value, Range<usize>>,
    pub constants: &'a HashMap<Value, Vec<f32>>,
    /// The parameters that the store has packed. Any other is read from `source`, or `merged`.
    pub prepared: &'a HashMap<(Value, Form), &'a Prepared>,
    pub source: &'a dyn ParameterSource,
    pub merged: &'a [Merged],
    pub inputs: &'a [&'a [f32]],
}

/// Everything but the values that a step writes.
pub(crate) struct Frame<'a> {
    pub graph: &'a Graph,
    bindings: Bindings<'a>,
    /// The stretches of the arena between those values, each with its offset.
    stretches: Vec<(usize, &'a [f32])>,
}

impl<'a> Frame<'a> {
    /// Splits the arena into what can be read and the values of `writes`, in their order.
    pub(crate) fn new(
        bindings: Bindings<'a>,
        mut arena: &'a mut [f32],
        writes: &[Value],
    ) -> (Self, Vec<&'a mut [f32]>) {
        let mut places: Vec<_> =
            writes.iter().map(|value| &bindings.places[value]).enumerate().collect();
        places.sort_by_key(|(_, place)| place.start);
        let mut outputs: Vec<&mut [f32]> = writes.iter().map(|_| Default::default()).collect();
        let (mut stretches, mut offset) = (Vec::new(), 0);
        for (index, place) in places {
            let (before, rest) = arena.split_at_mut(place.start - offset);
            stretches.push((offset, &*before));
            (outputs[index], arena) = rest.split_at_mut(place.len());
            offset = place.end;
        }
        stretches.push((offset, arena));
        (Self { graph: bindings.graph, bindings, stretches }, outputs)
    }

    pub(crate) fn read(&self, value: Value) -> &'a [f32] {
        let value = storage_of(self.graph, value);
        match self.graph[value].kind() {
            NodeKind::Input(index) => self.bindings.inputs[*index],
            NodeKind::Constant(_) => &self.bindings.constants[&value],
            NodeKind::Parameter(_) => {
                match self.bindings.prepared.get(&(value, Form::Plain)).copied() {
                    Some(Prepared::Plain(values)) => values,
                    _ => unreachable!("the program lists every parameter that a step reads"),
                }
            }
            NodeKind::Op(_) => {
                // The plan keeps what a step reads apart from what it writes.
                let place = &self.bindings.places[&value];
                let after = self.stretches.partition_point(|(offset, _)| *offset <= place.start);
                let (offset, stretch) = self.stretches[after - 1];
                &stretch[place.start - offset..place.end - offset]
            }
        }
    }

    pub(crate) fn shape(&self, value: Value) -> &'a [usize] {
        self.graph[value].ty().shape()
    }

    /// The store's weights, unless the value is computed or an input.
    pub(crate) fn packed(&self, value: Value, shape: WeightShape) -> Option<Arc<PackedWeights>> {
        let value = storage_of(self.graph, value);
        if let Some(Prepared::Packed(weights)) =
            self.bindings.prepared.get(&(value, Form::Packed(shape)))
        {
            return Some(weights.clone());
        }
        let mut merged = self.bindings.merged.iter();
        merged.find(|one| (one.value, one.shape) == (value, shape)).map(|one| one.weights.clone())
    }

    /// The parameter `name`, which is the table of a gather, with its patch merged in.
    pub(crate) fn table(&self, value: Value, name: &str) -> Result<Parameter<'a>> {
        match self.bindings.prepared.get(&(value, Form::Table)).copied() {
            Some(Prepared::Table(merged)) => merged.parameter(name),
            _ => self.bindings.source.parameter_of_shape(name, self.shape(value)),
        }
    }
}
