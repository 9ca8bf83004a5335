//! Collecting and checking commands. Nothing here calls the driver.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::buffer::Memory;
use crate::error::require;
use crate::hazards::{Access, Hazards};
use crate::kernel::CONSTANT_BYTES;
use crate::shared::Core;
use crate::{Buffer, Device, Kernel, Result};

/// One run of a kernel, and all the memory that it uses.
#[derive(Debug, Clone)]
#[must_use]
pub struct Dispatch {
    pub(crate) kernel: Kernel,
    pub(crate) groups: [u32; 3],
    pub(crate) constants: Vec<u8>,
    pub(crate) bindings: Vec<Buffer>,
    /// Each buffer, bound or not, and whether it is written.
    uses: Vec<(Buffer, bool)>,
}

impl Dispatch {
    /// So many workgroups along each axis.
    pub fn new(kernel: &Kernel, groups: [u32; 3]) -> Self {
        let (constants, bindings, uses) = Default::default();
        Self { kernel: kernel.clone(), groups, constants, bindings, uses }
    }

    /// Appends to the push constants. What is not given of their 128 bytes is zero.
    pub fn constants<T: Pod>(mut self, value: &T) -> Self {
        self.constants.extend(bytemuck::bytes_of(value));
        self
    }

    /// The next binding, which is only read.
    pub fn input(mut self, buffer: &Buffer) -> Self {
        self.bindings.push(buffer.clone());
        self.reads(buffer)
    }

    /// The next binding, which may be read and written.
    pub fn output(mut self, buffer: &Buffer) -> Self {
        self.bindings.push(buffer.clone());
        self.writes(buffer)
    }

    /// Declares a buffer that the kernel reads by its address.
    pub fn reads(mut self, buffer: &Buffer) -> Self {
        self.uses.push((buffer.clone(), false));
        self
    }

    /// Declares a buffer that the kernel writes by its address, and may read.
    pub fn writes(mut self, buffer: &Buffer) -> Self {
        self.uses.push((buffer.clone(), true));
        self
    }
}

pub(crate) enum Command {
    Barrier,
    Copy(Buffer, Buffer),
    Fill(Buffer, u32),
    Dispatch(Dispatch),
    Timestamp,
}

/// A list of commands. They take effect in their order, and those that share no bytes may overlap.
pub struct Recorder {
    pub(crate) core: Arc<Core>,
    pub(crate) queue: usize,
    pub(crate) commands: Vec<Command>,
    pub(crate) memory: HashMap<usize, Arc<Memory>>,
    hazards: Hazards,
}

impl Device {
    /// An empty list of commands for the first queue.
    pub fn recorder(&self) -> Recorder {
        let (commands, memory, hazards) = Default::default();
        Recorder { core: self.core.clone(), queue: 0, commands, memory, hazards }
    }

    /// The same for another of the [queues](crate::DeviceInfo::queues).
    pub fn recorder_on(&self, queue: usize) -> Result<Recorder> {
        let count = self.info().queues();
        require(queue < count, || format!("there is no queue {queue}; the device has {count}"))?;
        Ok(Recorder { queue, ..self.recorder() })
    }
}

impl Recorder {
    /// Copies a buffer to another of the same length, which it must not overlap.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer) -> Result<()> {
        let fits = from.bytes() == to.bytes() && !access(from, false).conflicts(&access(to, true));
        require(fits, || format!("{from:?} and {to:?} must have one length, and not overlap"))?;
        self.declare(&[(from.clone(), false), (to.clone(), true)])?;
        self.commands.push(Command::Copy(from.clone(), to.clone()));
        Ok(())
    }

    /// Repeats a word through a buffer, whose offset and length must be multiples of 4.
    pub fn fill(&mut self, buffer: &Buffer, word: u32) -> Result<()> {
        let range = &buffer.range;
        require(range.start.is_multiple_of(4) && range.end.is_multiple_of(4), || {
            format!("the bytes {range:?} cannot be filled, since they are not whole words")
        })?;
        self.declare(&[(buffer.clone(), true)])?;
        self.commands.push(Command::Fill(buffer.clone(), word));
        Ok(())
    }

    /// Runs a kernel.
    pub fn dispatch(&mut self, mut dispatch: Dispatch) -> Result<()> {
        let (Dispatch { kernel, groups, constants, bindings, .. }, limits) =
            (&dispatch, self.core.info.limits);
        self.core.check_owns(&kernel.0.core)?;
        let (given, wanted) = (bindings.len(), kernel.0.interface.bindings as usize);
        require(given == wanted, || format!("the kernel has {wanted} bindings, and got {given}"))?;
        require(constants.len() <= CONSTANT_BYTES, || {
            format!("{} bytes of constants are more than {CONSTANT_BYTES}", constants.len())
        })?;
        require(groups.iter().zip(limits.groups).all(|(&count, most)| count <= most), || {
            format!("{groups:?} workgroups are more than {:?}; split the work", limits.groups)
        })?;
        for Buffer { range, .. } in bindings {
            let (step, most) = (limits.binding_alignment, limits.binding_bytes);
            require(range.start.is_multiple_of(step) && range.end - range.start <= most, || {
                format!(
                    "the bytes {range:?} cannot be bound: a binding starts at a multiple of \
                     {step}, and has at most {most}"
                )
            })?;
        }
        self.declare(&dispatch.uses)?;
        dispatch.constants.resize(CONSTANT_BYTES, 0);
        self.commands.push(Command::Dispatch(dispatch));
        Ok(())
    }

    /// Notes the time at which all commands so far have ended, for [`Recording::times`]. Later
    /// ones wait for that.
    ///
    /// [`Recording::times`]: crate::Recording::times
    pub fn timestamp(&mut self) -> Result<()> {
        let has_clock = self.core.queues.family(self.queue).timestamp_bits > 0;
        require(has_clock, || "this queue has no timestamps".into())?;
        self.hazards = Hazards::default();
        self.commands.extend([Command::Timestamp, Command::Barrier]);
        Ok(())
    }

    fn declare(&mut self, uses: &[(Buffer, bool)]) -> Result<()> {
        uses.iter().try_for_each(|(buffer, _)| self.core.check_owns(&buffer.memory.core))?;
        let accesses: Vec<_> =
            uses.iter().map(|(buffer, writes)| access(buffer, *writes)).collect();
        for (access, (buffer, _)) in accesses.iter().zip(uses) {
            self.memory.entry(access.memory).or_insert_with(|| buffer.memory.clone());
        }
        if self.hazards.add(accesses) {
            self.commands.push(Command::Barrier);
        }
        Ok(())
    }
}

fn access(buffer: &Buffer, writes: bool) -> Access {
    Access { memory: Arc::as_ptr(&buffer.memory).addr(), range: buffer.range.clone(), writes }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recorder({} commands)", self.commands.len())
    }
}
