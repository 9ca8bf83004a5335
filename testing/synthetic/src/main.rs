//! Writes a synthetic checkpoint: `cargo run -p inkwash-synthetic -- NAME FOLDER [EXTRAS]`.
//! The second folder gets the model's LoRAs and other extras.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use inkwash_synthetic::{Checkpoint, FlowModel, ZImage, write_tiny_upscalers, write_upscalers};

enum Model {
    Unet(fn() -> Checkpoint),
    /// `model.safetensors`, beside the configs that diffusers needs to read it.
    SingleFile(fn() -> Checkpoint),
    ZImage(fn() -> ZImage),
    /// Files that have no extras.
    Files(fn(&Path) -> io::Result<()>),
}

const MODELS: &[(&str, Model)] = &[
    ("sd15-f16", Model::Unet(Checkpoint::sd15_f16)),
    ("sdxl-f16", Model::Unet(Checkpoint::sdxl_f16)),
    ("sd1-file", Model::SingleFile(Checkpoint::small_sd1)),
    ("tiny-sd1", Model::Unet(Checkpoint::tiny_sd1)),
    ("tiny-sd2", Model::Unet(Checkpoint::tiny_sd2)),
    ("tiny-sdxl", Model::Unet(Checkpoint::tiny_sdxl)),
    ("tiny-sdxl-inpaint", Model::Unet(Checkpoint::tiny_sdxl_inpaint)),
    ("tiny-sd1-distilled", Model::Unet(Checkpoint::tiny_sd1_distilled)),
    ("tiny-sdxl-distilled", Model::Unet(Checkpoint::tiny_sdxl_distilled)),
    ("tiny-shuffle", Model::Files(Checkpoint::write_tiny_shuffle)),
    ("tiny-lcm", Model::Unet(Checkpoint::tiny_lcm)),
    ("tiny-inpaint", Model::Unet(Checkpoint::tiny_inpaint)),
    ("tiny-ddpm", Model::Unet(Checkpoint::tiny_ddpm)),
    ("z-image", Model::ZImage(ZImage::tiny)),
    ("z-image-narrow", Model::ZImage(ZImage::narrow)),
    ("z-image-turbo", Model::ZImage(ZImage::turbo)),
    ("z-image-wide", Model::ZImage(ZImage::wide)),
    ("tiny-upscalers", Model::Files(write_tiny_upscalers)),
    ("upscalers", Model::Files(write_upscalers)),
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
            let names = MODELS.iter().map(|(name, _)| name.to_string()).chain(FlowModel::names());
            let names = Vec::from_iter(names);
            eprintln!("usage: inkwash-synthetic {} FOLDER [EXTRAS]", names.join("|"));
            ExitCode::from(2)
        }
    }
}

/// `None` if the name is unknown, or there are not one or two folders.
fn write(name: &Path, folders: &[PathBuf]) -> Option<io::Result<()>> {
    let (folder, extras) = folders.split_first().filter(|(_, extras)| extras.len() <= 1)?;
    let then = |written: io::Result<()>, write_extras: &dyn Fn(&Path) -> io::Result<()>| {
        Some(written.and_then(|()| extras.iter().try_for_each(|to| write_extras(to))))
    };
    if let Some(model) = FlowModel::named(name.to_str()?) {
        return then(model.write(folder), &|to| model.write_extras(to));
    }
    match MODELS.iter().find(|(known, _)| name.as_os_str() == *known)?.1 {
        Model::Unet(model) => then(model().write(folder), &|to| model().write_extras(to)),
        Model::SingleFile(model) => {
            let write_file = |()| model().write_single_file(&folder.join("model.safetensors"));
            then(model().write_configs(folder).and_then(write_file), &|to| model().write_extras(to))
        }
        Model::Files(write) => extras.is_empty().then(|| write(folder)),
        Model::ZImage(model) => then(model().write(folder), &|to| model().write_extras(to)),
    }
}
