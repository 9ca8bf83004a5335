//! The flags of `generate`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use inkwash_diffusion::{Device, PictureFormat, Precision, Prediction, Request, Sampler, Schedule};

use super::adapters::Adapters;
use super::editing::Editing;
use super::size;
use super::spellings::{self, Seed};
use crate::parsers::{Named, named, set};

/// The flags that are about a whole command, which no row and no variation can change.
pub(crate) const WHOLE_RUN: [&str; 7] =
    ["vary", "preview", "json", "quiet", "profile", "dry-run", "no-config"];

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct Generate {
    /// What to draw, or - to read it from standard input
    #[arg(short, long, value_name = "TEXT")]
    pub prompt: Option<String>,
    /// A file, a diffusers folder, or OWNER/REPO or OWNER/REPO/FILE on the hub, with any @REVISION [default: SimianLuo/LCM_Dreamshaper_v7 at
    /// 512×512 with a prompt, else google/ddpm-cifar10-32]
    #[arg(short, long)]
    pub model: Option<PathBuf>,
    /// What to steer away from
    #[arg(short, long, value_name = "TEXT")]
    negative_prompt: Option<String>,
    /// A multiple of 8, or of 16 or 32 for a transformer [default: an input picture's, else the model's]
    #[arg(short = 'W', long)]
    width: Option<usize>,
    /// A multiple of 8, or of 16 or 32 for a transformer [default: an input picture's, else the model's]
    #[arg(short = 'H', long)]
    height: Option<usize>,
    /// Take the settings that a picture carries; other flags override them
    #[arg(long, value_name = "PICTURE")]
    pub from: Option<PathBuf>,
    /// Take no defaults from config.toml
    #[arg(long)]
    no_config: bool,

    /// How many denoising steps [default: 20; 4 for LCM; for a transformer, its makers']
    #[arg(long, help_heading = "Sampling")]
    steps: Option<usize>,
    /// How strongly the prompt steers; 1 or less (0 for Z-Image and Krea 2) runs no negative prompt
    /// [default: 7.5; 5 for SDXL; 8 for LCM; for a transformer, its makers']
    #[arg(long, help_heading = "Sampling")]
    guidance: Option<f32>,
    /// For FLUX.1: above 1, it is also steered away from the negative prompt [default: 1]
    #[arg(long, help_heading = "Sampling", value_name = "GUIDANCE")]
    true_guidance: Option<f32>,
    /// From 0 to 1: how far the contrast that guidance adds is undone [default: 0]
    #[arg(long, help_heading = "Sampling", value_name = "SHARE")]
    guidance_rescale: Option<f32>,
    /// How predictions become a picture [default: the model's; ddim for a DDPM model; dpm++2m for a single file]
    #[arg(long, help_heading = "Sampling", value_parser = samplers())]
    sampler: Option<(Sampler, Option<Schedule>)>,
    /// Which noise levels to visit [default: the model's]
    #[arg(long, help_heading = "Sampling", value_parser = named::<Schedule>(Schedule::NAMES))]
    schedule: Option<Schedule>,
    /// For a flow model: above 1, more of the steps are spent at high noise [default: the model's]
    #[arg(long, help_heading = "Sampling")]
    shift: Option<f32>,
    /// What the model outputs [default: as the checkpoint says]
    #[arg(long, help_heading = "Sampling", value_parser = named::<Prediction>(Prediction::NAMES))]
    prediction: Option<Prediction>,
    /// Which of CLIP's layers is read: 1 is the last [default: 1; 2 for SDXL]
    #[arg(long, help_heading = "Sampling", value_name = "LAYER")]
    clip_skip: Option<usize>,
    /// The first picture's seed; each further one adds 1 [default: -1, which is random]
    #[arg(long, help_heading = "Sampling", value_parser = spellings::seed)]
    seed: Option<Seed>,

    #[command(flatten)]
    pub adapters: Adapters,
    #[command(flatten)]
    editing: Editing,

    /// Make a picture for each value, and a labelled sheet of them; give it twice for every combination
    #[arg(long, help_heading = "Exploring", value_name = "FLAG=A,B,C")]
    pub vary: Vec<String>,
    /// Rewrite this picture after each step, with a rough look at the work
    #[arg(long, help_heading = "Exploring", value_name = "FILE")]
    pub preview: Option<PathBuf>,
    /// Also write each ControlNet's map, NAME-control.png
    #[arg(long, help_heading = "ControlNet")]
    pub save_control: bool,

    /// How many pictures
    #[arg(long, help_heading = "Output", default_value_t = 1)]
    count: usize,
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
    /// Reuse the deep layers' results while a step's early layers change by less than this share
    /// [default: 0, which is off]
    #[arg(long, help_heading = "Computing", value_name = "THRESHOLD")]
    step_cache: Option<f32>,
    /// The quickest precision on this device, and a step cache; the picture differs slightly
    #[arg(long, help_heading = "Computing")]
    fast: bool,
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
    /// The most rows in one call of the denoiser; a guided picture is two [default: chosen to fit]
    #[arg(long, help_heading = "Computing", value_name = "ROWS")]
    batch: Option<usize>,
    /// Show time, GFLOP/s and GB/s by op and by layer
    #[arg(long, help_heading = "Computing")]
    pub profile: bool,
}

fn samplers() -> Named<(Sampler, Option<Schedule>)> {
    Named { names: Sampler::NAMES, parse: |name| Sampler::with_schedule(name).ok() }
}

pub(crate) fn formats() -> Named<PictureFormat> {
    Named { names: &["png", "jpg", "webp"], parse: PictureFormat::of_extension }
}

impl Generate {
    pub(crate) fn count(&self) -> usize {
        self.count.saturating_mul(self.batch_count.unwrap_or(1))
    }

    pub(super) fn asks_for_a_random_seed(&self) -> bool {
        self.seed == Some(Seed::Random)
    }

    /// What the flags themselves ask for. No file is read.
    pub(super) fn request(&self) -> Request {
        let mut request =
            set(Request::default(), self.model.clone(), Request::model).count(self.count());
        request = set(request, self.prompt.clone(), Request::prompt);
        request = set(request, self.negative_prompt.clone(), Request::negative_prompt);
        request = set(request, self.width, Request::width);
        request = set(request, self.height, Request::height);
        request = set(request, self.steps, Request::steps);
        request = set(request, self.guidance, Request::guidance);
        request = set(request, self.true_guidance, Request::true_guidance);
        request = set(request, self.guidance_rescale, Request::guidance_rescale);
        let (sampler, its_schedule) = self.sampler.unzip();
        request = set(request, sampler, Request::sampler);
        request = set(request, self.schedule.or(its_schedule.flatten()), Request::schedule);
        request = set(request, self.shift, Request::shift);
        request = set(request, self.prediction, Request::prediction);
        if let Some(Seed::Fixed(seed)) = self.seed {
            request = request.seed(seed);
        }
        request = set(request, self.batch, Request::batch);
        request = set(request, self.clip_skip, Request::clip_skip);
        request = set(request, self.step_cache, Request::step_cache).fast(self.fast);
        self.editing.add_to(self.adapters.add_to(request))
    }
}
