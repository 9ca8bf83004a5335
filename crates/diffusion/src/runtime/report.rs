//! What a caller hears while pictures are made, and afterwards.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use inkwash_ops::Activity;
use inkwash_ops::op::Cost;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::Picture;

/// Something that happens during [`Pipeline::generate_with`](crate::Pipeline::generate_with).
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A picture was fitted, or a setting has no effect, or not the one that its user may expect.
    #[non_exhaustive]
    Note {
        /// For people. It may quote a prompt or a file's name, control codes and all.
        text: String,
    },
    /// Every check has passed, and the work begins.
    #[non_exhaustive]
    Started {
        /// The first picture's seed.
        seed: u64,
        /// What it runs on, for people. `auto` may have moved it from the pipeline's own device.
        device: String,
    },
    /// Sampling begins, or a step of it is done.
    #[non_exhaustive]
    Step {
        /// The model calls that are done, counted once for each picture in them.
        done: u64,
        /// All of the request's model calls, counted alike.
        total: u64,
    },
    /// The device is busy. This comes often, as a chance to cancel.
    #[non_exhaustive]
    Busy {
        /// With what.
        stage: Stage,
    },
    /// A picture is finished. They come in order.
    #[non_exhaustive]
    Picture {
        /// Counted from 0.
        index: usize,
        /// The result.
        picture: Picture,
    },
    /// Weights are being packed for the device, or merged with LoRAs. This is also a
    /// chance to cancel. The count starts again for each graph that needs more weights, and ends
    /// with `done` equal to `total`.
    #[non_exhaustive]
    Loading {
        /// The tensors that are done.
        done: u64,
        /// The tensors that may be needed.
        total: u64,
    },
    /// What a picture looks like after a step, if the pipeline was built to send
    /// [previews](crate::PipelineBuilder::previews).
    #[non_exhaustive]
    Preview {
        /// As in [`Event::Picture`].
        index: usize,
        /// With a pixel for each latent, rough colours, and no settings.
        picture: Picture,
    },
    /// The map that a ControlNet is shown. It comes once for a request, before the first step.
    #[non_exhaustive]
    ControlMap {
        /// Which of the request's ControlNets, counted from 0.
        index: usize,
        /// At the size of the first pass, with no settings.
        picture: Picture,
    },
    /// An [`Upscaler`](crate::Upscaler) begins a picture, or has done a tile of it.
    #[non_exhaustive]
    Upscaling {
        /// The arithmetic that is done.
        done: u64,
        /// All of the picture's.
        total: u64,
    },
}

/// A phase of making a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Fitting and preprocessing pictures, the VAE's encoder, and ControlNets' hints.
    Encode,
    /// The text encoder, and the denoiser's work on the text that every step shares.
    Prompt,
    /// The denoiser and ControlNets.
    Steps,
    /// The VAE's decoder.
    Decode,
}

impl Stage {
    /// Its name in a serialised [`Report`]: `encode`, `prompt`, `steps` or `decode`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Encode => "encode",
            Self::Prompt => "prompt",
            Self::Steps => "steps",
            Self::Decode => "decode",
        }
    }
}

/// What a request made, and where its time went.
///
/// It serialises as the command's `--json` report. Programs read that, so keys are only ever added.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The first picture's seed. `None` if the request was refused before the work began.
    pub seed: Option<u64>,
    /// Planning, packing and compiling.
    pub load: Duration,
    /// [`Stage::Encode`].
    pub encode: Duration,
    /// [`Stage::Prompt`].
    pub prompt: Duration,
    /// Each finished step of each batch of pictures.
    pub steps: Vec<Duration>,
    /// How many of those the [step cache](crate::Request::step_cache) spared the deep layers.
    pub cached_steps: u64,
    /// The launches and the waits of each of [`Self::steps`]. Empty if the device does not count them.
    pub step_activity: Vec<Activity>,
    /// [`Stage::Decode`], for all pictures.
    pub decode: Duration,
    /// Empty unless the pipeline was built to [profile](crate::PipelineBuilder::profile).
    pub profile: Vec<Timing>,
    /// What it ran on, for people.
    pub device: String,
    /// All of its time.
    pub total: Duration,
    /// The files that were written. The caller that saves the pictures fills this in.
    pub images: Vec<PathBuf>,
    /// The contact sheet's file, likewise.
    pub grid: Option<PathBuf>,
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = |path: &PathBuf| Value::from(path.to_string_lossy());
        let mut json = json!({
            "images": Value::from_iter(self.images.iter().map(text)),
            "seed": self.seed,
            "device": self.device,
            "cached_steps": self.cached_steps,
            "seconds": {
                "load": self.load.as_secs_f64(),
                "encode": self.encode.as_secs_f64(),
                "prompt": self.prompt.as_secs_f64(),
                "steps": Value::from_iter(self.steps.iter().map(Duration::as_secs_f64)),
                "decode": self.decode.as_secs_f64(),
                "total": self.total.as_secs_f64(),
            },
        });
        if let Some(path) = &self.grid {
            json["grid"] = text(path);
        }
        if !self.step_activity.is_empty() {
            json["step_launches"] = self.step_activity.iter().map(|step| step.launches).collect();
            json["step_waits"] = self.step_activity.iter().map(|step| step.waits).collect();
        }
        if !self.profile.is_empty() {
            json["profile"] = self.profile.iter().map(Timing::to_json).collect();
        }
        json.serialize(serializer)
    }
}

/// Adds a later request's times and files. The seed stays the first one's.
impl AddAssign for Report {
    fn add_assign(&mut self, later: Self) {
        self.seed = self.seed.or(later.seed);
        self.load += later.load;
        self.encode += later.encode;
        self.prompt += later.prompt;
        self.steps.extend(later.steps);
        self.cached_steps += later.cached_steps;
        self.step_activity.extend(later.step_activity);
        self.decode += later.decode;
        self.total += later.total;
        self.device = later.device;
        self.images.extend(later.images);
        self.grid = later.grid.or(self.grid.take());
        let mut timings = Timings::new();
        self.profile.drain(..).chain(later.profile).for_each(|timing| timing.add_to(&mut timings));
        self.profile = timings.into_values().collect();
    }
}

/// The launches of one op in one layer, summed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// When they ran.
    pub stage: Stage,
    /// The layer's name in the checkpoint.
    pub layer: String,
    /// The kind of work, such as `conv 3x3`.
    pub op: String,
    /// How many there were.
    pub launches: u64,
    /// How long they took.
    pub time: Duration,
    /// Their arithmetic and traffic, by the ops' plain definitions.
    pub cost: Cost,
}

pub(super) type Timings = BTreeMap<(Stage, String, String), Timing>;

impl Timing {
    fn to_json(&self) -> Value {
        json!({
            "stage": self.stage.name(), "layer": self.layer, "op": self.op, "launches": self.launches,
            "seconds": self.time.as_secs_f64(), "flops": self.cost.flops, "bytes": self.cost.bytes,
        })
    }

    pub(super) fn add_to(self, timings: &mut Timings) {
        let add = |sum: &mut Self| {
            sum.launches += self.launches;
            sum.time += self.time;
            sum.cost += self.cost;
        };
        timings
            .entry((self.stage, self.layer.clone(), self.op.clone()))
            .and_modify(add)
            .or_insert(self);
    }
}
