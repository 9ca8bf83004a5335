//! Writes a synthetic checkpoint: `cargo run -p inkwash-synthetic -- NAME FOLDER [EXTRAS]`.
//! [`Checkpoint::write_extras`] fills the second folder, which only a UNet model takes.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use inkwash_synthetic::{Checkpoint, ZImage};

enum Model {
    Unet(fn() -> Checkpoint),
    /// `model.safetensors`, beside the configs that diffusers needs to read it.
    SingleFile(fn() -> Checkpoint),
    ZImage(fn() -> ZImage),
}

const MODELS: &[(&str, Model)] = &[
    ("sd15-f16", Model::Unet(Checkpoint::sd15_f16)),
    ("sdxl-f16", Model::Unet(Checkpoint::sdxl_f16)),
    ("sd1-file", Model::SingleFile(Checkpoint::small_sd1)),
    ("tiny-sd1", Model::Unet(Checkpoint::tiny_sd1)),
    ("tiny-sd2", Model::Unet(Checkpoint::tiny_sd2)),
    ("tiny-sdxl", Model::Unet(Checkpoint::tiny_sdxl)),
    ("tiny-sdxl-inpaint", Model::Unet(Checkpoint::tiny_sdxl_inpaint)),
    ("tiny-lcm", Model::Unet(Checkpoint::tiny_lcm)),
    ("tiny-inpaint", Model::Unet(Checkpoint::tiny_inpaint)),
    ("tiny-ddpm", Model::Unet(Checkpoint::tiny_ddpm)),
    ("z-image", Model::ZImage(ZImage::tiny)),
    ("z-image-narrow", Model::ZImage(ZImage::narrow)),
    ("z-image-wide", Model::ZImage(ZImage::wide)),
];

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match arguments.split_first().and_then(|(name, folders)| write(name, folders)) {
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(cause)) => {
            eprintln!("cannot write the checkpoint: {cause}");
            ExitCode::FAILURE
        }
        None => {
            let names: Vec<_> = MODELS.iter().map(|(name, _)| *name).collect();
            eprintln!("usage: inkwash-synthetic {} FOLDER [EXTRAS]", names.join("|"));
            ExitCode::from(2)
        }
    }
}

/// `None` if the name is unknown, or the model does not take so many folders.
fn write(name: &Path, folders: &[PathBuf]) -> Option<io::Result<()>> {
    let (_, model) = MODELS.iter().find(|(known, _)| name.as_os_str() == *known)?;
    let (written, checkpoint, extras) = match (model, folders) {
        (Model::Unet(model), [folder, extras @ ..]) => (model().write(folder), model(), extras),
        (Model::SingleFile(model), [folder, extras @ ..]) => {
            let write_file = |()| model().write_single_file(&folder.join("model.safetensors"));
            (model().write_configs(folder).and_then(write_file), model(), extras)
        }
        (Model::ZImage(model), [folder]) => return Some(model().write(folder)),
        _ => return None,
    };
    Some(written.and_then(|()| extras.iter().try_for_each(|to| checkpoint.write_extras(to))))
}
