//! Sends the tiles through the device, a sweep at a time.

use std::ops::Range;

use inkwash_ops::{Backend, Slot, Tensor};

use super::plan::{Plan, Sweep};
use super::tiles::Tile;
use crate::error::require_finite;
use crate::model::esrgan::PIXELS;
use crate::runtime::{Monitor, Stage, Store};
use crate::{Event, Result};

/// A picture's rows apart, so that each can be freed.
pub(super) type Rows = Vec<Vec<f32>>;

pub(super) struct Runner<'a, 'b> {
    pub backend: &'a dyn Backend,
    pub store: &'a mut Store,
    pub monitor: &'a mut Monitor<'b>,
    pub pixels: &'a Rows,
}

impl Runner<'_, '_> {
    /// The result's red, green and blue, cropped to `[width, height]`.
    pub(super) fn run(&mut self, plan: &Plan, [width, height]: [usize; 2]) -> Result<Vec<u8>> {
        let total = plan.sweeps.iter().map(|sweep| sweep.tile_work() * sweep.tile_count()).sum();
        let (mut features, mut progress) = (Rows::new(), [0, total]);
        self.monitor.tell(Event::Upscaling { done: 0, total })?;
        let Some((last, earlier)) = plan.sweeps.split_last() else { return Ok(Vec::new()) };
        for sweep in earlier {
            let (mut next, channels) = (Rows::new(), sweep.graph.outputs()[0].ty().channels());
            let length = sweep.tiles[0].length * channels;
            self.sweep(sweep, features, &mut progress, |row, _, values| {
                next.resize_with(next.len().max(row + 1), || Vec::with_capacity(length));
                next[row].extend_from_slice(values);
                Ok(())
            })?;
            features = next;
        }
        let mut rgb = vec![0; 3 * width * height];
        self.sweep(last, features, &mut progress, |row, start, values| {
            require_finite(values, "the upscaler")?;
            let row = rgb.chunks_exact_mut(3 * width).nth(row).unwrap_or_default();
            for (level, value) in row.iter_mut().skip(start).zip(values) {
                *level = (value * 255.0 + 0.5) as u8;
            }
            Ok(())
        })?;
        Ok(rgb)
    }

    /// Gives `keep` each piece of the result, left to right, with its row and its place in that row.
    fn sweep(
        &mut self,
        sweep: &Sweep,
        mut features: Rows,
        [done, total]: &mut [u64; 2],
        mut keep: impl FnMut(usize, usize, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let (Sweep { graph, tiles: [across, down] }, work) = (sweep, sweep.tile_work());
        let mut executable = self.monitor.loading(|monitor| self.store.compile(graph, monitor))?;
        // A slot's rows and values for each of the tile's own rows and columns.
        let density = |slot: &Slot| {
            let shape = slot.ty().shape();
            [shape[1] / down.side, shape[2] / across.side * shape[3]]
        };
        for y in down.iter() {
            features.iter_mut().take(y.read.start).for_each(|row| *row = Vec::new());
            for x in across.iter() {
                let upload = |slot: &Slot| {
                    let source = if slot.name() == PIXELS { self.pixels } else { &features };
                    let [rows, columns] = density(slot);
                    let rows = source[scaled(&y.read, rows)].iter();
                    let rows = Vec::from_iter(rows.map(|row| &row[scaled(&x.read, columns)]));
                    self.backend.upload(&Tensor::adopt(slot.ty().shape(), rows.concat())?)
                };
                let inputs = graph.inputs().iter().map(upload).collect::<Result<Vec<_>, _>>()?;
                let result = self.monitor.during(Stage::Decode, |monitor| {
                    let outputs = executable.run(&Vec::from_iter(&inputs), monitor)?;
                    Ok(self.backend.download(&outputs[0])?)
                })?;
                let [rows, columns] = density(&graph.outputs()[0]);
                let lines =
                    (y.read.start * rows..).zip(result.as_f32()?.chunks(across.side * columns));
                for (row, values) in lines.filter(|(row, _)| y.kept.contains(&(row / rows))) {
                    keep(row, x.kept.start * columns, &values[scaled(&within(&x), columns)])?;
                }
                *done += work;
                self.monitor.tell(Event::Upscaling { done: *done, total: *total })?;
            }
        }
        Ok(())
    }
}

fn scaled(range: &Range<usize>, factor: usize) -> Range<usize> {
    range.start * factor..range.end * factor
}

/// The part that is kept, counted from the tile's start.
fn within(tile: &Tile) -> Range<usize> {
    tile.kept.start - tile.read.start..tile.kept.end - tile.read.start
}
