//! `inkwash lineart` and `inkwash lineart-distance`.

mod flags;
mod map_file;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use inkwash_diffusion::lineart::{Backend, LineArt, Maps, Mode, Pictures};
use inkwash_diffusion::{FolderRun, InputPicture, OutputFile};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::folders;
use crate::signals::Interrupt;
use crate::terminal::{print, print_json, print_path, warn};
use flags::Map;
pub(crate) use flags::{Distance, Trace};
use map_file::Format;

/// What a picture's levels and its maps take at once, as `f32`.
const BYTES_PER_PIXEL: u64 = 48;

pub(crate) fn trace(flags: &Trace) -> Result<()> {
    flags.line_art().check()?;
    flags.canny().check()?;
    for flag in flags.idle() {
        warn(format_args!("--{flag} has no effect with --mode {}", flags.mode));
    }
    let (backend, interrupt) = (flags.computing.open()?, Interrupt::listen());
    let work = |input: &Path, output: Option<&Path>, format: Format| {
        let next_place = || match output {
            Some(path) => (OutputFile::replacing(path), path.to_owned()),
            None => {
                let path = fresh_name(input, flags.mode, format);
                (OutputFile::fresh(&path), path)
            }
        };
        next_place().0.check()?;
        let (map, white) = map_and_white(flags, &*backend, &InputPicture::open(input)?)?;
        while interrupt.flow().is_continue() {
            let (file, path) = next_place();
            match file.write(|file| format.write(file, &map, white)) {
                Err(error) if output.is_none() && error.is_name_taken() => {}
                Err(error) => return Err(error.into()),
                Ok(()) => return print_path(&path),
            }
        }
        Err(Failure::Interrupted)
    };
    if flags.picture.is_dir() {
        let format = flags.format.unwrap_or(Format::Png);
        let (output, extension) = (flags.output.as_deref(), format.to_string());
        let run = FolderRun::new("picture", &flags.picture, output, &extension, warn)?;
        return folders::each(&run, |task| work(&task.input, Some(&task.output), format));
    }
    work(&flags.picture, flags.output.as_deref(), single_format(flags)?)
}

/// Checks `--output`, which decides it.
fn single_format(flags: &Trace) -> Result<Format> {
    let Some(output) = &flags.output else { return Ok(flags.format.unwrap_or(Format::Png)) };
    let ending = output.extension().unwrap_or_default().to_string_lossy();
    let names_a_folder = output.to_string_lossy().ends_with(std::path::is_separator);
    let problem =
        match (Format::from_str(&ending, true).ok().filter(|_| !names_a_folder), flags.format) {
            (None, _) => format!("give a name that ends in .png or .npy, not {output:?}"),
            (Some(format), Some(asked)) if format != asked => {
                format!("{output:?} does not suit --format {asked}; change one of them")
            }
            _ if output
                .canonicalize()
                .is_ok_and(|real| flags.picture.canonicalize().ok() == Some(real)) =>
            {
                "this is the input; give another name".into()
            }
            (Some(format), _) => return Ok(format),
        };
    Err(Failure::flag("output", problem))
}

/// `cat-nedt.png` in the current folder, or else `cat-nedt-2.png` and so on.
fn fresh_name(input: &Path, mode: Map, format: Format) -> PathBuf {
    let with_suffix = |suffix: String| {
        let mut name = input.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{mode}{suffix}.{format}"));
        PathBuf::from(name)
    };
    let (mut name, mut number) = (with_suffix(String::new()), 1);
    while name.symlink_metadata().is_ok() {
        number += 1;
        name = with_suffix(format!("-{number}"));
    }
    name
}

/// The map, and the value that a PNG shows as white.
fn map_and_white(
    flags: &Trace,
    backend: &dyn Backend,
    input: &InputPicture,
) -> Result<(Maps, f32)> {
    require_room(backend, input)?;
    input.notes().for_each(warn);
    let (width, height) = (input.width(), input.height());
    let map = match flags.mode {
        Map::Canny => flags.canny().edges(&Pictures::single(width, height, &input.to_rgb())?)?,
        Map::Sketch => {
            let strokes = input.strokes()?;
            if strokes.values().iter().all(|&value| value == 0.0) {
                warn(format_args!("no strokes were found in {}", input.name()));
            }
            strokes
        }
        Map::LineArt(mode) => {
            warn_if_blind(&flags.line_art(), input.name(), height)?;
            let rgb = input.to_rgb();
            flags.line_art().map_on(backend, &Pictures::single(width, height, &rgb)?, mode)?
        }
    };
    let white = match flags.mode {
        Map::LineArt(Mode::Edt) => map.values().iter().copied().fold(1.0, f32::max),
        _ => 1.0,
    };
    Ok((map, white))
}

fn require_room(backend: &dyn Backend, input: &InputPicture) -> Result<()> {
    let (name, width, height) = (input.name(), input.width(), input.height());
    let needed = (width * height) as u64 * BYTES_PER_PIXEL;
    let Some(free) = backend.free_memory().filter(|&free| free < needed) else { return Ok(()) };
    let (needed, free) = (needed.div_ceil(1 << 20), free >> 20);
    Err(Failure::File(format!(
        "{name}, at {width}×{height}, needs {needed} MiB of memory and {free} MiB is free; \
         scale it down, or close other programs"
    )))
}

fn warn_if_blind(line_art: &LineArt, name: &str, height: usize) -> Result<()> {
    if !line_art.can_find_lines(height)? {
        warn(format_args!(
            "with these settings {name}, at {height} rows, can have no lines; \
             scale it up, or give a larger --sigma (try 1) or a smaller --epsilon"
        ));
    }
    Ok(())
}

pub(crate) fn distance(flags: &Distance) -> Result<()> {
    let line_art = flags.lines.line_art();
    line_art.check()?;
    let (drawing, picture) = (InputPicture::open(&flags.a)?, InputPicture::open(&flags.b)?);
    let (backend, width, height) = (flags.computing.open()?, picture.width(), picture.height());
    require_room(&*backend, &picture)?;
    warn_if_blind(&line_art, picture.name(), height)?;
    let lines = |input: &InputPicture| -> Result<Maps> {
        let (rgb, note) = input.fitted_to(&picture);
        note.into_iter().for_each(warn);
        let fitted = Pictures::single(width, height, &rgb)?;
        let lines = line_art.map_on(&*backend, &fitted, Mode::Lines)?;
        if !lines.values().contains(&1.0) {
            warn(format_args!("{} has no lines, so the distance says little", input.name()));
        }
        Ok(lines)
    };
    let chamfer = lines(&drawing)?.chamfer_on(&*backend, &lines(&picture)?)?[0];
    if !flags.json {
        return print(format_args!("{:.4}", chamfer.mean()));
    }
    print_json(&json!({
        "distance": chamfer.mean(),
        "a_to_b": chamfer.forward(),
        "b_to_a": chamfer.backward(),
        "width": width,
        "height": height,
    }))
}
