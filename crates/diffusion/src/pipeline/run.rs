//! Runs a job. A pass encodes its pictures and prompts once, and then samples and decodes a group
//! of pictures at a time.

use std::ops::Range;
use std::sync::Arc;

use inkwash_ops::Tensor;

use super::conditions::{InitLatents, encode_references, fit_preview, steady_values};
use super::describe;
use super::fitted::Fitted;
use super::job::Job;
use super::pass::Pass;
use super::plan::{Plan, Planner};
use super::sample::Sampler;
use crate::denoiser::TextEncoding;
use crate::memory::{Budget, Residency, Usage};
use crate::runtime::{Adapted, Monitor, Network, Stage, Stores};
use crate::text::{EmbeddingCache, Run};
use crate::{Engine, Event, InputPicture, Picture, Result};

/// With no `cache`, nothing is kept for a later request.
pub(super) fn run(
    job: &Job<'_>,
    engine: &Engine,
    mut cache: Option<&mut EmbeddingCache>,
    monitor: &mut Monitor<'_>,
) -> Result<()> {
    let text = text_runs(job, cache.as_deref_mut());
    engine.with_stores(|stores| {
        let (plans, notes) = monitor.loading(|_| plan(job, &text, engine, stores))?;
        notes.into_iter().try_for_each(|note| monitor.note(note))?;
        let mut runner = Runner { job, text, cache, stores, monitor };
        runner.passes(
            &Vec::from_iter(job.passes.iter().zip(&plans)),
            job.init_image.as_ref(),
            0..job.count,
        )
    })
}

/// The peaks of memory that [`run`] would plan for, and its notes.
pub(super) fn dry_run(job: &Job<'_>, engine: &Engine) -> Result<(Vec<Usage>, Vec<String>)> {
    let text = text_runs(job, None);
    let (plans, notes) = engine.with_stores(|stores| plan(job, &text, engine, stores))?;
    Ok((plans.iter().flat_map(|plan| plan.memory.peaks()).collect(), notes))
}

fn text_runs<'a>(job: &'a Job<'_>, mut cache: Option<&mut EmbeddingCache>) -> Vec<TextRun<'a>> {
    let runs = job.loras.text.iter().zip(job.text.iter().flat_map(|text| &text.runs));
    Vec::from_iter(runs.map(|(encoder, run)| TextRun {
        encoder,
        run,
        outputs: cache.as_mut().and_then(|cache| cache.get(encoder, run)),
    }))
}

/// A plan for each pass, and all notes that can be given before the work.
fn plan(
    job: &Job<'_>,
    text: &[TextRun<'_>],
    engine: &Engine,
    stores: &Stores,
) -> Result<(Vec<Plan>, Vec<String>)> {
    let mut notes = [job.notes.clone(), describe::departures(job)].concat();
    let uncached = text.iter().filter(|text| text.outputs.is_none());
    let text = &Vec::from_iter(uncached.map(|text| (text.encoder, text.run)));
    let budget = &Budget::new(stores, engine.limits());
    let planner = Planner { job, text, stores, budget, one_shot: job.options.one_shot };
    let plan = |pass| {
        let plan = planner.plan(pass)?;
        notes.extend(planner.notes(&plan)?);
        Ok(plan)
    };
    let plans = job.passes.iter().map(plan).collect::<Result<_>>()?;
    Ok((plans, notes))
}

struct TextRun<'a> {
    encoder: &'a Adapted,
    run: &'a Run,
    /// `None` until it has run.
    outputs: Option<Vec<Tensor>>,
}

struct Runner<'a, 'm> {
    job: &'a Job<'a>,
    text: Vec<TextRun<'a>>,
    cache: Option<&'a mut EmbeddingCache>,
    stores: &'a mut Stores,
    monitor: &'a mut Monitor<'m>,
}

impl Runner<'_, '_> {
    /// Makes `pictures` with the first of `passes`, and sends each result through the others.
    fn passes(
        &mut self,
        passes: &[(&Pass, &Plan)],
        init: Option<&InputPicture>,
        pictures: Range<usize>,
    ) -> Result<()> {
        let Some((&(pass, plan), later)) = passes.split_first() else { return Ok(()) };
        let (job, residency) = (self.job, plan.memory.residency);
        self.make_room(plan)?;
        let backend = &*self.stores.backend;
        let fitted = self
            .monitor
            .during(Stage::Encode, |monitor| Fitted::new(job, pass, init, backend, monitor))?;
        if !self.monitor.has_started() {
            self.monitor.start(job.seed, job.total_steps(), backend.description())?;
            for (index, picture) in fitted.shown_maps(job, pass) {
                self.monitor.tell(Event::ControlMap { index, picture })?;
            }
        }
        let init = InitLatents::encode((job, pass, plan), &fitted, self.stores, self.monitor)?;
        let references = encode_references((job, plan), self.stores, self.monitor)?;
        let preview = fit_preview((job, plan), self.stores, self.monitor)?;
        self.evict_if(residency != Residency::All, &job.model.vae);
        let prompts = self.encode_prompts(plan)?;
        let steady =
            steady_values(plan, (&prompts, references), &fitted, self.stores, self.monitor)?;
        let sampler = Sampler { job, pass, plan, init, preview, steady };

        for start in pictures.clone().step_by(plan.group) {
            let group = start..pictures.end.min(start + plan.group);
            let samples = sampler.sample(group.clone(), self.stores, self.monitor)?;
            let evicts = match residency {
                Residency::All => false,
                Residency::BetweenGroups => group.end == pictures.end,
                Residency::OneAtATime => true,
            };
            self.evict_if(evicts, [&job.model.backbone]);
            for (index, sample) in group.zip(samples) {
                let mut picture = self.decode(pass, plan, index, sample)?;
                fitted.restore(&mut picture);
                match later {
                    [] => self.monitor.tell(Event::Picture { index, picture })?,
                    _ => self.passes(
                        later,
                        Some(&InputPicture::try_from(&picture)?),
                        index..index + 1,
                    )?,
                }
            }
            self.evict_if(evicts, &job.model.vae);
        }
        Ok(())
    }

    /// Evicts what the plan has not counted.
    fn make_room(&mut self, plan: &Plan) -> Result<()> {
        let mut used = plan.networks(self.job);
        let uncached = self.text.iter().filter(|text| text.outputs.is_none());
        used.extend(uncached.map(|text| (&text.encoder.network, vec![&text.run.graph])));
        self.stores.scratch = self.stores.scratch.max(plan.memory.scratch());
        self.monitor.loading(|_| {
            if plan.memory.residency != Residency::All {
                self.stores.evict_all_but(&[]);
            }
            self.stores.evict_idle(&used, plan.idle_room)
        })
    }

    fn evict_if<'n>(&mut self, evicts: bool, networks: impl IntoIterator<Item = &'n Arc<Network>>) {
        if evicts {
            self.monitor
                .loading(|_| networks.into_iter().for_each(|network| self.stores.evict(network)));
        }
    }

    fn encode_prompts(&mut self, plan: &Plan) -> Result<Vec<TextEncoding>> {
        let Some(tokenized) = &self.job.text else { return Ok(Vec::new()) };
        let uncached = (0..self.text.len()).filter(|&i| self.text[i].outputs.is_none());
        for (i, planned) in Vec::from_iter(uncached.zip(&plan.text)) {
            let TextRun { encoder, run, .. } = self.text[i];
            let store = self.stores.get(planned, self.monitor)?;
            let outputs =
                store.run_to_host(&run.graph, &run.inputs, Stage::Prompt, self.monitor)?;
            self.cache.iter_mut().for_each(|cache| cache.insert(encoder, run, &outputs));
            self.text[i].outputs = Some(outputs);
            self.evict_if(plan.memory.residency != Residency::All, [&encoder.network]);
        }
        let outputs = Vec::from_iter(self.text.iter().filter_map(|text| text.outputs.clone()));
        self.monitor.during(Stage::Prompt, |_| (tokenized.finish)(&outputs))
    }

    fn decode(
        &mut self,
        pass: &Pass,
        plan: &Plan,
        index: usize,
        sample: Vec<f32>,
    ) -> Result<Picture> {
        let values = match self.job.model.vae.as_ref().zip(plan.decoder.as_ref()) {
            Some((vae, decoder)) => {
                decoder.run(&Adapted::plain(vae), &sample, self.stores, self.monitor)?
            }
            None => sample,
        };
        let ([width, height], settings) = (pass.frame.size, describe::settings(self.job, index));
        Ok(Picture::from_values(width, height, &values, settings.to_string()).cropped(pass.kept))
    }
}

#[cfg(all(test, feature = "cpu"))]
mod tests {
    use std::ops::ControlFlow;

    use inkwash_synthetic::Checkpoint;

    use super::*;
    use crate::{Device, Pipeline, Request};

    #[test]
    fn a_second_pass_equals_image_to_image_from_the_first_ones_picture() {
        let folder = tempfile::tempdir().unwrap();
        Checkpoint::tiny_sd1().write(folder.path()).unwrap();
        let mut pipeline = Pipeline::builder(folder.path()).device(Device::Cpu).build().unwrap();
        let first = Request::new("a fox").width(16).height(16).steps(2).seed(5).count(2).batch(2);
        let second = |picture: &Picture, seed| {
            let request = first.clone().width(32).height(24).strength(0.5).seed(seed).count(1);
            request.init_image(picture.try_into().unwrap())
        };
        let small = pipeline.generate(&first).unwrap();
        let expected = [0, 1].map(|i| pipeline.generate(&second(&small[i], 5 + i as u64)).unwrap());

        let mut job =
            Job::new(&pipeline.model, &mut pipeline.adapters, &first, Default::default()).unwrap();
        job.passes.push(
            Pass::new(&pipeline.model.architecture, &second(&small[0], 0), None, None).unwrap(),
        );
        let (mut found, mut progress) = (Vec::new(), (0, 0));
        let mut watch = |event| {
            match event {
                Event::Picture { picture, .. } => found.push(picture.rgb().to_vec()),
                Event::Step { done, total } => progress = (done, total),
                _ => {}
            }
            ControlFlow::Continue(())
        };
        run(&job, &pipeline.engine, None, &mut Monitor::new(&mut watch, false)).unwrap();
        assert_eq!(found, expected.map(|pictures| pictures[0].rgb().to_vec()));
        let calls = job.passes.iter().map(|pass| 2 * pass.sampling.calls.len() as u64).sum();
        assert_eq!(progress, (calls, calls));
    }
}
