//! Commands that the driver has recorded, and their runs.

use std::fmt;
use std::mem::ManuallyDrop;
use std::time::Duration;

use ash::vk::{self, AccessFlags, PipelineStageFlags};

use crate::error::{failed, require};
use crate::queue::{Commands, Ticket};
use crate::recorder::Command;
use crate::{Dispatch, Error, Recorder, Result};

/// Commands that can be run any number of times. Dropping it waits for its last run.
pub struct Recording {
    /// Keeps the buffers and kernels alive. It is leaked if a run never ends.
    source: ManuallyDrop<Recorder>,
    commands: Commands,
    descriptors: vk::DescriptorPool,
    queries: vk::QueryPool,
    timestamps: u32,
    launches: u64,
    last_run: Option<Ticket>,
}

impl Recorder {
    /// Hands the commands to the driver. They do not run yet.
    pub fn finish(self) -> Result<Recording> {
        Recording::new(self)
    }
}

impl Recording {
    fn new(source: Recorder) -> Result<Self> {
        let stamps = source.commands.iter().filter(|command| matches!(command, Command::Timestamp));
        let is_launch = |command: &&_| !matches!(command, Command::Barrier | Command::Timestamp);
        let mut recording = Self {
            commands: source.core.queues.commands(source.queue)?,
            descriptors: vk::DescriptorPool::null(),
            queries: vk::QueryPool::null(),
            timestamps: stamps.count() as u32,
            launches: source.commands.iter().filter(is_launch).count() as u64,
            last_run: None,
            source: ManuallyDrop::new(source),
        };
        recording.create_pools().and_then(|()| recording.record()).map_err(failed)?;
        let dispatches = recording.dispatches().count() as u64;
        recording.source.core.count(|statistics| statistics.dispatches_recorded += dispatches);
        Ok(recording)
    }

    /// Starts a run, after this recording's last one and all other work on its buffers.
    pub fn submit(&mut self) -> Result<()> {
        self.wait()?;
        let Recorder { core, queue, memory, .. } = &*self.source;
        let memory = memory.values().map(|memory| &memory.last_use);
        // SAFETY: the last run has ended, the commands begin with a barrier, the recorder lists
        // each allocation once, and `drop` waits.
        self.last_run = Some(unsafe { core.queues.submit(*queue, self.commands, memory) }?);
        core.count(|statistics| {
            statistics.submissions += 1;
            statistics.launches += self.launches;
        });
        Ok(())
    }

    /// Waits for the last run, if there was one.
    pub fn wait(&self) -> Result<()> {
        self.last_run.map_or(Ok(()), |ticket| self.source.core.queues.wait(ticket))?;
        self.source.core.raw.instance.check()
    }

    /// Submits and waits.
    pub fn run(&mut self) -> Result<()> {
        self.submit()?;
        self.wait()
    }

    /// Waits for the last run, and gives the time from each [timestamp] to the next.
    ///
    /// [timestamp]: Recorder::timestamp
    pub fn times(&self) -> Result<Vec<Duration>> {
        require(self.last_run.is_some(), || "a recording has no times before it has run".into())?;
        self.wait()?;
        let (core, mut ticks) = (&self.source.core, vec![0u64; self.timestamps as usize]);
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64;
            // SAFETY: the pool has so many queries, and the run that wrote them has ended.
            unsafe { core.api().get_query_pool_results(self.queries, 0, &mut ticks, flags) }
                .map_err(failed)?;
        }
        let bits = core.queues.family(self.source.queue).timestamp_bits.clamp(1, 64);
        let span = |pair: &[u64]| {
            let ticks = pair[1].wrapping_sub(pair[0]) & u64::MAX >> (64 - bits);
            Duration::from_nanos((ticks as f64 * f64::from(core.info.nanoseconds_per_tick)) as u64)
        };
        Ok(ticks.windows(2).map(span).collect())
    }

    fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.source.commands.iter().filter_map(|command| match command {
            Command::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        })
    }

    fn create_pools(&mut self) -> Result<(), vk::Result> {
        let bindings = self.dispatches().map(|dispatch| dispatch.bindings.len() as u32).sum();
        let (sets, api) = (self.dispatches().count() as u32, self.source.core.api());
        if bindings > 0 {
            let ty = vk::DescriptorType::STORAGE_BUFFER;
            let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: bindings }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(sets).pool_sizes(&sizes);
            // SAFETY: neither count is 0.
            self.descriptors = unsafe { api.create_descriptor_pool(&info, None) }?;
        }
        if self.timestamps > 0 {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            // SAFETY: the count is not 0.
            self.queries =
                unsafe { api.create_query_pool(&info.query_count(self.timestamps), None) }?;
        }
        Ok(())
    }

    fn record(&self) -> Result<(), vk::Result> {
        let (api, buffer) = (self.source.core.api(), self.commands.buffer);
        let work = PipelineStageFlags::COMPUTE_SHADER | PipelineStageFlags::TRANSFER;
        let writes = AccessFlags::SHADER_WRITE | AccessFlags::TRANSFER_WRITE;
        let all = writes | AccessFlags::SHADER_READ | AccessFlags::TRANSFER_READ;
        let barrier = |stages, accesses| {
            let memory =
                [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
            let flags = vk::DependencyFlags::empty();
            // SAFETY: it is called only while the buffer, which is ours alone, is being recorded.
            unsafe { api.cmd_pipeline_barrier(buffer, work, stages, flags, &memory, &[], &[]) };
        };
        // SAFETY: the buffer is empty and ours alone. The recorder has checked each command's
        // device, ranges and limits, and holds all that it uses.
        unsafe {
            api.begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default())?;
            if self.timestamps > 0 {
                api.cmd_reset_query_pool(buffer, self.queries, 0, self.timestamps);
            }
            barrier(work, all);
            let mut query = 0;
            for command in &self.source.commands {
                match command {
                    Command::Barrier => barrier(work, all),
                    Command::Copy(from, to) => {
                        let (src_offset, dst_offset) = (from.range.start, to.range.start);
                        let region = vk::BufferCopy { src_offset, dst_offset, size: to.bytes() };
                        api.cmd_copy_buffer(
                            buffer,
                            from.memory.handle,
                            to.memory.handle,
                            &[region],
                        );
                    }
                    Command::Fill(to, word) => {
                        api.cmd_fill_buffer(
                            buffer,
                            to.memory.handle,
                            to.range.start,
                            to.bytes(),
                            *word,
                        );
                    }
                    Command::Dispatch(dispatch) => self.record_dispatch(dispatch)?,
                    Command::Timestamp => {
                        let stage = PipelineStageFlags::BOTTOM_OF_PIPE;
                        api.cmd_write_timestamp(buffer, stage, self.queries, query);
                        query += 1;
                    }
                }
            }
            barrier(PipelineStageFlags::HOST, AccessFlags::HOST_READ | AccessFlags::HOST_WRITE);
            api.end_command_buffer(buffer)
        }
    }

    /// # Safety
    ///
    /// The command buffer is being recorded, and the dispatch is one of the recorder's.
    unsafe fn record_dispatch(&self, dispatch: &Dispatch) -> Result<(), vk::Result> {
        let (api, buffer) = (self.source.core.api(), self.commands.buffer);
        let (pipeline, point) = (&*dispatch.kernel.0, vk::PipelineBindPoint::COMPUTE);
        let ranges =
            Vec::from_iter(dispatch.bindings.iter().map(|bound| vk::DescriptorBufferInfo {
                buffer: bound.memory.handle,
                offset: bound.range.start,
                range: bound.bytes(),
            }));
        // SAFETY: the pool has room for this set, whose consecutive bindings are all alike.
        unsafe {
            api.cmd_bind_pipeline(buffer, point, pipeline.handle);
            if !ranges.is_empty() {
                let layouts = [pipeline.set_layout];
                let info =
                    vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors);
                let sets = api.allocate_descriptor_sets(&info.set_layouts(&layouts))?;
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[0])
                    .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                    .buffer_info(&ranges);
                api.update_descriptor_sets(&[write], &[]);
                api.cmd_bind_descriptor_sets(buffer, point, pipeline.layout, 0, &sets, &[]);
            }
            let (stage, [x, y, z]) = (vk::ShaderStageFlags::COMPUTE, dispatch.groups);
            api.cmd_push_constants(buffer, pipeline.layout, stage, 0, &dispatch.constants);
            api.cmd_dispatch(buffer, x, y, z);
        }
        Ok(())
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let Recorder { core, queue, .. } = &*self.source;
        let ended = self.last_run.map_or(Ok(()), |ticket| core.queues.wait(ticket));
        if !matches!(ended, Ok(()) | Err(Error::DeviceLost)) {
            return;
        }
        // SAFETY: no run uses these any more, nor does anything below. Null pools are allowed.
        unsafe {
            core.queues.recycle(*queue, self.commands);
            core.api().destroy_descriptor_pool(self.descriptors, None);
            core.api().destroy_query_pool(self.queries, None);
            ManuallyDrop::drop(&mut self.source);
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording({} commands)", self.source.commands.len())
    }
}
