//! The flags of `generate`: a request's settings, and those that say how to run it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::{Device, PictureFormat, Precision, Request};

use super::settings::Settings;
use super::size;
use crate::parsers::{Named, named};

/// The flags that are about a whole command, which no row and no variation can change.
pub(crate) const WHOLE_RUN: [&str; 7] =
    ["vary", "preview", "json", "quiet", "profile", "dry-run", "no-config"];

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Generate {
    #[command(flatten)]
    pub settings: Settings,
    /// Take the settings that a picture carries; other flags override them
    #[arg(long, value_name = "PICTURE")]
    pub from: Option<PathBuf>,
    /// Take no defaults from config.toml
    #[arg(long)]
    no_config: bool,

    /// Where weights are looked for by name, and the parts that a lone transformer lacks; repeatable
    #[arg(long, help_heading = "Adapters", value_name = "FOLDER", visible_alias = "model-dirs")]
    pub model_dir: Vec<PathBuf>,

    /// Make a picture for each value, and a labelled sheet of them; give it twice for every combination
    #[arg(long, help_heading = "Exploring", value_name = "FLAG=A,B,C")]
    pub vary: Vec<String>,
    /// Rewrite this picture after each step, with a rough look at the work
    #[arg(long, help_heading = "Exploring", value_name = "FILE")]
    pub preview: Option<PathBuf>,
    /// Also write each ControlNet's map, NAME-control.png
    #[arg(long, help_heading = "ControlNet")]
    pub save_control: bool,

    /// Multiplies --count, as the web UI's batch count does
    #[arg(long, help_heading = "Output", value_name = "TIMES", visible_alias = "n-iter")]
    batch_count: Option<usize>,
    /// A .png, .jpg or .webp file, a folder, or - for standard output. It may have {seed}, {index},
    /// {prompt}, {model} and {date}; several pictures of one name become NAME-1, NAME-2, … [default: a fresh name]
    #[arg(short, long, help_heading = "Output", value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The kind of file, where --output names none [default: png]
    #[arg(long, help_heading = "Output", value_parser = formats())]
    pub format: Option<PictureFormat>,
    /// A JPEG's quality, from 1 to 100 [default: 95]
    #[arg(long, help_heading = "Output", value_parser = clap::value_parser!(u8).range(1..=100))]
    pub quality: Option<u8>,
    /// Leave finished pictures alone, and so resume a run that was stopped
    #[arg(long, help_heading = "Output")]
    pub skip_existing: bool,
    /// Also write a contact sheet, NAME-grid.png
    #[arg(long, help_heading = "Output")]
    pub grid: bool,
    /// Print a report with the paths, seeds, device and times, in place of the paths
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Print only paths and errors
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Check everything, and print the settings and the memory; make nothing
    #[arg(long, help_heading = "Output")]
    pub dry_run: bool,

    /// auto, cpu, vulkan or cuda; the last two may have an index, as in cuda:1
    #[arg(long, help_heading = "Computing", default_value_t = Device::Auto)]
    pub device: Device,
    /// The width of activations
    #[arg(long, help_heading = "Computing", default_value_t = Precision::Auto)]
    #[arg(value_parser = named::<Precision>(Precision::NAMES))]
    pub precision: Precision,
    /// How many CPU threads [default: all cores]
    #[arg(long, help_heading = "Computing")]
    pub threads: Option<NonZeroUsize>,
    /// The most memory to use, such as 6G; with a GPU, its own and the host's together [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE", value_parser = size::parse)]
    pub max_memory: Option<u64>,
    /// The most of a GPU's own memory to use [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE", value_parser = size::parse)]
    pub max_device_memory: Option<u64>,
    /// The most of the host's memory to use [default: what is free]
    #[arg(long, help_heading = "Computing", value_name = "SIZE", value_parser = size::parse)]
    pub max_host_memory: Option<u64>,
    /// Show time, GFLOP/s and GB/s by op and by layer
    #[arg(long, help_heading = "Computing")]
    pub profile: bool,
}

pub(crate) fn formats() -> Named<PictureFormat> {
    Named { names: &["png", "jpg", "webp"], parse: PictureFormat::of_extension }
}

impl Generate {
    pub(crate) fn count(&self) -> usize {
        self.settings.request.picture_count().saturating_mul(self.batch_count.unwrap_or(1))
    }

    /// What the flags themselves ask for. No file is read.
    pub(super) fn request(&self) -> Request {
        self.settings.request.clone().count(self.count())
    }
}
