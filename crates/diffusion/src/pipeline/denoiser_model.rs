//! A model's denoiser without its pipeline, for inputs of any size.

use std::ops::ControlFlow;

use inkwash_ops::Graph;
use inkwash_weights::{Kind, Lora, LoraStack, Model, Tensors};

use super::loaded::precision_of;
use super::room::make_room;
use crate::denoiser::{
    CallShape, DenoiserOptions, FixedBatch, Inputs, Rows, predict, reference_name,
};
use crate::error::require_finite;
use crate::family::{LoneBackbone, read_lone_backbone};
use crate::model::Call;
use crate::request::limits::{
    MOST_LORAS, MOST_ROWS, require_few, require_multiple, require_range, require_scale,
};
use crate::runtime::{Adapted, Monitor, Stage, Store, Stores};
use crate::sampler::NoiseSchedule;
use crate::{Engine, Error, Event, Prediction, Result};

/// Regional prompts give one step several sizes, and each prompt may have its own length.
const MOST_SHAPES: usize = 8;
/// Large enough for every level of a UNet.
const PROBE_SIDE: usize = 64;

/// The UNet of Stable Diffusion or DDPM, or the transformer of Z-Image or FLUX.2 klein, for a
/// program that has its own sampler and text encoders.
///
/// It needs none of the model's other parts. Unlike a [`Denoiser`](crate::denoiser::Denoiser), it
/// compiles for the sizes that it is given, and [`Engine::release_memory`] frees what it holds.
///
/// ```no_run
/// use std::ops::ControlFlow;
///
/// use inkwash_diffusion::denoiser::{CONTEXT, Inputs, LATENTS, Rows, TIMESTEP};
/// use inkwash_diffusion::weights::{Lora, Model};
/// use inkwash_diffusion::{DenoiserModel, Engine, Noise};
///
/// let engine = Engine::builder().build()?;
/// let mut denoiser = DenoiserModel::new(&Model::open("sd15.safetensors")?, &engine)?;
/// denoiser.set_loras(&[(Lora::open("ink.safetensors")?.without_text_layers().0, 0.8)])?;
/// let inputs = Inputs::new()
///     .with(LATENTS, Rows::new([3, 64, 64, 4], Noise::new(7).draw(3 * 64 * 64 * 4))?)
///     .with(TIMESTEP, Rows::new([3], vec![999.0, 500.5, 20.0])?)
///     .with(CONTEXT, Rows::new([1, 77, 768], vec![0.0; 77 * 768])?);
/// let noise = denoiser.predict(inputs, |_| ControlFlow::Continue(()))?;
/// # Ok::<(), inkwash_diffusion::Error>(())
/// ```
pub struct DenoiserModel {
    engine: Engine,
    family: &'static str,
    lone: LoneBackbone,
    batch: usize,
    loras: Vec<Lora>,
    stack: LoraStack,
    adapted: Adapted,
    /// `adapted` as the last check of memory left it.
    fitted: Adapted,
    /// The latest shapes that fit with these LoRAs.
    shapes: Vec<(CallShape, Graphs)>,
    /// At a small size, to tell which inputs there are.
    probe: Graphs,
    /// They are sent with the next prediction.
    notes: Vec<String>,
}

struct Graphs {
    /// A transformer's work on one row's text and references.
    condition: Option<Graph>,
    step: Graph,
}

impl Graphs {
    fn new(lone: &LoneBackbone, CallShape { options, references }: &CallShape) -> Result<Self> {
        let (backbone, DenoiserOptions { rows, height, width, tokens, .. }) =
            (&lone.backbone, *options);
        if !references.is_empty() && !lone.edits {
            let problem = "is a reference picture, and this model reads none; leave it out";
            return Err(Error::input(&reference_name(0), problem));
        }
        if lone.schedule.is_some() {
            return Ok(Self { condition: None, step: backbone.standalone_graph(*options)? });
        }
        require_multiple("width", width, lone.patch)?;
        require_multiple("height", height, lone.patch)?;
        let (reference_spans, controls, is_cut) = Default::default();
        let call = Call {
            pictures: rows,
            height,
            width,
            prompts: 1,
            tokens,
            references,
            reference_spans,
            controls,
            is_cut,
        };
        let step = backbone.step_graph(call)?;
        Ok(Self { condition: Some(backbone.condition_graph(call, &step)?), step })
    }

    fn all(&self) -> impl Iterator<Item = &Graph> {
        self.condition.iter().chain([&self.step])
    }
}

impl DenoiserModel {
    /// Reads the configs and the headers of a checkpoint, a folder or a lone denoiser. The first
    /// prediction packs the weights.
    pub fn new(model: &Model, engine: &Engine) -> Result<Self> {
        let completed = model.lone_denoiser();
        let model = completed.as_ref().unwrap_or(model);
        model.require(Kind::Checkpoint)?;
        let (family, lone) = read_lone_backbone(model)?;
        let (tensors, options) =
            (lone.part.config.tensors(model, lone.part.name)?, lone.part.range.options());
        let options = if tensors.is_quantised() { options.quantised() } else { options };
        let adapted = Adapted::plain(&engine.network(lone.part.name, tensors, options));
        let options = DenoiserOptions::new(PROBE_SIDE, PROBE_SIDE).residuals(true);
        Ok(Self {
            engine: engine.clone(),
            family,
            batch: 2,
            loras: Vec::new(),
            stack: LoraStack::default(),
            fitted: adapted.clone(),
            shapes: Vec::new(),
            probe: Graphs::new(&lone, &CallShape { options, references: Vec::new() })?,
            notes: precision_of(engine, &adapted.network).1,
            lone,
            adapted,
        })
    }

    /// The rows in one run of the executable: 2 by default. A call with fewer rows in all gets an
    /// executable of its own, and so computes no padding.
    pub fn batch(self, rows: usize) -> Result<Self> {
        require_range("batch", rows, [1, MOST_ROWS])?;
        Ok(Self { batch: rows, ..self })
    }

    /// Replaces the LoRAs, each of which has its scale. The next prediction merges the weights that
    /// change. A layer that is not the denoiser's is an error, and then nothing changes: see
    /// [`Lora::without_text_layers`].
    pub fn set_loras(&mut self, loras: &[(Lora, f32)]) -> Result<()> {
        require_few("lora", loras.len(), MOST_LORAS)?;
        loras.iter().try_for_each(|(_, scale)| require_scale("lora", *scale))?;
        let target = (self.lone.part.lora_names)(self.adapted.network.tensors());
        self.adapted.patches = self.stack.apply(loras, &[target])?.pop().unwrap_or_default();
        self.loras = loras.iter().map(|(lora, _)| lora.clone()).collect();
        self.shapes.clear();
        Ok(())
    }

    /// Such as `SDXL` or `Z-Image`.
    pub fn family(&self) -> &'static str {
        self.family
    }

    /// The last axis of the input `name`, if the model has one. For an input that may be given as
    /// plain numbers, it is that of their embedding.
    pub fn input_width(&self, name: &str) -> Option<usize> {
        let mut slots = self.probe.all().flat_map(Graph::inputs);
        slots.find(|slot| slot.name() == name).map(|slot| slot.ty().channels())
    }

    /// For each training timestep, the share of a sample's variance that is signal. A flow model
    /// has none.
    pub fn alphas_cumprod(&self) -> Result<Option<Vec<f32>>> {
        self.lone.schedule.as_ref().map(NoiseSchedule::alphas_cumprod).transpose()
    }

    /// What a UNet outputs. A flow model has `None`: it gives the velocity towards noise, and its
    /// timestep is 1,000 times the share of noise.
    pub fn prediction(&self) -> Result<Option<Prediction>> {
        self.lone.schedule.as_ref().map(NoiseSchedule::prediction).transpose()
    }

    /// The model's output for each row, channels-last. [`FixedBatch::run`] has the rules for rows.
    ///
    /// `watch` gets notes and progress. `Break` ends the work with [`Error::Cancelled`], even while
    /// weights are packed, and the denoiser stays usable.
    pub fn predict(
        &mut self,
        mut inputs: Inputs,
        mut watch: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Rows> {
        let shape = CallShape::settle(&mut inputs, self.batch)?;
        let monitor = &mut Monitor::new(&mut watch, false);
        let engine = self.engine.clone();
        let result = engine.with_stores(|stores| {
            let index = self.prepare(shape, stores)?;
            self.notes.drain(..).try_for_each(|note| monitor.note(note))?;
            let (Graphs { condition, step }, backend) =
                (&self.shapes[index].1, &**engine.backend());
            monitor.during(Stage::Steps, |monitor| {
                let store = stores.get(&self.fitted, monitor)?;
                if let Some(graph) = condition {
                    let mut adapter = FixedBatch::new(backend, store.executable(graph, monitor)?)?;
                    let outputs = adapter.run(&inputs.take_for(graph), monitor)?;
                    for (slot, rows) in graph.outputs().iter().zip(outputs) {
                        inputs = inputs.with(slot.name(), rows);
                    }
                }
                let (backbone, executable) =
                    (&self.lone.backbone, store.executable(step, monitor)?);
                let rows = predict(backend, executable, &backbone.embedders(), inputs, monitor)?;
                require_finite(rows.values(), backbone.noun()).map(|()| rows)
            })
        });
        let mut files =
            self.loras.iter().map(Lora::tensors).chain([self.adapted.network.tensors()]);
        files.try_for_each(Tensors::check_intact)?;
        result
    }

    /// Where `shape` is among the shapes. Its memory is checked unless it ran lately, and the weights
    /// are still packed.
    fn prepare(&mut self, shape: CallShape, stores: &mut Stores) -> Result<usize> {
        let network = &self.adapted.network;
        if stores.bytes() == stores.bytes_besides(network) {
            self.shapes.clear();
            self.fitted = self.adapted.clone();
        }
        if let Some(index) = self.shapes.iter().position(|(known, _)| *known == shape) {
            return Ok(index);
        }
        let graphs = Graphs::new(&self.lone, &shape)?;
        let all = Vec::from_iter(graphs.all());
        // What an earlier shape has to stream stays so, or the two would pack the weights in turn.
        let adapted = self.adapted.streaming(&self.fitted.streamed);
        let fitted = make_room(stores, self.engine.limits(), (&adapted, &all), &[network])?;
        if fitted.streamed != adapted.streamed {
            self.notes.extend(Store::new(&stores.backend, &fitted)?.streaming(&all)?);
        }
        self.fitted = fitted;
        if self.shapes.len() == MOST_SHAPES {
            self.shapes.remove(0);
        }
        self.shapes.push((shape, graphs));
        Ok(self.shapes.len() - 1)
    }
}

impl std::fmt::Debug for DenoiserModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DenoiserModel({} on {})", self.family, self.engine.device())
    }
}
