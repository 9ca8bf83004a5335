//! Upscalers: ESRGAN in each style of names, and Real-ESRGAN's compact net.

use std::io;
use std::path::Path;

use crate::safetensors::{self, Encoding};
use crate::weight::Weight;

/// Whose names an ESRGAN file has.
#[derive(Clone, Copy)]
enum Style {
    Esrgan,
    Bsrgan,
    RealEsrgan,
}

/// Writes a small `NAME.safetensors` of each kind into `folder`: `esrgan-x4`, `esrgan-x1`,
/// `bsrgan-x2`, `real-x4`, `real-x2`, `real-x1`, `compact-x4` and `compact-x3`.
pub fn write_tiny_upscalers(folder: &Path) -> io::Result<()> {
    let tiny = |style, unshuffle, doublings| rrdb(style, [16, 2], unshuffle, doublings);
    write(
        folder,
        &[
            ("esrgan-x4", tiny(Style::Esrgan, 1, 2)),
            ("esrgan-x1", tiny(Style::Esrgan, 1, 0)),
            ("bsrgan-x2", tiny(Style::Bsrgan, 1, 1)),
            ("real-x4", tiny(Style::RealEsrgan, 1, 2)),
            ("real-x2", tiny(Style::RealEsrgan, 2, 2)),
            ("real-x1", tiny(Style::RealEsrgan, 4, 2)),
            ("compact-x4", compact(24, 5, 4)),
            ("compact-x3", compact(6, 3, 3)),
        ],
    )
}

/// Writes `rrdb.safetensors` and `compact.safetensors`, which have the shapes of RealESRGAN_x4plus and
/// realesr-general-x4v3.
pub fn write_upscalers(folder: &Path) -> io::Result<()> {
    let rrdb = rrdb(Style::RealEsrgan, [64, 23], 1, 2);
    write(folder, &[("rrdb", rrdb), ("compact", compact(64, 34, 4))])
}

fn write(folder: &Path, files: &[(&str, Vec<Weight>)]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    files.iter().try_for_each(|(name, weights)| {
        safetensors::write(&folder.join(format!("{name}.safetensors")), weights, Encoding::F32)
    })
}

fn rrdb(
    style: Style,
    [width, blocks]: [usize; 2],
    unshuffle: usize,
    doublings: usize,
) -> Vec<Weight> {
    const GROWTH: usize = 32;
    let named = |names: [String; 3]| names[style as usize].clone();
    let numbered = |index: usize| format!("model.{index}");
    let first = named([numbered(0), "conv_first".into(), "conv_first".into()]);
    let mut weights = conv(&first, [width, 3 * unshuffle * unshuffle], 1.0, 0.0);
    for (block, dense, layer) in (0..15 * blocks).map(|i| (i / 15, i / 5 % 3 + 1, i % 5 + 1)) {
        let name = named([
            format!("model.1.sub.{block}.RDB{dense}.conv{layer}.0"),
            format!("RRDB_trunk.{block}.RDB{dense}.conv{layer}"),
            format!("body.{block}.rdb{dense}.conv{layer}"),
        ]);
        let outputs = if layer == 5 { width } else { GROWTH };
        weights.extend(conv(&name, [outputs, width + (layer - 1) * GROWTH], 1.5, 0.0));
    }
    // Each block makes its input about a fifth larger, which this undoes.
    let body = named([format!("model.1.sub.{blocks}"), "trunk_conv".into(), "conv_body".into()]);
    weights.extend(conv(&body, [width; 2], 1.22f32.powi(blocks as i32).recip(), 0.0));
    for level in 1..=doublings {
        let name =
            named([numbered(3 * level), format!("upconv{level}"), format!("conv_up{level}")]);
        weights.extend(conv(&name, [width; 2], 1.3, 0.0));
    }
    let fine = named([numbered(3 * doublings + 2), "HRconv".into(), "conv_hr".into()]);
    let last = named([numbered(3 * doublings + 4), "conv_last".into(), "conv_last".into()]);
    weights.extend(conv(&fine, [width; 2], 1.3, 0.0));
    weights.extend(conv(&last, [3, width], 0.25, 0.5));
    weights
}

fn compact(width: usize, layers: usize, scale: usize) -> Vec<Weight> {
    let mut weights = Vec::new();
    for layer in 0..layers - 1 {
        let inputs = if layer == 0 { 3 } else { width };
        weights.extend(conv(&format!("body.{}", 2 * layer), [width, inputs], 1.3, 0.0));
        // Trained slopes are of either sign, and some are above 1.
        weights.push(Weight::new(format!("body.{}.weight", 2 * layer + 1), &[width], 0.2, 0.9));
    }
    let last = format!("body.{}", 2 * (layers - 1));
    weights.extend(conv(&last, [3 * scale * scale, width], 0.1, 0.0));
    weights
}

/// A 3×3 convolution whose results are about `gain` times its inputs, plus `offset`.
fn conv(name: &str, [outputs, inputs]: [usize; 2], gain: f32, offset: f32) -> Vec<Weight> {
    let half_width = gain * (3.0 / (9 * inputs) as f32).sqrt();
    vec![
        Weight::new(format!("{name}.weight"), &[outputs, inputs, 3, 3], 0.0, half_width),
        Weight::new(format!("{name}.bias"), &[outputs], offset, 0.05),
    ]
}
