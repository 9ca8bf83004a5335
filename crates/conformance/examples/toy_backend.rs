//! A toy back end under the suite. It has one kernel of its own, for linear layers, and leaves
//! every other op to its definition.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use inkwash_conformance::ops::op::Operation;
use inkwash_conformance::ops::{
    Backend, CompileOptions, DeviceValue, Error, Executable, Footprint, Graph, Launch, NodeKind,
    Observer, ParameterSource, Patches, Result, Tensor, WeightStore,
};
use inkwash_conformance::{Failure, suite};

/// Its values are host tensors.
struct Toy;

impl Backend for Toy {
    fn description(&self) -> String {
        "toy".into()
    }

    fn upload(&self, tensor: &Tensor) -> Result<DeviceValue> {
        Ok(DeviceValue::new(tensor.ty(), tensor.clone()))
    }

    fn download(&self, value: &DeviceValue) -> Result<Tensor> {
        // The value may have been reshaped since it was made.
        Tensor::from_f64(value.ty(), &value.storage::<Tensor>()?.to_f64())
    }

    fn weight_store(&self, source: Arc<dyn ParameterSource>) -> Result<Box<dyn WeightStore>> {
        Ok(Box::new(Store { source, patches: Arc::default() }))
    }

    /// It reuses no memory.
    fn poison_scratch(&self) -> Result<()> {
        Ok(())
    }
}

/// It packs nothing: each run reads the source again.
#[derive(Clone)]
struct Store {
    source: Arc<dyn ParameterSource>,
    patches: Arc<Mutex<Patches>>,
}

impl WeightStore for Store {
    fn footprint(&self, graph: &Graph, _: CompileOptions) -> Result<Footprint> {
        graph.check_parameters(&*self.source)?;
        let scratch = graph.nodes().iter().map(|node| 4 * node.ty().elements() as u64).sum();
        Ok(Footprint { weights: 0, scratch })
    }

    fn compile(&self, graph: &Graph, _: CompileOptions) -> Result<Box<dyn Executable>> {
        graph.check_parameters(&*self.source)?;
        Ok(Box::new(Program { graph: graph.clone(), store: self.clone() }))
    }

    fn set_patches(&self, patches: &Patches) -> Result<()> {
        self.patches.lock().unwrap().clone_from(patches);
        Ok(())
    }
}

struct Program {
    graph: Graph,
    store: Store,
}

impl Executable for Program {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> Result<Vec<DeviceValue>> {
        self.graph.check_inputs(inputs)?;
        let patches = self.store.patches.lock().unwrap().clone();
        let mut values: Vec<Tensor> = Vec::new();
        for node in self.graph.nodes() {
            if observer.proceed().is_break() {
                return Err(Error::Cancelled);
            }
            let (start, shape) = (Instant::now(), node.ty().shape());
            let operands = node.operands().iter().map(|operand| values[operand.index()].clone());
            let operands = Vec::from_iter(operands);
            values.push(match node.kind() {
                NodeKind::Input(position) => Toy.download(inputs[*position])?,
                NodeKind::Constant(tensor) => Tensor::clone(tensor),
                NodeKind::Parameter(name) => {
                    let merged = patches.read(&*self.store.source, name)?;
                    Tensor::adopt(shape, merged.parameter().to_f32())?
                }
                NodeKind::Op(Operation::Linear(_)) => Tensor::adopt(shape, linear(&operands)?)?,
                NodeKind::Op(_) => node.evaluate(&operands)?,
            });
            if observer.wants_timings() && node.operation().is_some() {
                observer.timed(&Launch::of(&self.graph, node), start.elapsed());
            }
        }
        self.graph.outputs().iter().map(|slot| Toy.upload(&values[slot.value().index()])).collect()
    }
}

/// `x · Wᵀ + b`. Spoil it, and see what the suite says.
fn linear(operands: &[Tensor]) -> Result<Vec<f32>> {
    let (depth, weight) = (operands[1].shape()[1], operands[1].as_f32()?);
    let bias = operands.get(2).map(Tensor::as_f32).transpose()?;
    let mut result = Vec::new();
    for row in operands[0].as_f32()?.chunks(depth) {
        for (column, filter) in weight.chunks(depth).enumerate() {
            let sum: f32 = row.iter().zip(filter).map(|(x, w)| x * w).sum();
            result.push(sum + bias.map_or(0.0, |bias| bias[column]));
        }
    }
    Ok(result)
}

fn main() -> Result<(), Failure> {
    for (name, group) in suite::ALL_GROUPS {
        group(&Toy)?;
        println!("{name}: passed");
    }
    Ok(())
}
