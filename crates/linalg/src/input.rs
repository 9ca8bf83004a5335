use std::ops::Range;

use crate::error::{product, require};
use crate::simd::{Simd, Vector, load_first, prefetch, store_first};
use crate::tile::LINE;
use crate::{Result, math};

/// `(x − mean) · scale + shift` for each picture and channel: a group norm, ready to be applied by
/// [`Input::normalised`]. For an RMS norm, `x` is first multiplied by a factor for each pixel.
#[derive(Debug, Clone)]
pub struct ChannelNorm {
    pub(crate) channels: usize,
    /// Empty for a group norm.
    pub(crate) factors: Vec<f32>,
    pub(crate) mean: Vec<f32>,
    pub(crate) scale: Vec<f32>,
    pub(crate) shift: Vec<f32>,
}

impl ChannelNorm {
    fn pictures(&self) -> usize {
        self.mean.len() / self.channels
    }

    #[inline(always)]
    fn terms(&self, picture: usize, channels: Range<usize>) -> [&[f32]; 3] {
        let range =
            picture * self.channels + channels.start..picture * self.channels + channels.end;
        [&self.mean[range.clone()], &self.scale[range.clone()], &self.shift[range]]
    }
}

/// Channels-last pictures as a kernel reads them: joined from parts and normalised on the way, so
/// that neither result is ever stored.
#[derive(Debug, Clone)]
pub struct Input<'a> {
    /// Each part's values, and its channels within the whole.
    pub(crate) parts: Vec<(&'a [f32], Range<usize>)>,
    pub(crate) pictures: usize,
    pub(crate) height: usize,
    pub(crate) width: usize,
    pub(crate) channels: usize,
    norm: Option<&'a ChannelNorm>,
    silu: bool,
}

impl<'a> Input<'a> {
    /// `[pictures, height, width]` pixels, whose channels are those of all the parts in order.
    pub fn new(size: [usize; 3], parts: &[&'a [f32]]) -> Result<Self> {
        let (pixels, [pictures, height, width]) = (product(&size), size);
        let whole = |part: &&[f32]| !part.is_empty() && part.len().is_multiple_of(pixels);
        require(!parts.is_empty() && parts.iter().all(whole), "each part must hold whole pixels")?;
        let mut channels = 0;
        let with_channels = |&part: &&'a [f32]| {
            let start = channels;
            channels += part.len() / pixels;
            (part, start..channels)
        };
        let parts = parts.iter().map(with_channels).collect();
        Ok(Self { parts, pictures, height, width, channels, norm: None, silu: false })
    }

    /// A row-major matrix.
    pub fn matrix(rows: usize, values: &'a [f32]) -> Result<Self> {
        Self::new([1, 1, rows], &[values])
    }

    /// Reads the pictures through a norm, and then through SiLU if asked.
    pub fn normalised(self, norm: &'a ChannelNorm, silu: bool) -> Result<Self> {
        let fits = norm.channels == self.channels && norm.pictures() == self.pictures;
        let fits = fits && [0, self.pixels()].contains(&norm.factors.len());
        require(fits, "the norm was made for other pictures")?;
        Ok(Self { norm: Some(norm), silu, ..self })
    }

    pub(crate) fn pixels_per_picture(&self) -> usize {
        self.height * self.width
    }

    pub(crate) fn pixels(&self) -> usize {
        self.pictures * self.pixels_per_picture()
    }

    /// Fills `target` with the channels from `first` on. `pixel` counts through all pictures.
    #[inline(always)]
    pub(crate) fn read<S: Simd>(
        &self,
        s: S,
        picture: usize,
        pixel: usize,
        first: usize,
        target: &mut [f32],
    ) {
        let factor = self.norm.and_then(|norm| norm.factors.get(pixel).copied()).unwrap_or(1.0);
        for (values, channels) in &self.parts {
            let (start, end) = (first.max(channels.start), channels.end.min(first + target.len()));
            if start >= end {
                continue;
            }
            let source = &values[pixel * channels.len() + start - channels.start..][..end - start];
            let target = &mut target[start - first..end - first];
            match self.norm.map(|norm| norm.terms(picture, start..end)) {
                None => convert::<S, false, false>(s, source, factor, [source; 3], target),
                Some(terms) if self.silu => {
                    convert::<S, true, true>(s, source, factor, terms, target)
                }
                Some(terms) => convert::<S, true, false>(s, source, factor, terms, target),
            }
        }
    }

    /// The values from the first pixel's first `wanted` channel on, and the stride of pixels, if one part
    /// holds those channels as they are read.
    #[inline(always)]
    pub(crate) fn stored(&self, wanted: Range<usize>) -> Option<(&'a [f32], usize)> {
        let (values, channels) = self.parts.iter().find(|(_, own)| own.contains(&wanted.start))?;
        let is_plain = self.norm.is_none() && wanted.end <= channels.end;
        is_plain.then(|| (&values[wanted.start - channels.start..], channels.len()))
    }

    /// Starts fetching some channels of a pixel, which need not exist.
    #[inline(always)]
    pub(crate) fn prefetch(&self, pixel: usize, wanted: Range<usize>) {
        for (values, channels) in &self.parts {
            let row = values.as_ptr().wrapping_add(pixel * channels.len());
            let mut channel = wanted.start.max(channels.start);
            while channel < wanted.end.min(channels.end) {
                prefetch(row.wrapping_add(channel - channels.start));
                channel += LINE / size_of::<f32>();
            }
        }
    }
}

/// Copies `source` to `target`, through a norm's factor, mean, scale and shift and through SiLU if asked.
#[inline(always)]
fn convert<S: Simd, const NORM: bool, const SILU: bool>(
    s: S,
    source: &[f32],
    factor: f32,
    [mean, scale, shift]: [&[f32]; 3],
    target: &mut [f32],
) {
    let length = target.len();
    assert!(source.len() == length && mean.len() == length);
    assert!(scale.len() == length && shift.len() == length);
    macro_rules! vector {
        ($at:expr, $count:expr) => {
            // SAFETY: all five slices have `$count` values from `$at` on.
            unsafe {
                let mut x = load_first(s, source.as_ptr().add($at), $count);
                if NORM {
                    x = (x * s.splat(factor) - load_first(s, mean.as_ptr().add($at), $count))
                        .mul_add(
                            load_first(s, scale.as_ptr().add($at), $count),
                            load_first(s, shift.as_ptr().add($at), $count),
                        );
                }
                if SILU {
                    x = math::silu(s, x);
                }
                store_first(s, target.as_mut_ptr().add($at), $count, x);
            }
        };
    }
    let mut at = 0;
    while at + S::LANES <= length {
        vector!(at, S::LANES);
        at += S::LANES;
    }
    if at < length {
        vector!(at, length - at);
    }
}
