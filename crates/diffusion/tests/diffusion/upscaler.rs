//! Upscalers, against spandrel's pictures. `testing/parity/remake_upscaled.py` makes those.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use inkwash_diffusion::{Engine, EngineBuilder, Error, Event, InputPicture, Picture, Upscaler};
use tempfile::TempDir;

use crate::backend;

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/upscaled").join(name)
}

fn files() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    inkwash_synthetic::write_tiny_upscalers(folder.path()).unwrap();
    folder
}

fn cpu() -> EngineBuilder {
    Engine::builder().backend(backend())
}

fn open(files: &TempDir, name: &str, engine: &Engine) -> Result<Upscaler, Error> {
    Upscaler::builder(name).model_dir(files.path()).model_dir(data("")).engine(engine).build()
}

fn noise([width, height]: [usize; 2], channels: usize) -> Vec<u8> {
    let level = |i: u32| (i.wrapping_mul(i).wrapping_mul(0x9e37_79b1) >> 24) as u8;
    (0..(width * height * channels) as u32).map(level).collect()
}

/// The least PSNR against spandrel of all kinds of file.
pub(crate) fn least_psnr(engine: &Engine) -> f32 {
    let (files, input) = (files(), InputPicture::open(data("input.png")).unwrap());
    let names =
        "esrgan-x4 esrgan-x1 bsrgan-x2 real-x4 real-x2 real-x1 compact-x4 compact-x3 pickled";
    let psnr = |name| {
        let result = open(&files, name, engine).unwrap().upscale(&input).unwrap();
        let expected = InputPicture::open(data(&format!("{name}.png"))).unwrap();
        assert_eq!([result.width(), result.height()], [expected.width(), expected.height()]);
        let pairs = result.rgb().iter().zip(expected.to_rgb());
        let squares = pairs.map(|(&level, expected)| (f32::from(level) / 255.0 - expected).powi(2));
        let psnr = -10.0 * (squares.sum::<f32>() / result.rgb().len() as f32).log10();
        println!("{name}: {psnr} dB");
        psnr
    };
    names.split(' ').map(psnr).fold(f32::INFINITY, f32::min)
}

#[test]
fn every_kind_of_file_gives_spandrels_picture() {
    assert!(least_psnr(&cpu().build().unwrap()) >= 60.0);
}

/// Also counts the tiles.
fn in_tiles(upscaler: &Upscaler, input: &InputPicture) -> (Picture, usize) {
    let mut progress = Vec::new();
    let watch = |event| {
        if let Event::Upscaling { done, total, .. } = event {
            progress.push([done, total]);
        }
        ControlFlow::Continue(())
    };
    let picture = upscaler.upscale_with(input, watch).unwrap();
    let [done, total] = progress[progress.len() - 1];
    assert!(progress[0][0] == 0 && progress.is_sorted() && done == total);
    (picture, progress.len() - 1)
}

#[test]
fn the_least_memory_that_is_asked_for_gives_the_untiled_picture() {
    let files = files();
    for (name, size) in [("real-x4", [83, 70]), ("real-x2", [165, 139]), ("compact-x4", [83, 70])] {
        let input = InputPicture::from_rgb(size[0], size[1], noise(size, 3)).unwrap();
        let within = |bytes| open(&files, name, &cpu().max_memory(bytes).build().unwrap()).unwrap();
        let Err(Error::OverBudget { needed, .. }) = within(1 << 20).upscale(&input) else {
            panic!("{name} was not refused");
        };
        let [(whole, sections), (tiled, tiles)] =
            [u64::MAX, needed].map(|bytes| in_tiles(&within(bytes), &input));
        assert!(sections <= 2 && tiles >= 4 * sections, "{name}: {sections} and {tiles}");
        // Winograd's sums round by a pixel's place in its tile.
        let differences = whole.rgb().iter().zip(tiled.rgb()).map(|(a, b)| a.abs_diff(*b));
        let differences = Vec::from_iter(differences.filter(|&difference| difference > 0));
        assert!(differences.len() < whole.rgb().len() / 500, "{name}: {}", differences.len());
        assert!(differences.iter().all(|&difference| difference == 1), "{name}");
    }
}

#[test]
fn alpha_is_kept_and_what_it_hides_does_not_matter() {
    let upscaler = open(&files(), "compact-x4", &cpu().build().unwrap()).unwrap();
    let [dark, light] = [0, 255].map(|hidden| {
        let mut levels = noise([16, 4], 4);
        for (at, pixel) in levels.chunks_mut(4).enumerate() {
            match at % 16 {
                ..8 => pixel[3] = 255,
                _ => pixel.copy_from_slice(&[hidden, hidden, hidden, 0]),
            }
        }
        upscaler.upscale(&InputPicture::from_rgba(16, 4, levels).unwrap()).unwrap()
    });
    assert_eq!(dark, light);
    for row in dark.alpha().unwrap().chunks(64) {
        assert_eq!((&row[..20], &row[44..]), (&[255; 20][..], &[0; 20][..]));
        assert!(row[31] > 128 && row[32] < 128);
    }
}

#[test]
fn a_cancelled_upscaler_works_again_even_on_one_pixel() {
    let upscaler = open(&files(), "real-x1", &cpu().build().unwrap()).unwrap();
    let input = InputPicture::from_rgb(1, 1, vec![1, 2, 3]).unwrap();
    let watch = |event| match event {
        Event::Busy { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert!(matches!(upscaler.upscale_with(&input, watch), Err(Error::Cancelled)));
    assert_eq!(upscaler.upscale(&input).unwrap().rgb().len(), 3);
}

#[test]
fn other_networks_are_refused_by_name_and_damaged_ones_by_their_fault() {
    let (files, engine) = (files(), cpu().build().unwrap());
    let file = std::fs::read(files.path().join("real-x4.safetensors")).unwrap();
    for (new, expected) in [
        ("residual_group.blocks.0.", "the SwinIR architecture"),
        ("layers.0.blocks.0.ffn.sg.", "the DAT architecture"),
        ("attention.0.weight", "the unknown tensor `attention.0.weight"),
    ] {
        let (old, mut file) = (b"body.1.rdb1.conv2.weight", file.clone());
        let at = file.windows(old.len()).position(|name| name == old).unwrap();
        file.splice(at..at + old.len(), new.bytes());
        let length = u64::from_le_bytes(file[..8].try_into().unwrap()) as usize;
        file[..8].copy_from_slice(&((length + new.len() - old.len()) as u64).to_le_bytes());
        std::fs::write(files.path().join("other.safetensors"), file).unwrap();
        let message = open(&files, "other", &engine).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("ESRGAN"), "{message}");
    }
}
