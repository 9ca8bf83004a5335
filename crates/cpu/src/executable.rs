use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use inkwash_ops::cache::WeightHandle;
use inkwash_ops::{
    DeviceValue, Error, Executable, Graph, Launch, NodeKind, Observer, Result, Value,
};

use crate::error::kernel_error;
use crate::frame::{Bindings, Frame, Merged};
use crate::program::{Form, Program};
use crate::state::{SharedState, State};
use crate::steps;
use crate::values::{self, Stored};
use crate::weights::{SharedCache, pack};

pub(crate) struct Compiled {
    state: SharedState,
    cache: SharedCache,
    graph: Graph,
    program: Program,
    handles: HashMap<(Value, Form), WeightHandle>,
    constants: HashMap<Value, Vec<f32>>,
    launches: Vec<Launch>,
}

impl Compiled {
    pub(crate) fn new(
        state: SharedState,
        cache: SharedCache,
        graph: Graph,
        program: Program,
        handles: HashMap<(Value, Form), WeightHandle>,
    ) -> Result<Self> {
        let mut constants = HashMap::new();
        for (value, node) in graph.iter() {
            if let NodeKind::Constant(tensor) = node.kind() {
                constants.insert(value, values::from_tensor(tensor)?.into());
            }
        }
        state.lock().arena.reserve(program.arena_length).map_err(kernel_error)?;
        let launches = program.steps.iter().map(|step| step.launch(&graph)).collect();
        Ok(Self { state, cache, graph, program, handles, constants, launches })
    }
}

impl Executable for Compiled {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn run(
        &mut self,
        inputs: &[&DeviceValue],
        observer: &mut dyn Observer,
    ) -> Result<Vec<DeviceValue>> {
        self.graph.check_inputs(inputs)?;
        let inputs = inputs.iter().map(|input| Ok(input.storage::<Stored>()?.as_ref()));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let (cache, mut prepared) = (self.cache.read(), HashMap::new());
        for (&used, handle) in &self.handles {
            prepared.extend(cache.get(handle)?.map(|weight| (used, weight)));
        }
        let bindings = Bindings {
            graph: &self.graph,
            places: &self.program.places,
            constants: &self.constants,
            prepared: &prepared,
            source: cache.source(),
            merged: &[],
            inputs: &inputs,
        };
        let State { context, arena, merging } = &mut *self.state.lock();
        // An allocation that failed since compiling has left the arena empty.
        arena.reserve(self.program.arena_length).map_err(kernel_error)?;
        for (step, launch) in self.program.steps.iter().zip(&self.launches) {
            if observer.proceed().is_break() {
                return Err(Error::Cancelled);
            }
            let start = Instant::now();
            let (mut merged, mut borrowed) = (Vec::new(), Vec::new());
            for (index, (value, _, shape)) in Program::weights(&self.graph, step).enumerate() {
                let used = (value, Form::Packed(shape));
                if !prepared.contains_key(&used) {
                    let memory = merging.remove(&index).unwrap_or_default();
                    let weight = cache.unpacked(&self.handles[&used])?;
                    let weights = Arc::new(pack(context, &weight, shape, memory)?);
                    merged.push(Merged { value, shape, weights });
                    borrowed.push(index);
                }
            }
            let (frame, outputs) =
                Frame::new(Bindings { merged: &merged, ..bindings }, arena, &step.writes());
            steps::run(context, &frame, step, outputs, self.program.arithmetic)?;
            for (index, Merged { weights, .. }) in borrowed.into_iter().zip(merged) {
                merging.extend(Arc::into_inner(weights).map(|last| (index, last.into_memory())));
            }
            if observer.wants_timings() {
                observer.timed(launch, start.elapsed());
            }
        }
        let (frame, _) = Frame::new(bindings, arena, &[]);
        let outputs = self.graph.outputs().iter();
        outputs
            .map(|slot| values::device_value(context, slot.ty(), frame.read(slot.value())))
            .collect()
    }
}
