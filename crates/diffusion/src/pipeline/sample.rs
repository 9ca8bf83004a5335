//! The sampling loop, for one group of pictures.

use std::ops::Range;

use inkwash_ops::{ActivityCounter, Backend, Graph};

use super::conditions::{InitLatents, SteadyValues};
use super::job::Job;
use super::pass::Pass;
use super::plan::{Plan, call_shape};
use super::preview::Preview;
use super::step_cache::StepCache;
use super::trajectory::Trajectory;
use crate::denoiser::{GUIDANCE, Inputs, LATENTS, NEXT_TIMESTEP, Rows, SIZES, TIMESTEP, predict};
use crate::error::require_finite;
use crate::model::controlnet::Branch;
use crate::runtime::{Monitor, Stage, Stores};
use crate::{Event, Result};

pub(super) struct Sampler<'a> {
    pub job: &'a Job<'a>,
    pub pass: &'a Pass,
    pub plan: &'a Plan,
    pub init: InitLatents,
    pub preview: Option<Preview>,
    /// For each of the plan's calls.
    pub steady: Vec<SteadyValues>,
}

impl Sampler<'_> {
    /// The clean samples of these pictures.
    pub(super) fn sample(
        &self,
        group: Range<usize>,
        stores: &mut Stores,
        monitor: &mut Monitor<'_>,
    ) -> Result<Vec<Vec<f32>>> {
        let Self { job, pass, .. } = *self;
        let (backend, backbone) = (stores.backend.clone(), &job.model.architecture.backbone);
        let (pictures, embedders) = (group.len(), backbone.embedders());
        let start = |picture| Trajectory::start(pass, &self.init, job.seed_of(picture));
        let mut trajectories = Vec::from_iter(group.clone().map(start));
        let store = stores.get(&self.plan.backbone, monitor)?;
        let (steps, first) =
            (Vec::from_iter(pass.sampling.calls.clone()), pass.sampling.calls.start);
        let acting = |i: usize| job.branches(pass, Some(i)).map(|branch| branch.index);
        // Each set of ControlNets, and a last, smaller group, has an executable of its own. So no
        // padding is computed, and no ControlNet outside its window.
        for window in steps.chunk_by(|&a, &b| acting(a).eq(acting(b))) {
            let controls = Vec::from_iter(job.branches(pass, Some(window[0])));
            let calls = monitor.loading(|_| self.calls(&*backend, pictures, &controls))?;
            let graphs = Vec::from_iter(calls.iter().map(|(graph, _)| graph));
            // Other ControlNets give other deep results, so each window has a cache of its own.
            let cache = |threshold| StepCache::new(&*backend, threshold, &graphs);
            let mut cache = monitor.loading(|_| pass.step_cache.map(cache).transpose())?;
            let mut counter = None;
            for graph in cache.as_ref().map_or(graphs.clone(), StepCache::graphs) {
                counter = store.executable(graph, monitor)?.activity();
            }
            let activity = || counter.as_ref().map(ActivityCounter::read);
            if window[0] == first {
                monitor.advance(0)?;
            }
            for &i in window {
                let before = activity();
                let mut previews = Vec::new();
                monitor.during(Stage::Steps, |monitor| {
                    let inputs =
                        calls.iter().map(|(_, steady)| self.inputs(steady, &trajectories, i));
                    let inputs = inputs.collect::<Result<Vec<_>>>()?;
                    let outputs = match &mut cache {
                        Some(cache) => cache.predict(inputs, &embedders, store, monitor)?,
                        None => {
                            let run = |(graph, inputs): (&&Graph, Inputs)| {
                                let executable = store.executable(graph, monitor)?;
                                predict(&*backend, executable, &embedders, inputs, monitor)
                            };
                            graphs.iter().zip(inputs).map(run).collect::<Result<_>>()?
                        }
                    };
                    let mut predictions = vec![Vec::new(); pictures];
                    for outputs in outputs.iter().map(Rows::values) {
                        let (noun, step) = (backbone.noun(), i - first + 1);
                        require_finite(outputs, format_args!("{noun}, in step {step},"))?;
                        let outputs = outputs.chunks(outputs.len() / pictures);
                        predictions
                            .iter_mut()
                            .zip(outputs)
                            .for_each(|(all, more)| all.extend(more));
                    }
                    trajectories.iter_mut().zip(predictions).try_for_each(|(picture, own)| {
                        let prediction = self.guided(own);
                        previews.extend(self.preview.iter().map(|preview| {
                            let clean = pass.sampling.clean(i, &picture.sample, &prediction);
                            preview.picture(&clean, pass.latent)
                        }));
                        picture.step(i, &prediction)
                    })
                })?;
                monitor.count_activity(activity().zip(before).map(|(now, then)| now - then));
                monitor.advance(pictures)?;
                for (index, picture) in group.clone().zip(previews) {
                    monitor.tell(Event::Preview { index, picture })?;
                }
            }
        }
        Ok(trajectories.into_iter().map(|picture| picture.sample).collect())
    }

    /// A call's `steady` inputs, with those that belong to the solver's call `i`.
    fn inputs(&self, steady: &Inputs, pictures: &[Trajectory<'_>], i: usize) -> Result<Inputs> {
        let ([height, width, _], timesteps) =
            (self.pass.latent, self.pass.sampling.solver.timesteps());
        let latents =
            Vec::from_iter(pictures.iter().map(|picture| picture.model_input(i))).concat();
        let channels = latents.len() / (pictures.len() * height * width);
        let inputs = (steady.clone())
            .with(LATENTS, Rows::new([pictures.len(), height, width, channels], latents)?)
            .with(TIMESTEP, Rows::new([1], vec![timesteps[i]])?);
        if !self.job.model.architecture.backbone.is_flow_map() {
            return Ok(inputs);
        }
        let next = timesteps.get(i + 1).copied().unwrap_or(0.0);
        Ok(inputs.with(NEXT_TIMESTEP, Rows::new([1], vec![next])?))
    }

    /// `predictions` are one picture's: for the negative prompt, if that runs, and for the prompt.
    fn guided(&self, predictions: Vec<f32>) -> Vec<f32> {
        if self.job.prompts() == 1 {
            return predictions;
        }
        let (negative, positive) = predictions.split_at(predictions.len() / 2);
        let ([_, width, channels], patch) =
            (self.pass.latent, self.job.model.architecture.latent.patch);
        let token_of = |index: usize| {
            let (row, column) = (index / channels / width, index / channels % width);
            row / patch * (width / patch) + column / patch
        };
        let rescale = self.job.request.guidance_rescale.unwrap_or(0.0);
        self.job.guidance.apply([negative, positive], token_of, rescale)
    }

    /// The graph of each call in a step, with its inputs that no step changes.
    fn calls(
        &self,
        backend: &dyn Backend,
        pictures: usize,
        controls: &[Branch<'_>],
    ) -> Result<Vec<(Graph, Inputs)>> {
        let Self { job, pass, .. } = *self;
        let [width, height] = pass.frame.size.map(|side| side as f32);
        let mut numbers = vec![
            (GUIDANCE.to_owned(), Rows::new([1], vec![job.guidance.scale])?),
            (SIZES.to_owned(), Rows::new([1, 6], vec![height, width, 0.0, 0.0, height, width])?),
        ];
        for branch in controls {
            numbers.push((
                branch.scale_name(),
                Rows::new([1; 4], vec![job.controls[branch.index].0.scale])?,
            ));
        }
        let call = |prompts, values: &SteadyValues| {
            let graph = job
                .model
                .architecture
                .backbone
                .step_graph(call_shape(job, pass, pictures, prompts, controls))?;
            let mut inputs = Inputs::new();
            for slot in graph.inputs() {
                if let Some((name, rows)) = numbers.iter().find(|(name, _)| name == slot.name()) {
                    inputs = inputs.with(name, rows.clone());
                } else if let Some((name, value)) =
                    values.iter().find(|(name, _)| name == slot.name())
                {
                    let mut value = value.reshaped(&[&[1], &slot.ty().shape()[1..]].concat())?;
                    // The fixed-batch adapter would broadcast it too, but again in every step.
                    if pictures > 1 {
                        value = backend.select_rows(&value, &vec![Some(0); pictures])?;
                    }
                    inputs = inputs.with_device_value(name, value);
                }
            }
            Ok((graph, inputs))
        };
        self.plan
            .calls
            .iter()
            .zip(&self.steady)
            .map(|(planned, values)| call(&planned.prompts, values))
            .collect()
    }
}
