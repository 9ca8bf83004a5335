//! The memory that a job may use. The device and the host each have their own.

use super::estimate::Usage;
use crate::Error;
use crate::runtime::{MemoryLimits, Stores};

/// On the host, unless a limit is given, LoRAs stay merged only as far as the job then takes this.
const DEFAULT_MERGING_LIMIT: u64 = 8 << 30;

#[derive(Clone, Copy, PartialEq)]
enum Pool {
    Device,
    Host,
    Both,
}

impl Pool {
    fn share_of(self, usage: Usage) -> u64 {
        match self {
            Self::Device => usage.device,
            Self::Host => usage.host,
            Self::Both => usage.device + usage.host,
        }
    }
}

struct Limit {
    pool: Pool,
    bytes: u64,
    /// `None` for what is free.
    setting: Option<&'static str>,
}

impl Limit {
    fn needed(&self, peaks: &[Usage]) -> u64 {
        peaks.iter().map(|&usage| self.pool.share_of(usage)).max().unwrap_or(0)
    }
}

pub(crate) struct Budget {
    /// What is free comes first, since raising a setting does not help where that is short.
    limits: Vec<Limit>,
    is_host_device: bool,
    threads: usize,
    /// The bytes of the job's pictures.
    pictures: u64,
}

impl Budget {
    /// Resident weights count as free, since they can be evicted.
    pub(crate) fn new(stores: &Stores, allowed: MemoryLimits) -> Self {
        let is_host_device = stores.backend.uses_host_memory();
        let device = stores.backend.free_memory().map(|free| free.saturating_add(stores.bytes()));
        let host = (!is_host_device).then(inkwash_ops::host_free_memory).flatten();
        Self::of([device, host], allowed, is_host_device)
    }

    fn of([device, host]: [Option<u64>; 2], allowed: MemoryLimits, is_host_device: bool) -> Self {
        let limits = [
            (Pool::Device, device, None),
            (Pool::Host, host, None),
            (Pool::Both, allowed.total, Some("max-memory")),
            (Pool::Device, allowed.device, Some("max-device-memory")),
            (Pool::Host, allowed.host, Some("max-host-memory")),
        ];
        let limits = limits.into_iter().filter_map(|(pool, bytes, setting)| {
            Some(Limit {
                pool: if is_host_device { Pool::Both } else { pool },
                bytes: bytes?,
                setting,
            })
        });
        Self { limits: limits.collect(), is_host_device, threads: allowed.threads, pictures: 0 }
    }

    /// For a job that counts so many bytes of pictures, which are in memory already.
    pub(crate) fn with_pictures(mut self, pictures: u64) -> Self {
        let on_host = |limit: &&mut Limit| limit.setting.is_none() && limit.pool != Pool::Device;
        self.limits
            .iter_mut()
            .filter(on_host)
            .for_each(|free| free.bytes = free.bytes.saturating_add(pictures));
        Self { pictures, ..self }
    }

    /// By how many bytes `peaks` pass the limits, all added up. They fit if that is 0.
    pub(crate) fn excess(&self, peaks: &[Usage]) -> u64 {
        self.limits.iter().map(|limit| limit.needed(peaks).saturating_sub(limit.bytes)).sum()
    }

    /// Why none of `plans` fits: the first limit that the nearest of them passes.
    pub(crate) fn refusal<'a>(&self, plans: impl IntoIterator<Item = &'a [Usage]>) -> Error {
        let peaks = plans.into_iter().min_by_key(|peaks| self.excess(peaks)).unwrap_or_default();
        let passed = self.limits.iter().find(|limit| limit.needed(peaks) > limit.bytes);
        let limit = passed.unwrap_or(&Limit { pool: Pool::Both, bytes: 0, setting: None });
        let memory = match limit.pool {
            Pool::Device => "device memory",
            Pool::Host => "host memory",
            Pool::Both => "memory",
        };
        let needed = limit.needed(peaks);
        let mut remedy = String::from(match self.is_host_device && self.threads > 1 {
            // Each thread has work space of its own.
            true => "lower the width, height, batch or the setting `threads`",
            false => "lower the width, height or batch",
        });
        if limit.pool != Pool::Device && self.pictures > needed / 10 {
            remedy += &format!(", or scale down the pictures, which take {}M", self.pictures >> 20);
        }
        match limit.setting {
            Some(setting) => Error::OverBudget { needed, limit: limit.bytes, setting, remedy },
            None => Error::Memory { needed, free: limit.bytes, memory, remedy },
        }
    }

    /// The device memory beside `used` that may be spent on speed alone. A quarter of what is free is
    /// left to other programs.
    pub(crate) fn room(&self, used: Usage) -> u64 {
        let rooms = self.limits.iter().filter(|limit| limit.pool != Pool::Host).map(|limit| {
            let rest = limit.bytes.saturating_sub(limit.pool.share_of(used));
            if limit.setting.is_some() { rest } else { rest / 4 * 3 }
        });
        rooms.min().unwrap_or(u64::MAX)
    }

    /// How much LoRAs that would take `wanted` bytes may take by staying merged. Another limit than
    /// the `former` one would merge everything again, so that stays if it still fits.
    pub(crate) fn merging_limit(&self, used: Usage, wanted: u64, former: Option<u64>) -> u64 {
        let room = self.merging_room(used);
        former.map_or(if wanted > room { room } else { u64::MAX }, |former| former.min(room))
    }

    /// The [room](Self::room) for keeping LoRAs merged. A GPU has no default limit, since merging in
    /// every step costs it many times what the step does.
    fn merging_room(&self, used: Usage) -> u64 {
        let is_limited = self.limits.iter().any(|limit| limit.setting.is_some());
        match self.is_host_device && !is_limited {
            true => {
                self.room(used).min(DEFAULT_MERGING_LIMIT.saturating_sub(Pool::Both.share_of(used)))
            }
            false => self.room(used),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_has_a_default_limit_on_merging() {
        let room = |total, is_host_device| {
            let allowed = MemoryLimits { total, ..MemoryLimits::default() };
            let budget = Budget::of([Some(24 << 30), None], allowed, is_host_device);
            budget.merging_room(Usage { device: 4 << 30, host: 0 }) >> 30
        };
        assert_eq!([room(None, true), room(None, false)], [4, 15]);
        assert_eq!([room(Some(6 << 30), false), room(Some(16 << 30), true)], [2, 12]);
    }

    #[test]
    fn a_gpu_and_its_host_each_have_their_own_budget() {
        let peaks = [Usage { device: 8, host: 1 }, Usage { device: 2, host: 4 }];
        let check = |free: [u64; 2], allowed, is_host_device| {
            let budget = Budget::of(free.map(Some), allowed, is_host_device);
            (budget.excess(&peaks) > 0).then(|| match budget.refusal([&peaks[..]]) {
                Error::Memory { needed, memory, .. } => (needed, memory),
                Error::OverBudget { needed, setting, .. } => (needed, setting),
                other => panic!("{other}"),
            })
        };
        let any = MemoryLimits::default();
        assert_eq!(check([8, 4], any, false), None);
        assert_eq!(check([7, 99], any, false), Some((8, "device memory")));
        assert_eq!(check([99, 3], any, false), Some((4, "host memory")));
        assert_eq!(check([8, 8], any, true), Some((9, "memory")));
        for (allowed, expected) in [
            (MemoryLimits { device: Some(8), host: Some(4), total: Some(9), ..any }, None),
            (MemoryLimits { total: Some(8), ..any }, Some((9, "max-memory"))),
            (MemoryLimits { device: Some(7), ..any }, Some((8, "max-device-memory"))),
            (MemoryLimits { host: Some(3), ..any }, Some((4, "max-host-memory"))),
        ] {
            assert_eq!(check([99, 99], allowed, false), expected);
        }
    }
}
