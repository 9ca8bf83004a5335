//! Writes a model's UNet as a Core ML package, with the inputs that Apple's converter gives one.

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use inkwash_coreml::{ExportError, Feature, Package};
use inkwash_ops::Graph;
use inkwash_weights::{Kind, Lora, LoraStack, Model, Tensors};

use super::adapter_files::{AdapterFiles, AppliedLora};
use super::layout;
use crate::denoiser::{CONTEXT, DenoiserOptions, coreml_name};
use crate::error::setting_for;
use crate::family::{Architecture, Rule, read_architecture};
use crate::metadata::Finder;
use crate::model::step_parts::PREDICTION;
use crate::runtime::{Monitor, with_best_multiply};
use crate::{Error, Event, Request, Result};

/// The settings of a request that shape a package.
const SETTINGS: [&str; 5] = ["model", "width", "height", "batch", "lora"];

/// The shape in which a Core ML package takes its text encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContextLayout {
    /// `[rows, 77, channels]`, for the second release of ComfyUI-CoreMLSuite.
    #[default]
    ChannelsLast,
    /// `[rows, channels, 1, 77]`, for its first release and for Apple's own pipelines.
    ChannelsFirst,
}

/// Writes a UNet as an `.mlpackage` for the Neural Engine, in f16 and at a fixed size and batch.
///
/// It runs on any system, and opens no device.
///
/// ```no_run
/// use std::ops::ControlFlow;
///
/// use inkwash_diffusion::{CoreMlExport, Request};
///
/// let request = Request::default().model("sd15.safetensors").height(768).lora("ink.safetensors", 0.8);
/// let export = CoreMlExport::new(&request)?.control_inputs(true);
/// export.write("ink.mlpackage", |_| ControlFlow::Continue(()))?;
/// # Ok::<(), inkwash_diffusion::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct CoreMlExport {
    model: PathBuf,
    request: Request,
    finder: Finder,
    control_inputs: bool,
    context_layout: ContextLayout,
}

impl CoreMlExport {
    /// Takes the request's model, width, height, batch and LoRAs. Any other setting is an error.
    ///
    /// The size is the model's by default. The batch is 2, for a guidance pair, or 1 for a model
    /// that needs no negative row.
    pub fn new(request: &Request) -> Result<Self> {
        let mut names = Request::settings().iter().map(|setting| setting.name());
        let is_foreign = |name: &&str| !SETTINGS.contains(name) && !request.get(name).is_empty();
        if let Some(name) = names.find(is_foreign) {
            return Err(Error::setting(name, "it has no place in a Core ML package; leave it out"));
        }
        request.check_for_any_model()?;
        let unnamed = || Error::setting("model", "the request names none; give one");
        let (model, request) = (request.model.clone().ok_or_else(unnamed)?, request.clone());
        let (finder, control_inputs, context_layout) = Default::default();
        Ok(Self { model, request, finder, control_inputs, context_layout })
    }

    /// Whether the package also takes a ControlNet's residuals. Every call must then give them all.
    pub fn control_inputs(self, control_inputs: bool) -> Self {
        Self { control_inputs, ..self }
    }

    /// The shape of the text encoding.
    pub fn context_layout(self, context_layout: ContextLayout) -> Self {
        Self { context_layout, ..self }
    }

    /// Adds a folder in which, and in whose subfolders, the model and the LoRAs are looked for by name.
    pub fn model_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.finder.model_dirs.push(folder.into());
        self
    }

    /// Where hub files come from, and who hears of downloads. By default the environment says.
    #[cfg(feature = "hub")]
    pub fn hub(mut self, hub: inkwash_weights::Hub) -> Self {
        self.finder.hub = std::sync::Arc::new(hub.into());
        self
    }

    /// Writes the package at `path`, whole or not at all. It replaces a package that is there, and
    /// nothing else.
    ///
    /// `watch` gets notes and [`Event::Loading`], and its `Break` ends the work with
    /// [`Error::Cancelled`]. A LoRA's layers for text encoders are left out, with a note.
    pub fn write(
        &self,
        path: impl AsRef<Path>,
        mut watch: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<()> {
        let (path, monitor) = (path.as_ref(), &mut Monitor::new(&mut watch, false));
        let (model, architecture) = self.open().map_err(wrong_kind("model"))?;
        let graph = self.graph(&architecture)?;
        let package = self.package(&graph, &architecture);
        // Before any weights are downloaded.
        package.check(path).map_err(|error| refusal(error, &self.model))?;

        let loras = AdapterFiles::of(&self.request, &self.finder).loras(&self.request, &[]);
        let loras = loras.map_err(wrong_kind("lora"))?;
        let part = &architecture.backbone_part;
        let tensors = part.config.tensors(&model, part.name)?;
        let scaled = loras.iter().map(|lora| denoiser_part(lora, monitor));
        let scaled = scaled.collect::<Result<Vec<_>>>()?;
        let patches = LoraStack::default().apply(&scaled, &[(part.lora_names)(&tensors)])?.pop();
        let listed = loras.iter().map(|lora| format!("{}:{}", lora.name, lora.scales.denoiser));
        let package = package
            .patches(with_best_multiply(patches.unwrap_or_default()))
            .metadata("inkwash.model", model.name())
            .metadata("inkwash.fingerprint", tensors.fingerprint())
            .metadata("inkwash.loras", Vec::from_iter(listed).join(", "));

        // A file that was written over must not become a package, and it explains any other failure.
        let files = loras.iter().map(|applied| applied.lora.tensors()).chain([&tensors]);
        let check_intact = || files.clone().try_for_each(Tensors::check_intact);
        let written = package.write(path, &tensors, |done, total| {
            let told = monitor.tell(Event::Loading { done: done as u64, total: total as u64 });
            match told.is_err() || done == total && check_intact().is_err() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        written.or_else(|error| {
            check_intact()?;
            Err(refusal(error, tensors.path()))
        })
    }

    /// Reads configs and headers only.
    fn open(&self) -> Result<(Model, Architecture)> {
        let model = self.finder.open_any("model", &self.model)?;
        let model = model.lone_denoiser().unwrap_or(model);
        model.require(Kind::Checkpoint)?;
        if model.optional_config("transformer", "config.json")?.is_some() {
            let problem = format!(
                "{} is a transformer, and only a UNet is exported; use SD 1.x, 2.x, SDXL or LCM",
                model.name()
            );
            return Err(Error::setting("model", problem));
        }
        let architecture = read_architecture(&model, None)?;
        Ok((model, architecture))
    }

    fn graph(&self, architecture: &Architecture) -> Result<Graph> {
        let size = layout::size(architecture, &self.request, architecture.defaults.size)?;
        let [width, height] = size.map(|side| side / architecture.latent.scale_factor);
        let has_pairs = architecture.guidance.rule == Rule::FromNegative;
        let rows = self.request.batch.unwrap_or(if has_pairs { 2 } else { 1 });
        let options = DenoiserOptions::new(width, height).batch(rows);
        architecture.backbone.standalone_graph(options.residuals(self.control_inputs))
    }

    fn package<'a>(&self, graph: &'a Graph, architecture: &Architecture) -> Package<'a> {
        let sinusoids = architecture.backbone.sinusoids();
        let package = Package::new(graph).output(PREDICTION, Feature::new("noise_pred"));
        graph.inputs().iter().map(|slot| slot.name()).fold(package, |package, name| {
            let feature = Feature::new(coreml_name(name).unwrap_or(name.into()));
            let feature = match sinusoids.iter().find(|(input, _)| *input == name) {
                Some((_, sinusoid)) => feature.sinusoid(sinusoid.frequencies_and_phases()),
                None if name == CONTEXT && self.context_layout == ContextLayout::ChannelsLast => {
                    feature.channels_last()
                }
                None => feature,
            };
            package.input(name, feature)
        })
    }
}

impl fmt::Debug for CoreMlExport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CoreMlExport").field("model", &self.model).finish_non_exhaustive()
    }
}

/// With its scale.
fn denoiser_part(applied: &AppliedLora, monitor: &mut Monitor<'_>) -> Result<(Lora, f32)> {
    let (lora, left_out) = applied.lora.without_text_layers();
    if left_out > 0 && applied.scales.text != 0.0 {
        monitor.note(format!(
            "a package holds no text encoder, so the {left_out} layers that {} has for one are left \
             out; also apply that LoRA where the prompt is encoded",
            applied.name
        ))?;
    }
    Ok((lora, applied.scales.denoiser))
}

/// The usual remedy for a misplaced file is the setting that takes it, which a package may lack.
fn wrong_kind(setting: &'static str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Weights(inkwash_weights::Error::WrongKind { path, found, description, .. })
            if setting_for(found).is_some_and(|name| !SETTINGS.contains(&name)) =>
        {
            let remedy = "a package holds only a checkpoint's UNet and LoRAs, so give another file";
            Error::setting(setting, format!("{} is {description}; {remedy}", path.display()))
        }
        error => error,
    }
}

/// `weights` is the file that the parameters come from.
fn refusal(error: ExportError, weights: &Path) -> Error {
    let problem = |remedy| format!("{error}; {remedy}");
    match error {
        ExportError::TooLarge { .. } => {
            Error::setting("size", problem("give a smaller one, or lower the setting `batch`"))
        }
        ExportError::Overflow { .. } => {
            Error::setting("model", problem("check the file, and lower the scale of any LoRA"))
        }
        ExportError::Path { .. } => Error::setting("output", error.to_string()),
        ExportError::Parameter(cause) => Error::Tensor { path: weights.into(), cause },
        ExportError::Write { path, cause, .. } => Error::Write { path, cause },
        ExportError::Cancelled => Error::Cancelled,
        _ => Error::setting("model", problem("use another model")),
    }
}
