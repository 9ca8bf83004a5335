//! An init image that keeps its own size while a part of it is painted at another, or while it is
//! extended. Sizes and positions are `[x, y]`.

use ::image::DynamicImage;

use super::InputPicture;
use super::fit::Frame;
use super::mask::{Mask, MaskStyle};
use super::rect::Rect;
use crate::{Picture, Result};

/// How far into the init image outpainting fades, in pixels. A small picture gets a quarter of its side.
const SEAM: usize = 16;

pub(crate) struct Canvas {
    init: InputPicture,
    /// Of the result.
    pub size: [usize; 2],
    /// Where the init image lies in the result.
    own: Rect,
    /// What the model paints.
    pub area: Rect,
}

impl Canvas {
    /// `init` with new pixels on the left, top, right and bottom. All of it is the area.
    pub(crate) fn new(init: &InputPicture, [left, top, right, bottom]: [usize; 4]) -> Self {
        let own = Rect { start: [left, top], end: [left + init.width(), top + init.height()] };
        let size = [own.end[0] + right, own.end[1] + bottom];
        Self { init: init.clone(), size, own, area: Rect::of_size(size) }
    }

    /// Narrows the area to what is repainted and `padding` pixels around it, and then widens that
    /// to the `shape` as far as there is room. `None` if nothing is repainted.
    pub(crate) fn around(
        self,
        mask: Option<(&InputPicture, MaskStyle)>,
        padding: usize,
        shape: [usize; 2],
    ) -> Option<Self> {
        let masked = mask.and_then(|(picture, style)| {
            let place = self.place_of(picture);
            let bounds = Frame::of_size(place.size()).place(picture, style.bounds(picture)?)?;
            // A fade is measured from the nearest pixel that stays, so the area has to hold one.
            let reach = style.grow as usize + usize::from(style.feather > 0.0 && padding == 0);
            Some(bounds.moved(place.start).grown(reach, self.size))
        });
        let area = masked.into_iter().chain(self.margins()).reduce(Rect::joined)?;
        let mut area = area.grown(padding, self.size);
        let size = area.size();
        for (axis, other) in [(0, 1), (1, 0)] {
            let wanted = (size[other] * shape[axis] + shape[other] / 2) / shape[other];
            let length = wanted.clamp(size[axis], self.size[axis]);
            let start = area.start[axis].saturating_sub((length - size[axis]) / 2);
            area.start[axis] = start.min(self.size[axis] - length);
            area.end[axis] = area.start[axis] + length;
        }
        Some(Self { area, ..self })
    }

    /// Each side's new pixels, with its seam.
    fn margins(&self) -> impl Iterator<Item = Rect> + use<> {
        let mut margins = Vec::new();
        for axis in 0..2 {
            let [mut before, mut after] = [Rect::of_size(self.size); 2];
            before.end[axis] = self.own.start[axis] + self.seam(axis);
            after.start[axis] = self.own.end[axis] - self.seam(axis);
            margins.extend((self.own.start[axis] > 0).then_some(before));
            margins.extend((self.own.end[axis] < self.size[axis]).then_some(after));
        }
        margins.into_iter()
    }

    fn seam(&self, axis: usize) -> usize {
        SEAM.min(self.init.size()[axis] / 4)
    }

    /// How much of the new picture outpainting shows at this pixel of the result.
    fn margin_weight(&self, at: [usize; 2]) -> f32 {
        let along = |axis: usize| {
            let (start, end) = (self.own.start[axis], self.own.end[axis]);
            let depths = [
                (start > 0).then(|| (at[axis] + 1).saturating_sub(start)),
                (end < self.size[axis]).then(|| end.saturating_sub(at[axis])),
            ];
            let depth = depths.into_iter().flatten().min();
            depth.map_or(0.0, |depth| 1.0 - depth as f32 / (self.seam(axis) + 1) as f32)
        };
        along(0).max(along(1)).max(0.0)
    }

    /// Where `picture` lies: on the whole result if it has that size, and otherwise on the init image.
    fn place_of(&self, picture: &InputPicture) -> Rect {
        if picture.size() == self.size { Rect::of_size(self.size) } else { self.own }
    }

    /// How `picture` is fitted to its place, and the pixels of the result that are nearest to the area there.
    fn frame_of(&self, picture: &InputPicture) -> (Frame, Rect) {
        let place = self.place_of(picture);
        let inner = self.area.nearest_in(place);
        (Frame::of_size(place.size()).part(inner.relative_to(place.start)), inner)
    }

    /// What fitting does to `picture`, if anything.
    pub(crate) fn note(&self, picture: &InputPicture) -> Option<String> {
        Frame::of_size(self.place_of(picture).size()).note(picture)
    }

    /// What `picture` has in the area. Beyond its place, its edges are repeated.
    pub(crate) fn part(&self, picture: &InputPicture) -> Result<InputPicture> {
        let (frame, inner) = self.frame_of(picture);
        let pixels = frame.fit_rgba(picture, true).into_iter();
        let pixels = Vec::from_iter(pixels.map(|pixel| pixel.map(to_byte)));
        let [width, height] = self.area.size();
        let rgba = extended(pixels, inner, self.area).into_flattened();
        Ok(InputPicture::from_rgba(width, height, rgba)?.named(picture.name()))
    }

    /// What is repainted of the area: the user's mask, and the margins.
    pub(crate) fn mask(
        &self,
        picture: Option<&InputPicture>,
        style: MaskStyle,
        distances: impl Fn(&[bool]) -> Result<Vec<f32>>,
    ) -> Result<Mask> {
        let [width, height] = self.area.size();
        let levels = picture.map_or_else(
            || vec![0.0; width * height],
            |picture| {
                let (frame, inner) = self.frame_of(picture);
                extended(frame.fit(picture, style.reader()), inner, self.area).into_flattened()
            },
        );
        let mut mask = Mask::of_levels(&levels, width, style, distances)?;
        mask.add(|[x, y]| self.margin_weight([self.area.start[0] + x, self.area.start[1] + y]));
        Ok(mask)
    }

    /// `painted`, at the size of the area.
    pub(crate) fn scaled(&self, painted: &Picture) -> Result<Picture> {
        let size @ [width, height] = self.area.size();
        let pixels = Frame::stretched(size).fit_rgba(&painted.try_into()?, true);
        let rgba = pixels.into_iter().flat_map(|pixel| pixel.map(to_byte)).collect();
        let mut scaled = Picture::from_rgba(width, height, rgba)?;
        scaled.alpha.take_if(|_| painted.alpha.is_none() && !self.init.has_alpha());
        Ok(scaled)
    }

    /// The result: the init image, with the [`scaled`](Self::scaled) picture laid in by `mask`.
    pub(crate) fn put_back(&self, mut scaled: Picture, mask: &Mask) -> Result<Picture> {
        let whole = Rect::of_size(self.size);
        let mut rgb = self.init.pixels.to_rgb8().into_raw();
        if self.own != whole {
            rgb = extended(rgb.as_chunks::<3>().0.to_vec(), self.own, whole).into_flattened();
        }
        let pixels = rgb.as_chunks_mut::<3>().0;
        let mut alpha =
            scaled.alpha.is_some().then(|| extended(alphas(&self.init.pixels), self.own, whole));

        let Rect { start, end } = self.area;
        let indices = || {
            (start[1]..end[1]).flat_map(|y| (start[0]..end[0]).map(move |x| y * self.size[0] + x))
        };
        let under = indices().map(|i| {
            let ([red, green, blue], alpha) =
                (pixels[i], alpha.as_ref().map_or(u8::MAX, |all| all[i]));
            [red, green, blue, alpha].map(|level| f32::from(level) / 255.0)
        });
        scaled.lay_over(&Vec::from_iter(under), mask.weights());
        indices().zip(scaled.rgb.as_chunks().0).for_each(|(i, pixel)| pixels[i] = *pixel);
        if let Some((all, own)) = alpha.as_mut().zip(scaled.alpha) {
            indices().zip(own).for_each(|(i, level)| all[i] = level);
        }
        Ok(Picture { alpha, ..Picture::from_rgb(self.size[0], self.size[1], rgb)? })
    }

    /// The most that the host holds for it besides the init image, in bytes.
    pub(crate) fn bytes(&self) -> u64 {
        // The area is held twice as floats, and with its mask and its weights.
        let [area, all] = [self.area.size(), self.size].map(|[x, y]| (x * y) as u64);
        8 * all + 48 * area
    }
}

fn to_byte(level: f32) -> u8 {
    (level * 255.0).round() as u8
}

fn alphas(pixels: &DynamicImage) -> Vec<u8> {
    pixels.to_luma_alpha8().pixels().map(|pixel| pixel[1]).collect()
}

/// What `outer` holds, given the `pixels` of `inner`, whose edges are repeated.
fn extended<T: Copy>(pixels: Vec<T>, inner: Rect, outer: Rect) -> Vec<T> {
    if inner == outer {
        return pixels;
    }
    let [columns, rows] = [0, 1].map(|axis| {
        let (first, last) = (inner.start[axis], inner.end[axis] - 1);
        Vec::from_iter((outer.start[axis]..outer.end[axis]).map(|i| i.clamp(first, last) - first))
    });
    let (pixels, width) = (&pixels, inner.size()[0]);
    rows.iter().flat_map(|y| columns.iter().map(move |x| pixels[y * width + x])).collect()
}
