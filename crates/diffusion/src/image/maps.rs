//! Maps of fitted pictures, made by the line art crate. Sizes are `[width, height]`.

use inkwash_lineart::{Canny, LineArt, Maps, Mode, Pictures};
use inkwash_ops::Backend;

use super::luma;
use crate::Result;

/// One of the line art maps, as a grey picture.
pub(crate) fn line_art(
    backend: &dyn Backend,
    (line_art, mode): (LineArt, Mode),
    pixels: &[[f32; 3]],
    [width, height]: [usize; 2],
) -> Result<Vec<[f32; 3]>> {
    let picture = Pictures::single(width, height, pixels.as_flattened())?;
    Ok(grey(&line_art.map_on(backend, &picture, mode)?))
}

/// Canny's edges, white on black.
pub(crate) fn canny(
    canny: Canny,
    pixels: &[[f32; 3]],
    [width, height]: [usize; 2],
) -> Result<Vec<[f32; 3]>> {
    Ok(grey(&canny.edges(&Pictures::single(width, height, pixels.as_flattened())?)?))
}

fn grey(map: &Maps) -> Vec<[f32; 3]> {
    map.values().iter().map(|&level| [level; 3]).collect()
}

/// From each pixel to the nearest one that is `set`.
pub(crate) fn distances(
    backend: &dyn Backend,
    set: &[bool],
    [width, height]: [usize; 2],
) -> Result<Vec<f32>> {
    let levels: Vec<f32> = set.iter().copied().map(f32::from).collect();
    Ok(Maps::new([1, height, width], &levels)?.distances_on(backend)?.values().to_vec())
}

/// Whether most of a picture is as light as scanned paper.
pub(crate) fn is_mostly_white(pixels: &[[f32; 3]]) -> bool {
    const PAPER: f32 = 0.8;
    pixels.iter().filter(|&&pixel| luma(pixel) > PAPER).count() * 2 > pixels.len()
}
