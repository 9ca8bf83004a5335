//! What is computed once for all the steps and pictures of a pass.

use inkwash_ops::{DeviceValue, Graph, Tensor};

use super::fitted::Fitted;
use super::job::Job;
use super::pass::Pass;
use super::plan::Plan;
use super::preview::{Preview, probe};
use crate::Result;
use crate::denoiser::{POOLED, TextEncoding};
use crate::image::signed_values;
use crate::runtime::{Adapted, Monitor, Stage, Store, Stores};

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
    /// With a mask, each position's share of the strength, in 255ths.
    pub mask: Option<Vec<u8>>,
}

/// Inputs of a step that are on the device, by name, each for one picture.
pub(super) type SteadyValues = Vec<(String, DeviceValue)>;

impl InitLatents {
    /// `resized` is the sample of the pass before, for a pass that starts from that.
    pub(super) fn encode(
        (job, pass, plan): (&Job<'_>, &Pass, &Plan),
        (fitted, resized): (&Fitted, Option<Vec<f32>>),
        stores: &mut Stores,
        monitor: &mut Monitor<'_>,
    ) -> Result<Self> {
        let original = resized.map(|mean| Encoded { mean, deviation: None });
        let Some(init) = &fitted.init else { return Ok(Self { original, ..Self::default() }) };
        let architecture = &job.model.architecture;
        let mut encode = |pixels: &[[f32; 4]]| -> Result<Encoded> {
            let values =
                |pixels: &[[f32; 4]]| signed_values(pixels, architecture.picture_channels());
            let (Some((vae, _)), Some(network), Some(encoder)) =
                (&architecture.vae, &job.model.vae, plan.encoders.last())
            else {
                return Ok(Encoded { mean: values(pixels), deviation: None });
            };
            let run =
                |tile: &[_]| encoder.run(&Adapted::plain(network), &values(tile), stores, monitor);
            let encoded = pass.tiles.map(pixels, [architecture.latent.scale_factor, 1], run)?;
            let (mean, deviation) = vae.distribution(encoded);
            let deviation = deviation.filter(|_| !architecture.latent.starts_from_mean);
            Ok(Encoded { mean, deviation })
        };
        let mask = fitted.mask.as_ref().map(|mask| mask.blocks(architecture.latent.scale_factor));
        let mut latents = Self { original, mask, masked_image: None };
        let shown_mask = fitted.mask.as_ref().filter(|_| architecture.backbone.reads_mask());
        if latents.original.is_none() {
            if shown_mask.is_none() || !pass.starts_from_noise() {
                latents.original = Some(encode(init)?);
            } else if job.request.mask_soft {
                // Only the greys start from it. It draws no noise, so that white gets a hard mask's.
                latents.original = Some(Encoded { deviation: None, ..encode(init)? });
            }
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
    if let Some(fitted) = job.model.preview.get() {
        return Ok(Some(fitted.clone()));
    }
    let Some(vae) = &job.model.vae else { return Ok(Some(Preview::default())) };
    let format = job.model.architecture.latent;
    let (decoder, latents) = (&plan.encoders[job.references.placed.len()], probe(format.channels));
    let pixels = decoder.run(&Adapted::plain(vae), &latents, stores, monitor)?;
    let fit = || Preview::fit(&latents, &pixels, format.scale_factor);
    Ok(Some(job.model.preview.get_or_init(fit).clone()))
}

/// For each of the plan's calls, the backbone's work on its `prompts` and the `references`.
pub(super) fn steady_values(
    plan: &Plan,
    (prompts, references): (&[TextEncoding], Option<Tensor>),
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
    Ok(calls)
}

/// Each ControlNet's hint for one tile.
pub(super) fn hints(
    (pass, plan): (&Pass, &Plan),
    (fitted, tile): (&Fitted, usize),
    store: &mut Store,
    monitor: &mut Monitor<'_>,
) -> Result<SteadyValues> {
    let hint = |(graph, map): (&Graph, &Vec<[f32; 3]>)| {
        let map = pass.tiles.cut(tile, map.as_flattened(), pass.frame.size[0] / pass.latent[1]);
        let map = Tensor::from_f32(graph.inputs()[0].ty().shape(), &map)?;
        let hint = store.run(graph, &[map], Stage::Encode, monitor)?.swap_remove(0);
        Ok((graph.outputs()[0].name().into(), hint))
    };
    plan.hint_encoders.iter().zip(&fitted.maps).map(hint).collect()
}

/// The part of the `sample` of the pass `from` that was kept, at the size of the pass `to`. It is
/// interpolated bilinearly, as by the web UI's upscaler `Latent`.
pub(super) fn resized(sample: &[f32], from: &Pass, to: &Pass) -> Vec<f32> {
    let [rows, columns] = [0, 1].map(|axis| {
        let (own, new) = (from.latent[axis], to.latent[axis]);
        let kept = (own * from.kept[1 - axis]) as f32 / from.frame.size[1 - axis] as f32;
        Vec::from_iter((0..new).map(|i| {
            let centre = (own as f32 - kept) / 2.0 + (i as f32 + 0.5) * kept / new as f32;
            let at = (centre - 0.5).clamp(0.0, (own - 1) as f32);
            [(at as usize, 1.0 - at.fract()), ((own - 1).min(at as usize + 1), at.fract())]
        }))
    });
    let [_, width, channels] = from.latent;
    let mut values = Vec::with_capacity(rows.len() * columns.len() * channels);
    for (ys, xs) in rows.iter().flat_map(|ys| columns.iter().map(move |xs| (ys, xs))) {
        values.extend((0..channels).map(|c| {
            let row =
                |y: usize| xs.map(|(x, share)| share * sample[(y * width + x) * channels + c]);
            ys.iter().map(|&(y, share)| share * row(y).iter().sum::<f32>()).sum::<f32>()
        }));
    }
    values
}
