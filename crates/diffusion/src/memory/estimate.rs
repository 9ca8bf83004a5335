//! The memory that a job will take. All figures are bytes.

use std::ops::Add;

use inkwash_ops::{Footprint, Graph};

use crate::Result;
use crate::runtime::Store;

/// Which networks stay packed while others run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Residency {
    /// Each one, for later requests too.
    #[default]
    All,
    /// The denoiser and the VAE's decoder, until the last group of pictures has been sampled.
    BetweenGroups,
    /// Each is dropped before the next is packed.
    OneAtATime,
}

/// The memory in use at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub device: u64,
    pub host: u64,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { device: self.device + other.device, host: self.host + other.host }
    }
}

/// What one network takes while it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Phase {
    pub weights: u64,
    pub scratch: u64,
    /// What a VAE in strips keeps on the host.
    pub host: u64,
}

impl Phase {
    /// Of graphs that run one after another.
    pub(crate) fn of<'a>(
        store: &Store,
        graphs: impl IntoIterator<Item = &'a Graph>,
    ) -> Result<Self> {
        let Footprint { weights, scratch } = store.joint_footprint(graphs)?;
        Ok(Self { weights, scratch, host: 0 })
    }
}

/// A job's phases, in the order in which they run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    pub encode: Phase,
    pub text: Vec<Phase>,
    pub denoise: Phase,
    pub decode: Phase,
    pub residency: Residency,
    /// Whether sampling may follow a decode, in this request or in a later one.
    pub several_groups: bool,
    /// A device's work space grows and never shrinks. This is its size at the start.
    pub initial_scratch: u64,
    /// Pictures, samples, a step's inputs and the program itself.
    pub throughout: Usage,
}

impl Estimate {
    /// The highest usage of each phase. The device and the host may peak in different ones.
    pub(crate) fn peaks(&self) -> [Usage; 4] {
        let Self { encode, decode, .. } = self;
        let text = self.text.iter().map(|phase| phase.weights).max().unwrap_or(0);
        [
            self.usage(encode.weights + self.initial_scratch.max(encode.scratch), encode.host),
            self.usage(text + self.scratch_before_decoding(), 0),
            self.peak_with_denoiser(),
            self.usage(decode.weights + self.scratch(), decode.host),
        ]
    }

    /// The peak of the time in which the denoiser is packed.
    pub(crate) fn peak_with_denoiser(&self) -> Usage {
        let Self { encode, decode, .. } = self;
        let (beside, host) = match (self.residency, self.several_groups) {
            (Residency::All, _) => {
                let others = self.text.iter().chain([encode, decode]).map(|phase| phase.weights);
                (others.sum::<u64>() + self.scratch(), encode.host.max(decode.host))
            }
            (Residency::BetweenGroups, true) => (decode.weights + self.scratch(), decode.host),
            (Residency::OneAtATime, true) => (self.scratch(), 0),
            (_, false) => (self.scratch_before_decoding(), 0),
        };
        self.usage(self.denoise.weights + beside, host)
    }

    /// A text encoder's phase by its position, and after those the denoiser's.
    pub(crate) fn network(&mut self, position: usize) -> &mut Phase {
        self.text.get_mut(position).unwrap_or(&mut self.denoise)
    }

    /// The device's work space at the end.
    pub(crate) fn scratch(&self) -> u64 {
        self.scratch_before_decoding().max(self.decode.scratch)
    }

    fn scratch_before_decoding(&self) -> u64 {
        let phases = self.text.iter().chain([&self.encode, &self.denoise]);
        phases.map(|phase| phase.scratch).fold(self.initial_scratch, u64::max)
    }

    fn usage(&self, device: u64, host: u64) -> Usage {
        self.throughout + Usage { device, host }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_space_outlives_the_network_that_needed_it() {
        let phase = |weights, scratch, host| Phase { weights, scratch, host };
        let peak = |residency, several_groups| {
            let estimate = Estimate {
                encode: phase(1, 30, 2),
                text: vec![phase(10, 1, 0), phase(20, 1, 0)],
                denoise: phase(1000, 10, 0),
                decode: phase(4, 100, 50),
                residency,
                several_groups,
                throughout: Usage { device: 0, host: 5 },
                ..Estimate::default()
            };
            estimate.peaks().map(|usage| (usage.device, usage.host)).into_iter().max().unwrap()
        };
        assert_eq!(peak(Residency::All, false), (1035 + 100, 5 + 50));
        assert_eq!(peak(Residency::BetweenGroups, true), (1004 + 100, 5 + 50));
        assert_eq!(peak(Residency::OneAtATime, true), (1000 + 100, 5));
        assert_eq!(peak(Residency::BetweenGroups, false), (1000 + 30, 5));
    }
}
