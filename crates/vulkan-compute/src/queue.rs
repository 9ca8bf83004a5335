//! Submitting and waiting. Each queue counts its finished submissions on a timeline semaphore.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ash::vk;

use crate::error::failed;
use crate::raw::RawDevice;
use crate::sync::lock;
use crate::{Error, QueueFamily, Result};

/// Waits are counted in slices, so a machine that sleeps through one has lost only that.
const SLICE: Duration = Duration::from_secs(1);

/// A submission: its queue, and its number there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticket {
    queue: usize,
    number: u64,
}

/// The submission that last used some memory. The host locks it while it touches that memory.
pub(crate) type LastUse = Mutex<Option<Ticket>>;

/// A command buffer with a pool of its own, so that threads can record at once.
#[derive(Clone, Copy)]
pub(crate) struct Commands {
    pool: vk::CommandPool,
    pub buffer: vk::CommandBuffer,
}

struct Queue {
    handle: vk::Queue,
    family: QueueFamily,
    finished: vk::Semaphore,
    /// The latest submission that the host has seen end.
    awaited: AtomicU64,
    spare_commands: Mutex<Vec<Commands>>,
}

pub(crate) struct Queues {
    queues: Vec<Queue>,
    /// Each queue's submissions so far. Its lock puts all submissions into one order.
    submitted: Mutex<Vec<u64>>,
    /// After a submission has failed, its ticket will never come up.
    failure: OnceLock<Error>,
    waits: AtomicU64,
    timeout: Duration,
    device: Arc<RawDevice>,
}

impl Queues {
    pub(crate) fn new(
        device: Arc<RawDevice>,
        families: &[QueueFamily],
        timeout: Duration,
    ) -> Result<Self> {
        let (submitted, failure, waits) = Default::default();
        let mut all = Self { queues: Vec::new(), submitted, failure, waits, timeout, device };
        for &family in families {
            for index in 0..family.queues {
                let mut timeline = vk::SemaphoreTypeCreateInfo::default()
                    .semaphore_type(vk::SemaphoreType::TIMELINE);
                let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
                let api = &all.device.handle;
                // SAFETY: the device was made with this queue, and with timeline semaphores.
                let (handle, finished) = unsafe {
                    (api.get_device_queue(family.index, index), api.create_semaphore(&info, None))
                };
                let finished = finished.map_err(failed)?;
                let (awaited, spare_commands) = Default::default();
                all.queues.push(Queue { handle, family, finished, awaited, spare_commands });
                lock(&all.submitted).push(0);
            }
        }
        Ok(all)
    }

    pub(crate) fn family(&self, queue: usize) -> QueueFamily {
        self.queues[queue].family
    }

    /// An empty command buffer for a queue, to be given to [`recycle`](Self::recycle).
    pub(crate) fn commands(&self, queue: usize) -> Result<Commands> {
        let (queue, api) = (&self.queues[queue], &self.device.handle);
        if let Some(commands) = lock(&queue.spare_commands).pop() {
            return Ok(commands);
        }
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(queue.family.index);
        // SAFETY: the pool is new, so no other thread has it.
        unsafe {
            let pool = api.create_command_pool(&info, None).map_err(failed)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffers = api.allocate_command_buffers(&info);
            let buffers = buffers.inspect_err(|_| api.destroy_command_pool(pool, None));
            Ok(Commands { pool, buffer: buffers.map_err(failed)?[0] })
        }
    }

    /// # Safety
    ///
    /// The commands are from this queue, are not running, and are not used again.
    pub(crate) unsafe fn recycle(&self, queue: usize, commands: Commands) {
        let api = &self.device.handle;
        // SAFETY: the caller gives up the pool.
        unsafe {
            match api.reset_command_pool(commands.pool, vk::CommandPoolResetFlags::empty()) {
                Ok(()) => lock(&self.queues[queue].spare_commands).push(commands),
                Err(_) => api.destroy_command_pool(commands.pool, None),
            }
        }
    }

    /// Runs commands after every earlier use of their memory.
    ///
    /// # Safety
    ///
    /// The commands are recorded for this queue and are not running. They begin with a barrier.
    /// `memory` names, once each, all that they use, and that stays alive until they have ended.
    pub(crate) unsafe fn submit<'a>(
        &self,
        queue: usize,
        commands: Commands,
        memory: impl Iterator<Item = &'a LastUse>,
    ) -> Result<Ticket> {
        let mut submitted = lock(&self.submitted);
        self.check()?;
        submitted[queue] += 1;
        let ticket = Ticket { queue, number: submitted[queue] };
        let earlier = memory.filter_map(|last_use| lock(last_use).replace(ticket));
        let (semaphores, numbers): (Vec<_>, Vec<_>) = awaited(queue, earlier)
            .into_iter()
            .map(|ticket| (self.queues[ticket.queue].finished, ticket.number))
            .unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; semaphores.len()];
        let (buffers, signal) = ([commands.buffer], [self.queues[queue].finished]);
        let number = [ticket.number];
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&numbers)
            .signal_semaphore_values(&number);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(&signal)
            .push_next(&mut timeline);
        let (api, handle) = (&self.device.handle, self.queues[queue].handle);
        // SAFETY: the lock gives us the queue, and the caller vouches for the commands.
        let status = unsafe { api.queue_submit(handle, &[info], vk::Fence::null()) };
        status.map_err(|status| self.failure.get_or_init(|| failed(status)).clone())?;
        Ok(ticket)
    }

    /// After `Ok` or [`Error::DeviceLost`], the submission no longer uses its resources.
    pub(crate) fn wait(&self, ticket: Ticket) -> Result<()> {
        let queue = &self.queues[ticket.queue];
        if queue.awaited.load(Acquire) >= ticket.number {
            return Ok(());
        }
        self.waits.fetch_add(1, Relaxed);
        let (semaphores, numbers) = ([queue.finished], [ticket.number]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&numbers);
        let mut left = self.timeout;
        loop {
            let slice = left.min(SLICE);
            left -= slice;
            // SAFETY: the semaphore is alive, and any thread may wait for it.
            match unsafe { self.device.handle.wait_semaphores(&info, slice.as_nanos() as u64) } {
                Err(vk::Result::TIMEOUT) if left.is_zero() => {
                    return Err(Error::Timeout(self.timeout));
                }
                Err(vk::Result::TIMEOUT) => self.check()?,
                status => break status.map_err(failed)?,
            }
        }
        queue.awaited.fetch_max(ticket.number, Release);
        Ok(())
    }

    pub(crate) fn waits(&self) -> u64 {
        self.waits.load(Relaxed)
    }

    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

/// The latest of these submissions on each other queue. On its own queue, a barrier is enough.
fn awaited(queue: usize, earlier: impl Iterator<Item = Ticket>) -> Vec<Ticket> {
    let mut tickets: Vec<_> = earlier.filter(|ticket| ticket.queue != queue).collect();
    tickets.sort_by_key(|ticket| (ticket.queue, std::cmp::Reverse(ticket.number)));
    tickets.dedup_by_key(|ticket| ticket.queue);
    tickets
}

impl Drop for Queues {
    fn drop(&mut self) {
        for queue in &self.queues {
            // SAFETY: every recording holds the queues until its last run has ended.
            unsafe {
                self.device.handle.destroy_semaphore(queue.finished, None);
                for commands in lock(&queue.spare_commands).iter() {
                    self.device.handle.destroy_command_pool(commands.pool, None);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submission_awaits_the_latest_use_on_each_other_queue() {
        let earlier = [(2, 5), (1, 9), (0, 3), (2, 7), (0, 1)];
        let found = awaited(1, earlier.into_iter().map(|(queue, number)| Ticket { queue, number }));
        assert_eq!(Vec::from_iter(found.iter().map(|t| (t.queue, t.number))), [(0, 3), (2, 7)]);
    }
}
