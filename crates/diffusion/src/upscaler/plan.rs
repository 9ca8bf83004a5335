//! Chooses the sections of an upscaler, and the size of each one's tiles.

use inkwash_ops::{Graph, Slot};

use super::tiles::Tiles;
use crate::Result;
use crate::memory::{Budget, Usage};
use crate::model::esrgan::Section;
use crate::runtime::{Store, Stores};

/// The most work space for a tile, however much is free. Larger tiles would save a few percent.
const CPU_SCRATCH: u64 = 256 << 20;
/// A GPU gains more from having the whole picture, which then stays on it between blocks.
const GPU_SCRATCH: u64 = 2 << 30;
/// The least side to try is this much more than the margins.
const LEAST_KEPT: usize = 16;
/// Code, threads and graphs.
const PROGRAM_BYTES: u64 = 48 << 20;

/// One run of a section over all of its tiles.
pub(super) struct Sweep {
    pub graph: Graph,
    /// Across and down.
    pub tiles: [Tiles; 2],
}

impl Sweep {
    /// The arithmetic of one tile, by which progress is counted.
    pub(super) fn tile_work(&self) -> u64 {
        self.graph.nodes().iter().map(|node| self.graph.cost(node).flops).sum()
    }

    pub(super) fn tile_count(&self) -> u64 {
        self.tiles.iter().map(|tiles| tiles.count as u64).product()
    }
}

pub(super) struct Plan {
    pub sweeps: Vec<Sweep>,
    pub scratch: u64,
    pub usage: Usage,
}

pub(super) struct Planner<'a> {
    /// It is empty, so its footprints are totals.
    pub store: &'a Store,
    pub stores: &'a Stores,
    pub budget: &'a Budget,
    /// In the sections' pixels.
    pub size: [usize; 2],
    /// What the picture and the result take.
    pub picture_bytes: u64,
}

impl Planner<'_> {
    /// Each section gets the largest tiles that fit.
    pub(super) fn plan(&self, sections: &[Section]) -> Result<Plan> {
        let graphs = sections.iter().map(|section| section.graph([1, 1]));
        let weights = self.store.joint_footprint(&graphs.collect::<Result<Vec<_>>>()?)?.weights;
        let usage = |[scratch, host]: [u64; 2]| Usage {
            device: weights + scratch.max(self.stores.scratch),
            host: PROGRAM_BYTES + self.picture_bytes + host,
        };
        let is_cpu = self.stores.backend.uses_host_memory();
        let most_scratch = if is_cpu { CPU_SCRATCH } else { GPU_SCRATCH };
        // Work space never shrinks, so what one section takes counts for the later ones.
        let (mut sweeps, mut peak) = (Vec::new(), [0; 2]);
        for section in sections {
            let with_earlier = |[scratch, host]: [u64; 2]| [scratch.max(peak[0]), host];
            let fits = |needs: [u64; 2]| {
                needs[0] <= most_scratch && self.budget.excess(&[usage(with_earlier(needs))]) == 0
            };
            let (parts, most) = self.largest_tiles(section, fits)?;
            for part in &parts {
                sweeps.extend(self.sweep(part, most)?);
            }
            let own = &sweeps[sweeps.len() - parts.len()..];
            let needs = with_earlier(self.needs(own)?);
            if self.budget.excess(&[usage(needs)]) > 0 {
                peak = needs;
                // A later section may need still more, and the message should say enough.
                for later in sections {
                    let (parts, most) = self.largest_tiles(later, |_| false)?;
                    let least = self.needs_of(&parts, most)?.unwrap_or_default();
                    peak = [0, 1].map(|i| peak[i].max(least[i]));
                }
                return Err(self.budget.refusal([&[usage(peak)][..]]));
            }
            peak = [needs[0], needs[1].max(peak[1])];
        }
        Ok(Plan { sweeps, scratch: peak[0], usage: usage(peak) })
    }

    /// The section whole if the picture is one tile, and else divided; and the longest side of a tile
    /// whose needs `fit`, or else the shortest.
    fn largest_tiles(
        &self,
        section: &Section,
        fit: impl Fn([u64; 2]) -> bool,
    ) -> Result<(Vec<Section>, usize)> {
        let (whole, mut most) = (vec![section.clone()], self.size[0].max(self.size[1]));
        if self.needs_of(&whole, most)?.is_some_and(&fit) {
            return Ok((whole, most));
        }
        let parts = section.divided();
        let least = 2 * parts[0].reach() + LEAST_KEPT;
        while most > least && !self.needs_of(&parts, most)?.is_some_and(&fit) {
            most = least.max(most * 7 / 8);
        }
        Ok((parts, most))
    }

    fn sweep(&self, section: &Section, most: usize) -> Result<Option<Sweep>> {
        let tiles = self.size.map(|length| Tiles::new(length, section.reach(), most));
        let [Some(across), Some(down)] = tiles else { return Ok(None) };
        Ok(Some(Sweep { graph: section.graph([across.side, down.side])?, tiles: [across, down] }))
    }

    fn needs_of(&self, parts: &[Section], most: usize) -> Result<Option<[u64; 2]>> {
        let sweeps = parts.iter().take(2).map(|part| self.sweep(part, most));
        let sweeps = sweeps.collect::<Result<Option<Vec<_>>>>()?;
        sweeps.map(|sweeps| self.needs(&sweeps)).transpose()
    }

    /// The device's work space, and the values on the host. Sweeps after the second are like it.
    fn needs(&self, sweeps: &[Sweep]) -> Result<[u64; 2]> {
        let mut most = [0; 2];
        for Sweep { graph, tiles: [across, down] } in sweeps.iter().take(2) {
            let slots = || graph.inputs().iter().chain(graph.outputs());
            let bytes = |slot: &Slot| 4 * slot.ty().elements() as u64;
            let (all, tile) = (slots().map(bytes).sum::<u64>(), (across.side * down.side) as u64);
            // New features replace the old ones, a row of tiles at a time.
            let features = || slots().filter(|slot| slot.ty().channels() != 3).map(bytes);
            let rows = self.size[1] + if features().count() > 1 { down.side } else { 0 };
            let kept = features().max().unwrap_or(0) / tile * (self.size[0] * rows) as u64;
            let on_device = if self.stores.backend.uses_host_memory() { 0 } else { all };
            let own = [self.store.footprint(graph)?.scratch + on_device, kept + all];
            most = [0, 1].map(|i| most[i].max(own[i]));
        }
        Ok(most)
    }
}
