//! 3×3 convolution by Winograd's F(4×4) and F(6×6), with a quarter and a fifth of the
//! multiplications.
//!
//! The picture is cut into tiles, and the tiles into rounds that fit the last-level cache. In a
//! round the threads first transform the input ([`input`]). Then each task takes some tiles and
//! some output channels, runs one GEMM for each point ([`gemm`]), and transforms the
//! sums back ([`output`]). Weights are transformed as they are needed, from their stored encoding:
//! kept, they would take eight times the memory of an f16 file. Layers with few outputs go
//! another way ([`slim`]).

mod gemm;
mod input;
mod output;
mod round;
mod slim;
mod transform;

use std::marker::PhantomData;

use round::{Round, SKEW, TASK_TILES, Task};
use transform::{F4, F6, Transform};

use crate::buffer::Shared;
use crate::context::{Pieces, Work};
use crate::layer::Sink;
use crate::simd::{MAX_LANES, Simd, dispatch, vectorized};
use crate::tile::SHORT_ROWS;
use crate::window::Window;
use crate::{Context, Result, WeightShape};

/// Input channels in one pass of the GEMM.
const BLOCK_CHANNELS: usize = 160;

/// Bytes of transformed input in a round, for each thread.
const ROUND_BYTES: usize = 6 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TileSize {
    Four = 4,
    Six = 6,
}

/// The tile size that is the least work, unless the direct convolution is less.
pub(crate) fn choose(window: &Window<'_>, shape: WeightShape) -> Option<TileSize> {
    /// Preparing a weight costs as much as using it on so many tiles.
    const PREPARATION: usize = 4;
    let plain = window.conv.stride == [1, 1] && window.conv.dilation == [1, 1];
    if !plain || shape.kernel != [3, 3] || shape.groups != 1 || shape.inputs < 16 {
        return None;
    }
    let cost = |size: usize, points: usize| {
        let tiles = window.output[0].div_ceil(size) * window.output[1].div_ceil(size);
        points * points * (window.input.pictures * tiles + PREPARATION)
    };
    let winograd = |size| cost(size as usize, size as usize + 2 - usize::from(window.repeats()));
    let best = [TileSize::Four, TileSize::Six].into_iter().min_by_key(|&size| winograd(size));
    best.filter(|&size| winograd(size) < cost(1, 3))
}

/// The sink must suit the window, and [`choose`] must have accepted both.
pub(crate) fn run(
    context: &mut Context,
    size: TileSize,
    window: &Window<'_>,
    sink: &Sink<'_>,
) -> Result<()> {
    dispatch!(context.isa, |s| match size {
        TileSize::Four => run_rounds::<_, F4>(s, context, window, sink),
        TileSize::Six if slim::suits(window, sink) => slim::run(s, context, window, sink),
        TileSize::Six => run_rounds::<_, F6>(s, context, window, sink),
    })
}

fn run_rounds<S: Simd, T: Transform>(
    s: S,
    context: &mut Context,
    window: &Window<'_>,
    sink: &Sink<'_>,
) -> Result<()> {
    let Context { team, shared, .. } = context;
    let grid = window.output.map(|length| length.div_ceil(T::SIZE));
    let channels = Pieces::new(window.input.channels, BLOCK_CHANNELS, MAX_LANES);
    let planes = channels.count() * T::POINTS * T::POINTS;
    let fitting = team.size() * ROUND_BYTES / (planes * channels.size * size_of::<f32>());
    let rounds =
        Pieces::new(window.input.pictures * grid[0] * grid[1], fitting.max(TASK_TILES / 2), 2);
    let plane = (rounds.size + SHORT_ROWS) * channels.size + SKEW;
    shared.reserve(planes * plane)?;
    for tiles in (0..rounds.count()).map(|round| rounds.get(round)) {
        let transformed = Shared::new(shared);
        let round = Round::<T> {
            window,
            sink,
            grid,
            channels,
            tiles,
            plane,
            block_stride: T::POINTS * T::POINTS * plane,
            transformed,
            transform: PhantomData,
        };

        let strips = round.strips();
        team.share(Work::new(strips.len()), round.stage_length(), &|units, stage| {
            for strip in &strips[units] {
                for block in 0..channels.count() {
                    // SAFETY: each strip is given out once, and `shared` has room for every plane.
                    vectorized!(s, unsafe {
                        round.transform_staged(s, strip.clone(), block, stage)
                    });
                }
            }
        })?;

        let (tiles, outputs) = round.tasks::<S>(team.size());
        let sums_length = (tiles.size + SHORT_ROWS) * Round::<T>::sums_stride(outputs.size);
        let scratch =
            sums_length + T::POINTS * Round::<T>::filter_stride(channels.size, outputs.size);
        team.share(
            Work::new(tiles.count() * outputs.count()).at_most(1),
            scratch,
            &|unit, scratch| {
                let task = Task {
                    tiles: tiles.get(unit.start / outputs.count()),
                    outputs: outputs.get(unit.start % outputs.count()),
                    width: outputs.size,
                };
                let (sums, filters) = scratch.split_at_mut(sums_length);
                // SAFETY: the input is wholly transformed, the scratch was sized for a task, and this
                // one alone has these tiles and outputs.
                unsafe {
                    round.multiply(s, &task, filters, sums);
                    vectorized!(s, round.transform_output(s, &task, sums));
                }
            },
        )?;
    }
    Ok(())
}
