//! `inkwash upscale`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use inkwash_diffusion::jobs::MemorySize;
use inkwash_diffusion::weights::Hub;
use inkwash_diffusion::{
    Device, Engine, EngineBuilder, Event, FolderRun, OutputNames, OutputPattern, PictureFormat,
    Precision, Upscaler, UpscalerBuilder,
};
use serde_json::json;

use crate::failure::Result;
use crate::folders;
use crate::generate::progress::{self, Progress};
use crate::parsers::{formats, named, set};
use crate::signals::Interrupt;
use crate::terminal::{print_json, print_path, set_quiet, warn};

#[derive(Args)]
pub(crate) struct Upscale {
    /// A picture, or a folder of them
    picture: PathBuf,
    /// An ESRGAN or Real-ESRGAN file: a path, a name in a model folder, or OWNER/REPO/FILE on the hub
    #[arg(long, value_name = "FILE")]
    upscaler: PathBuf,
    /// A .png, .jpg or .webp file, or a folder for a folder [default: inkwash-0001.png, never overwriting]
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// The kind of file, where --output names none [default: png]
    #[arg(long, value_parser = formats())]
    format: Option<PictureFormat>,
    /// A JPEG's quality, from 1 to 100 [default: 95]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
    /// Print only paths and errors
    #[arg(short, long)]
    quiet: bool,
    /// Leave a result alone if it is already there
    #[arg(long, requires = "output")]
    skip_existing: bool,
    /// A folder in which the upscaler is looked for by name; may be repeated
    #[arg(long, value_name = "FOLDER")]
    model_dir: Vec<PathBuf>,
    /// Print a line of JSON for each picture, in place of its path
    #[arg(long)]
    json: bool,

    /// auto, cpu, vulkan or cuda; the last two may have an index, as in cuda:1
    #[arg(long, help_heading = "Computing", default_value_t = Device::Auto)]
    device: Device,
    /// The width of activations
    #[arg(long, help_heading = "Computing", default_value_t = Precision::Auto)]
    #[arg(value_parser = named::<Precision>(Precision::NAMES))]
    precision: Precision,
    /// How many CPU threads [default: all cores]
    #[arg(long, help_heading = "Computing")]
    threads: Option<NonZeroUsize>,
    /// The most memory to use, such as 2G; with a GPU, its own and the host's together [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE")]
    max_memory: Option<MemorySize>,
    /// The most of a GPU's own memory to use [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE")]
    max_device_memory: Option<MemorySize>,
    /// The most of the host's memory to use [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE")]
    max_host_memory: Option<MemorySize>,
}

pub(crate) fn run(flags: &Upscale) -> Result<()> {
    set_quiet(flags.quiet);
    let (interrupt, inputs) = (Interrupt::listen(), [flags.picture.as_path()]);
    let is_done = |output: &Path| flags.skip_existing && output.is_file();
    let pattern = |path: &Path| {
        let pattern = set(OutputPattern::literal(path), flags.format, OutputPattern::format);
        set(pattern, flags.quality, OutputPattern::quality)
    };
    let names =
        |path: &Path| pattern(path).names(1, |_| Default::default())?.checked(false, &inputs);
    let output = flags.output.as_deref().unwrap_or(Path::new(""));
    let format = pattern(output).picture_format();
    if flags.quality.is_some() && !matches!(format, PictureFormat::Jpeg { .. }) {
        warn(format_args!("--quality has no effect on {format}, which is lossless"));
    }
    if flags.picture.is_dir() {
        let (output, extension) = (flags.output.as_deref(), format.extension());
        let run = FolderRun::new("picture", &flags.picture, output, extension, warn)?;
        let upscaler = flags.open(&interrupt)?;
        return folders::each(&run, |task| {
            if is_done(&task.output) {
                return Ok(());
            }
            enlarge(flags, &upscaler, &task.input, names(&task.output)?, &interrupt)
        });
    }
    let names = names(output)?;
    if flags.output.as_deref().is_some_and(is_done) {
        return Ok(());
    }
    enlarge(flags, &flags.open(&interrupt)?, &flags.picture, names, &interrupt)
}

fn enlarge(
    flags: &Upscale,
    upscaler: &Upscaler,
    input: &Path,
    mut names: OutputNames,
    interrupt: &Interrupt,
) -> Result<()> {
    let (mut bar, start) = (Progress::new(), Instant::now());
    let picture = upscaler.upscale_file(input, |event| {
        match event {
            Event::Note { text, .. } => warn(text),
            Event::Upscaling { done, total, .. } => bar.step(100 * done / total, 100),
            _ => {}
        }
        interrupt.flow()
    })?;
    drop(bar);
    let (seconds, path) = (start.elapsed().as_secs_f64(), names.save(0, &picture)?);
    if !flags.json {
        return print_path(&path);
    }
    print_json(&json!({
        "images": [path.to_string_lossy()],
        "width": picture.width(),
        "height": picture.height(),
        "seconds": {"upscale": seconds, "total": start.elapsed().as_secs_f64()},
    }))
}

impl Upscale {
    fn open(&self, interrupt: &Interrupt) -> Result<Upscaler> {
        let mut engine = Engine::builder().device(self.device).precision(self.precision);
        engine = set(engine, self.threads, EngineBuilder::threads);
        engine = set(engine, self.max_memory.map(MemorySize::bytes), EngineBuilder::max_memory);
        engine = set(
            engine,
            self.max_device_memory.map(MemorySize::bytes),
            EngineBuilder::max_device_memory,
        );
        engine = set(
            engine,
            self.max_host_memory.map(MemorySize::bytes),
            EngineBuilder::max_host_memory,
        );
        let builder = Upscaler::builder(&self.upscaler)
            .engine(&engine.build()?)
            .hub(Hub::from_env().on_progress(progress::downloads(interrupt.clone())));
        Ok(self.model_dir.iter().fold(builder, UpscalerBuilder::model_dir).build()?)
    }
}
