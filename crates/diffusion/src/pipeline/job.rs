//! A request with its files open and every default filled in from the model.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::adapters::{Adapters, ControlNet, Loras};
use super::loaded::Loaded;
use super::pass::Pass;
use super::references::References;
use super::settled::Settled;
use super::shortcuts::note_on_fast;
use crate::family::Guidance;
use crate::model::controlnet::Branch;
use crate::text::Tokenized;
use crate::{Control, InputPicture, Request, Result};

/// What a [`PipelineBuilder`](crate::PipelineBuilder) chooses for all requests. None changes a picture.
#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    pub one_shot: bool,
    pub profile: bool,
    pub previews: bool,
}

pub(super) struct Job<'a> {
    pub options: Options,
    pub model: &'a Loaded,
    pub request: Request,
    /// At least one. Each picture goes through all of them.
    pub passes: Vec<Pass>,
    pub init_image: Option<InputPicture>,
    pub references: References,
    pub controls: Vec<(Control, Arc<ControlNet>)>,
    /// `None` for a model that takes no text. The negative prompt, if it runs, comes first.
    pub text: Option<Tokenized>,
    pub guidance: Guidance,
    pub loras: Loras,
    pub seed: u64,
    pub count: usize,
    pub notes: Vec<String>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        model: &'a Loaded,
        adapters: &mut Adapters,
        request: &Request,
        options: Options,
    ) -> Result<Self> {
        let request = &adapters.finder.locate_embeddings(request)?;
        let settled =
            Settled::new(&model.architecture, [&model.name, &model.fingerprint], request)?;
        let Settled {
            request,
            pass,
            init_image,
            references,
            controls,
            text,
            guidance,
            tags,
            notes,
        } = settled;
        model.names.check_meant_by(&request)?;
        let loras = adapters.loras(model, &request, &tags)?;
        let with_net =
            |control: Control| adapters.controlnet(model, &control.model).map(|net| (control, net));
        let mut job = Self {
            options,
            model,
            passes: vec![pass],
            init_image,
            references,
            controls: controls.into_iter().map(with_net).collect::<Result<_>>()?,
            text,
            guidance,
            loras,
            seed: request.seed.unwrap_or_else(random_seed),
            count: request.count.unwrap_or(1),
            notes,
            request,
        };
        job.notes.extend(job.notes_on_settings());
        Ok(job)
    }

    fn notes_on_settings(&self) -> Vec<String> {
        let (request, pass) = (&self.request, &self.passes[0]);
        let assumptions = self.model.architecture.defaults.assumptions.iter();
        let assumed = assumptions.filter(|assumption| (assumption.applies)(request));
        let mut notes = Vec::from_iter(assumed.map(|assumption| assumption.note.clone()));

        let controls = self.controls.iter().map(|(control, _)| &control.picture);
        let pictures = self.init_image.iter().chain(pass.region.iter().map(|region| &region.mask));
        notes.extend(pictures.chain(controls).filter_map(|picture| pass.frame.note(picture)));
        notes.dedup();
        for (i, (control, net)) in self.controls.iter().enumerate() {
            if !self.branches(pass, None).any(|branch| branch.index == i) {
                let name = &net.name;
                notes.push(match control.scale {
                    0.0 => format!("{name} has no effect at a scale of 0"),
                    _ => format!(
                        "{name} has no effect: no whole step lies between its start and end"
                    ),
                });
            }
        }
        if let Some(asked) = request.schedule.filter(|&asked| Some(asked) != pass.sampling.schedule)
        {
            notes.push(match pass.sampling.schedule {
                Some(own) => {
                    format!("the model's config turns on {own}, which {asked} does not undo")
                }
                None => {
                    format!("{} has its own schedule, so {asked} is unused", pass.sampling.sampler)
                }
            });
        }
        notes.extend(request.fast.then(|| note_on_fast(self.model.precision, pass.step_cache)));
        let is_batched = request.batch.is_some_and(|rows| rows >= 2 * self.prompts());
        if pass.step_cache.is_some() && is_batched && self.count > 1 {
            notes.push(
                "each picture decides for itself which steps are cached, so they are made one at \
                 a time despite the setting `batch`"
                    .into(),
            );
        }
        notes
    }

    /// The controls that act in the model call `call` of a pass's solver, or else in any.
    pub(super) fn branches(
        &self,
        pass: &Pass,
        call: Option<usize>,
    ) -> impl Iterator<Item = Branch<'_>> {
        let all = pass.sampling.calls.clone();
        let calls = call.map_or(all.clone(), |call| call..call + 1);
        let acting = self.controls.iter().enumerate().filter(move |(_, (control, _))| {
            calls.clone().any(|i| control.acts_in(i - all.start, all.len()))
        });
        acting.map(|(index, (_, net))| Branch { config: &net.config, scope: &net.scope, index })
    }

    /// How many predictions a step makes for each picture.
    pub(super) fn prompts(&self) -> usize {
        self.text.as_ref().map_or(1, |text| text.lengths.len())
    }

    /// The model calls of all passes, counted once for each picture.
    pub(super) fn total_steps(&self) -> u64 {
        let calls: usize = self.passes.iter().map(|pass| pass.sampling.calls.len()).sum();
        calls as u64 * self.count as u64
    }

    pub(super) fn result_size(&self) -> [usize; 2] {
        self.passes[self.passes.len() - 1].kept
    }

    pub(super) fn seed_of(&self, picture: usize) -> u64 {
        self.seed.wrapping_add(picture as u64)
    }
}

/// 32 bits, since the generator reads no more. The standard hasher's keys come from the system.
fn random_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}
