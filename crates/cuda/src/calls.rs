//! Binds a program's work to allocated memory, loaded kernels and chosen algorithms.

use std::sync::Arc;

use inkwash_cuda_sys::{self as sys, Buffer, Element};
use inkwash_ops::cache::WeightHandle;
use inkwash_ops::{Graph, Value};

use crate::autotune::Candidate;
use crate::candidates::Operands;
use crate::error::Result;
use crate::gpu::Gpu;
use crate::libraries::Call;
use crate::program::{Argument, Gemm, KernelCall, Memory, Program, Region, Work, element_of};
use crate::values;

/// A graph, its program, and the memory that is its own.
pub(crate) struct Plan {
    pub graph: Graph,
    pub real: Element,
    pub program: Program,
    pub weights: Vec<Buffer>,
    /// They keep the weights in the store, which writes patches into them.
    pub _handles: Vec<WeightHandle>,
    pub constants: Vec<Buffer>,
}

/// A plan in an arena.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub plan: &'a Plan,
    pub arena: &'a Buffer,
}

impl Placed<'_> {
    pub(crate) fn buffer(self, Region(memory, offset): Region) -> Result<Buffer> {
        let whole = match memory {
            Memory::Scratch(index) => {
                let [start, bytes] = self.plan.program.scratch[index];
                &self.arena.slice(start, bytes)?
            }
            Memory::Weight(index) => &self.plan.weights[index],
            Memory::Constant(index) => &self.plan.constants[index],
        };
        Ok(whole.slice(offset, whole.bytes() - offset)?)
    }

    /// The calls of each stage. Finding them overwrites the arena.
    pub(crate) fn calls(self, gpu: &mut Gpu) -> Result<Vec<Vec<Call>>> {
        let mut stages = Vec::new();
        for stage in &self.plan.program.stages {
            let calls = stage.work.iter().map(|work| self.work(gpu, work));
            stages.push(calls.collect::<Result<Vec<_>>>()?.concat());
        }
        gpu.autotuner.save();
        Ok(stages)
    }

    fn work(self, gpu: &mut Gpu, work: &Work) -> Result<Vec<Call>> {
        match work {
            Work::Kernel(call) => Ok(vec![self.kernel(gpu, call)?]),
            Work::Fastest(work, calls) => {
                let candidates = calls.iter().map(|call| {
                    let name = format!("tile {:?}", call.kernel.tile());
                    Ok(Candidate::new(name, vec![self.kernel(gpu, call)?]))
                });
                let candidates = candidates.collect::<Result<_>>()?;
                gpu.autotuner.choose(&mut gpu.libraries, work.clone(), candidates, true)
            }
            Work::Gemm(gemm) => self.gemm(gpu, gemm),
            Work::Clear(region) => {
                let buffer = self.buffer(*region)?;
                Ok(vec![Arc::new(move |_| Ok(buffer.fill(0)?))])
            }
            Work::Host(value, regions) => Ok(vec![self.on_host(*value, regions)?]),
        }
    }

    fn kernel(self, gpu: &mut Gpu, call: &KernelCall) -> Result<Call> {
        let arguments = call.arguments.iter().map(|argument| match argument {
            Argument::Region(region) => self.buffer(*region).map(sys::Argument::Buffer),
            Argument::Words(words) => Ok(sys::Argument::Words(words.clone())),
        });
        let bound =
            gpu.modules.bind(call.kernel, call.blocks, arguments.collect::<Result<_>>()?)?;
        Ok(Arc::new(move |_| bound.launch()))
    }

    fn gemm(self, gpu: &mut Gpu, gemm: &Gemm) -> Result<Vec<Call>> {
        let optional =
            |region: Option<Region>| region.map(|region| self.buffer(region)).transpose();
        let mut kernel = |call: &Option<KernelCall>| {
            call.as_ref().map(|call| self.kernel(gpu, call)).transpose()
        };
        let operands = Operands {
            input: self.buffer(gemm.input)?,
            weight: self.buffer(gemm.weight)?,
            output: self.buffer(gemm.output)?,
            workspace: self.buffer(gemm.workspace)?,
            start: kernel(&gemm.start)?,
            activate: kernel(&gemm.activate)?,
            finish: kernel(&gemm.finish)?,
            addends: match gemm.addends {
                Some([bias, residual]) => Some([optional(bias)?, optional(residual)?]),
                None => None,
            },
        };
        let adds = gemm.addends.map(|addends| addends.map(|addend| addend.is_some()));
        let parts = [gemm.start.is_some(), gemm.activate.is_some()];
        let work = format!("{:?} {parts:?} {adds:?}", gemm.shape);
        let candidates = gpu.libraries.candidates(gemm, operands)?;
        gpu.autotuner.choose(&mut gpu.libraries, work, candidates, gemm.is_worth_timing)
    }

    /// Runs a user's op through its definition.
    fn on_host(self, value: Value, regions: &[Region]) -> Result<Call> {
        let (graph, real) = (&self.plan.graph, self.plan.real);
        let node = graph[value].clone();
        let types: Vec<_> =
            node.operands().iter().map(|&value| graph[value].ty().clone()).collect();
        let buffers =
            regions.iter().map(|&region| self.buffer(region)).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(move |_| {
            let download = |(ty, buffer): (_, &Buffer)| {
                values::decode(&buffer.read()?, ty, element_of(ty, real))
            };
            let operands = types.iter().zip(&buffers).map(download).collect::<Result<Vec<_>>>()?;
            let (result, element) = (node.evaluate(&operands)?, element_of(node.ty(), real));
            Ok(buffers[types.len()].write(&values::encode(&result, element))?)
        }))
    }
}
