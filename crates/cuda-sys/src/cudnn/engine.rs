use std::sync::Arc;

use ffi::{cudnnBackendBehaviorNote_t as Behaviour, cudnnBackendNumericalNote_t as Numerics};

use super::api::{api, check};
use super::backend::{Descriptor, Kind, Name};
use super::{Cudnn, Operations};
use crate::driver::{keep_with_graph, outside_capture, refuse_in_capture};
use crate::error::require;
use crate::ffi::cudnn as ffi;
use crate::{Buffer, Result, Stream};

/// The most engines that are asked for, and the most notes on one.
const PROPOSALS: usize = 40;
const NOTES: usize = 32;

/// What makes an engine round more than its types say, or differ from run to run.
const UNWANTED: [Numerics; 5] = [
    Numerics::CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
    Numerics::CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION,
    Numerics::CUDNN_NUMERICAL_NOTE_FFT,
    Numerics::CUDNN_NUMERICAL_NOTE_WINOGRAD,
    Numerics::CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
];

/// A way to do some [`Operations`], with its settings.
#[derive(Debug, Clone)]
pub struct Engine {
    config: Arc<Descriptor>,
    operations: Operations,
    stream: Stream,
    is_precompiled: bool,
}

impl Engine {
    /// If not, each [`Plan`] for it compiles a kernel.
    pub fn is_precompiled(&self) -> bool {
        self.is_precompiled
    }
}

/// An engine that is ready to run. Clones share it.
#[derive(Debug, Clone)]
pub struct Plan(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    /// It is only taken when it is dropped.
    plan: Option<Arc<Descriptor>>,
    engine: Engine,
    workspace: usize,
}

impl Drop for Loaded {
    /// A plan takes its kernels with it.
    fn drop(&mut self) {
        let (plan, stream) = (self.plan.take(), self.engine.stream.clone());
        // Freeing the handle with it would need a turn of its own.
        keep_with_graph(&Arc::new(self.engine.clone()));
        outside_capture(move || {
            _ = stream.synchronize();
            drop(plan);
        });
    }
}

impl Plan {
    /// The bytes of workspace that it needs.
    pub fn workspace(&self) -> usize {
        self.0.workspace
    }
}

impl Cudnn {
    /// The engines that the library proposes, the one that it expects to be fastest first. There
    /// may be none. Each sums in `f32`, and gives the same bits in every run.
    pub fn engines(&mut self, operations: &Operations) -> Result<Vec<Engine>> {
        refuse_in_capture("choosing an engine")?;
        let (owner, stream) = self.share();
        let (handle, _turn) = self.enter()?;
        let graph = Descriptor::new(Kind::CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)?
            .keeping(owner)
            .set(Name::CUDNN_ATTR_OPERATIONGRAPH_HANDLE, &[handle])?
            .set_parts(Name::CUDNN_ATTR_OPERATIONGRAPH_OPS, &Vec::from_iter(&operations.nodes))?
            .finalize()?;
        let mode = ffi::cudnnBackendHeurMode_t::CUDNN_HEUR_MODE_A;
        let heuristics = Descriptor::new(Kind::CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)?
            .set_parts(Name::CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, &[&graph])?
            .set(Name::CUDNN_ATTR_ENGINEHEUR_MODE, &[mode])?
            .finalize()?;
        let (mut engines, kind) = (Vec::new(), Kind::CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
        for config in heuristics.get_parts(Name::CUDNN_ATTR_ENGINEHEUR_RESULTS, kind, PROPOSALS)? {
            let kind = Kind::CUDNN_BACKEND_ENGINE_DESCRIPTOR;
            let found = config.get_parts(Name::CUDNN_ATTR_ENGINECFG_ENGINE, kind, 1)?;
            let Some(engine) = found.first() else { continue };
            let numerics =
                engine.get(Name::CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, vec![Numerics(0); NOTES])?;
            let behaviour =
                engine.get(Name::CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, vec![Behaviour(0); NOTES])?;
            let is_unwanted = |note: &Numerics| match *note {
                Numerics::CUDNN_NUMERICAL_NOTE_TENSOR_CORE => !operations.allows_tensor_cores,
                _ => UNWANTED.contains(note),
            };
            if !numerics.iter().any(is_unwanted) {
                let is_precompiled =
                    !behaviour.contains(&Behaviour::CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
                let (operations, stream) = (operations.clone(), stream.clone());
                engines.push(Engine { config, operations, stream, is_precompiled });
            }
        }
        Ok(engines)
    }

    /// Loads an engine's kernels. The library may refuse one that it has proposed.
    pub fn plan(&mut self, engine: &Engine) -> Result<Plan> {
        refuse_in_capture("loading an engine")?;
        let (owner, stream) = self.share();
        require(engine.stream == stream, || "the engine belongs to another stream".into())?;
        let (handle, _turn) = self.enter()?;
        let plan = Descriptor::new(Kind::CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)?
            .keeping(owner)
            .set(Name::CUDNN_ATTR_EXECUTION_PLAN_HANDLE, &[handle])?
            .set_parts(Name::CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, &[&engine.config])?
            .finalize()?;
        let bytes = plan.get(Name::CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, vec![0i64])?;
        let workspace = bytes.first().map_or(0, |&bytes| bytes as usize);
        Ok(Plan(Arc::new(Loaded { plan: Some(plan), engine: engine.clone(), workspace })))
    }

    /// Queues a plan on the inputs that its [`Operations`] name. The workspace has at least
    /// [`Plan::workspace`] bytes, and is aligned to 256.
    pub fn execute(
        &mut self,
        Plan(loaded): &Plan,
        inputs: &[&Buffer],
        output: &Buffer,
        workspace: &Buffer,
    ) -> Result<()> {
        let Engine { operations: Operations { spans, scale, .. }, stream, .. } = &loaded.engine;
        let wanted = spans.len().saturating_sub(1);
        require(inputs.len() == wanted, || format!("the plan takes {wanted} inputs"))?;
        output.require_apart(inputs)?;
        workspace.require_apart(&[inputs, &[output]].concat())?;
        let operands = [output].into_iter().chain(inputs.iter().copied()).zip(spans);
        let memory = operands.map(|(buffer, &bytes)| self.memory("an operand", buffer, bytes));
        let mut pointers = memory.collect::<Result<Vec<_>>>()?;
        pointers.extend(scale.as_ref().map(|scale| std::ptr::from_ref(scale).cast_mut().cast()));
        // This also shows that the plan is of our stream, as the operands are.
        self.memory("the workspace", workspace, 0)?;
        let room = workspace.lend("the workspace", stream, loaded.workspace, Buffer::ALIGNMENT)?;
        let ids = Vec::from_iter(0..pointers.len() as i64);
        let pack = Descriptor::new(Kind::CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)?
            .set(Name::CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, &ids)?
            .set(Name::CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, &pointers)?
            .set(Name::CUDNN_ATTR_VARIANT_PACK_WORKSPACE, &[room])?
            .finalize()?;
        keep_with_graph(loaded);
        let plan = loaded.plan.as_ref().map_or(std::ptr::null_mut(), |plan| plan.raw());
        let (handle, _turn) = self.enter()?;
        // SAFETY: each buffer holds what its tensor says, and the workspace what the plan says.
        unsafe { call!(cudnnBackendExecute(handle, plan, pack.raw())) }
    }
}
