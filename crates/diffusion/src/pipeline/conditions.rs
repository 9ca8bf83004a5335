//! What is computed once for all the steps and pictures of a pass.

use inkwash_ops::{DeviceValue, Tensor};

use super::fitted::Fitted;
use super::job::Job;
use super::pass::Pass;
use super::plan::Plan;
use super::preview::{Preview, probe};
use crate::Result;
use crate::denoiser::{POOLED, TextEncoding};
use crate::image::signed_values;
use crate::runtime::{Adapted, Monitor, Stage, Stores};

/// A picture as the backbone's samples are, or the distribution that they are drawn from.
pub(super) struct Encoded {
    pub mean: Vec<f32>,
    /// `None` where the encoding is exact, and draws no noise.
    pub deviation: Option<Vec<f32>>,
}

/// The picture that a pass starts from.
#[derive(Default)]
pub(super) struct InitLatents {
    pub original: Option<Encoded>,
    /// For an inpainting model, the original with grey where it is repainted.
    pub masked_image: Option<Encoded>,
    /// With a mask, whether each position of the sample is repainted.
    pub mask: Option<Vec<bool>>,
}

/// Inputs of a step that are on the device, by name, each for one picture.
pub(super) type SteadyValues = Vec<(String, DeviceValue)>;

impl InitLatents {
    pub(super) fn encode(
        (job, pass, plan): (&Job<'_>, &Pass, &Plan),
        fitted: &Fitted,
        stores: &mut Stores,
        monitor: &mut Monitor<'_>,
    ) -> Result<Self> {
        let Some(init) = &fitted.init else { return Ok(Self::default()) };
        let architecture = &job.model.architecture;
        let mut encode = |pixels: &[[f32; 4]]| -> Result<Encoded> {
            let values = signed_values(pixels, architecture.picture_channels());
            let (Some((vae, _)), Some(network), Some(encoder)) =
                (&architecture.vae, &job.model.vae, plan.encoders.last())
            else {
                return Ok(Encoded { mean: values, deviation: None });
            };
            let (mean, deviation) = vae.distribution(encoder.run(
                &Adapted::plain(network),
                &values,
                stores,
                monitor,
            )?);
            let deviation = deviation.filter(|_| !architecture.latent.starts_from_mean);
            Ok(Encoded { mean, deviation })
        };
        let mask = fitted.mask.as_ref().map(|mask| mask.blocks(architecture.latent.scale_factor));
        let mut latents = Self { mask, ..Self::default() };
        let shown_mask = fitted.mask.as_ref().filter(|_| architecture.backbone.reads_mask());
        if shown_mask.is_none() || !pass.starts_from_noise() {
            latents.original = Some(encode(init)?);
        }
        if let Some(mask) = shown_mask {
            let grey_out =
                |(&pixel, &weight)| if weight > 0.0 { [0.5, 0.5, 0.5, 1.0] } else { pixel };
            latents.masked_image =
                Some(encode(&Vec::from_iter(init.iter().zip(mask.weights()).map(grey_out)))?);
        }
        Ok(latents)
    }
}

/// The latents of all references, one after another, if there are any.
pub(super) fn encode_references(
    (job, plan): (&Job<'_>, &Plan),
    stores: &mut Stores,
    monitor: &mut Monitor<'_>,
) -> Result<Option<Tensor>> {
    let architecture = &job.model.architecture;
    let Some(((vae, _), network)) = architecture.vae.as_ref().zip(job.model.vae.as_ref()) else {
        return Ok(None);
    };
    let mut latents = Vec::new();
    for (reference, encoder) in job.references.placed.iter().zip(&plan.encoders) {
        let values = signed_values(&reference.pixels, vae.picture_channels());
        let encoded = encoder.run(&Adapted::plain(network), &values, stores, monitor)?;
        latents.extend(vae.distribution(encoded).0);
    }
    let channels = architecture.latent.channels;
    let shape = [1, latents.len() / channels, channels];
    Ok((!latents.is_empty()).then(|| Tensor::from_f32(&shape, &latents)).transpose()?)
}

/// `None` unless previews are asked for.
pub(super) fn fit_preview(
    (job, plan): (&Job<'_>, &Plan),
    stores: &mut Stores,
    monitor: &mut Monitor<'_>,
) -> Result<Option<Preview>> {
    if !job.options.previews {
        return Ok(None);
    }
    let Some(vae) = &job.model.vae else { return Ok(Some(Preview::default())) };
    let format = job.model.architecture.latent;
    let (decoder, latents) = (&plan.encoders[job.references.placed.len()], probe(format.channels));
    let pixels = decoder.run(&Adapted::plain(vae), &latents, stores, monitor)?;
    Ok(Some(Preview::fit(&latents, &pixels, format.scale_factor)))
}

/// For each of the plan's calls, the backbone's work on its `prompts` and the `references`, and the control hints.
pub(super) fn steady_values(
    plan: &Plan,
    (prompts, references): (&[TextEncoding], Option<Tensor>),
    fitted: &Fitted,
    stores: &mut Stores,
    monitor: &mut Monitor<'_>,
) -> Result<Vec<SteadyValues>> {
    let backend = stores.backend.clone();
    let store = stores.get(&plan.backbone, monitor)?;
    let mut calls = vec![SteadyValues::new(); plan.calls.len()];
    for (call, values) in plan.calls.iter().zip(&mut calls) {
        let Some(graph) = &call.condition else { continue };
        let TextEncoding { context, pooled } = TextEncoding::stack(&prompts[call.prompts.clone()])?;
        let inputs = Vec::from_iter([context.to_tensor()?].into_iter().chain(references.clone()));
        let outputs = store.run(graph, &inputs, Stage::Prompt, monitor)?;
        values.extend(graph.outputs().iter().map(|slot| slot.name().to_owned()).zip(outputs));
        if let Some(pooled) = pooled {
            values.push((POOLED.into(), backend.upload(&pooled.to_tensor()?)?));
        }
    }
    for (graph, map) in plan.hint_encoders.iter().zip(&fitted.maps) {
        let map = Tensor::from_f32(graph.inputs()[0].ty().shape(), map.as_flattened())?;
        let hint = store.run(graph, &[map], Stage::Encode, monitor)?.swap_remove(0);
        calls
            .iter_mut()
            .for_each(|values| values.push((graph.outputs()[0].name().into(), hint.clone())));
    }
    Ok(calls)
}
