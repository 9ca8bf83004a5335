//! Binds a program's work to allocated memory, loaded kernels and chosen algorithms.

use std::sync::Arc;

use inkwash_cuda_sys::{self as sys, Buffer, Element};
use inkwash_ops::cache::WeightHandle;
use inkwash_ops::op::Gather;
use inkwash_ops::{Graph, Value};

use crate::autotune::Candidate;
use crate::candidates::Operands;
use crate::encoded::{self, Factors, Format};
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::kernel::{Kernel, Name};
use crate::libraries::Call;
use crate::program::{
    Argument, Decode, Fastest, Gemm, KernelCall, Lookup, MatmulShape, Memory, Program, Region,
    Shape, Work, element_of,
};
use crate::ring::Ring;
use crate::trial::Trial;
use crate::values;

/// A graph, its program, and the memory that is its own.
pub(crate) struct Plan {
    pub graph: Graph,
    pub real: Element,
    pub program: Program,
    pub weights: Vec<Buffer>,
    /// They keep the weights in the store, which writes patches into them.
    pub _handles: Vec<WeightHandle>,
    /// One for each of [`Program::encoded`]. A patch moves these, so their memory is not held here.
    pub encoded: Vec<WeightHandle>,
    pub constants: Vec<Buffer>,
}

/// A plan in an arena.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub plan: &'a Plan,
    pub arena: &'a Buffer,
    pub cache: &'a encoded::Cache,
    pub ring: &'a Ring,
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
            Work::Fastest(fastest) => self.fastest(gpu, fastest),
            Work::Gemm(gemm) => self.gemm(gpu, gemm),
            Work::Decode(decode) => self.decode(gpu, decode),
            // A run does it by itself, since it reads the store.
            Work::Lookup(_) => Ok(Vec::new()),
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

    fn trial(self, output: Region, elements: usize) -> Result<Trial> {
        let (arena, element) =
            (self.arena.slice(0, self.plan.program.arena_bytes)?, self.plan.real);
        let output = self.buffer(output)?.slice(0, elements * element.bytes())?;
        Ok(Trial { arena, lengths: None, output, element })
    }

    fn fastest(self, gpu: &mut Gpu, fastest: &Fastest) -> Result<Vec<Call>> {
        let candidates = fastest.calls.iter().map(|call| {
            let name = format!("tile {:?}", call.kernel.tile());
            Ok(Candidate::new(name, vec![self.kernel(gpu, call)?]))
        });
        let candidates = candidates.collect::<Result<_>>()?;
        let lengths = fastest.lengths.filter(|region| matches!(region.0, Memory::Scratch(_)));
        let lengths = lengths.map(|region| self.buffer(region)).transpose()?;
        let trial = Trial { lengths, ..self.trial(fastest.output, fastest.output_elements)? };
        gpu.autotuner.choose(&mut gpu.libraries, fastest.key.clone(), candidates, Some(trial))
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
        let candidates = gpu.libraries.candidates(gemm.shape, gemm.is_worth_timing, operands)?;
        let trial = gemm.is_worth_timing.then(|| self.trial(gemm.output, gemm.output_elements));
        gpu.autotuner.choose(&mut gpu.libraries, work, candidates, trial.transpose()?)
    }

    /// A LoRA's product is written to the target first, and the kernel adds the weight to it.
    fn decode(self, gpu: &mut Gpu, decode: &Decode) -> Result<Vec<Call>> {
        let handle = &self.plan.encoded[decode.weight];
        let slot = || self.ring.slots.iter().find(|slot| slot.weight == decode.weight);
        let memory = match self.cache.get(handle)? {
            Some(resident) => resident.clone(),
            None => {
                slot().ok_or_else(|| Error::device("a weight has no slot"))?.within(self.arena)?
            }
        };
        let (format, target) =
            (Format::of(&self.cache.unpacked(handle)?), self.buffer(decode.target)?);
        let ([rows, columns], mut calls) = (format.shape, Vec::new());
        let from = |offset| memory.slice(offset, format.bytes - offset);
        if let Some(Factors { rank: depth, element, offsets: [up, down] }) = format.factors {
            let shape = Shape::Matmul(MatmulShape {
                element,
                batch: 1,
                rows,
                depth,
                columns,
                is_layer: false,
            });
            let operands = Operands::plain(
                [from(up)?, from(down)?],
                target.clone(),
                self.buffer(decode.workspace)?,
            );
            let candidates = gpu.libraries.candidates(shape, false, operands)?;
            calls =
                gpu.autotuner.choose(&mut gpu.libraries, format!("{shape:?}"), candidates, None)?;
        }

        let kernel = Kernel::widest(Name::Decode, self.plan.real, &[columns]);
        let (row, null) = (columns / kernel.width(), sys::Argument::Words(vec![0; 2]));
        let scales = format.scales.map(from).transpose()?.map_or(null, sys::Argument::Buffer);
        let numbers =
            [rows * row, row, format.code(), format.rotation, format.factors.is_some().into()];
        let numbers = numbers.map(|number| sys::Argument::Words(vec![number as u32]));
        let buffers = [sys::Argument::Buffer(memory), scales, sys::Argument::Buffer(target)];
        let blocks = (rows * row).div_ceil(kernel.threads());
        let bound =
            gpu.modules.bind(kernel, blocks, buffers.into_iter().chain(numbers).collect())?;
        calls.push(Arc::new(move |_| bound.launch()));
        Ok(calls)
    }

    /// Waits for the indices, and sends their rows from the file.
    pub(crate) fn look_up(self, lookup: &Lookup) -> Result<()> {
        let (graph, real) = (&self.plan.graph, self.plan.real);
        let node = &graph[lookup.gather];
        let [table, indices] = [0, 1].map(|position| graph[node.operands()[position]].ty());
        let indices = values::decode(&self.buffer(lookup.indices)?.read()?, indices, Element::F32)?;
        let row =
            |&index| Gather::row(index, table.shape()[0]).map_err(|reason| node.error(reason));
        let rows = indices.as_i32()?.iter().map(row).collect::<Result<Vec<_>, _>>()?;
        let table = self.cache.unpacked(&self.plan.encoded[lookup.table])?;
        let found = table.consume(|table| table.gather(&rows))?;
        Ok(self.buffer(lookup.result)?.write(&real.encode(&found))?)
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
