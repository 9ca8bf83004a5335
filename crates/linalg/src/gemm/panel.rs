//! Panels of weights, and the block sizes that the plain GEMM and Strassen's share.

use std::ops::Range;

use crate::layer::Sink;
use crate::simd::Simd;

/// Values in a gathered block: half of a second-level cache.
pub(super) const BLOCK_VALUES: usize = 60 << 10;

/// The depth of a widened panel, which then fits a first-level cache. AVX-512's 40 KiB may not, and
/// are still no slower than half as much with twice the partial sums.
pub(super) const PANEL_DEPTH: usize = 320;

/// Output channels in a task, which bounds its partial sums.
pub(super) const TASK_CHANNELS: usize = 1280;

/// How far the gathering fetches ahead.
pub(super) const PIXELS_AHEAD: usize = 3;

/// Two strips of a layer's weights: neighbours, or a GEGLU's values and their gates.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub sink: &'a Sink<'a>,
    pub strip: usize,
}

impl Panel<'_> {
    #[inline(always)]
    pub(super) fn strips(self, group: usize, channel: usize) -> [*const u8; 2] {
        let (weights, strip) = (self.sink.weights, self.strip);
        if self.sink.geglu {
            [weights.at(0, strip, channel), weights.at(1, strip, channel)]
        } else {
            [weights.at(group, strip, channel), weights.at(group, strip + 1, channel)]
        }
    }

    /// The channels of the output that it gives.
    #[inline(always)]
    pub(super) fn outputs<S: Simd>(self, group: usize) -> Range<usize> {
        let width = self.sink.weights.shape.group_outputs();
        let end = (self.strip + if self.sink.geglu { 1 } else { 2 }) * S::LANES;
        group * width + self.strip * S::LANES..group * width + end.min(width)
    }
}

/// Applies each layer's element-wise function to what neighbouring panels have stored.
///
/// # Safety
/// No other thread may use these panels of these pixels.
pub(super) unsafe fn finish<S: Simd>(panels: &[Panel<'_>], group: usize, pixels: Range<usize>) {
    for run in panels.chunk_by(|a, b| std::ptr::eq(a.sink, b.sink)) {
        let outputs = run[0].outputs::<S>(group).start..run[run.len() - 1].outputs::<S>(group).end;
        // SAFETY: the caller vouches for exclusive use.
        unsafe { run[0].sink.finish(pixels.clone(), outputs) };
    }
}
