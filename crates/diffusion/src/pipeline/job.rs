//! A request with its files open and every default filled in from the model.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::adapters::{Adapters, ControlNet, Loras};
use super::loaded::Loaded;
use super::pass::Pass;
use crate::family::Guidance;
use crate::model::controlnet::Branch;
use crate::request::Texts;
use crate::text::{Prompts, Text, Tokenized};
use crate::{Control, Error, InputPicture, Prediction, Request, Result, Settings};

pub(super) struct Job<'a> {
    pub model: &'a Loaded,
    pub request: Request,
    /// At least one. Each picture goes through all of them.
    pub passes: Vec<Pass>,
    pub init_image: Option<InputPicture>,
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
    ) -> Result<Self> {
        let texts = request.check_for_any_model()?;
        model.check_meant_by(request)?;
        let architecture = &model.architecture;
        if architecture.backbone.reads_mask() && request.mask.is_none() {
            let problem =
                format!("{} is an inpainting model; give an init image and a mask", model.name);
            return Err(Error::setting("mask", problem));
        }
        let prediction = request.prediction.or_else(|| recalled_prediction(model, request));
        let request = Request { prediction, ..request.clone() };
        let init_image = request.init_image.as_ref().map(|source| source.open()).transpose()?;
        let controls = request.controls()?;
        let leading = init_image.as_ref().or(controls.first().map(|control| &control.picture));
        let pass = Pass::new(architecture, &request, leading)?;

        let mut notes = Vec::new();
        let scale = request.guidance.unwrap_or(architecture.guidance.scale);
        let guidance = Guidance { scale, ..architecture.guidance };
        let text = tokenize(model, &request, &texts, guidance, &mut notes)?;
        let loras = adapters.loras(model, &request, &texts.loras)?;
        let with_net =
            |control: Control| adapters.controlnet(model, &control.model).map(|net| (control, net));
        let mut job = Self {
            model,
            passes: vec![pass],
            init_image,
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

    pub(super) fn seed_of(&self, picture: usize) -> u64 {
        self.seed.wrapping_add(picture as u64)
    }
}

fn tokenize(
    model: &Loaded,
    request: &Request,
    texts: &Texts,
    guidance: Guidance,
    notes: &mut Vec<String>,
) -> Result<Option<Tokenized>> {
    let Some((encoder, _)) = &model.architecture.text else {
        return request.text_setting().map_or(Ok(None), |name| Err(model.takes_no_text(name)));
    };
    let mut rows = vec![
        Text { setting: "negative-prompt", text: texts.negative.as_deref() },
        Text { setting: "prompt", text: Some(&texts.prompt) },
    ];
    if let Some(why) = guidance.skips_negative() {
        if rows.remove(0).text.is_some_and(|text| !text.is_empty()) {
            notes.push(format!("the negative prompt has no effect {why}"));
        }
        if request.guidance_rescale.is_some_and(|share| share > 0.0) {
            notes.push(format!("the guidance rescale has no effect {why}"));
        }
    }
    let prompts =
        Prompts { texts: &rows, clip_skip: request.clip_skip, embeddings: &request.embedding };
    encoder.tokenize(prompts, notes).map(Some)
}

/// A picture's prediction belongs to the model that made it, and would ruin another's.
fn recalled_prediction(model: &Loaded, request: &Request) -> Option<Prediction> {
    let origin = Settings::of_pairs(request.origin.as_ref()?);
    let is_same = origin.get("Model") == Some(&model.name)
        || origin.get("Model hash") == Some(&model.fingerprint);
    origin.get("Prediction").filter(|_| is_same)?.parse().ok()
}

/// 32 bits, since the generator reads no more. The standard hasher's keys come from the system.
fn random_seed() -> u64 {
    RandomState::new().hash_one(()) >> 32
}
